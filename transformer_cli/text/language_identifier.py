"""Tells a model's languages apart, by naive Bayes over letters and letter triples."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from transformer_cli.text.normalize import normalize

_N_FEATURES = 4000
# In nats. Between two spellings of one language the odds stay below these, as they should.
_LEAST_ODDS, _LEAST_ODDS_A_CHARACTER = 10, 0.1
_NOT_LETTERS = re.compile(r"[^\w\n]|[\d_]")


@dataclass(frozen=True)
class LanguageIdentifier:
    log_odds: dict[str, dict[str, float]]  # of each language against the first, by letter sequence

    @classmethod
    def learn(cls, texts: Mapping[str, str]) -> Self:
        """From a sample of text in each language."""
        counts = {language: Counter(letter_sequences(text)) for language, text in texts.items()}
        first = next(iter(counts.values()))

        def against_first(other: Counter[str]) -> dict[str, float]:
            balance = (first.total() + 1) / (other.total() + 1)
            return {
                sequence: round(
                    math.log((balance * other[sequence] + 1) / (first[sequence] + 1)), 2
                )
                for sequence, _ in (first + other).most_common(_N_FEATURES * (other is not first))
            }

        return cls({language: against_first(other) for language, other in counts.items()})

    def scores(self, text: str) -> dict[str, float]:
        """By language. The difference between two scores is their log-odds."""
        sequences = list(letter_sequences(normalize(text)))
        return {
            language: sum(odds.get(sequence, 0.0) for sequence in sequences)
            for language, odds in self.log_odds.items()
        }

    def is_clearly(self, text: str, language: str, rather_than: str) -> bool:
        scores = self.scores(text)
        least = max(_LEAST_ODDS, _LEAST_ODDS_A_CHARACTER * len(text))
        return scores[language] - scores[rather_than] > least

    def extended(self, other: "LanguageIdentifier") -> "LanguageIdentifier":
        """With the other's languages too, by way of one that both know."""
        shared = next(language for language in self.log_odds if language in other.log_odds)
        ours, theirs = self.log_odds[shared], other.log_odds[shared]
        added = {
            language: {
                key: round(odds.get(key, 0) - theirs.get(key, 0) + ours.get(key, 0), 2)
                for key in odds | theirs | ours
            }
            for language, odds in other.log_odds.items()
            if language not in self.log_odds
        }
        return LanguageIdentifier(self.log_odds | added)


def letters_only(text: str) -> str:
    """In lower case, with a space for all else on each line."""
    return _NOT_LETTERS.sub(" ", text.lower())


def letter_sequences(text: str) -> Iterable[str]:
    for word in letters_only(text).split():
        padded = f" {word} "
        yield from (padded[i : i + 3] for i in range(len(word)))
        yield from (letter for letter in word if not letter.isascii())
