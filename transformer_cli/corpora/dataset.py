"""The training examples as token ids: written once, then read through memory maps."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from transformer_cli.config import VocabConfig
from transformer_cli.corpora.augmentation import Example
from transformer_cli.corpora.training_text import TextSize
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.storage.stored_file import reading, writing
from transformer_cli.text.tokenizer import SpecialTokens, Tokenizer

_EXAMPLES_AT_ONCE = 256

Indices = NDArray[np.int64]
Encoded = tuple[list[int], list[int]]  # an example's source and target
Part = tuple[int, float]  # a number of consecutive examples, and how often an epoch holds each
T = TypeVar("T")


class CorpusRecord(BaseModel):
    """What the encoded examples were made from, and what came of it."""

    inputs: dict[str, Any]
    text: TextSize
    vocab: VocabConfig
    stride: int  # one pair in this many was encoded
    cleaning: dict[str, Any]
    sizes: list[int]  # examples from each corpus
    weights: list[float] = []  # how often an epoch holds each; if none, as the plan says
    replayed: Part = 0, 0.0  # a parent's examples, which follow those
    source_tokens: int  # in one epoch
    target_tokens: int
    mono_tokens: int = 0  # of the targets that back-translation will add

    @classmethod
    def read(cls, run: RunFolder) -> Self:
        with reading(run.corpus.path):
            return cls.model_validate(run.corpus.read())


def append_examples(run: RunFolder, examples: Iterable[Example], tokenizer: Tokenizer) -> int:
    """Returns the number that were stored."""
    return append_encoded(run, encoded(examples, tokenizer), tokenizer)


def encoded(examples: Iterable[Example], tokenizer: Tokenizer) -> Iterator[Encoded]:
    """All but those that are too long."""
    return chain.from_iterable(_encoded(some, tokenizer) for some in _in_batches(examples))


def append_encoded(run: RunFolder, examples: Iterable[Encoded], tokenizer: Tokenizer) -> int:
    """Store each example as its source's ids and then its target's. Returns their number."""
    id_type, n_stored = _id_type(tokenizer), 0
    with (
        writing(run.path),
        run.tokens_file.open("ab") as ids,
        run.lengths_file.open("ab") as lengths,
    ):
        for some in _in_batches(examples):
            packed = Examples.of(some, tokenizer.specials)
            ids.write(packed.tokens.astype(id_type).tobytes())
            lengths.write(packed.lengths.astype("<u2").tobytes())
            n_stored += len(some)
    return n_stored


def _in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    items = iter(items)
    while some := list(islice(items, _EXAMPLES_AT_ONCE)):
        yield some


def _encoded(examples: list[Example], tokenizer: Tokenizer) -> Iterator[Encoded]:
    for direction in dict.fromkeys(example.direction for example in examples):
        chosen = [example for example in examples if example.direction == direction]
        sources = tokenizer.encode_sources([example.source for example in chosen], direction)
        targets = tokenizer.encode_targets([example.target for example in chosen], direction)
        for source, target in zip(sources, targets, strict=True):
            if len(source) <= tokenizer.max_tokens + 1 >= len(target):
                yield source, target


class Examples:
    """Encoded examples, end to end: each one's source, then its target."""

    def __init__(
        self, tokens: NDArray[Any], lengths: NDArray[Any], specials: SpecialTokens
    ) -> None:
        self.tokens, self.specials = tokens, specials
        self.lengths = lengths  # a row an example: of its source, of its target
        sizes = lengths.sum(1, dtype=np.int64)
        self.starts = sizes.cumsum() - sizes

    @staticmethod
    def of(examples: Iterable[Encoded], specials: SpecialTokens) -> "Examples":
        sides = list(chain.from_iterable(examples))
        lengths = np.fromiter(map(len, sides), np.int32).reshape(-1, 2)
        return Examples(np.fromiter(chain.from_iterable(sides), np.int32), lengths, specials)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, example: int) -> Encoded:
        start, (n_source, n_target) = self.starts[example], self.lengths[example].tolist()
        ids = self.tokens[start : start + n_source + n_target].tolist()
        return ids[:n_source], ids[n_source:]

    def take(self, examples: Indices) -> "Examples":
        lengths = self.lengths[examples]
        places = ranges(self.starts[examples], lengths.sum(1, dtype=np.int64))
        return Examples(np.asarray(self.tokens[places]), lengths, self.specials)

    def tokens_an_epoch(self, parts: Sequence[Part]) -> tuple[int, int]:
        """Of sources and of targets."""
        sizes, weights = zip(*parts, strict=True)
        by_part = np.split(self.lengths, np.cumsum(sizes)[:-1])
        n_source, n_target = np.dot(weights, [part.sum(0, dtype=np.int64) for part in by_part])
        return round(n_source), round(n_target)

    @property
    def n_target_tokens(self) -> int:
        return int(self.lengths[:, 1].sum())

    def side(self, examples: Indices, side: int) -> tuple[Indices, Indices]:
        """These examples' sources (side 0) or targets (1), end to end, and their lengths."""
        lengths = self.lengths[examples, side].astype(np.int64)
        starts = self.starts[examples] + side * self.lengths[examples, 0]
        return np.asarray(self.tokens[ranges(starts, lengths)], dtype=np.int64), lengths


class Dataset(Examples):
    """The examples that a run has stored."""

    def __init__(self, run: RunFolder, tokenizer: Tokenizer) -> None:
        with reading(run.lengths_file) as path:
            lengths = np.fromfile(path, "<u2").reshape(-1, 2)
        with reading(run.tokens_file) as path:
            tokens = np.memmap(path, _id_type(tokenizer), "r", shape=int(lengths.sum(dtype=int)))
        super().__init__(tokens, lengths, tokenizer.specials)


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """range(start, start + length) for each start and length, end to end."""
    shifts: Indices = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return shifts + np.arange(len(shifts))


def _id_type(tokenizer: Tokenizer) -> str:
    n_ids = max(len(tokenizer.source_pieces), len(tokenizer.target_pieces))
    return "<u2" if n_ids <= 2**16 else "<u4"
