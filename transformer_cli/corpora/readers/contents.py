"""Tell what a column holds from a sample of its cells, whatever its heading says."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from statistics import StatisticsError, correlation, mean

from transformer_cli.text.scripts import LETTER, length

SAMPLE_ROWS = 200
LABEL = re.compile(r".{0,40}\w")  # train, Chapter 2

_KEY = re.compile(r"(?=.*(\d|_|\w[./]\w))[!-~]+|\w+://\S+")  # s17, a UUID, menu.open, a URL
_ROWS_PER_CATEGORY = 20
_ROWS_TO_COMPARE = 8
_SHORTEST_SENTENCES = 15  # on average; a word agrees best with its pronunciation
_LONGEST_CAPTION = 2 / 3  # of its text
_LEAST_CORRELATION, _LEAST_LEAD = 0.7, 0.3  # of lengths; between translations it is near 0.9


class Content(Enum):
    TEXT = auto()
    IDS = auto()  # numbers, dates and keys
    LANGUAGES = auto()
    CATEGORIES = auto()  # a few labels, over and over
    NOTHING = auto()


def content_of(cells: Iterable[str], are_languages: Callable[[list[str]], bool]) -> Content:
    filled = list(filter(None, map(str.strip, cells)))
    if not filled:
        return Content.NOTHING
    if 2 * sum(map(_is_id, filled)) > len(filled):
        return Content.IDS
    if are_languages(filled):
        return Content.LANGUAGES
    repetitive = len(filled) > 3 and len(set(filled)) <= max(1, len(filled) / _ROWS_PER_CATEGORY)
    if repetitive and all(map(LABEL.fullmatch, filled)):
        return Content.CATEGORIES
    return Content.TEXT


def only_captions(first: list[str], second: list[str], third: list[str]) -> bool:
    """Whether a column of words, such as speakers or verses, stands before the real pair.

    It is short, and its cells' lengths do not rise and fall with theirs.
    """
    rows = [list(map(length, cells)) for cells in zip(first, second, third, strict=False)]
    if len(rows) < _ROWS_TO_COMPARE:
        return False
    a, b, c = zip(*rows, strict=True)
    least = max(_LEAST_CORRELATION, _correlation(a, b) + _LEAST_LEAD)
    is_short = sum(a) < _LONGEST_CAPTION * sum(b)
    return is_short and mean(b) >= _SHORTEST_SENTENCES and _correlation(b, c) > least


def _correlation(first: Sequence[int], second: Sequence[int]) -> float:
    try:
        return correlation(first, second)
    except StatisticsError:  # one is constant
        return 0.0


def _is_id(cell: str) -> bool:
    return not LETTER.search(cell) or bool(_KEY.fullmatch(cell))
