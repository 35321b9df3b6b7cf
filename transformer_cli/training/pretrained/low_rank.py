"""Low-rank adaptation (LoRA; Hu et al., 2021): each matrix W stays frozen, and learns W + B A.

A step then computes no gradient of W and keeps no optimiser state for it, which saves a third of
the arithmetic and most of the memory. What is stored is the sum, a plain model again.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from transformer_cli.model.packed_batch import PackedBatch
from transformer_cli.model.pretrained import EncodedSource, PretrainedModel
from transformer_cli.training.kernels.onednn import onednn_product, wants_onednn
from transformer_cli.training.pretrained.token_rows import AllRows, TokenRows

_RowsByShape = dict[torch.Size, TokenRows]


class LowRankModel(PretrainedModel):
    def __init__(self, library: Any, rank: int, kept: float, dtype: torch.dtype) -> None:
        """Takes over `library`. Outside training, only the share `kept` of each change applies."""
        super().__init__(library.requires_grad_(False))
        self._start = super().weights()  # exact, and on the CPU wherever the model goes
        self._rows = _RowsByShape()
        self.projection.weight = _frozen(self.projection.weight, dtype)
        for name, module in list(library.named_modules()):
            if isinstance(module, nn.Linear) and module is not library.get_output_embeddings():
                library.set_submodule(name, LowRankLinear(module, rank, kept, dtype, self._rows))

    def encode(self, source: PackedBatch) -> EncodedSource:
        self._note_rows(source.is_token)
        return super().encode(source)

    def decode(self, target: PackedBatch, memory: EncodedSource, cache: Any = None) -> Tensor:
        self._note_rows(memory.is_token, target.is_token)
        return super().decode(target, memory, cache)

    def weights(self) -> dict[str, Tensor]:
        return self._start | {
            f"{name}.weight": module.change().cpu().add_(self._start[f"{name}.weight"])
            for name, module in self.library.named_modules()
            if isinstance(module, LowRankLinear)
        }

    def _note_rows(self, *masks: Tensor) -> None:
        """A layer tells sources from targets by their shape. If that is one, it serves both."""
        if self.training and masks[0].is_cpu:
            alike = {a.shape: torch.stack([b for b in masks if b.shape == a.shape]) for a in masks}
            self._rows.clear()
            self._rows.update({shape: TokenRows(some.any(0)) for shape, some in alike.items()})


class LowRankLinear(nn.Module):
    def __init__(
        self, plain: nn.Linear, rank: int, kept: float, dtype: torch.dtype, rows: _RowsByShape
    ) -> None:
        super().__init__()
        n_out, n_in = plain.weight.shape
        self.weight = _frozen(plain.weight, dtype)
        self.bias = None if plain.bias is None else _frozen(plain.bias, dtype)
        self.down = nn.Parameter(torch.randn(rank, n_in) / math.sqrt(n_in))
        self.up = nn.Parameter(torch.zeros(n_out, rank))
        # Changes count in units of the matrix's own size, which differs tenfold between families
        # and within T5. One learning rate then serves them all.
        self._scale = float(plain.weight.norm()) / math.sqrt(n_out * rank)
        self._kept, self._rows = kept, rows

    def forward(self, x: Tensor) -> Tensor:
        dtype, scale = self.weight.dtype, self._scale * (1 if self.training else self._kept)
        factors = self.down.to(dtype), (scale * self.up).to(dtype)
        rows = self._rows.get(x.shape[:-1], AllRows())
        y = _Product.apply(x.to(dtype).flatten(0, -2), rows, self.weight, self.bias, *factors)  # type: ignore[no-untyped-call]
        return torch.unflatten(y, 0, x.shape[:-1])

    @torch.no_grad()
    def change(self) -> Tensor:
        return (self._kept * self._scale * self.up) @ self.down


class _Product(torch.autograd.Function):
    """x (W + B A)ᵀ + b, adding in place in both directions where autograd would copy."""

    @staticmethod
    def forward(
        context: Any,
        x: Tensor,
        rows: TokenRows | AllRows,
        weight: Tensor,
        bias: Tensor | None,
        down: Tensor,
        up: Tensor,
    ) -> Tensor:
        context.product = onednn_product if wants_onednn(x.device, x.dtype) else torch.mm
        x, context.rows = rows.packed(x), rows
        narrow = x @ down.T
        context.save_for_backward(x, narrow, weight, down, up)
        y: Tensor = context.product(x, weight.T).addmm_(narrow, up.T)
        return rows.padded(y if bias is None else y.add_(bias))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, narrow, weight, down, up = context.saved_tensors
        gradient = context.rows.packed(gradient)
        of_narrow = gradient @ up
        of_x = context.product(gradient, weight).addmm_(of_narrow, down)
        return context.rows.padded(of_x), None, None, None, of_narrow.T @ x, gradient.T @ narrow


def _frozen(tensor: Tensor, dtype: torch.dtype) -> nn.Parameter:
    """Cast once, where autocast would at each use."""
    return nn.Parameter(tensor.detach().to(dtype), requires_grad=False)
