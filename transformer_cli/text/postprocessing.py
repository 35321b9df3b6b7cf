"""From what a model wrote for a sentence to its translation, with every span in its place."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from transformer_cli.text.marks import Kept, without_marks
from transformer_cli.text.numbers import ordinal_ending, values
from transformer_cli.text.placeholders import MASK, PLACEHOLDER, PLACEHOLDERS
from transformer_cli.text.preprocessing import Sentence
from transformer_cli.text.projection import NoRoomError, Unit, project
from transformer_cli.text.punctuation import BRACKETS, DOUBLE_QUOTES, SINGLE_QUOTES, is_pair
from transformer_cli.text.scripts import WORD_CHARACTER
from transformer_cli.text.segment import Segment, Span

_WORD = WORD_CHARACTER.pattern
_UNIT = regex.compile(rf"(\s*)({_WORD}++(?:['’-]{_WORD}++)*+|\X)")
_STOPS = ".!?。！？"
_FINAL_MARK = re.compile(r"[^\w\s\ufdd0-\ufdd3]\Z")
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
    """None if the model changed a number, swapped arguments or left no room for a wrap.

    If the source `continues`, the model may not end it with a stop of its own.
    """
    if (numbers := values(source.text)) and sorted(numbers) != sorted(values(text)):
        return None
    if any(number not in text for number in source.numbers):
        return None
    if continues and not _FINAL_MARK.search(source.text):
        text = text.rstrip(_STOPS) or text
    elif continues and source.text[-1] in ",;:" and text[-1] in _STOPS:
        text = text.rstrip(_STOPS) + source.text[-1]
    if not source.spans and not PLACEHOLDER.search(text):
        return Restored(Segment(text), [])

    units = _units(text, alignment)
    repaired = _fill_placeholders(source, units)
    ordered = [s.payload for s in source.spans if not s.wraps and s.payload.keeps_order]
    if ordered != [unit.kept for unit in units if unit.kept and unit.kept.keeps_order]:
        return None
    wraps = _wraps_to_place(source, units)
    _mend_spacing(source, units, language)
    try:
        return Restored(_as_segment(units, project(source, wraps, units)), repaired)
    except NoRoomError:
        return None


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
        for row, start, end in zip(weights, [0, *target_ends], target_ends, strict=False):
            for unit, match in zip(units, matches, strict=True):
                if start < match.end() and end > match.start(2):
                    for token, weight in zip(tokens, row, strict=False):
                        if token[0] < token[1]:  # a tag or the end token has no text
                            unit.attention[token] = unit.attention.get(token, 0.0) + weight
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
        end = len(units) - (bool(units) and units[-1].text in _STOPS)
        gaps = [0, *(i for i, unit in enumerate(units) if unit.space), end]
        wanted = len(units) * span.start / max(1, len(source.text) - 1)
        place = min(gaps, key=lambda gap: abs(gap - wanted))
        if place == 0 and units:
            units[0].space = " "
        units.insert(place, Unit(" " * (place > 0), MASK, span.payload))
    return [span.payload for span in lost]


def _wraps_to_place(source: Sentence, units: list[Unit]) -> list[Span]:
    """The model's own quotes and brackets stand only if they pair up as the source's do."""
    wraps = [span for span in source.spans if span.wraps]
    for kind, marks in ("quote", DOUBLE_QUOTES), ("bracket", BRACKETS):
        if not any(span.payload.kind == kind for span in wraps):
            continue
        shown = [wrap for wrap in source.shown if wrap.kind == kind]
        written = [unit for unit in units if unit.text in marks]
        if len(written) == 2 * len(shown) and _are_balanced([unit.text for unit in written]):
            wraps = [span for span in wraps if span.payload not in shown]
            typed = (mark for wrap in shown for mark in (wrap.opening, wrap.closing))
            for unit, mark in zip(written, typed, strict=True):
                unit.text = mark if unit.text == '"' or mark in SINGLE_QUOTES else unit.text
        elif len(written) < len(units):
            _drop(units, written)
    return wraps


def _are_balanced(marks: list[str]) -> bool:
    closers = dict(zip(BRACKETS[::2], BRACKETS[1::2], strict=True)) | {
        "„": "“”",
        "«": "»",
        "「": "」",
    }
    pairs = zip(marks[::2], marks[1::2], strict=True)
    return all(b in closers.get(a, '"”“«' if a in '"“”»' else "") for a, b in pairs)


def _drop(units: list[Unit], unwanted: list[Unit]) -> None:
    for i in reversed(range(len(units)) if unwanted else ()):
        if any(units[i] is unit for unit in unwanted):
            gone = units.pop(i)
            if i < len(units) and (i == 0 or units[i].is_word):
                units[i].space = (units[i].space or gone.space) * (i > 0)


def _mend_spacing(source: Sentence, units: list[Unit], language: str) -> None:
    """A span must not grow by touching a word that it did not touch before."""
    places = {span.payload: span.start for span in source.spans if not span.wraps}
    for i, unit in enumerate(units):
        if not unit.kept:
            continue
        place, output = places[unit.kept], unit.kept.output.text
        previous, following = (
            units[i - 1] if i else None,
            units[i + 1] if i + 1 < len(units) else None,
        )
        if (
            previous
            and _is_spaced(previous.text[-1])
            and not _is_spaced(source.text[place - 1 : place])
        ):
            unit.space = unit.space or " "
        if (
            following
            and not following.space
            and following.text in _ENGLISH_ORDINAL_ENDINGS
            and output.isdigit()
        ):
            following.text = ordinal_ending(output, language) or following.text
        elif (
            following
            and _is_spaced(following.text[0])
            and not _is_spaced(source.text[place + 1 : place + 2])
        ):
            following.space = following.space or " "
        elif following and following.text == "." == output[-1]:
            del units[i + 1]
    for previous, unit in pairwise(units):
        if (unit.kept and unit.kept.glued[0]) or (previous.kept and previous.kept.glued[1]):
            unit.space = ""


def _is_spaced(character: str) -> bool:
    return bool(WORD_CHARACTER.match(character) or PLACEHOLDER.match(character))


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
