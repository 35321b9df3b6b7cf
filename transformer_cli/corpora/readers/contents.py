"""Tell what a column holds from a sample of its cells, whatever its heading says."""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto

from transformer_cli.text.scripts import LETTER

SAMPLE_ROWS = 200
LABEL = re.compile(r".{0,40}\w")  # train, Chapter 2

_KEY = re.compile(r"(?=.*(\d|_|\w[./]\w))[!-~]+")  # s17, a UUID, menu.open, an address
_ROWS_PER_CATEGORY = 20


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


def _is_id(cell: str) -> bool:
    return not LETTER.search(cell) or bool(_KEY.fullmatch(cell))
