"""The model's weights as one thread uses them, with gradients of its own to add to."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from transformer_cli.device import CPU
from transformer_cli.training.kernels.fused import rows
from transformer_cli.training.kernels.onednn import onednn_product, wants_onednn


class Weights:
    def __init__(self, model: nn.Module, lowered: Tensor, gradients: Tensor) -> None:
        """`lowered` and `gradients` are laid out like the flat tensor that the weights lie in."""

        def views(flat: Tensor) -> dict[Tensor, Tensor]:
            return {
                p: flat.as_strided(p.shape, p.stride(), p.storage_offset())
                for p in model.parameters()
            }

        self.dtype = lowered.dtype
        self.exact: dict[Tensor, Tensor] = {p: p.detach() for p in model.parameters()}
        self.lowered, self.gradients = views(lowered), views(gradients)
        self.product = onednn_product if wants_onednn(CPU, self.dtype) else torch.mm

    def linear(self, layer: nn.Linear, x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        weight, bias = layer.weight, layer.bias
        out = self.product(x, self.lowered[weight].T)
        if bias is not None:
            out += self.lowered[bias]

        def backward(d_out: Tensor) -> Tensor:
            rows.add(self.gradients[weight], self.product(d_out.T, x))
            if bias is not None:
                self.gradients[bias] += d_out.sum(0)
            return self.product(d_out, self.lowered[weight])

        return out, backward
