"""Attention for training on a CPU, where with short sentences copying costs more than arithmetic.

The model pads its tokens and then splits them into heads, and each of those is a copy. Here one
gather takes the tokens straight to their heads, and another brings them back.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from transformer_cli.model.attention import CrossAttention, SelfAttention
from transformer_cli.model.packed_batch import PackedBatch

_LONGEST_SHORT_SENTENCE = 128


class ShortSelfAttention(nn.Module):
    def __init__(self, plain: SelfAttention) -> None:
        super().__init__()
        self.plain = plain

    def forward(self, x: Tensor, batch: PackedBatch, mask: Tensor, _cache: None = None) -> Tensor:
        grid = _Grid(batch.is_token, self.plain.heads.n_heads)
        queries, keys, values = grid.split(self.plain.query_key_value(x), n_parts=3)
        return self.plain.output(grid.join(_attend(queries, keys, values, mask)))


class ShortCrossAttention(nn.Module):
    def __init__(self, plain: CrossAttention) -> None:
        super().__init__()
        self.plain = plain

    def read(self, encoded: Tensor, source: PackedBatch) -> Tensor:
        """(N, 2D): the keys and values stay unpadded until they are needed."""
        return self.plain.key_value(encoded)

    def forward(self, x: Tensor, target: PackedBatch, keys_values: Tensor, mask: Tensor) -> Tensor:
        n_heads = self.plain.heads.n_heads
        grid = _Grid(target.is_token, n_heads)
        [queries] = grid.split(self.plain.query(x), n_parts=1)
        keys, values = _Grid(mask.flatten(1), n_heads).split(keys_values, n_parts=2)
        return self.plain.output(grid.join(_attend(queries, keys, values, mask)))


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """On short sentences, two batched products take half the time of torch's fused kernel."""
    if keys.size(2) > _LONGEST_SHORT_SENTENCE:
        return scaled_dot_product_attention(queries, keys, values, attn_mask=mask)
    with torch.autocast("cpu", enabled=False):  # products this small gain nothing from 16 bits
        products = queries.float() @ keys.float().mT
        scores = torch.where(mask, 0.0, -torch.inf).add(products, alpha=keys.size(3) ** -0.5)
        return (scores.softmax(-1) @ values.float()).to(queries.dtype)


class _Grid:
    """Where each head of each token stands in a padded (B, H, T, K) tensor."""

    def __init__(self, is_token: Tensor, n_heads: int) -> None:
        n_sentences, width = is_token.shape
        self.n_heads = n_heads
        # (B, 1, T). Padding repeats its sentence's last token, which the masks then hide.
        self.tokens = is_token.flatten().cumsum(0).view(n_sentences, 1, width) - 1
        cells = torch.arange(is_token.numel() * n_heads).view(n_sentences, n_heads, width)
        self.cells = cells.mT[is_token].flatten()  # (N H,)

    def split(self, x: Tensor, n_parts: int) -> tuple[Tensor, ...]:
        """(N, n_parts D) -> n_parts times (B, H, T, K)"""
        return _Split.apply(x, self, n_parts)  # type: ignore[no-untyped-call]

    def join(self, heads: Tensor) -> Tensor:
        """(B, H, T, K) -> (N, D)"""
        rows = heads.flatten(0, 2).index_select(0, self.cells)
        return rows.view(-1, self.n_heads * heads.size(3))


class _Split(torch.autograd.Function):
    """Padding gets no gradient, so the way back is a gather too, where autograd would scatter."""

    @staticmethod
    def forward(context: Any, x: Tensor, grid: _Grid, n_parts: int) -> tuple[Tensor, ...]:
        context.grid = grid
        rows_a_token = n_parts * grid.n_heads
        rows = grid.tokens * rows_a_token + torch.arange(rows_a_token).view(n_parts, 1, -1, 1)
        heads = x.view(len(x) * rows_a_token, -1).index_select(0, rows.flatten())
        return heads.view(*rows.shape, -1).unbind()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return torch.cat([context.grid.join(gradient) for gradient in gradients], 1), None, None
