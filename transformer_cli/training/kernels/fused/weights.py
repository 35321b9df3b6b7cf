"""The model's weights as a pass uses them, and the gradients that it finds for them."""

from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor, nn

from transformer_cli.corpora.dataset import Indices
from transformer_cli.device import CPU
from transformer_cli.training.kernels.fused import rows
from transformer_cli.training.kernels.onednn import onednn_product, wants_onednn


class Weights:
    def __init__(self, model: nn.Module, lowered: Tensor) -> None:
        """`lowered` is the flat tensor that the weights lie in, in the products' precision."""
        self.dtype = lowered.dtype
        self.product = onednn_product if wants_onednn(CPU, self.dtype) else torch.mm
        self.exact: dict[Tensor, Tensor] = {p: p.detach() for p in model.parameters()}
        self.lowered = {
            p: lowered.as_strided(p.shape, p.stride(), p.storage_offset()) for p in self.exact
        }
        self._found: dict[Tensor, list[tuple[Tensor, Indices | None]]] = defaultdict(list)

    def note_gradient(
        self, weight: Tensor, gradient: Tensor, of_rows: Indices | None = None
    ) -> None:
        """Threads keep what they find apart, so that it can be added up in a fixed order."""
        self._found[weight].append((gradient, of_rows))

    def add_to_grad(self, weight: Tensor) -> None:
        total = weight.grad
        assert total is not None, "the optimiser provides it"
        for gradient, of_rows in self._found.pop(weight, []):
            if of_rows is not None:
                rows.add_rows(total.view(len(total), -1), of_rows, gradient)
            elif total.ndim == 2:
                rows.add(total, gradient)
            else:
                total += gradient

    def linear(self, layer: nn.Linear, x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        weight, bias = layer.weight, layer.bias
        out = self.product(x, self.lowered[weight].T)
        if bias is not None:
            out += self.lowered[bias]

        def backward(d_out: Tensor) -> Tensor:
            self.note_gradient(weight, self.product(d_out.T, x))
            if bias is not None:
                self.note_gradient(bias, d_out.sum(0))
            return self.product(d_out, self.lowered[weight])

        return out, backward
