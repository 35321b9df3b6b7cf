"""What a model knows of its languages besides its weights: directions, limits and statistics."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any, Self

from transformer_cli.text.direction import Direction, matching
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.tokenizer import MAX_TOKENS
from transformer_cli.text.word_statistics import WordStatistics

_CHARACTERS_TO_TELL_LANGUAGE = 2000
_ODDS_TO_WARN = 12.0
_CHARACTERS_TO_JUDGE_LENGTH = 20
# Translations' lengths spread by the root of the length (Gale and Church, 1993).
_SHORTFALL_IN_ROOTS = 1.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Languages:
    length_ratios: dict[Direction, float]  # target tokens for each source token
    longest_source: int  # in tokens; the model has hardly seen a longer one
    identifier: LanguageIdentifier
    words: dict[str, WordStatistics] = field(default_factory=dict)  # by language, where known
    character_ratios: dict[Direction, float] = field(default_factory=dict)  # of small corpora

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(
            {Direction(d["source"], d["target"]): d["length_ratio"] for d in record["directions"]},
            record["longest_source"],
            LanguageIdentifier(record["identifier"]),
            {
                name: WordStatistics.from_json(words)
                for name, words in record.get("words", {}).items()
            },
            {Direction(*names): ratio for *names, ratio in record.get("character_ratios", [])},
        )

    def to_json(self) -> dict[str, Any]:
        ratios = self.length_ratios.items()
        return {
            "directions": [d._asdict() | {"length_ratio": ratio} for d, ratio in ratios],
            "longest_source": self.longest_source,
            "identifier": self.identifier.log_odds,
            "words": {name: words.to_json() for name, words in self.words.items()},
            "character_ratios": [[*d, ratio] for d, ratio in self.character_ratios.items()],
        }

    @property
    def directions(self) -> list[Direction]:
        """The first is the one that the corpus was written in."""
        return list(self.length_ratios)

    @property
    def is_two_way(self) -> bool:
        return self.directions[0].reversed() in self.length_ratios

    def with_reverse_directions(self) -> Self:
        reverse = {d.reversed(): 1 / ratio for d, ratio in self.length_ratios.items()}
        return replace(self, length_ratios=reverse | self.length_ratios)

    def matching(self, source: str | None, to: str | None) -> list[Direction]:
        """The directions that fit the languages asked for. None leaves a side open."""
        return matching(self.directions, source, to)

    def direction(
        self, source: str | None = None, to: str | None = None, text: str = ""
    ) -> Direction:
        """The direction asked for. What that leaves open is told from `text`, if there is any."""
        candidates = self.matching(source, to)
        if not text or (len(candidates) == 1 and (source or to)):
            return candidates[0]
        scores = self.identifier.scores(text.lstrip()[:_CHARACTERS_TO_TELL_LANGUAGE])
        chosen = max(candidates, key=lambda direction: scores[direction.source])
        if len(candidates) > 1:
            log.info(f"Translating {chosen}; --to overrides this.")
        elif scores[chosen.target] - scores[chosen.source] > _ODDS_TO_WARN:
            log.warning(
                f"The input looks like {chosen.target}, "
                f"but the model translates only from {chosen.source}."
            )
        return chosen

    def shortfall(self, text: str, translation: str, direction: Direction) -> float:
        """How many characters a translation lacks, if more than chance would explain; else 0."""
        expected = self.character_ratios.get(direction, 0.0) * len(text)
        missing = expected - len(translation)
        is_telling = expected >= _CHARACTERS_TO_JUDGE_LENGTH
        return missing if is_telling and missing > _SHORTFALL_IN_ROOTS * expected**0.5 else 0.0

    def max_length(self, source_length: int, direction: Direction) -> int:
        """The most tokens that a translation may have: twice the usual, and a few."""
        return min(round(2 * self.length_ratios[direction] * source_length) + 6, MAX_TOKENS)
