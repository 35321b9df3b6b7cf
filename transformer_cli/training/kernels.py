"""Speed-ups applied to the model from outside. Dropout's draws aside, they change no result."""

import shutil
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

from transformer_cli.device import onednn_is_faster
from transformer_cli.model.attention import CrossAttention, SelfAttention
from transformer_cli.model.transformer import Transformer
from transformer_cli.training.short_attention import ShortCrossAttention, ShortSelfAttention

_MASK_STARTS = 2**19


def speed_up(model: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
    """On a CPU, swap in faster stand-ins for the modules that have one."""
    for module in model.modules() if device.type == "cpu" else []:
        if type(module) is nn.Dropout:
            module.__class__ = CheapDropout
        elif type(module) is SelfAttention:
            module.__class__ = ShortSelfAttention
        elif type(module) is CrossAttention:
            module.__class__ = ShortCrossAttention
        elif type(module) is nn.Embedding:
            module.sparse = True  # adds to the rows that were used, not to the whole table
        elif type(module) is nn.Linear and wants_onednn(device, dtype):
            module.__class__ = OneDnnLinear


def compile_layers(model: Transformer, device: torch.device) -> None:
    """On CUDA, fuse the layers' small kernels. Layers of one kind share their compiled code."""
    if device.type == "cuda" and find_spec("triton") and shutil.which("gcc"):
        for layer in [*model.encoder, *model.decoder]:
            layer.forward = _compiled_in_training(layer)


def _compiled_in_training(layer: nn.Module, backend: str = "inductor") -> Callable[..., Tensor]:
    import torch._dynamo

    torch._dynamo.config.suppress_errors = True  # a compiler fault must not end a run
    eager = layer.forward
    compiled = torch.compile(eager, dynamic=True, backend=backend)
    return lambda *inputs: (compiled if layer.training else eager)(*inputs)


class CheapDropout(nn.Dropout):
    """Drawing is what dropout costs, so each mask is a random stretch of one that is drawn once."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return input
        size = input.numel()
        room = 2 ** max(size, _MASK_STARTS - 1).bit_length()  # few sizes, so that the cache hits
        start = int(torch.randint(_MASK_STARTS, ()))
        mask = _long_mask(self.p, _MASK_STARTS + room, input.dtype)[start : start + size]
        return input * mask.view(input.shape)


@lru_cache(maxsize=8)
def _long_mask(p: float, size: int, dtype: torch.dtype) -> Tensor:
    draws = torch.rand(size, generator=torch.Generator().manual_seed(0))
    return draws.ge_(p).div_(1 - p).to(dtype)


def wants_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    return device.type == "cpu" and dtype == torch.float32 and onednn_is_faster()


def onednn_product(a: Tensor, b: Tensor) -> Tensor:
    """a @ b"""
    return torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "")


class OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return _OneDnnLinear.apply(input, self.weight)  # type: ignore[no-untyped-call]


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return onednn_product(x, weight.T)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        x, weight = context.saved_tensors
        return onednn_product(gradient, weight), onednn_product(gradient.T, x)
