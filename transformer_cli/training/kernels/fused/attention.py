"""Attention without padding: one head of one sentence at a time, in the processor's cache.

Tokens come as (N, heads, K), with queries, keys and values as runs of heads. Scores are laid out as
(key, query), so that a softmax runs down the rows and serves 16 queries at once.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from transformer_cli.corpora.dataset import Indices
from transformer_cli.training.kernels.fused.vectors import (
    LANES,
    Array,
    exp,
    full,
    kernel,
    load,
    maximum,
    store,
    subroutine,
)


class Attention(NamedTuple):
    """`queries` has them in its first H heads; `keys_values` has those in its last 2H."""

    queries: Tensor
    keys_values: Tensor
    query_starts: Indices  # of each sentence, and then the end
    key_starts: Indices
    n_heads: int
    is_causal: bool
    scratch: Tensor

    def forward(self) -> Tensor:
        """(N, D)"""
        n_rows, _, width = self.queries.shape
        out = self.queries.new_empty(n_rows, self.n_heads, width)
        _attend(out, False, *self)
        return out.view(n_rows, -1)

    def backward(self, d_out: Tensor) -> None:
        """Overwrites the queries, keys and values with their gradients."""
        _attend(d_out.view(len(d_out), self.n_heads, -1), True, *self)


def make_scratch(longest: int, head_width: int) -> Tensor:
    side = -(-max(longest, head_width) // LANES) * LANES
    return torch.zeros(8, side, side)


@kernel
def _attend(
    out: Array,
    is_backward: bool,
    queries: Array,
    keys_values: Array,
    query_starts: Array,
    key_starts: Array,
    n_heads: int,
    is_causal: bool,
    scratch: Array,
) -> None:
    q, k, v, d_out = scratch[0], scratch[1], scratch[2], scratch[3]
    weights, d_scores, transposed, result = scratch[4], scratch[5], scratch[6], scratch[7]
    width, first_key_head = queries.shape[2], keys_values.shape[1] - 2 * n_heads
    scale = 1 / math.sqrt(width)
    for sentence in range(len(query_starts) - 1):
        query, key = query_starts[sentence], key_starts[sentence]
        n_queries, n_keys = query_starts[sentence + 1] - query, key_starts[sentence + 1] - key
        for head in range(n_heads):
            key_head = first_key_head + head
            _read(q, queries, query, n_queries, head)
            _read(k, keys_values, key, n_keys, key_head)
            _read(v, keys_values, key, n_keys, key_head + n_heads)
            _transpose(transposed, q, n_queries, width)
            _multiply(weights, k, transposed, n_keys, width, n_queries)
            _softmax(weights, n_keys, n_queries, scale, is_causal)
            if not is_backward:
                _multiply(result, weights.T, v, n_queries, n_keys, width)
                _write(out, query, n_queries, head, result)
                continue
            _read(d_out, out, query, n_queries, head)
            _transpose(transposed, d_out, n_queries, width)
            _multiply(d_scores, v, transposed, n_keys, width, n_queries)
            _softmax_backward(d_scores, weights, n_keys, n_queries, scale)
            _multiply(result, d_scores.T, k, n_queries, n_keys, width)
            _write(queries, query, n_queries, head, result)
            _multiply(result, d_scores, q, n_keys, n_queries, width)
            _write(keys_values, key, n_keys, key_head, result)
            _multiply(result, weights, d_out, n_keys, n_queries, width)
            _write(keys_values, key, n_keys, key_head + n_heads, result)
    if is_backward:
        _clear(queries, query_starts[-1])
        _clear(keys_values, key_starts[-1])
    else:
        _clear(out, query_starts[-1])


@subroutine
def _clear(tokens: Array, start: int) -> None:
    """The filler that follows the last sentence."""
    for i in range(start, len(tokens)):
        for head in range(tokens.shape[1]):
            for j in range(0, tokens.shape[2], LANES):
                store(tokens, (i, head, j), full(0))


@subroutine
def _read(matrix: Array, tokens: Array, start: int, n_tokens: int, head: int) -> None:
    for i in range(n_tokens):
        for j in range(0, tokens.shape[2], LANES):
            store(matrix, (i, j), load(tokens, (start + i, head, j)))


@subroutine
def _write(tokens: Array, start: int, n_tokens: int, head: int, matrix: Array) -> None:
    for i in range(n_tokens):
        for j in range(0, tokens.shape[2], LANES):
            store(tokens, (start + i, head, j), load(matrix, (i, j)))


@subroutine
def _transpose(out: Array, x: Array, n_rows: int, n_columns: int) -> None:
    for i in range(n_rows):
        for j in range(0, n_columns, 4):
            out[j, i], out[j + 1, i] = x[i, j], x[i, j + 1]
            out[j + 2, i], out[j + 3, i] = x[i, j + 2], x[i, j + 3]


@subroutine
def _multiply(out: Array, a: Array, b: Array, n_rows: int, depth: int, n_columns: int) -> None:
    """out = a @ b, eight rows at a time, since each sum must wait for its last term."""
    for i in range(0, n_rows, 8):
        for j in range(0, n_columns, LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = full(0)
            for n in range(depth):
                row = load(b, (n, j))
                s0, s1 = s0 + row * a[i, n], s1 + row * a[i + 1, n]
                s2, s3 = s2 + row * a[i + 2, n], s3 + row * a[i + 3, n]
                s4, s5 = s4 + row * a[i + 4, n], s5 + row * a[i + 5, n]
                s6, s7 = s6 + row * a[i + 6, n], s7 + row * a[i + 7, n]
            sums = s0, s1, s2, s3, s4, s5, s6, s7
            for n in range(8):
                store(out, (i + n, j), sums[n])


@subroutine
def _softmax(scores: Array, n_keys: int, n_queries: int, scale: float, is_causal: bool) -> None:
    for key in range(n_keys if is_causal else 0):
        for query in range(key):
            scores[key, query] = -math.inf
    for j in range(0, n_queries, LANES):
        highest, sums = full(-math.inf), full(0)
        for key in range(n_keys):
            highest = maximum(highest, load(scores, (key, j)))
        for key in range(n_keys):
            odds = exp((load(scores, (key, j)) - highest) * scale)
            store(scores, (key, j), odds)
            sums += odds
        share = 1 / sums
        for key in range(n_keys):
            store(scores, (key, j), load(scores, (key, j)) * share)


@subroutine
def _softmax_backward(
    gradients: Array, weights: Array, n_keys: int, n_queries: int, scale: float
) -> None:
    for j in range(0, n_queries, LANES):
        mean = full(0)
        for key in range(n_keys):
            mean += load(gradients, (key, j)) * load(weights, (key, j))
        for key in range(n_keys):
            gradient = (load(gradients, (key, j)) - mean) * load(weights, (key, j))
            store(gradients, (key, j), gradient * scale)
