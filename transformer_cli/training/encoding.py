"""The part of a new run that every kind of model shares: from training text to stored examples."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from transformer_cli.config import VocabConfig
from transformer_cli.config.data import DataConfig
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.corpora.dataset import CorpusRecord, Dataset, Part, append_examples
from transformer_cli.corpora.monolingual import require_language
from transformer_cli.corpora.sampler import upsampling
from transformer_cli.corpora.training_text import TrainingText
from transformer_cli.errors import InputError
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.direction import Direction, languages_of, oriented, sentences_in
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.languages import Languages
from transformer_cli.text.tokenizer import Tokenizer

_STATISTICS_CHARACTERS = 200_000  # for each language pair
_LEAST_LENGTH_LIMIT = 24  # tokens; a small corpus says little about what a model can take
# A model of more pairs seldom stops early, and trying its translations again only costs time.
_MOST_PAIRS_TO_CHECK_LENGTH = 20_000

log = logging.getLogger(__name__)


class Encoding:
    def __init__(
        self, run: RunFolder, data: DataConfig, text: TrainingText, tokenizer: Tokenizer
    ) -> None:
        self._run, self._data, self._text, self._tokenizer = run, data, text, tokenizer
        self._stride = 1
        self.parts: list[Part] = []

    def write(self, augmenters: Mapping[Direction, Augmenter], stride: int) -> None:
        """The examples from one pair in `stride`, the held-out sets and the monolingual text."""
        if stride > 1:
            log.info(f"The time allows only a part of the corpus; using one pair in {stride}.")
        self._stride, totals = stride, Counter[Direction]()
        for spooled in self._text.spooled:
            totals[spooled.direction] += spooled.n_pairs
        for spooled, pairs in self._text.corpora(stride):
            corpus, direction, _ = spooled
            size = append_examples(
                self._run, augmenters[direction].examples(pairs), self._tokenizer
            )
            share = self._text.stride_of(spooled, stride) / stride  # as if all were thinned alike
            times = upsampling(totals[direction], max(totals.values()))
            self.parts.append((size, corpus.weight * times * share))
        if not any(size for size, _ in self.parts):
            names = ", ".join(spooled.corpus.name for spooled in self._text.spooled)
            raise InputError(f"{names}: every pair has too many tokens; use shorter sentences")
        self._run.valid.write(self._text.valid)
        self._run.test.write(self._text.test)
        if self._text.mono:
            self._run.mono.write(self._text.mono)

    def measure_languages(self) -> Languages:
        data, tokenizer = self._data, self._tokenizer
        sample = self._text.sample(_STATISTICS_CHARACTERS * len(data.language_pairs))
        ratios, character_ratios = {}, {}
        for direction in data.directions:
            sources, targets = map(" ".join, zip(*oriented(sample, direction), strict=True))
            [source_ids] = tokenizer.encode_sources([sources], direction)
            [target_ids] = tokenizer.encode_targets([targets], direction)
            ratios[direction] = round(len(target_ids) / len(source_ids), 3)
            if self._n_pairs(direction) <= _MOST_PAIRS_TO_CHECK_LENGTH:
                character_ratios[direction] = round(len(targets) / len(sources), 3)
        identifier = LanguageIdentifier.learn(
            {name: " ".join(sentences_in(sample, name)) for name in languages_of(data.directions)}
        )
        for language, sentences in self._text.mono.items():
            require_language(sentences, language, data.mono[language], identifier)
        longest = int(np.quantile(Dataset(self._run, tokenizer).lengths[:, 0], 0.999))
        return Languages(
            ratios, max(_LEAST_LENGTH_LIMIT, longest), identifier, character_ratios=character_ratios
        )

    def record(
        self, inputs: dict[str, Any], vocab: VocabConfig, replayed: Part = (0, 0.0)
    ) -> CorpusRecord:
        dataset = Dataset(self._run, self._tokenizer)
        n_source, n_target = dataset.tokens_an_epoch([*self.parts, replayed])
        record = CorpusRecord(
            inputs=inputs,
            text=self._text.size,
            vocab=vocab,
            stride=self._stride,
            cleaning=asdict(self._text.cleaning),
            sizes=[size for size, _ in self.parts],
            weights=[weight for _, weight in self.parts],
            replayed=replayed,
            source_tokens=n_source,
            target_tokens=n_target,
            mono_tokens=sum(map(self._mono_tokens, self._data.back_translations)),
        )
        self._run.corpus.write(record.model_dump())
        return record

    def _n_pairs(self, direction: Direction) -> int:
        return sum(s.n_pairs for s in self._text.spooled if set(s.direction) == set(direction))

    def _mono_tokens(self, backward: Direction) -> int:
        sentences = self._text.mono[backward.source]
        spread = sentences[:: len(sentences) // 1000 + 1]
        targets = self._tokenizer.encode_targets(spread, backward.reversed())
        return sum(map(len, targets)) * len(sentences) // max(1, len(spread))
