"""Muon for the layers' weight matrices, AdamW for embeddings and norms.

Muon (Jordan et al., 2024) evens out the singular values of a matrix's momentum, so that a step
learns in rare directions as much as in common ones.

All weights are views of one flat tensor, and so are all gradients. Clipping, averaging and
summing over ranks are then one call each, and matrices of one shape form a batch without a copy.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from transformer_cli.config import TrainingConfig
from transformer_cli.training.orthogonalization import orthogonalize
from transformer_cli.training.workers import Workers

if TYPE_CHECKING:
    from transformer_cli.model import Model

MOMENTUM = 0.8
ADAM_BETAS = 0.9, 0.98
ADAM_RATE_BESIDE_MUON = 0.5
_MAX_GRADIENT_NORM = 1.0
_PIECE_ELEMENTS = 2**18  # which stay in a core's cache
_PIECE_ELEMENTS_ON_A_GPU = 2**26


class _Piece(NamedTuple):
    """A stretch of the flat tensors that is updated at once."""

    part: slice
    shape: torch.Size | None  # of its matrices, if it is Muon's


class Optimizer:
    def __init__(
        self,
        model: "Model",
        config: TrainingConfig,
        dtype: torch.dtype,
        workers: Workers | None = None,
    ) -> None:
        self._workers = workers or Workers()
        self._weight_decay = config.weight_decay
        self._muon_dtype = torch.bfloat16 if dtype == torch.bfloat16 else torch.float32
        learning = [p for p in model.parameters() if p.requires_grad]
        embeddings = {m.weight for m in model.modules() if isinstance(m, nn.Embedding)}
        layers = {*model.encoder.parameters(), *model.decoder.parameters()} - embeddings
        is_muon = config.optimizer == "muon"
        matrices = [p for p in learning if is_muon and p.ndim == 2 and p in layers]
        matrices.sort(key=lambda p: p.shape)
        for_muon = set(matrices)
        tables = [p for p in learning if p.ndim == 2 and p not in for_muon]
        vectors = [p for p in learning if p.ndim == 1]
        self.weights, self.gradients = _flatten([*matrices, *tables, *vectors])

        self._n_muon = sum(p.numel() for p in matrices)
        self._n_decayed = self._n_muon + sum(p.numel() for p in tables)
        self._momentum = torch.zeros_like(self.weights)
        self._variance = torch.zeros_like(self.weights[self._n_muon :])
        self._adam_steps = self.weights.new_zeros(())
        self._pieces = list(self._cut_into_pieces(matrices))

    def state(self) -> dict[str, Tensor]:
        return {
            "weights": self.weights,
            "momentum": self._momentum,
            "variance": self._variance,
            "adam_steps": self._adam_steps,
        }

    def step(self, learning_rate: float, gradient_scale: Tensor) -> Tensor:
        """Apply and clear the gradients. Returns whether they were finite; if not, no weight moves.

        The choice is made in tensors, so that the host never waits for a GPU.
        """
        first, *others = self._workers.run(self._squared_norm)
        norm = sum(others, first).sqrt() / gradient_scale
        finite = norm.isfinite()
        clip = (_MAX_GRADIENT_NORM / norm).clamp(max=1.0) / gradient_scale
        rate = finite * learning_rate
        decay = 1 - rate * self._weight_decay

        def update(piece: _Piece) -> None:
            gradients = self.gradients[piece.part].mul_(clip).nan_to_num_(0.0, 0.0, 0.0)
            if piece.part.start < self._n_decayed:
                self.weights[piece.part].mul_(decay)
            if piece.shape:
                self._muon_step(piece.part, piece.shape, rate)
            else:
                self._adam_step(piece.part, rate * ADAM_RATE_BESIDE_MUON if self._n_muon else rate)
            gradients.zero_()

        self._workers.share(update, self._pieces)
        self._adam_steps += 1
        return finite

    def _squared_norm(self, worker: int) -> Tensor:
        gradients = self.gradients[self._workers.part(worker, len(self.gradients))]
        return torch.dot(gradients, gradients)

    def _muon_step(self, part: slice, shape: torch.Size, rate: Tensor) -> None:
        weights, gradients, momentum = (
            flat[part].view(-1, *shape) for flat in (self.weights, self.gradients, self._momentum)
        )
        momentum.lerp_(gradients, 1 - MOMENTUM)
        nesterov = gradients.lerp_(momentum, MOMENTUM)
        # This size matches AdamW's typical update, so one learning rate serves both.
        size = 0.2 * max(shape) ** 0.5
        weights.addcmul_(orthogonalize(nesterov.to(self._muon_dtype)), rate, value=-size)

    def _adam_step(self, part: slice, rate: Tensor) -> None:
        adamw(
            [self.weights[part]],
            [self.gradients[part]],
            [self._momentum[part]],
            [self._variance[part.start - self._n_muon : part.stop - self._n_muon]],
            [],
            [self._adam_steps.clone()],
            fused=True,
            amsgrad=False,
            beta1=ADAM_BETAS[0],
            beta2=ADAM_BETAS[1],
            lr=rate,
            weight_decay=0.0,
            eps=1e-9,
            maximize=False,
        )

    def _cut_into_pieces(self, matrices: list[nn.Parameter]) -> Iterator[_Piece]:
        """Muon's come first, so that the workers end on the quick ones, and together."""
        limit = _PIECE_ELEMENTS if self.weights.is_cpu else _PIECE_ELEMENTS_ON_A_GPU
        runs: list[tuple[torch.Size | None, int]] = [
            (shape, sum(p.numel() for p in alike))
            for shape, alike in groupby(matrices, key=lambda p: p.shape)
        ]
        runs += [
            (None, self._n_decayed - self._n_muon),
            (None, len(self.weights) - self._n_decayed),
        ]
        end = 0
        for shape, size in runs:
            start, end, unit = end, end + size, shape.numel() if shape else 1
            stride = max(1, limit // unit) * unit
            for first in range(start, end, stride):
                yield _Piece(slice(first, min(first + stride, end)), shape)


def _flatten(parameters: list[nn.Parameter]) -> tuple[Tensor, Tensor]:
    weights = torch.cat([p.detach().flatten() for p in parameters])
    gradients = torch.zeros_like(weights)
    sizes = [p.numel() for p in parameters]
    for p, weight, gradient in zip(
        parameters, weights.split(sizes), gradients.split(sizes), strict=True
    ):
        p.data, p.grad = weight.view_as(p), gradient.view_as(p)
    return weights, gradients
