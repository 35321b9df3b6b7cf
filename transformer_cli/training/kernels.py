"""Speed-ups applied to the model from outside. They compute the same things."""

import shutil
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

from transformer_cli.device import onednn_is_faster
from transformer_cli.model.attention import Heads
from transformer_cli.model.transformer import Transformer

_LONGEST_SHORT_SENTENCE = 128


def speed_up(model: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
    """On a CPU, swap in faster stand-ins for three kinds of module."""
    for module in model.modules() if device.type == "cpu" else []:
        if type(module) is nn.Dropout:
            module.__class__ = CheapDropout
        elif type(module) is Heads:
            module.__class__ = ShortHeads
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


class ShortHeads(Heads):
    """On short sentences, two batched products take half the time of torch's fused CPU kernel."""

    def forward(self, queries: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
        if not self.training or keys_values.size(1) > _LONGEST_SHORT_SENTENCE:
            return super().forward(queries, keys_values, mask)
        with torch.autocast("cpu", enabled=False):  # products this small gain nothing from 16 bits
            keys, values = map(self.split, keys_values.float().chunk(2, dim=-1))
            products = self.split(queries.float()) @ keys.contiguous().mT
            scores = torch.where(mask, 0.0, -torch.inf).add(products, alpha=keys.size(-1) ** -0.5)
            return (scores.softmax(-1) @ values).transpose(1, 2).flatten(2).to(queries.dtype)


class CheapDropout(nn.Dropout):
    """Cuts four 16-bit random numbers from each 64-bit draw; drawing is what dropout costs."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return input
        draws = torch.empty(-(-input.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        noise = draws.view(torch.int16)[: input.numel()].view(input.shape)
        # Comparing straight into floats is vectorised; going through bool is not.
        mask = noise.float().ge_(self.p * 2**16 - 2**15).div_(1 - self.p)
        return input * mask.to(input.dtype)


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
