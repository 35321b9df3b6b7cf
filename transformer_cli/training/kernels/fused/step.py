"""A batch's gradients from several threads, each of which takes its own share of the examples."""

import numpy as np
import torch
from torch import Tensor

from transformer_cli.corpora.dataset import Examples, Indices
from transformer_cli.corpora.sampler import divide
from transformer_cli.model.transformer import Transformer
from transformer_cli.training.kernels.fused.backpropagation import Backpropagation
from transformer_cli.training.kernels.fused.output_layer import backpropagate_output
from transformer_cli.training.kernels.fused.sampled_softmax import ColumnSampler
from transformer_cli.training.kernels.fused.weights import Weights
from transformer_cli.training.optimizer import Optimizer
from transformer_cli.training.workers import Workers


class FusedStep:
    def __init__(
        self,
        model: Transformer,
        dataset: Examples,
        optimizer: Optimizer,
        workers: Workers,
        dtype: torch.dtype,
        smoothing: float,
        tokens_a_pass: int,
    ) -> None:
        self._model, self._workers = model, workers
        self._smoothing, self._tokens_a_pass = smoothing, tokens_a_pass
        self._sampler = ColumnSampler(dataset, model.projection.out_features)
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
        # Dealt out to and fro from the longest down, so that the shares come out even.
        count, longest_first = self._workers.count, np.argsort(-sizes, kind="stable")
        turns = np.arange(len(sizes)) % (2 * count)
        own = longest_first[np.minimum(turns, 2 * count - 1 - turns) == index]
        n_passes = min(len(own), -(-int(sizes[own].sum()) // self._tokens_a_pass))
        weights, random = self._weights[index], np.random.default_rng([seed, index])

        def output_layer(states: Tensor, labels: Indices) -> tuple[float, Tensor]:
            columns = self._sampler.draw(labels, random)
            return backpropagate_output(
                self._model.projection, weights, states, labels, columns, self._smoothing, scale
            )

        backpropagation = Backpropagation(self._model, weights, random)
        return sum(
            backpropagation.run(examples, part, output_layer)
            for part in divide(own, sizes[own], n_passes)
        )

    def _collect(self, index: int) -> None:
        part = self._workers.part(index, len(self._exact))
        total, *others = (flat[part] for flat in self._gradients)
        for other in others:
            total += other
            other.zero_()
