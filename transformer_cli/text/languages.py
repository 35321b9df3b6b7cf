"""What a model knows about its two languages: their names, lengths and typical letters."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from transformer_cli.errors import UserError
from transformer_cli.text.normalize import Pair, normalize
from transformer_cli.text.vocabulary import MAX_TOKENS

_N_CLUES = 4000


@dataclass(frozen=True)
class Languages:
    source: str
    target: str
    both_directions: bool
    length_ratio: float  # target tokens for each source token
    longest_source: int  # in tokens; the model has hardly seen a longer one
    clues: dict[str, float]  # letter sequence -> log-odds that it comes from the target language

    def is_reversed(self, to: str | None) -> bool:
        """Whether translating into `to` goes from target to source."""
        if to is None or to.lower() == self.target.lower():
            return False
        if to.lower() == self.source.lower() and self.both_directions:
            return True
        known = f"{self.source} to {self.target}" + (
            " and back" if self.both_directions else " only"
        )
        raise UserError(f"this model cannot translate to '{to}': it translates {known}")

    def direction(self, to: str | None) -> tuple[str, str]:
        """The languages translated from and into."""
        return (self.target, self.source) if self.is_reversed(to) else (self.source, self.target)

    def odds_of_target(self, text: str) -> float:
        """Log-odds, positive when `text` looks more like the target language than the source."""
        return sum(self.clues.get(sequence, 0.0) for sequence in _sequences(normalize(text)))

    def max_length(self, source_length: int, reverse: bool) -> int:
        """The most tokens that a translation may have: twice the usual, and a few."""
        ratio = 1 / self.length_ratio if reverse else self.length_ratio
        return min(round(2 * ratio * source_length) + 6, MAX_TOKENS)


def count_clues(pairs: Iterable[Pair]) -> dict[str, float]:
    """Naive Bayes over the commonest letters and letter triples."""
    source, target = (Counter(_sequences(" ".join(side))) for side in zip(*pairs, strict=True))
    balance = (source.total() + 1) / (target.total() + 1)
    return {
        sequence: round(math.log((balance * target[sequence] + 1) / (source[sequence] + 1)), 2)
        for sequence, _ in (source + target).most_common(_N_CLUES)
    }


def _sequences(text: str) -> Iterable[str]:
    for word in "".join(c if c.isalpha() else " " for c in text.lower()).split():
        padded = f" {word} "
        yield from (padded[i : i + 3] for i in range(len(word)))
        yield from (letter for letter in word if not letter.isascii())
