"""From real text to sentences that a model knows how to read. docs/text.md gives the rules."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from transformer_cli.text import markup, punctuation
from transformer_cli.text.direction import Direction
from transformer_cli.text.familiarity import Familiarity
from transformer_cli.text.glossary import Glossary
from transformer_cli.text.marks import Wrap, marked, masked, without_marks
from transformer_cli.text.normalize import INVISIBLE, TYPOGRAPHIC, composed
from transformer_cli.text.numbers import WITH_SEPARATORS, find_numbers
from transformer_cli.text.placeholders import Protected, numbered, without_overlaps
from transformer_cli.text.scripts import LETTER
from transformer_cli.text.segment import Edit, Segment, Span
from transformer_cli.text.sentences import divided, sentences
from transformer_cli.text.verbatim import find_verbatim
from transformer_cli.text.word_statistics import WORD
from transformer_cli.text.words import is_unit_like, read_words

_FORM = re.compile(rf"\s\s++|[^\S ]|[{''.join(INVISIBLE | TYPOGRAPHIC)}]")
_SIMPLE_TOKEN = regex.compile(r"(\p{L}++)(?:['-]\p{Ll}++)?([,.?!]?)")
_TOKENS_REMEMBERED = 2**16


class Sentence(NamedTuple):
    """A part as the model reads it."""

    text: str  # with numbered placeholders
    spans: tuple[Span, ...] = ()
    shown: tuple[Wrap, ...] = ()  # quotes and brackets that the model is left to place
    numbers: tuple[str, ...] = ()  # with separators, as the model must write them

    @property
    def needs_alignment(self) -> bool:
        return bool(self.spans) and any(
            s.wraps and (s.start > 0 or s.end < len(self.text)) for s in self.spans
        )


class Preprocessor:
    def __init__(self, model: Familiarity, direction: Direction, target_quotes: str) -> None:
        self._model, self._direction, self._target_quotes = model, direction, target_quotes
        self._simple_token = lru_cache(_TOKENS_REMEMBERED)(self._classify)

    def is_simple(self, line: str) -> bool:
        """Whether `parts` would leave this line as it is. Most are, and this is far quicker."""
        first, *rest = map(self._simple_token, line.split(" "))
        *middle, last = rest or ["none"]
        return first in ("word", "opening") and last in ("word", "end") and set(middle) <= {"word"}

    def parts(self, segment: Segment, glossary: Glossary | None = None) -> list[Segment]:
        """Sentences or their parts, masked, and between them text that needs no model."""
        segment = _composed(markup.with_tags_marked(marked(segment)))
        protected = find_verbatim(segment.text)
        if glossary:
            inside = {place for span in protected for place in range(span.start + 1, span.end)}
            terms = (term for term in glossary.find(segment.text) if inside.isdisjoint(term[:2]))
            protected = without_overlaps([*terms, *protected])
        segment = markup.with_accelerator_marked(masked(segment, protected))
        segment = punctuation.with_pairs_marked(segment, self._target_quotes)
        return [
            self._as_known(part)
            for sentence in sentences(segment, self._direction.source)
            for part in self._divided(sentence)
        ]

    def sentence(self, part: Segment) -> Sentence:
        """What the model gets of a part that has letters."""
        pairs = list(filter(punctuation.is_pair, part.spans))
        shown = [pair for pair in pairs if self._is_shown(pair, part)]
        part = without_marks(part, [pair for pair in pairs if pair not in shown])
        plain = {m.span(): self._plain(m[0]) for m in _FORM.finditer(part.text)}
        for start, end, _, wrap in filter(punctuation.is_pair, part.spans if shown else ()):
            if wrap.opening in punctuation.SINGLE_QUOTES and any(wrap is s.payload for s in shown):
                plain[start, start + 1] = plain[end - 1, end] = '"'  # not to be read as apostrophes
        edits = [Edit(*place, text) for place, text in sorted(plain.items())]
        text, spans = _with_symbols_apart(part.edited(edits))
        found = find_numbers(text, self._direction, self._model.is_common)
        numbers = (
            written for number in found for written in WITH_SEPARATORS.findall(number.output)
        )
        return Sentence(numbered(text), spans, tuple(pair.payload for pair in shown), (*numbers,))

    def stricter(self, part: Segment) -> list[Segment]:
        """For a part that the model got wrong: parts that leave it less freedom."""
        if numbers := find_numbers(part.text, self._direction):
            return [masked(part, numbers)]
        ordered = [span for span in part.spans if not span.wraps and span.payload.keeps_order]
        cuts = [span.end for span in ordered[:-1]]
        edges = (place for span in part.spans if span.wraps for place in span[:2])
        return divided(part, cuts or [place for place in edges if 0 < place < len(part.text)])

    def _divided(self, sentence: Segment) -> list[Segment]:
        numbers = find_numbers(sentence.text, self._direction)
        inside = {place for number in numbers for place in range(number.start, number.end)}
        cuts = {*punctuation.dividers(sentence, self._model)}
        return divided(sentence, (cut for cut in cuts if not {cut - 1, cut} <= inside))

    def _as_known(self, part: Segment) -> Segment:
        text, model = part.text, self._model
        numbers = find_numbers(text, self._direction, model.is_common)
        if not LETTER.search(text):
            return masked(part, [n for n in numbers if n.output != text[n.start : n.end]])
        copied, recased, capitals = read_words(text, model)
        unit_starts = {span.start for span in copied if is_unit_like(span.output)}
        unknown = [
            number
            for number in numbers
            if not model.knows_number(text[number.start : number.end])
            or not unit_starts.isdisjoint([number.end, number.end + 1])
        ]
        protected = without_overlaps([*unknown, *copied, *punctuation.find_symbols(part, model)])
        taken = {place for span in protected for place in range(span.start, span.end)}
        part = part.with_spans(_nesting_capitals(part, capitals, taken))
        # Recasing keeps a word's length, but for a few letters such as ß.
        edits = [edit for edit in recased if edit.start not in taken]
        places = Segment(text, tuple(Span(p.start, p.end) for p in protected)).edited(edits).spans
        moved = [
            p._replace(start=s.start, end=s.end) for p, s in zip(protected, places, strict=True)
        ]
        part = part.edited(edits)
        return masked(part, _with_neighbours_joined(moved, part.text))

    def _is_shown(self, pair: Span, part: Segment) -> bool:
        is_inside = pair.start >= 0 and pair.end <= len(part.text)
        holds_all = not LETTER.search(part.text[: max(0, pair.start)] + part.text[pair.end :])
        opening = part.text[max(0, pair.start)]
        mark = '"' if opening in punctuation.SINGLE_QUOTES else opening
        return is_inside and not holds_all and mark != "*" and self._model.knows_symbol(mark)

    def _plain(self, mark: str) -> str:
        return " " if mark.isspace() else INVISIBLE.get(mark, self._model.plain_form(mark))

    def _classify(self, token: str) -> str:
        """Where in a simple line this token may stand."""
        model, match = self._model, _SIMPLE_TOKEN.fullmatch(token)
        if not match or not model.can_spell(token) or composed(token) != token:
            return "nowhere"
        word, mark = match.groups()
        if not WORD.fullmatch(word) or (mark in ("?", "!") and not model.knows_symbol(mark)):
            return "nowhere"
        if word.islower() or (
            model.usual_form(word) == word and model.knows(word) and not word[1:].isupper()
        ):
            return "word" if mark in ("", ",") else "end"
        usual = model.usual_form(word)
        is_opening = word.istitle() and usual and model.knows(usual) and mark in ("", ",")
        return "opening" if is_opening else "nowhere"


def _composed(segment: Segment) -> Segment:
    text = composed(segment.text)
    if text == segment.text or not segment.spans:
        return Segment(text, segment.spans)
    edges = {0, len(segment.text), *(place for span in segment.spans for place in span[:2])}
    pieces = pairwise(sorted(edges))
    return segment.edited([Edit(a, b, composed(segment.text[a:b])) for a, b in pieces])


def _nesting_capitals(
    part: Segment, stretches: list[tuple[int, int]], taken: set[int]
) -> list[Span]:
    edges = {place for span in part.spans for place in span[:2]}
    return [
        Span(start, end, True, Wrap("capitals"))
        for start, end in stretches
        if end - start == len(part.text)
        or (start not in taken and edges.isdisjoint(range(start + 1, end)))
    ]


def _with_neighbours_joined(spans: list[Protected], text: str) -> list[Protected]:
    """One placeholder for a name of several words, and for a number with its unit."""
    joined: list[Protected] = []
    for span in spans:
        last = joined[-1] if joined and (span.kind == "word" or span.output == "&") else None
        gap = text[last.end : span.start] if last else None
        is_unit = last and last.kind == "number" and (not gap or is_unit_like(span.output))
        if last and gap in ("", " ", "-") and (last.kind == "word" or is_unit):
            joined[-1] = last._replace(end=span.end, output=f"{last.output}{gap}{span.output}")
        else:
            joined.append(span)
    return joined


def _with_symbols_apart(part: Segment) -> Segment:
    """A symbol's placeholder stands as a word of its own, and remembers what it touched."""
    text, spaces = part.text, {}
    for start, end, wraps, kept in part.spans:
        if not wraps and kept.kind == "symbol":
            kept.glued = bool(text[start - 1 : start].strip()), bool(text[end : end + 1].strip())
            for place, neighbour in (start, text[start - 1 : start]), (end, text[end : end + 1]):
                if neighbour.isalnum():
                    spaces[place] = Edit(place, place, " ")
    return part.edited(list(spaces.values()))
