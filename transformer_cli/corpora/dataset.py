"""The training examples as token ids: written once, then read through memory maps."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from transformer_cli.config import VocabConfig
from transformer_cli.corpora.augmentation import Example
from transformer_cli.corpora.training_text import TextSize
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.storage.stored_file import reading, writing
from transformer_cli.text.tokenizer import MAX_TOKENS, Tokenizer

_EXAMPLES_AT_ONCE = 256

Indices = NDArray[np.int64]


class CorpusRecord(BaseModel):
    """What the encoded examples were made from, and what came of it."""

    inputs: dict[str, Any]
    text: TextSize
    vocab: VocabConfig
    stride: int  # one pair in this many was encoded
    cleaning: dict[str, Any]
    sizes: list[int]  # examples from each corpus
    source_tokens: int  # in one epoch
    target_tokens: int

    @classmethod
    def read(cls, run: RunFolder) -> Self:
        with reading(run.corpus.path):
            return cls.model_validate(run.corpus.read())


def append_examples(run: RunFolder, examples: Iterable[Example], tokenizer: Tokenizer) -> int:
    """Store each example as its source's ids and then its target's. Returns their number."""
    id_type, n_stored, examples = _id_type(tokenizer), 0, iter(examples)
    with (
        writing(run.path),
        run.tokens_file.open("ab") as ids,
        run.lengths_file.open("ab") as lengths,
    ):
        while some := list(islice(examples, _EXAMPLES_AT_ONCE)):
            sides = list(chain.from_iterable(_encoded(some, tokenizer)))
            ids.write(np.fromiter(chain.from_iterable(sides), id_type).tobytes())
            lengths.write(np.fromiter(map(len, sides), "<u2").tobytes())
            n_stored += len(sides) // 2
    return n_stored


def _encoded(
    examples: list[Example], tokenizer: Tokenizer
) -> Iterator[tuple[list[int], list[int]]]:
    for direction in dict.fromkeys(example.direction for example in examples):
        chosen = [example for example in examples if example.direction == direction]
        sources = tokenizer.encode_sources([example.source for example in chosen], direction)
        targets = tokenizer.encode_targets([example.target for example in chosen], direction)
        for source, target in zip(sources, targets, strict=True):
            if len(source) <= MAX_TOKENS + 1 >= len(target):
                yield source, target


class Dataset:
    def __init__(self, run: RunFolder, tokenizer: Tokenizer) -> None:
        self.specials = tokenizer.specials
        with reading(run.lengths_file) as path:
            self.lengths = np.fromfile(path, "<u2").reshape(-1, 2)  # source, target
        sizes = self.lengths.sum(1, dtype=np.int64)
        self._starts = sizes.cumsum() - sizes
        with reading(run.tokens_file) as path:
            self._tokens = np.memmap(path, _id_type(tokenizer), "r", shape=int(sizes.sum()))

    def n_target_tokens(self, examples: Indices) -> int:
        return int(self.lengths[examples, 1].sum())

    def side(self, examples: Indices, side: int) -> tuple[Indices, Indices]:
        """These examples' sources (side 0) or targets (1), end to end, and their lengths."""
        lengths = self.lengths[examples, side].astype(np.int64)
        starts = self._starts[examples] + side * self.lengths[examples, 0]
        return np.asarray(self._tokens[ranges(starts, lengths)], dtype=np.int64), lengths


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """range(start, start + length) for each start and length, end to end."""
    shifts: Indices = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return shifts + np.arange(len(shifts))


def _id_type(tokenizer: Tokenizer) -> str:
    n_ids = max(len(tokenizer.source_pieces), len(tokenizer.target_pieces))
    return "<u2" if n_ids <= 2**16 else "<u4"
