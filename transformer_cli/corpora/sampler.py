"""Which examples each step learns from. An epoch's order follows from the seed and its number."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from transformer_cli.corpora.dataset import Examples, Indices
from transformer_cli.corpora.subword_sampling import SubwordSampler

# Attention pads, so a batch holds sentences of similar length; but not of one length, since a step
# learns more from variety.
_LENGTH_JITTER = 0.3
_LENGTH_JITTER_IF_PADDED = 0.05


def divide(examples: Indices, sizes: Indices, n_parts: int) -> list[Indices]:
    """At most this many runs of neighbours, whose sizes add up to about the same."""
    if n_parts >= len(examples):
        return list(examples[:, None])
    totals = sizes.cumsum(dtype=np.int64)
    cuts = np.searchsorted(totals, np.arange(1, n_parts) * totals[-1] / n_parts)
    return [part for part in np.split(examples, cuts) if len(part)]


def upsampling(size: float, largest: float) -> float:
    """How often an epoch repeats a small part: its share goes by the square root of its size."""
    return math.sqrt(max(1.0, largest / max(1, size)))


class Place(NamedTuple):
    """A place in the data: after `batch` of the `n_batches` of an epoch."""

    epoch: int = 0
    batch: int = 0
    n_batches: int = 1

    @property
    def epochs(self) -> float:
        return self.epoch + self.batch / self.n_batches


@dataclass(frozen=True)
class Sampler:
    dataset: Examples
    parts: Sequence[tuple[int, float]]  # each corpus's number of examples and weight
    batch_tokens: int
    seed: int
    is_padded: bool = False  # the model pads throughout, so that variety costs far more
    subwords: SubwordSampler | None = None

    def batches_from(self, place: Place) -> Iterator[tuple[Examples, Place]]:
        """Batches without end, each with the place after it."""
        for epoch in count(place.epoch):
            batches = self._epoch(np.random.default_rng([self.seed, epoch]))
            # The place is kept as a share, since back-translation changes an epoch's size.
            first = place.batch * len(batches) // place.n_batches if epoch == place.epoch else 0
            for i in range(first, len(batches)):
                batch = self.dataset.take(batches[i])
                if self.subwords:
                    batch = self.subwords(batch, np.random.default_rng([self.seed, epoch, i + 1]))
                yield batch, Place(epoch, i + 1, len(batches))

    def _epoch(self, random: np.random.Generator) -> list[Indices]:
        drawn, start = [], 0
        for size, weight in self.parts:
            drawn.append(start + np.resize(random.permutation(size), math.ceil(size * weight)))
            start += size
        examples = np.concatenate(drawn)
        lengths = self.dataset.lengths[examples]
        spread = _LENGTH_JITTER_IF_PADDED if self.is_padded else _LENGTH_JITTER
        jitter = np.exp(spread * random.standard_normal(len(examples), dtype=np.float32))
        order = np.argsort(lengths.sum(1, dtype=np.float32) * jitter, kind="stable")
        n_batches = max(1, round(int(lengths[:, 1].sum()) / self.batch_tokens))
        batches = divide(examples[order], lengths[order, 1], n_batches)
        return [batches[i] for i in random.permutation(len(batches))]
