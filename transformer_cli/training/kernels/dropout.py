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
        room = 2 ** max(x.numel(), _MASK_STARTS - 1).bit_length()  # few sizes, so the cache hits
        start = int(torch.randint(_MASK_STARTS, ()))
        mask = long_mask(self.p, _MASK_STARTS + room, x.dtype)[start : start + x.numel()]
        return x * mask.view(x.shape)


@lru_cache(maxsize=8)
def long_mask(p: float, size: int, dtype: torch.dtype) -> Tensor:
    draws = torch.rand(size, generator=torch.Generator().manual_seed(0))
    return draws.ge_(p).div_(1 - p).to(dtype)
