"""The part of a new run that every kind of model shares: from training text to stored examples."""

import logging
from dataclasses import asdict
from typing import Any

import numpy as np

from transformer_cli.config import DataConfig, VocabConfig
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.corpora.dataset import CorpusRecord, Dataset, Part, append_examples
from transformer_cli.corpora.training_text import TrainingText
from transformer_cli.errors import InputError
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.languages import Languages
from transformer_cli.text.tokenizer import Tokenizer

_STATISTICS_CHARACTERS = 200_000
_LEAST_LENGTH_LIMIT = 24  # tokens; a small corpus says little about what a model can take

log = logging.getLogger(__name__)


class Encoding:
    def __init__(
        self, run: RunFolder, data: DataConfig, text: TrainingText, tokenizer: Tokenizer
    ) -> None:
        self._run, self._data, self._text, self._tokenizer = run, data, text, tokenizer
        self._stride = 1
        self.parts: list[Part] = []

    def write(self, augmenter: Augmenter, stride: int) -> None:
        """The examples from one pair in `stride`, and the validation and test sets."""
        if stride > 1:
            log.info(f"The time allows only a part of the corpus; using one pair in {stride}.")
        self._stride = stride
        self.parts = [
            (append_examples(self._run, augmenter.examples(pairs), self._tokenizer), corpus.weight)
            for pairs, corpus in zip(self._text.corpora(stride), self._data.train, strict=True)
        ]
        if not any(size for size, _ in self.parts):
            names = ", ".join(corpus.name for corpus in self._data.train)
            raise InputError(f"{names}: every pair has too many tokens; use shorter sentences")
        self._run.valid.write(self._text.valid)
        self._run.test.write(self._text.test)

    def measure_languages(self) -> Languages:
        data, tokenizer, sample = (
            self._data,
            self._tokenizer,
            self._text.sample(_STATISTICS_CHARACTERS),
        )
        sources, targets = (" ".join(side) for side in zip(*sample, strict=True))
        [source_ids] = tokenizer.encode_sources([sources], data.directions[0])
        [target_ids] = tokenizer.encode_targets([targets], data.directions[0])
        ratio = len(target_ids) / len(source_ids)
        longest = int(np.quantile(Dataset(self._run, tokenizer).lengths[:, 0], 0.999))
        return Languages(
            dict(zip(data.directions, (round(ratio, 3), round(1 / ratio, 3)), strict=False)),
            longest_source=max(_LEAST_LENGTH_LIMIT, longest),
            identifier=LanguageIdentifier.learn({data.source: sources, data.target: targets}),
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
            replayed=replayed,
            source_tokens=n_source,
            target_tokens=n_target,
        )
        self._run.corpus.write(record.model_dump())
        return record
