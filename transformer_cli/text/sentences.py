"""A line of real text as segments that a model can translate, and the way back to a line."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from transformer_cli.text.glossary import Glossary
from transformer_cli.text.normalize import as_input, normalize
from transformer_cli.text.scripts import LETTER
from transformer_cli.text.sentence_ends import sentence_starts
from transformer_cli.text.spans import (
    PLACEHOLDER,
    Span,
    find_spans,
    mask,
    shift_placeholders,
    without_overlaps,
)

_LAYOUT = re.compile(
    r"""( ^\s*+(?:[-*•–\#>]{1,6}\s++)++ | ^\s+  # indentation and list marks
        | (?<!\s)\s*?[\t-\r\x85\u2028\u2029]\s*  # tabs and line breaks
        | (?<!\s)\s++\Z )""",
    re.VERBOSE,
)
_PLACES_TO_DIVIDE = [
    re.compile(p) for p in (r"[.!?]\W? |[。！？]", r"[,;:–—] |[，、；：]", " ", ".")
]


class Sentence(NamedTuple):
    text: str  # normalised, with placeholders
    spans: list[str]  # what each placeholder stands for
    gap: str  # the white space that follows

    @property
    def needs_model(self) -> bool:
        return LETTER.search(self.text) is not None


def split_line(line: str, language: str, glossary: Glossary | None = None) -> list[Sentence]:
    """One segment for each sentence. Indentation, tabs and text without letters become gaps."""
    if not LETTER.search(line):
        return [Sentence("", [], line)]
    plain = line.isprintable() and line[0].isalnum() and line[-1] != " "
    parts = [line] if plain else _LAYOUT.split(line)
    segments = []
    for text, gap in zip(parts[::2], [*parts[1::2], ""], strict=True):
        *sentences, last = _sentences(unicodedata.normalize("NFC", text), language, glossary)
        segments += [*sentences, last._replace(gap=gap) if gap else last]
    return segments


def join_line(segments: Iterable[Sentence], translations: Iterable[str]) -> str:
    """Chinese and Japanese put no space between sentences; other languages need one."""
    parts: list[str] = []
    for segment, translation in zip(segments, translations, strict=True):
        if translation and parts and parts[-1] in ("", " ") and parts[-2]:
            parts[-1] = "" if parts[-2][-1] in "。！？，、；：" else " "
        parts += translation, segment.gap
    return "".join(parts)


def halve(segment: Sentence) -> list[Sentence]:
    """Divide an over-long segment at the strongest break near its middle."""
    text, quarter = segment.text, len(segment.text) // 4
    breaks = (
        [m.end() for m in p.finditer(text, quarter, len(text) - quarter - 1)]
        for p in _PLACES_TO_DIVIDE
    )
    cut = min(next(filter(None, breaks)), key=lambda place: abs(2 * place - len(text)))
    n_left = len(PLACEHOLDER.findall(text, 0, cut))
    right = shift_placeholders(text[cut:].lstrip(" "), -n_left)
    return [
        Sentence(text[:cut].rstrip(" "), segment.spans[:n_left], " " * (text[cut - 1] == " ")),
        Sentence(right, segment.spans[n_left:], segment.gap),
    ]


def _sentences(text: str, language: str, glossary: Glossary | None) -> Iterator[Sentence]:
    spans = find_spans(text)
    if glossary:
        terms = [
            t for t in glossary.find(text) if not _splits(spans, t.start) | _splits(spans, t.end)
        ]
        spans = without_overlaps(terms + spans)
    starts = [start for start in sentence_starts(text, language) if not _splits(spans, start)]
    for start, end in pairwise([0, *starts, len(text)]):
        sentence = text[start:end].rstrip()
        inside = spans[bisect_left(spans, (start,)) : bisect_left(spans, (end,))]
        shifted = [Span(span.start - start, span.end - start, span.output) for span in inside]
        masked = as_input(normalize(mask(sentence, shifted) if inside else sentence))
        yield Sentence(masked, [span.output for span in inside], text[start + len(sentence) : end])


def _splits(spans: list[Span], place: int) -> bool:
    """Whether `place` lies inside one of the spans."""
    previous = bisect_left(spans, (place,)) - 1
    return previous >= 0 and spans[previous].end > place
