"""From what a model wrote for a sentence to its translation, with every span in its place."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import regex

from transformer_cli.text.marks import Kept, without_marks
from transformer_cli.text.model_input import Sentence
from transformer_cli.text.numbers import ordinal_ending, values
from transformer_cli.text.placeholders import MASK, PLACEHOLDER, PLACEHOLDERS
from transformer_cli.text.projection import NoRoomError, Unit, project
from transformer_cli.text.punctuation import (
    BRACKETS,
    DOUBLE_QUOTES,
    SINGLE_QUOTES,
    are_balanced,
    is_pair,
)
from transformer_cli.text.scripts import STOPS, WORD_CHARACTER
from transformer_cli.text.segment import Segment, Span

_WORD = WORD_CHARACTER.pattern
_UNIT = regex.compile(rf"(\s*)({_WORD}++(?:['’-]{_WORD}++)*+|\X)")
_FINAL_MARK = re.compile(r"[^\w\s\ufdd0-\ufdd3]\Z")
_NEEDS_CARE = re.compile(f"[{PLACEHOLDERS}{re.escape(DOUBLE_QUOTES + BRACKETS)}]")
_ENGLISH_ORDINAL_ENDINGS = "st", "nd", "rd", "th"


class Alignment(NamedTuple):
    weights: Sequence[Sequence[float]]  # for each target token, on each source token
    source_words: Sequence[tuple[int, int]]  # where in the text each source token's word stands
    target_ends: Sequence[int]  # where in the text each target token ends


class Restored(NamedTuple):
    segment: Segment
    repaired: list[Kept]  # which the model lost, and which were put back by rule


def restore(
    source: Sentence, text: str, alignment: Alignment | None, language: str, continues: bool
) -> Restored | None:
    """None if the model changed a number, lost a mark, swapped arguments or left a wrap no room.

    If the source `continues`, the model may not end it with a stop of its own.
    """
    if changed_values(source, text):
        return None
    if continues and not _FINAL_MARK.search(source.text):
        text = text.rstrip(STOPS) or text
    elif continues and source.text[-1] in ",;:" and text[-1] in STOPS:
        text = text.rstrip(STOPS) + source.text[-1]
    if not source.spans and not _NEEDS_CARE.search(source.text + text):
        return Restored(Segment(text), [])

    units = _units(text, alignment)
    repaired = _fill_placeholders(source, units)
    ordered = [s.payload for s in source.spans if not s.wraps and s.payload.keeps_order]
    if ordered != [unit.kept for unit in units if unit.kept and unit.kept.keeps_order]:
        return None
    if (wraps := _wraps_to_place(source, units)) is None:
        return None
    _mend_ordinals(units, language)
    _mend_spacing(source, units)
    try:
        return Restored(_as_segment(units, project(source, wraps, units)), repaired)
    except NoRoomError:
        return None


def changed_values(source: Sentence, text: str) -> set[str]:
    """The runs of digits that the model lost, added or gave the wrong separators."""
    if not (wanted := Counter(values(source.text))):
        return set()
    wanted.subtract(values(text))
    misspelt = " ".join(number for number in source.numbers if number not in text)
    return {value for value, surplus in wanted.items() if surplus} | set(values(misspelt))


def passed_through(part: Segment) -> Segment:
    """In place of a translation, for a part that the model does not translate."""
    text, spans = without_marks(part, filter(is_pair, part.spans)) if part.spans else part
    return Segment(
        text, tuple(s._replace(start=max(0, s.start), end=min(s.end, len(text))) for s in spans)
    )


def as_written(part: Segment) -> str:
    """A part's text without placeholders, to show to the user."""
    outputs = (span.payload.output.text for span in part.spans if not span.wraps)
    return PLACEHOLDER.sub(lambda _: next(outputs), part.text)


def _units(text: str, alignment: Alignment | None) -> list[Unit]:
    matches = list(_UNIT.finditer(text))
    units = [Unit(match[1], match[2]) for match in matches]
    if alignment:
        weights, tokens, target_ends = alignment
        starts, ends = [m.start(2) for m in matches], [m.end() for m in matches]
        has_text = [start < end for start, end in tokens]  # unlike a tag or the end token
        for row, start, end in zip(weights, [0, *target_ends], target_ends, strict=False):
            for unit in units[bisect_right(ends, start) : bisect_left(starts, end)]:
                attention = unit.attention
                for token, weight in compress(zip(tokens, row, strict=False), has_text):
                    attention[token] = attention.get(token, 0.0) + weight
    return units


