"""A masked part as the model reads it: in plain typography, with its placeholders numbered."""

import re
from typing import NamedTuple

from transformer_cli.text.direction import Direction
from transformer_cli.text.familiarity import Familiarity
from transformer_cli.text.marks import Wrap, without_marks
from transformer_cli.text.normalize import INVISIBLE, TYPOGRAPHIC
from transformer_cli.text.numbers import WITH_SEPARATORS, find_numbers
from transformer_cli.text.placeholders import numbered
from transformer_cli.text.punctuation import SINGLE_QUOTES, is_pair
from transformer_cli.text.scripts import LETTER, WORD_CHARACTER
from transformer_cli.text.segment import Edit, Segment, Span

_NOT_PLAIN = re.compile(rf"\s\s++|[^\S ]|[{''.join(INVISIBLE | TYPOGRAPHIC)}]")


class Sentence(NamedTuple):
    text: str
    spans: tuple[Span, ...] = ()
    shown: tuple[Wrap, ...] = ()  # quotes and brackets that the model is left to place
    numbers: tuple[str, ...] = ()  # with separators, as the model must write them

    @property
    def needs_alignment(self) -> bool:
        """Brackets that the model sees are never placed for it."""
        return any(
            wraps
            and (start > 0 or end < len(self.text))
            and not (wrap.kind == "bracket" and wrap in self.shown)
            for start, end, wraps, wrap in self.spans
        )


def model_input(part: Segment, model: Familiarity, direction: Direction) -> Sentence:
    """`part` must have letters."""
    pairs = list(filter(is_pair, part.spans))
    shown = [pair.payload for pair in pairs if _is_shown(pair, part.text, model)]
    part = without_marks(part, [pair for pair in pairs if pair.payload not in shown])
    # A wrap of which only a mark lay in this part ends in the neighbouring one.
    part = Segment(
        part.text, tuple(s for s in part.spans if s.end > 0 and s.start < len(part.text))
    )
    plain = {mark.span(): _plain(mark[0], model) for mark in _NOT_PLAIN.finditer(part.text)}
    for start, end, _, wrap in part.spans:
        if wrap in shown and wrap.opening in SINGLE_QUOTES:
            plain[start, start + 1] = plain[end - 1, end] = '"'  # not to be read as apostrophes
    edits = [Edit(*place, text) for place, text in sorted(plain.items())]
    text, spans = _with_placeholders_apart(part.edited(edits))
    outputs = " ".join(number.output for number in find_numbers(text, direction, model.is_common))
    return Sentence(numbered(text), spans, tuple(shown), tuple(WITH_SEPARATORS.findall(outputs)))


def _is_shown(pair: Span, text: str, model: Familiarity) -> bool:
    """A pair that the model knows is left in, if it lies within the part and holds only some."""
    if pair.start < 0 or pair.end > len(text):
        return False
    mark = '"' if text[pair.start] in SINGLE_QUOTES else text[pair.start]
    holds_all = not LETTER.search(text[: pair.start] + text[pair.end :])
    return not holds_all and mark != "*" and model.knows_symbol(mark)


def _plain(mark: str, model: Familiarity) -> str:
    return " " if mark.isspace() else INVISIBLE.get(mark, model.plain_form(mark))


def _with_placeholders_apart(part: Segment) -> Segment:
    """A word that touches a placeholder would be spelt as a mere ending, so they are parted.

    The span remembers what it touched. Only a number or a name may really have an ending.
    """
    text, spaces = part.text, dict[int, Edit]()
    for start, end, wraps, kept in part.spans:
        if wraps or kept.kind in ("number", "word"):
            continue
        neighbours = {start: text[start - 1 : start], end: text[end : end + 1]}
        words = [place for place, touched in neighbours.items() if WORD_CHARACTER.match(touched)]
        spaces |= {place: Edit(place, place, " ") for place in words}
        touching = (
            [p for p, c in neighbours.items() if c.strip()] if kept.kind == "symbol" else words
        )
        kept.glued = start in touching, end in touching
    if not spaces:
        return part
    text, spans = part.edited(list(spaces.values()))
    return Segment(
        text, tuple(s._replace(end=s.end - (text[s.end - 1 : s.end] == " ")) for s in spans)
    )
