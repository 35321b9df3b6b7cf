"""Embedding initialisation from co-occurrences, which saves the first many steps.

Tokens that turn up in each other's translations get similar embeddings, and cross-attention starts
by copying from source tokens that resemble the query. The model thus begins as a rough dictionary.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from transformer_cli.corpora.dataset import Dataset, Indices, ranges
from transformer_cli.device import using_threads
from transformer_cli.model.layers import DecoderLayer
from transformer_cli.model.transformer import Transformer
from transformer_cli.text.vocabulary import REVERSE

_MAX_COOCCURRENCES = 8_000_000  # of a source token and a target token
_MAX_TOKENS = 4096  # a side; rarer ones keep their random embeddings
_NEIGHBOUR_SHARE = 8  # one dimension in this many describes the left neighbours, and one the right
_TOKENS_AT_ONCE, _ROWS_AT_ONCE = 8192, 64


class _Commonest(NamedTuple):
    tokens: Indices
    places: Indices  # of each id among those; one past the end for all others


@torch.no_grad()
@using_threads(1)  # a factorisation magnifies the rounding that varies with the threads
def initialize_from_cooccurrences(
    model: Transformer, dataset: Dataset, shared_vocabulary: bool
) -> None:
    d_model = model.config.d_model
    for layer in model.decoder:
        attention = cast(DecoderLayer, layer).cross_attention
        keys, values = attention.key_value.weight.chunk(2)
        attention.query.weight.copy_(nn.init.orthogonal_(keys, gain=0.8))
        attention.output.weight.copy_(nn.init.orthogonal_(values, gain=0.8).T)

    examples = _sample(dataset)
    (sources, source_lengths), (targets, target_lengths) = (
        dataset.side(examples, side) for side in (0, 1)
    )
    n_source, n_target = model.source_embedding.tokens.num_embeddings, model.projection.out_features
    if not shared_vocabulary:  # number the target's tokens after the source's
        targets = targets + n_source
    size = n_source if shared_vocabulary else n_source + n_target

    n_neighbour = d_model // _NEIGHBOUR_SHARE
    table = torch.empty((min(size, _MAX_TOKENS) + 1) ** 2)  # for both, since fresh memory is slow
    pairs = _cooccurrences(sources, source_lengths, targets, target_lengths)
    source_side, target_side = _commonest(sources, size), _commonest(targets, size)
    as_source, as_target = _factorize(
        pairs, source_side, target_side, d_model - 2 * n_neighbour, table
    )
    text = np.concatenate([sources, targets])
    both_sides = _commonest(text, size)
    before, after = _factorize([(text[:-1], text[1:])], both_sides, both_sides, n_neighbour, table)
    parts = [normalize(as_source + as_target), 0.6 * normalize(before), 0.6 * normalize(after)]
    # A random rotation spreads each part over all heads and all frequencies of the position code.
    vectors = normalize(torch.cat(parts, dim=1)) @ nn.init.orthogonal_(
        torch.empty(d_model, d_model)
    )

    tables = {
        model.source_embedding.tokens.weight: vectors[:n_source],
        model.target_embedding.tokens.weight: vectors[-n_target:],
        model.projection.weight: vectors[-n_target:],
    }
    for weight, counted in tables.items():
        weight.normal_(std=0.25 / d_model**0.5).add_(counted, alpha=0.6)


def _sample(dataset: Dataset) -> Indices:
    """Random examples in the forward direction, as many as are quick to count."""
    drawn = np.random.default_rng(0).permutation(len(dataset.lengths))[:200_000]
    ids, lengths = dataset.side(drawn, 0)
    forward: Indices = drawn[ids[lengths.cumsum() - 1] != REVERSE]
    n_cooccurrences = dataset.lengths[forward].prod(1, dtype=np.int64).cumsum()
    return forward[: np.searchsorted(n_cooccurrences, _MAX_COOCCURRENCES) + 1]


def _cooccurrences(
    sources: Indices, source_lengths: Indices, targets: Indices, target_lengths: Indices
) -> Iterator[tuple[Indices, Indices]]:
    """Every source token beside every token of its translation, some at a time."""
    repeats = np.repeat(target_lengths, source_lengths)
    target_starts = np.repeat(target_lengths.cumsum() - target_lengths, source_lengths)
    for start in range(0, len(sources), _TOKENS_AT_ONCE):
        some = slice(start, start + _TOKENS_AT_ONCE)
        beside = ranges(target_starts[some], repeats[some])
        yield np.repeat(sources[some], repeats[some]), targets[beside]


def _factorize(
    pairs: Iterable[tuple[Indices, Indices]],
    rows: _Commonest,
    columns: _Commonest,
    width: int,
    table: Tensor,
) -> tuple[Tensor, Tensor]:
    """Two (size, width) tables that factorise the positive pointwise mutual information."""
    shape = len(rows.tokens) + 1, len(columns.tokens) + 1
    cells = table[: shape[0] * shape[1]].zero_()
    for firsts, seconds in pairs:
        places = rows.places[firsts] * shape[1] + columns.places[seconds]
        np.add.at(cells.numpy(), places, np.float32(1))
    ppmi = cells.view(shape)[:-1, :-1]
    column_shares = ppmi.sum(0) / ppmi.sum()
    for counts in ppmi.split(_ROWS_AT_ONCE):
        by_chance = counts.sum(1, keepdim=True) * column_shares
        counts.div_(by_chance.add_(0.5)).clamp_(min=1).log_()
    left, _, right = torch.svd_lowrank(ppmi, q=min(width + 16, *ppmi.shape), niter=2)
    vectors = torch.zeros(2, len(rows.places), width)
    for side, tokens, factor in (0, rows.tokens, left), (1, columns.tokens, right):
        factor = factor[:, 1 : width + 1]  # the first only measures frequency
        vectors[side, tokens, : factor.size(1)] = factor
    return vectors[0], vectors[1]


def _commonest(tokens: Indices, size: int) -> _Commonest:
    counts = np.bincount(tokens, minlength=size)
    kept = np.argsort(-counts, kind="stable")[: min(_MAX_TOKENS, int(np.count_nonzero(counts)))]
    places = np.full(size, len(kept))
    places[kept] = np.arange(len(kept))
    return _Commonest(kept, places)
