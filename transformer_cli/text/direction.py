"""A direction: the language translated from, and the language translated into."""

from collections.abc import Sequence
from typing import NamedTuple

from transformer_cli.errors import UserError


class Direction(NamedTuple):
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source} to {self.target}"

    def reversed(self) -> "Direction":
        return Direction(self.target, self.source)


def matching(offered: Sequence[Direction], source: str | None, to: str | None) -> list[Direction]:
    """Those of a model's directions that fit the languages asked for; None leaves a side open."""
    fitting = [
        direction
        for direction in offered
        if (source or direction.source).lower() == direction.source.lower()
        and (to or direction.target).lower() == direction.target.lower()
    ]
    if not fitting:
        asked = (f"{word} '{name}'" for word, name in (("from", source), ("to", to)) if name)
        raise UserError(
            f"this model cannot translate {' '.join(asked)}: "
            f"it translates {' and '.join(map(str, offered))}"
        )
    return fitting
