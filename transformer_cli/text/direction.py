"""A direction: the language translated from, and the language translated into."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from transformer_cli.errors import UserError
from transformer_cli.text.language_names import LanguageNames
from transformer_cli.text.normalize import Pair


class Direction(NamedTuple):
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source} to {self.target}"

    def reversed(self) -> "Direction":
        return Direction(self.target, self.source)


PairSets = dict[Direction, list[Pair]]  # by the order of the pairs' languages


def oriented(sets: PairSets, direction: Direction) -> list[Pair]:
    """All pairs in these two languages, with the source first."""
    return sets.get(direction, []) + [(b, a) for a, b in sets.get(direction.reversed(), [])]


def sentences_in(sets: PairSets, language: str) -> list[str]:
    return [pair[d.index(language)] for d in sets if language in d for pair in sets[d]]


def languages_of(directions: Iterable[Direction]) -> list[str]:
    return list(dict.fromkeys(language for direction in directions for language in direction))


def matching(offered: Sequence[Direction], source: str | None, to: str | None) -> list[Direction]:
    """Those of a model's directions that fit the languages asked for; None leaves a side open."""
    for fits in _is_spelt_alike, _is_another_name:
        if fitting := [
            direction
            for direction in offered
            if fits(source or direction.source, direction.source)
            and fits(to or direction.target, direction.target)
        ]:
            return fitting
    asked = (f"{word} '{name}'" for word, name in (("from", source), ("to", to)) if name)
    raise UserError(
        f"this model cannot translate {' '.join(asked)}: "
        f"it translates {' and '.join(map(str, offered))}"
    )


def _is_spelt_alike(asked: str, offered: str) -> bool:
    return asked.lower() == offered.lower()


def _is_another_name(asked: str, offered: str) -> bool:
    """`de` and `German` name a model's `de-DE`, but `zh-TW` asks for more than its `zh`."""
    wanted, known = map(LanguageNames().parse, (asked, offered))
    return wanted.code == known.code and wanted.variant in ("", known.variant)
