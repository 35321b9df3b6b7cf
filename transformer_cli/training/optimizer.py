"""Muon for the layers' weight matrices, AdamW for embeddings and norms.

Muon (Jordan et al., 2024) evens out the singular values of a matrix's momentum, so that a step
learns in rare directions as much as in common ones.

All weights are views of one flat tensor, and so are all gradients. Clipping, averaging and
summing over ranks are then one call each, and matrices of one shape form a batch without a copy.
"""

from itertools import groupby
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from transformer_cli.config import TrainingConfig

if TYPE_CHECKING:
    from transformer_cli.model import Model

MOMENTUM = 0.8
ADAM_BETAS = 0.9, 0.98
ADAM_RATE_BESIDE_MUON = 0.5
_MAX_GRADIENT_NORM = 1.0
_MUON_BATCH_ELEMENTS = 2**21
_MUON_BATCH_ELEMENTS_ON_A_GPU = 2**26

# Each (a, b, c) makes a s + b s³ + c s⁵ the best approximation of 1 on the range of singular
# values s that the one before it leaves. Together they take [0.01, 1] to within 0.3 of 1.
_POLYNOMIALS = [(7.9424, -22.2873, 15.8239), (3.6168, -2.6555, 0.5127), (2.6681, -1.9508, 0.4363)]


def orthogonalize(matrices: Tensor) -> Tensor:
    """Move the singular values of each matrix in (n, rows, columns) towards 1."""
    tall = matrices.size(1) > matrices.size(2)
    x: Tensor = matrices / torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True).clamp(
        min=1e-20
    )
    for iteration, (a, b, c) in enumerate(_POLYNOMIALS):
        gram = x.mT @ x if tall else x @ x.mT
        scale: Tensor | float = 1.0
        if iteration == 0:
            # The Gram matrix bounds the largest singular value far more tightly than x's own norm.
            bound = torch.linalg.vector_norm(gram, dim=(1, 2), keepdim=True).clamp(min=1e-20)
            gram, scale = gram.div_(bound), bound.rsqrt()
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        factor *= scale
        x = x @ factor if tall else factor @ x
    return x


class Optimizer:
    def __init__(self, model: "Model", config: TrainingConfig, dtype: torch.dtype) -> None:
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

        n_muon = sum(p.numel() for p in matrices)
        self._n_decayed = n_muon + sum(p.numel() for p in tables)
        self._adam_part = slice(n_muon, None)
        self._momentum = torch.zeros_like(self.weights)
        self._variance = torch.zeros_like(self.weights[self._adam_part])
        self._adam_steps = self.weights.new_zeros(())
        self._muon_batches = self._batches_by_shape(matrices)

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
        norm = torch.dot(self.gradients, self.gradients).sqrt() / gradient_scale
        finite = norm.isfinite()
        clip = (_MAX_GRADIENT_NORM / norm).clamp(max=1.0) / gradient_scale
        self.gradients.mul_(clip).nan_to_num_(0.0, 0.0, 0.0)
        rate = finite * learning_rate
        self.weights[: self._n_decayed] *= 1 - rate * self._weight_decay
        self._muon_step(rate)
        self._adam_step(rate * ADAM_RATE_BESIDE_MUON if self._muon_batches else rate)
        self.gradients.zero_()
        return finite

    def _muon_step(self, rate: Tensor) -> None:
        for weights, gradients, momentum in self._muon_batches:
            momentum.lerp_(gradients, 1 - MOMENTUM)
            nesterov = gradients.lerp_(momentum, MOMENTUM)
            # This size matches AdamW's typical update, so one learning rate serves both.
            size = 0.2 * max(weights.shape[1:]) ** 0.5
            weights.addcmul_(orthogonalize(nesterov.to(self._muon_dtype)), rate, value=-size)

    def _adam_step(self, rate: Tensor) -> None:
        part = self._adam_part
        adamw(
            [self.weights[part]],
            [self.gradients[part]],
            [self._momentum[part]],
            [self._variance],
            [],
            [self._adam_steps],
            fused=True,
            amsgrad=False,
            beta1=ADAM_BETAS[0],
            beta2=ADAM_BETAS[1],
            lr=rate,
            weight_decay=0.0,
            eps=1e-9,
            maximize=False,
        )

    def _batches_by_shape(self, matrices: list[nn.Parameter]) -> list[tuple[Tensor, ...]]:
        """(weights, gradients, momentum), each (n, rows, columns), covering `matrices`."""
        limit = _MUON_BATCH_ELEMENTS if self.weights.is_cpu else _MUON_BATCH_ELEMENTS_ON_A_GPU
        batches: list[tuple[Tensor, ...]] = []
        end = 0
        for shape, alike in groupby(matrices, key=lambda p: p.shape):
            start, end = end, end + len(list(alike)) * shape.numel()
            stacks = [
                flat[start:end].view(-1, *shape).split(max(1, limit // shape.numel()))
                for flat in (self.weights, self.gradients, self._momentum)
            ]
            batches += zip(*stacks, strict=True)
        return batches


def _flatten(parameters: list[nn.Parameter]) -> tuple[Tensor, Tensor]:
    weights = torch.cat([p.detach().flatten() for p in parameters])
    gradients = torch.zeros_like(weights)
    sizes = [p.numel() for p in parameters]
    for p, weight, gradient in zip(
        parameters, weights.split(sizes), gradients.split(sizes), strict=True
    ):
        p.data, p.grad = weight.view_as(p), gradient.view_as(p)
    return weights, gradients