def _fill_placeholders(source: Sentence, units: list[Unit]) -> list[Kept]:
    """Give each placeholder its span, and drop invented ones. Returns the lost ones, put back."""
    waiting: dict[str, deque[Span]] = defaultdict(deque)
    kept = (span for span in source.spans if not span.wraps)
    for number, span in enumerate(kept):
        waiting[PLACEHOLDERS[number % len(PLACEHOLDERS)]].append(span)
    for unit in units:
        if waiting.get(unit.text[0]):
            unit.kept = waiting[unit.text[0]].popleft().payload
    _drop(units, [unit for unit in units if unit.text[0] in PLACEHOLDERS and not unit.kept])
    lost = sorted((span for spans in waiting.values() for span in spans), key=lambda s: s.start)
    for span in lost:  # about as far into the translation as it stood in the source
        end = len(units) - (bool(units) and units[-1].text in STOPS)
        gaps = [0, *(i for i, unit in enumerate(units) if unit.space), end]
        wanted = len(units) * span.start / max(1, len(source.text) - 1)
        place = min(gaps, key=lambda gap: abs(gap - wanted))
        if place == 0 and units:
            units[0].space = " "
        units.insert(place, Unit(" " * (place > 0), MASK, span.payload))
    return [span.payload for span in lost]


def _wraps_to_place(source: Sentence, units: list[Unit]) -> list[Span] | None:
    """The model's own quotes and brackets stand only if they pair up as the source's do.

    Other quotes are placed afresh. Where brackets are missing, their words mostly are too.
    """
    wraps = [span for span in source.spans if span.wraps]
    for kind, marks in ("quote", DOUBLE_QUOTES), ("bracket", BRACKETS):
        shown = [
            span for span in wraps if span.payload in source.shown and span.payload.kind == kind
        ]
        typed = {place: mark for place, mark in enumerate(source.text) if mark in marks}
        if not typed and not any(span.payload.kind == kind for span in wraps):
            continue
        has_strays = len(typed) > 2 * len(shown)
        written = [unit for unit in units if unit.text in marks]
        if len(written) == len(typed) and (has_strays or are_balanced(u.text for u in written)):
            wraps = [span for span in wraps if span not in shown]
            for start, end, _, wrap in shown:
                typed |= {start: wrap.opening, end - 1: wrap.closing}
            for unit, mark in zip(written, typed.values(), strict=False):
                unit.text = mark if unit.text == '"' or mark in SINGLE_QUOTES else unit.text
        elif has_strays or (shown and kind == "bracket"):
            return None
        elif len(written) < len(units):
            _drop(units, written)
    return wraps


def _drop(units: list[Unit], unwanted: list[Unit]) -> None:
    for i in reversed(range(len(units)) if unwanted else ()):
        if any(units[i] is unit for unit in unwanted):
            gone = units.pop(i)
            if i < len(units) and (i == 0 or units[i].is_word):
                units[i].space = (units[i].space or gone.space) * (i > 0)


def _mend_ordinals(units: list[Unit], language: str) -> None:
    """The model cannot see which ending a hidden number takes, or that it has one already."""
    surplus = []
    for unit, following in pairwise(units):
        output = unit.kept.output.text if unit.kept and not following.space else ""
        if output.isdigit() and following.text in _ENGLISH_ORDINAL_ENDINGS:
            following.text = ordinal_ending(output, language) or following.text
        elif output.endswith(".") and following.text == ".":
            surplus.append(following)
    _drop(units, surplus)


def _mend_spacing(source: Sentence, units: list[Unit]) -> None:
    """A span touches the words that it touched before, and no others: an address must not grow."""
    places = {span.payload: span.start for span in source.spans if not span.wraps}
    for left, right in pairwise(units):
        if (right.kept and right.kept.glued[0]) or (left.kept and left.kept.glued[1]):
            right.space = ""
        elif not right.space and right.text not in _ENGLISH_ORDINAL_ENDINGS:
            for unit, touched, side in (left, right.text[0], 1), (right, left.text[-1], -1):
                if unit.kept and _would_join(unit.kept, touched):
                    before = f" {source.text} "[places[unit.kept] + 1 + side]
                    right.space = right.space or " " * (not _would_join(unit.kept, before))


def _would_join(kept: Kept, character: str) -> bool:
    is_part_of_an_address = (
        kept.kind == "verbatim" and character in ("-", "/") and "/" in kept.output.text
    )
    return is_part_of_an_address or bool(
        WORD_CHARACTER.match(character) or PLACEHOLDER.match(character)
    )


def _as_segment(units: list[Unit], wraps: list[Span]) -> Segment:
    text, starts, ends, spans = "", [], [], []
    for unit in units:
        starts.append(len(text) + len(unit.space))
        text += unit.space + (MASK if unit.kept else unit.text)
        ends.append(len(text))
        if unit.kept:
            spans.append(Span(starts[-1], len(text), False, unit.kept))
    wraps = [wrap._replace(start=starts[wrap.start], end=ends[wrap.end - 1]) for wrap in wraps]
    return Segment(text, tuple(wraps)).with_spans(spans)
