"""What a corpus showed of one language's words. A model stores this, so it holds no sentence."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import regex

from transformer_cli.text.scripts import UNSPACED

_LETTER = rf"[^\W\d_{UNSPACED}]"
# Dotted abbreviations, O'Neill, ordinary words, and each character of a script without spaces.
WORD = regex.compile(
    rf"(?:\p{{L}}\.){{2,}}+(?!\w)|(?:\p{{Lu}}['’](?=\p{{Lu}}))?{_LETTER}++|\p{{L}}\p{{M}}*+"
)
_YEAR = regex.compile(r"(?:1[5-9]|20)[0-9]{2}")
_SHORTEST_COMPOUND_PART = 4


class Context(NamedTuple):
    """A capitalised word, between its neighbours. `previous` is None at a sentence's start."""

    previous: str | None
    word: str
    following: str


@dataclass(frozen=True)
class WordStatistics:
    known: list[
        str
    ]  # words, numbers and symbols that training showed often enough; commonest first
    names: list[str]  # rarer words that translations copied
    name_weights: dict[str, float]  # logistic regression: is an unknown word copied?
    quotes: str  # the usual opening and closing quotation marks, if there are any

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(**record | {key: record[key].split() for key in ("known", "names")})

    def to_json(self) -> dict[str, Any]:
        lists = {"known": " ".join(self.known), "names": " ".join(self.names)}
        return lists | {"name_weights": self.name_weights, "quotes": self.quotes}

    def merged(self, other: "WordStatistics") -> "WordStatistics":
        """For a model that has learnt from both corpora, `other` last."""
        known = dict.fromkeys(self.known + other.known)
        names = [name for name in dict.fromkeys(self.names + other.names) if name not in known]
        wider = max(self, other, key=lambda statistics: len(statistics.name_weights))
        return WordStatistics(list(known), names, wider.name_weights, other.quotes or self.quotes)

    @cached_property
    def forms(self) -> frozenset[str]:
        return frozenset(self.known)

    @cached_property
    def usual_forms(self) -> dict[str, str]:
        """By a word in lower case, how it is most often written inside a sentence."""
        return {word.casefold(): word for word in (*self.names, *reversed(self.known))}

    def knows_number(self, number: str) -> bool:
        """Years count too: as placeholders, their grammar would rub off on names."""
        return number in self.forms or bool(_YEAR.fullmatch(number))

    def log_odds_of_name(self, context: Context) -> float:
        return sum(self.name_weights.get(feature, 0.0) for feature in self.features(context))

    def features(self, context: Context) -> Iterator[str]:
        """What tells a name from a rare noun: its neighbours, its ending, and known words in it."""
        previous, word, following = context
        lower, usual = word.casefold(), self.usual_forms
        yield "any"
        yield "first" if previous is None else f"after {self._kind(previous)}"
        yield f"before {self._kind(following)}"
        if previous and previous.lower() in usual:
            yield f"after '{previous.lower()}'"
            yield f"after -{previous[-2:]}"
        yield from (f"-{lower[-n:]}" for n in (1, 2, 3, 4))
        yield f"{lower[:3]}-"
        yield f"length {min(len(word), 14) // 2}"
        if lower in usual:
            yield "known in another case"
        if any(lower[:-n] in usual for n in (1, 2) if len(word) - n >= _SHORTEST_COMPOUND_PART):
            yield "known stem"
        cuts = range(_SHORTEST_COMPOUND_PART - 1, min(len(word), 40) - _SHORTEST_COMPOUND_PART + 1)
        if any(lower[cut:] in usual for cut in cuts):
            yield "known end"
        if any(lower[: cut + 1] in usual for cut in cuts):
            yield "known start"

    def _kind(self, word: str) -> str:
        if not word or word.islower():
            return "lower" if word else "nothing"
        return "known capital" if word in self.forms else "unknown capital"
