"""A batch's gradients from several threads, each of which takes its own share of the examples."""

import numpy as np
import torch

from transformer_cli.corpora.dataset import Examples
from transformer_cli.corpora.sampler import divide
from transformer_cli.model.transformer import Transformer
from transformer_cli.training.kernels.fused.backpropagation import Backpropagation
from transformer_cli.training.kernels.fused.weights import Weights
from transformer_cli.training.optimizer import Optimizer
from transformer_cli.training.workers import Workers


class FusedStep:
    def __init__(
        self,
        model: Transformer,
        optimizer: Optimizer,
        workers: Workers,
        dtype: torch.dtype,
        smoothing: float,
        tokens_a_pass: int,
    ) -> None:
        self._model, self._workers = model, workers
        self._smoothing, self._tokens_a_pass = smoothing, tokens_a_pass
        self._exact, self._lowered = optimizer.weights, optimizer.weights.to(dtype)
        own = [torch.zeros_like(optimizer.gradients) for _ in range(1, workers.count)]
        self._gradients = [optimizer.gradients, *own]
        self._weights = [Weights(model, self._lowered, flat) for flat in self._gradients]

    def accumulate(self, examples: Examples, scale: float) -> float:
        """Add `scale` times the gradients of the summed loss to the optimiser's; return it."""
        seed = int(torch.randint(2**62, ()))
        if self._lowered is not self._exact:
            self._workers.run(self._lower)
        losses = self._workers.run(lambda index: self._take_share(index, examples, scale, seed))
        self._workers.run(self._collect)
        return sum(losses)

    def _lower(self, index: int) -> None:
        part = self._workers.part(index, len(self._exact))
        self._lowered[part] = self._exact[part]

    def _take_share(self, index: int, examples: Examples, scale: float, seed: int) -> float:
        sizes = examples.lengths.sum(1, dtype=np.int64)
        own = np.argsort(sizes, kind="stable")[index :: self._workers.count]
        n_passes = min(len(own), -(-int(sizes[own].sum()) // self._tokens_a_pass))
        random = np.random.default_rng([seed, index])
        backpropagation = Backpropagation(self._model, self._weights[index], random)
        return sum(
            backpropagation.run(examples, part, self._smoothing, scale)
            for part in divide(own, sizes[own], n_passes)
        )

    def _collect(self, index: int) -> None:
        part = self._workers.part(index, len(self._exact))
        total, *others = (flat[part] for flat in self._gradients)
        for other in others:
            total += other
            other.zero_()
