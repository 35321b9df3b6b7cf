"""Placeholders: tokens that stand for protected text, and that a model carries to their place."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

# Unicode sets these code points aside for a program's own use. A fifth span reuses the first.
PLACEHOLDERS = "\ufdd0\ufdd1\ufdd2\ufdd3"
PLACEHOLDER = re.compile(f"[{PLACEHOLDERS}]")
MASK = PLACEHOLDERS[0]  # every placeholder, until those of a sentence are numbered

Kind = Literal["verbatim", "number", "word", "symbol", "tag", "break"]


class Protected(NamedTuple):
    """A stretch of text that a model must not translate."""

    start: int
    end: int
    output: str  # what the translation must contain
    kind: Kind = "verbatim"


def without_overlaps(spans: Iterable[Protected]) -> list[Protected]:
    """In order; of overlapping spans the earliest stays, then the longest, then the first given."""
    kept: list[Protected] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def with_placeholders(text: str, spans: list[Protected]) -> str:
    """Replace the list's first span with the first placeholder, and so on, wherever they stand."""
    parts: list[str] = []
    end = 0
    for span, number in sorted((span, number) for number, span in enumerate(spans)):
        parts += text[end : span.start], PLACEHOLDERS[number % len(PLACEHOLDERS)]
        end = span.end
    return "".join(parts) + text[end:]


def numbered(text: str) -> str:
    """A masked sentence with its placeholders in turn."""
    first, *rest = text.split(MASK)
    return first + "".join(
        PLACEHOLDERS[i % len(PLACEHOLDERS)] + part for i, part in enumerate(rest)
    )


def shift_placeholders(text: str, shift: int) -> str:
    """Turn each placeholder into the one `shift` places further on, going round."""
    shift %= len(PLACEHOLDERS)
    return text.translate(str.maketrans(PLACEHOLDERS, PLACEHOLDERS[shift:] + PLACEHOLDERS[:shift]))
