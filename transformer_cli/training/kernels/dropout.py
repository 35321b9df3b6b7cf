"""Dropout for a CPU. Drawing is what it costs, so each mask is a stretch of one drawn once."""

from functools import lru_cache

import torch
from torch import Tensor, nn

_MASK_STARTS = 2**19


class CheapDropout(nn.Module):
    def __init__(self, p: float) -> None:
        super().__init__()
        self.p = p

    def forward(self, x: Tensor) -> Tensor:
        if self.p == 0:
            return x
        return x * draw_mask(self.p, x.shape, x.dtype, float(torch.rand(())))


def draw_mask(p: float, shape: torch.Size, dtype: torch.dtype, draw: float) -> Tensor:
    """`draw` is a random number from [0, 1)."""
    room = 2 ** max(shape.numel(), _MASK_STARTS - 1).bit_length()  # few sizes, so the cache hits
    start = int(draw * _MASK_STARTS)
    return long_mask(p, _MASK_STARTS + room, dtype)[start : start + shape.numel()].view(shape)


@lru_cache(maxsize=8)
def long_mask(p: float, size: int, dtype: torch.dtype) -> Tensor:
    draws = torch.rand(size, generator=torch.Generator().manual_seed(0))
    return draws.ge_(p).div_(1 - p).to(dtype)
