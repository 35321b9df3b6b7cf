"""Sampled softmax (Jean et al., 2015): a pass scores its own labels and a sample of their rivals.

Each rival stands for as many tokens as make the sum over the sample an unbiased estimate of the sum
over the vocabulary. They are drawn by priority sampling (Duffield, Lund and Thorup, 2007).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from transformer_cli.corpora.dataset import Examples, Indices

_LEAST_RIVALS, _TOKENS_A_RIVAL = 400, 8
_SIZE_STEP = 256  # few sizes, for oneDNN's sake
_COUNTED_EXAMPLES = 100_000


class Columns(NamedTuple):
    """The part of the output layer that a pass uses."""

    tokens: Indices
    counts: NDArray[np.float32]  # how many tokens each stands for

    @classmethod
    def all(cls, n_tokens: int) -> "Columns":
        return cls(np.arange(n_tokens), np.ones(n_tokens, np.float32))


class ColumnSampler:
    def __init__(self, dataset: Examples, n_tokens: int) -> None:
        some = np.arange(0, len(dataset), -(-len(dataset) // _COUNTED_EXAMPLES))
        self._weights = np.sqrt(1 + np.bincount(dataset.side(some, 1)[0], minlength=n_tokens))
        self._n_rivals = max(_LEAST_RIVALS, n_tokens // _TOKENS_A_RIVAL)

    def draw(self, labels: Indices, random: np.random.Generator) -> Columns:
        weights = self._weights.copy()
        weights[labels] = np.inf
        size = -(-(int(np.isinf(weights).sum()) + self._n_rivals) // _SIZE_STEP) * _SIZE_STEP
        if size >= len(weights):
            return Columns.all(len(weights))
        priorities = weights / (1 - random.random(len(weights)))
        order = np.argpartition(-priorities, size)
        tokens, threshold = np.sort(order[:size]), priorities[order[size]]
        return Columns(tokens, np.maximum(1, threshold / weights[tokens]).astype(np.float32))
