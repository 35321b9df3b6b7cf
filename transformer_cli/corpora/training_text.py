"""A run's corpora, read, cleaned and measured. The pairs wait on disk for a vocabulary."""

import logging
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO

from pydantic import BaseModel

from transformer_cli.config import Corpus, DataConfig, file_name
from transformer_cli.corpora.cleaning import Cleaner
from transformer_cli.corpora.reading import read_pairs
from transformer_cli.corpora.side_order import SideOrder
from transformer_cli.errors import InputError
from transformer_cli.storage.stored_file import writing
from transformer_cli.text.normalize import Pair

_SAMPLE_PAIRS = 100_000
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.04, 500

log = logging.getLogger(__name__)


class TextSize(BaseModel):
    """What is known of the training text before it has a vocabulary."""

    pairs: int
    words: int  # on both sides; estimated from the bytes, which suits any script
    alphabet: int


class TrainingText:
    def __init__(
        self, data: DataConfig, seed: int, spool: IO[str], order: SideOrder | None
    ) -> None:
        self.valid, self.test = _read_whole(data.valid, data), _read_whole(data.test, data)
        cleaner = Cleaner(self.valid + self.test, order)
        self._spool = _Spool(spool, seed)
        self._counts = [self._spool.write(_cleaned(corpus, data, cleaner)) for corpus in data.train]
        for corpora, pairs in (data.valid, self.valid), (data.test, self.test):
            cleaner.check_order(pairs, _names(corpora))
        self.cleaning = cleaner.summary
        log.info(self.cleaning.describe())

        self._sample, self._held_out = self._spool.sample(), set[str]()
        if not self.valid:
            self.valid, self._held_out = _hold_out(self._sample, sum(self._counts))
            self._sample = list(filter(self._held_out.isdisjoint, self._sample))
        text = " ".join(chain.from_iterable(self._sample))
        words = round(len(text.encode()) / 6 * sum(self._counts) / len(self._sample))
        self.size = TextSize(pairs=sum(self._counts), words=words, alphabet=len(set(text)))

    def sample(self, n_characters: int) -> list[Pair]:
        """Random training pairs, as many as make up this much text."""
        for n_pairs, (source, target) in enumerate(self._sample, 1):
            if (n_characters := n_characters - len(source) - len(target)) <= 0:
                return self._sample[:n_pairs]
        return self._sample

    def corpora(self, stride: int = 1) -> Iterator[Iterator[Pair]]:
        """Each corpus's training pairs, or one in `stride` of them."""
        for pairs in self._spool.read(self._counts, stride):
            yield filter(self._held_out.isdisjoint, pairs)


@contextmanager
def read_training_text(
    data: DataConfig, seed: int, folder: Path, order: SideOrder | None = None
) -> Iterator[TrainingText]:
    """`order` is that of the model which training starts from."""
    with (
        writing(folder),
        tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n", dir=folder) as spool,
    ):
        yield TrainingText(data, seed, spool, order)


class _Spool:
    """Keeps the cleaned pairs on disk for a second pass, and a random sample of them in memory."""

    def __init__(self, file: IO[str], seed: int) -> None:
        self._file = file
        self._random = random.Random(seed)
        self._sample: list[Pair] = []
        self._count = 0

    def write(self, pairs: Iterable[Pair]) -> int:
        before = self._count
        for pair in pairs:
            self._file.write(f"{pair[0]}\t{pair[1]}\n")  # normalised text has neither character
            self._count += 1
            if self._count <= _SAMPLE_PAIRS:
                self._sample.append(pair)
            elif (place := int(self._random.random() * self._count)) < _SAMPLE_PAIRS:
                self._sample[place] = pair
        return self._count - before

    def sample(self) -> list[Pair]:
        return self._random.sample(self._sample, len(self._sample))

    def read(self, counts: list[int], stride: int) -> Iterator[Iterator[Pair]]:
        self._file.seek(0)
        for count in counts:
            yield (line[:-1].partition("\t")[::2] for line in islice(self._file, 0, count, stride))


def _cleaned(corpus: Corpus, data: DataConfig, cleaner: Cleaner) -> Iterator[Pair]:
    """Shows the first pair, so that the user sees a swap of the languages at once."""
    pairs = cleaner.keep(read_pairs(corpus, data.source, data.target), corpus.name)
    duplicates_before = cleaner.summary.dropped.get("duplicate", 0)
    if (first := next(pairs, None)) is None:
        if cleaner.summary.kept and cleaner.summary.dropped.get("duplicate", 0) > duplicates_before:
            log.info(f"{corpus.name} adds nothing: its pairs all occur in an earlier corpus.")
            return pairs
        summary = cleaner.summary.describe()
        raise InputError(f"{corpus.name}: no sentence pairs to train on. {summary}")
    name = file_name(corpus.files[0]) if corpus.files else "The corpus"
    log.info(f"{name} begins\n  {data.source}: {first[0]}\n  {data.target}: {first[1]}")
    return chain([first], pairs)


def _read_whole(corpora: list[Corpus], data: DataConfig) -> list[Pair]:
    pairs = [pair for corpus in corpora for pair in read_pairs(corpus, data.source, data.target)]
    if corpora and not any(map(all, pairs)):
        raise InputError(f"{_names(corpora)}: no sentence pairs")
    return pairs


def _names(corpora: list[Corpus]) -> str:
    return ", ".join(corpus.name for corpus in corpora)


def _hold_out(sample: list[Pair], n_pairs: int) -> tuple[list[Pair], set[str]]:
    """Validation pairs, and the sentences that training must therefore do without."""
    uses = Counter(chain.from_iterable(sample))
    # Pairs whose sentences occur nowhere else cost training the least.
    by_cost = sorted(sample, key=lambda pair: uses[pair[0]] + uses[pair[1]])
    valid = by_cost[: min(_MAX_HELD_OUT, int(_HELD_OUT_SHARE * n_pairs))]
    sentences = set(chain.from_iterable(valid))
    if not valid or 2 * sum(map(sentences.isdisjoint, sample)) < len(sample):
        log.warning("Too few distinct sentences to hold any out: validation scores will flatter.")
        return sample[:_MAX_HELD_OUT], set()
    log.info(f"Held out {len(valid):,} pairs for validation.")
    return valid, sentences
