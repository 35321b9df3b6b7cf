"""The `data` section: corpora, their languages, and the directions that follow from them."""

from typing import Any, Self

from pydantic import (
    model_validator,
)

from transformer_cli.config.corpus import Corpora, Corpus, Texts, as_list, holds_pairs
from transformer_cli.config.section import Language, Section, Share
from transformer_cli.text.direction import Direction, languages_of


class DataConfig(Section):
    source: Language
    target: Language
    both_directions: bool = False
    source_noise: Share = 0.0
    train: Corpora = []
    valid: Corpora = []
    test: Corpora = []
    mono: dict[Language, Texts] = {}

    @property
    def language_pairs(self) -> list[Direction]:
        """As the training corpora have them."""
        own = dict.fromkeys(map(self.direction_of, self.train))
        return list(own) or [Direction(self.source, self.target)]

    @property
    def directions(self) -> list[Direction]:
        """Those that the model will offer."""
        pairs = self.language_pairs
        backward = [pair.reversed() for pair in pairs if self.both_directions]
        return list(dict.fromkeys(pairs + backward))

    @property
    def back_translations(self) -> list[Direction]:
        """The directions in which the model translates monolingual text for itself."""
        offered = self.directions
        helping = [d.reversed() for d in offered if d.target in self.mono]
        # Text in the source language improves a reverse direction that is needed anyway.
        return list(
            dict.fromkeys(helping + [d.reversed() for d in helping if d.target in self.mono])
        )

    def direction_of(self, corpus: Corpus) -> Direction:
        return Direction(corpus.source or self.source, corpus.target or self.target)

    @model_validator(mode="before")
    @classmethod
    def _languages_spelt_alike(cls, data: Any) -> Any:
        """The first spelling of each counts, and the first corpus may stand in for `data`."""
        if not isinstance(data, dict):
            return data
        spellings: dict[str, str] = {}

        def spelt(name: Any) -> Any:
            return spellings.setdefault(name.lower(), name) if isinstance(name, str) else name

        def languages(section: Any) -> dict[str, Any]:
            given = section if isinstance(section, dict) else {}
            return {key: spelt(given[key]) for key in ("source", "target") if given.get(key)}

        data = data | languages(data)
        for split in "train", "valid", "test":
            if isinstance(entries := as_list(data.get(split)), list) and not holds_pairs(entries):
                data[split] = [e | languages(e) if isinstance(e, dict) else e for e in entries]
        if isinstance(mono := data.get("mono"), dict):
            data["mono"] = {spelt(language): texts for language, texts in mono.items()}
        train = data.get("train")
        return languages(train[0] if train and isinstance(train, list) else None) | data

    @model_validator(mode="after")
    def _languages_fit(self) -> Self:
        if not (self.train or self.mono):
            raise ValueError("'data.train' is missing or empty; name a corpus there")
        pairs = self.language_pairs
        for source, target in pairs:
            if source == target:
                raise ValueError(f"source and target are both '{source}'; give each its own name")
        for corpus in self.valid + self.test:
            if {own := self.direction_of(corpus), own.reversed()}.isdisjoint(pairs):
                raise ValueError(
                    f"{corpus.name} is {own}, but no training corpus has those languages; "
                    "give it its own source and target"
                )
        for language in self.mono.keys() - (known := languages_of(pairs)):
            raise ValueError(f"mono has '{language}', but the languages are {', '.join(known)}")
        return self
