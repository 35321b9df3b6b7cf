"""Notice pairs that come in the other order than the model or the corpus before them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from transformer_cli.text.direction import Direction
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.language_names import fold, language_code
from transformer_cli.text.normalize import Pair

_PAIRS_TO_LEARN, _PAIRS_TO_TELL = 1000, 200


@dataclass(frozen=True)
class SideOrder:
    identifier: LanguageIdentifier
    source: str  # as the identifier names them
    target: str
    origin: str  # what it was learnt from

    @classmethod
    def learn(cls, pairs: Sequence[Pair], origin: str) -> Self:
        sources, targets = _sample(pairs, _PAIRS_TO_LEARN)
        identifier = LanguageIdentifier.learn({"source": sources, "target": targets})
        return cls(identifier, "source", "target", origin)

    @classmethod
    def of_model(
        cls, identifier: LanguageIdentifier, direction: Direction, origin: str
    ) -> Self | None:
        """None unless the model knows both languages."""
        for spell in fold, language_code:
            known = {spell(language): language for language in identifier.log_odds}
            source, target = (known.get(spell(language)) for language in direction)
            if source and target and source != target:
                return cls(identifier, source, target, origin)
        return None

    def is_reversed_in(self, pairs: Sequence[Pair]) -> bool:
        """Whether each side clearly looks like the other's language."""
        sources, targets = _sample(pairs, _PAIRS_TO_TELL)
        is_clearly = self.identifier.is_clearly
        return is_clearly(sources, self.target, self.source) and is_clearly(
            targets, self.source, self.target
        )


def _sample(pairs: Sequence[Pair], size: int) -> Pair:
    spread = pairs[:: len(pairs) // size + 1]
    return " ".join(pair[0] for pair in spread), " ".join(pair[1] for pair in spread)
