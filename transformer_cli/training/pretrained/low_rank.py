"""Low-rank adaptation (LoRA; Hu et al., 2021): each matrix W stays frozen, and learns W + B A.

A step then computes no gradient of W and keeps no optimiser state for it, which saves a third of
the arithmetic and most of the memory. What is stored is the sum, a plain model again.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from transformer_cli.model.pretrained import PretrainedModel
from transformer_cli.training.kernels.onednn import onednn_product, wants_onednn


class LowRankModel(PretrainedModel):
    def __init__(self, library: Any, rank: int, kept: float, dtype: torch.dtype) -> None:
        """Takes over `library`. Outside training, only the share `kept` of each change applies."""
        super().__init__(library.requires_grad_(False))
        self._start = super().weights()  # exact, and on the CPU wherever the model goes
        self.projection.weight = _frozen(self.projection.weight, dtype)
        for name, module in list(library.named_modules()):
            if isinstance(module, nn.Linear) and module is not library.get_output_embeddings():
                library.set_submodule(name, LowRankLinear(module, rank, kept, dtype))

    def weights(self) -> dict[str, Tensor]:
        return self._start | {
            f"{name}.weight": module.change().cpu().add_(self._start[f"{name}.weight"])
            for name, module in self.library.named_modules()
            if isinstance(module, LowRankLinear)
        }


class LowRankLinear(nn.Module):
    def __init__(self, plain: nn.Linear, rank: int, kept: float, dtype: torch.dtype) -> None:
        super().__init__()
        n_out, n_in = plain.weight.shape
        self.weight = _frozen(plain.weight, dtype)
        self.bias = None if plain.bias is None else _frozen(plain.bias, dtype)
        self.down = nn.Parameter(torch.randn(rank, n_in) / math.sqrt(n_in))
        self.up = nn.Parameter(torch.zeros(n_out, rank))
        # Changes count in units of the matrix's own size, which differs tenfold between families
        # and within T5. One learning rate then serves them all.
        self._scale = float(plain.weight.norm()) / math.sqrt(n_out * rank)
        self._kept = kept

    def forward(self, x: Tensor) -> Tensor:
        dtype, scale = self.weight.dtype, self._scale * (1 if self.training else self._kept)
        factors = self.down.to(dtype), (scale * self.up).to(dtype)
        y = _Product.apply(x.to(dtype).flatten(0, -2), self.weight, self.bias, *factors)  # type: ignore[no-untyped-call]
        return torch.unflatten(y, 0, x.shape[:-1])

    @torch.no_grad()
    def change(self) -> Tensor:
        return (self._kept * self._scale * self.up) @ self.down


class _Product(torch.autograd.Function):
    """x (W + B A)ᵀ + b, adding in place in both directions where autograd would copy."""

    @staticmethod
    def forward(
        context: Any, x: Tensor, weight: Tensor, bias: Tensor | None, down: Tensor, up: Tensor
    ) -> Tensor:
        context.product = onednn_product if wants_onednn(x.device, x.dtype) else torch.mm
        narrow = x @ down.T
        context.save_for_backward(x, narrow, weight, down, up)
        y: Tensor = context.product(x, weight.T).addmm_(narrow, up.T)
        return y if bias is None else y.add_(bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, narrow, weight, down, up = context.saved_tensors
        of_narrow = gradient @ up
        of_x = context.product(gradient, weight).addmm_(of_narrow, down)
        return of_x, None, None, of_narrow.T @ x, gradient.T @ narrow


def _frozen(tensor: Tensor, dtype: torch.dtype) -> nn.Parameter:
    """Cast once, where autocast would at each use."""
    return nn.Parameter(tensor.detach().to(dtype), requires_grad=False)
