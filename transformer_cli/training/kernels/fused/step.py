"""A batch's gradients from several threads, each of which takes its own share of the examples."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from transformer_cli.corpora.dataset import Examples, Indices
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
        tokens_a_share: int,
    ) -> None:
        self._model, self._workers = model, workers
        self._smoothing, self._tokens_a_share = smoothing, tokens_a_share
        self._sampler = ColumnSampler(dataset, model.projection.out_features)
        self._exact, self._lowered = optimizer.weights, optimizer.weights.to(dtype)
        self._weights = [Weights(model, self._lowered) for _ in range(workers.count)]
        self._parameters = sorted(model.parameters(), key=Tensor.numel, reverse=True)

    def accumulate(self, examples: Examples, scale: float) -> float:
        """Add `scale` times the gradients of the summed loss to the optimiser's; return it."""
        workers, sizes = self._workers, examples.lengths.sum(1, dtype=np.int64)
        n_rounds = -(-int(sizes.sum()) // (workers.count * self._tokens_a_share))
        if self._lowered is not self._exact:
            workers.run(self._lower)
        loss = 0.0
        for shares in _deal(sizes, n_rounds, workers.count):
            seed = int(torch.randint(2**62, ()))
            loss += sum(workers.run(partial(self._take_share, examples, shares, scale, seed)))
            workers.share(self._collect, self._parameters)
        return loss

    def _lower(self, index: int) -> None:
        part = self._workers.part(index, len(self._exact))
        self._lowered[part] = self._exact[part]

    def _take_share(
        self, examples: Examples, shares: list[Indices], scale: float, seed: int, index: int
    ) -> float:
        if not len(shares[index]):
            return 0.0
        weights, random = self._weights[index], np.random.default_rng([seed, index])

        def output_layer(states: Tensor, labels: Indices) -> tuple[float, Tensor]:
            columns = self._sampler.draw(labels, random)
            return backpropagate_output(
                self._model.projection, weights, states, labels, columns, self._smoothing, scale
            )

        backpropagation = Backpropagation(self._model, weights, random)
        return backpropagation.run(examples, shares[index], output_layer)

    def _collect(self, parameter: Tensor) -> None:
        for weights in self._weights:
            weights.add_to_grad(parameter)


def _deal(sizes: Indices, n_rounds: int, n_workers: int) -> list[list[Indices]]:
    """Each round's shares. Dealt to and fro from the longest down, they come out even."""
    n_shares, longest_first = n_rounds * n_workers, np.argsort(-sizes, kind="stable")
    turns = np.arange(len(sizes)) % (2 * n_shares)
    owners = np.minimum(turns, 2 * n_shares - 1 - turns)
    shares = [longest_first[owners == share] for share in range(n_shares)]
    return [shares[first : first + n_workers] for first in range(0, n_shares, n_workers)]
