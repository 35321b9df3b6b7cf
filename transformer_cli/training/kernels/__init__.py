"""Speed-ups applied to the model from outside. Dropout's draws aside, they change no result."""

import copy
import shutil
from importlib.util import find_spec
from typing import TypeVar

import torch
from torch import nn

from transformer_cli.model.transformer import Transformer
from transformer_cli.training.kernels.dropout import CheapDropout
from transformer_cli.training.kernels.onednn import OneDnnLinear, wants_onednn

M = TypeVar("M", bound=nn.Module)


def for_training(model: M, device: torch.device, dtype: torch.dtype) -> M:
    """A second model on the very same weights, built of faster parts that can only train."""
    shared = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    fast = copy.deepcopy(model, memo=shared)
    if device.type == "cpu":
        for parent in list(fast.modules()):
            for name, child in parent.named_children():
                parent.add_module(name, _on_cpu(child, wants_onednn(device, dtype)))
    return fast.train()


def _on_cpu(module: nn.Module, onednn: bool) -> nn.Module:
    match module:
        case nn.Dropout():
            return CheapDropout(module.p)
        case nn.Linear() if onednn:
            return OneDnnLinear(module)
        case nn.Embedding():
            module.sparse = True  # adds to the rows that were used, not to the whole table
    return module


def can_compile(device: torch.device) -> bool:
    return device.type == "cuda" and bool(find_spec("triton") and shutil.which("gcc"))


def compile_layers(model: Transformer, backend: str = "inductor") -> None:
    """Fuse the layers' small kernels. Layers of one kind share their compiled code."""
    for layer in [*model.encoder, *model.decoder]:
        layer.compile(dynamic=True, backend=backend)
