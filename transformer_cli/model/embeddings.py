"""From token ids to vectors that also say where each token stands."""

import math

import torch
from torch import Tensor, nn

from transformer_cli.model.packed_batch import PackedBatch

MAX_POSITIONS = 2048


def sinusoids(n_positions: int, d_model: int) -> Tensor:
    """PE(pos, 2i) = sin(pos / 10000^(2i / d_model)) and PE(pos, 2i + 1) = cos of the same."""
    positions = torch.arange(n_positions)[:, None]
    angles = positions / 10000 ** (torch.arange(0, d_model, 2) / d_model)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :d_model]


class Embedding(nn.Module):
    position_table: Tensor

    def __init__(self, vocabulary_size: int, d_model: int, dropout: float) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocabulary_size, d_model)
        self.scale = math.sqrt(d_model)
        nn.init.normal_(self.tokens.weight, std=1 / self.scale)  # once scaled, as large as PE
        self.register_buffer("position_table", sinusoids(MAX_POSITIONS, d_model), persistent=False)
        self.dropout = nn.Dropout(dropout)

    def forward(self, batch: PackedBatch) -> Tensor:
        """(N,) -> (N, D)"""
        x = self.tokens(batch.ids) * self.scale + self.position_table[batch.positions]
        return self.dropout(x)
