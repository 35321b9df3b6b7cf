"""A packed batch: sentences that travel without padding.

Every part of the Transformer but attention treats each token alone, so the tokens of a batch are
laid end to end, (N, D), and no arithmetic is spent on padding. Only attention needs a row for each
sentence: it pads its inputs to (B, T, D) and unpads its result.
"""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class PackedBatch:
    ids: Tensor  # (N,)
    positions: Tensor  # (N,) each token's place in its sentence
    is_token: Tensor  # (B, T) False where a row is padding
    cells: Tensor | None = None  # (N,) each token's place among the B * T; None if it fills them

    @classmethod
    def from_lists(cls, sentences: list[list[int]]) -> Self:
        ids = torch.tensor(list(chain.from_iterable(sentences)))
        return cls.from_lengths(ids, torch.tensor([len(sentence) for sentence in sentences]))

    @classmethod
    def from_lengths(cls, ids: Tensor, lengths: Tensor) -> Self:
        width = int(lengths.max())
        is_token = torch.arange(width) < lengths[:, None]
        cells = is_token.flatten().nonzero().squeeze(1)
        return cls(ids, cells % width, is_token, cells)

    @classmethod
    def one_token_each(cls, ids: Tensor, position: int) -> Self:
        """What a decoding step feeds the model: each sentence's newest token."""
        return cls(
            ids, torch.full_like(ids, position), torch.ones_like(ids, dtype=torch.bool)[:, None]
        )

    def pad(self, x: Tensor) -> Tensor:
        """(N, D) -> (B, T, D), with zeros for padding."""
        if self.cells is not None:
            x = x.new_zeros(self.is_token.numel(), x.size(1)).index_copy_(0, self.cells, x)
        return x.view(*self.is_token.shape, -1)

    def unpad(self, x: Tensor) -> Tensor:
        """(B, T, D) -> (N, D)"""
        x = x.flatten(0, 1)
        return x if self.cells is None else x.index_select(0, self.cells)

    def to(self, device: torch.device) -> "PackedBatch":
        tensors = self.ids, self.positions, self.is_token
        cells = None if self.cells is None else send(self.cells, device)
        ids, positions, is_token = (send(tensor, device) for tensor in tensors)
        return PackedBatch(ids, positions, is_token, cells)


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy to a device. From pinned memory the host need not wait for a busy GPU."""
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
