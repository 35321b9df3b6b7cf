"""float32 products by oneDNN. torch's default library, MKL, leaves AVX-512 unused on AMD's CPUs."""

from typing import Any

import torch
from torch import Tensor, nn


def wants_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    return device.type == "cpu" and dtype == torch.float32 and onednn_is_faster()


def onednn_is_faster() -> bool:
    features = torch.cpu.get_capabilities()
    is_amd = "AMD" in str(features.get("cpu_name"))
    return is_amd and bool(features.get("avx512_f")) and torch.backends.mkldnn.is_available()


def onednn_product(a: Tensor, b: Tensor) -> Tensor:
    """a @ b"""
    return torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "")


def onednn_products(a: Tensor, b: Tensor) -> Tensor:
    """As `torch.bmm`."""
    return torch.stack([onednn_product(*pair) for pair in zip(a, b, strict=True)])


class OneDnnLinear(nn.Module):
    def __init__(self, plain: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = plain.weight, plain.bias

    def forward(self, x: Tensor) -> Tensor:
        product = _Product.apply(x.flatten(0, -2), self.weight)  # type: ignore[no-untyped-call]
        product = product.unflatten(0, x.shape[:-1])
        return product if self.bias is None else product + self.bias


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return onednn_product(x, weight.T)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        x, weight = context.saved_tensors
        return onednn_product(gradient, weight), onednn_product(gradient.T, x)
