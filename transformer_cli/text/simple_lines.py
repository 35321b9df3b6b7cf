"""Tells the lines that preprocessing would leave as they are. Most are, and this is far quicker."""

from enum import Flag, auto
from functools import lru_cache

import regex

from transformer_cli.text.familiarity import Familiarity
from transformer_cli.text.normalize import composed
from transformer_cli.text.word_statistics import WORD

_TOKEN = regex.compile(r"(\p{L}++)(?:['-]\p{Ll}++)?([,.?!]?)")
_TOKENS_REMEMBERED = 2**16


class _Places(Flag):
    """Where in a simple line a token may stand."""

    FIRST = auto()
    MIDDLE = auto()
    LAST = auto()


_NOWHERE = _Places(0)
_ANYWHERE = ~_NOWHERE


class SimpleLines:
    def __init__(self, model: Familiarity) -> None:
        self._model = model
        self._places = lru_cache(_TOKENS_REMEMBERED)(self._places_of)

    def __contains__(self, line: str) -> bool:
        places = list(map(self._places, line.split(" ")))
        middle = places[1:-1]
        fits = _Places.FIRST in places[0] and _Places.LAST in places[-1]
        return len(places) > 1 and fits and middle.count(_ANYWHERE) == len(middle)

    def _places_of(self, token: str) -> _Places:
        model, match = self._model, _TOKEN.fullmatch(token)
        if not match or not model.can_spell(token) or composed(token) != token:
            return _NOWHERE
        word, mark = match.groups()
        if not WORD.fullmatch(word) or (mark in ("?", "!") and not model.knows_symbol(mark)):
            return _NOWHERE
        by_mark, usual = _ANYWHERE if mark in ("", ",") else _Places.LAST, model.usual_form(word)
        if word.islower():
            return by_mark
        if word.istitle() and usual and model.knows(usual):
            return by_mark if usual == word else by_mark & _Places.FIRST
        return _NOWHERE
