"""The projection to the vocabulary and the loss."""

import numpy as np
import torch
from torch import Tensor, nn

from transformer_cli.corpora.dataset import Indices
from transformer_cli.training.kernels.fused import rows
from transformer_cli.training.kernels.fused.sampled_softmax import Columns
from transformer_cli.training.kernels.fused.weights import Weights

_LOGITS_AT_ONCE = 2**21


def backpropagate_output(
    projection: nn.Linear,
    weights: Weights,
    states: Tensor,
    labels: Indices,
    columns: Columns,
    smoothing: float,
    scale: float,
) -> tuple[float, Tensor]:
    """The loss summed over tokens, and `scale` times its gradient for `states` (N, D)."""
    tokens, counts = columns
    places, chosen = np.searchsorted(tokens, labels), torch.from_numpy(tokens)
    even, scratch = counts * np.float32(smoothing / counts.sum()), np.empty_like(counts)
    table, bias = weights.lowered[projection.weight].index_select(0, chosen), projection.bias
    loss, d_states = 0.0, []
    n_rows = 128 * max(2, _LOGITS_AT_ONCE // len(tokens) // 128)
    for start in range(0, len(states), n_rows):
        some, wanted = states[start : start + n_rows], places[start : start + n_rows]
        logits = weights.product(some, table.T)
        if bias is not None:
            logits += weights.lowered[bias][chosen]
        loss += rows.cross_entropy(logits, scratch, wanted, counts, even, smoothing, scale)
        logits[len(wanted) :] = 0  # the filler
        d_states.append(weights.product(logits, table))
        weights.note_gradient(projection.weight, weights.product(logits.T, some), tokens)
        if bias is not None:
            weights.note_gradient(bias, logits.sum(0)[:, None], tokens)
    return loss, torch.cat(d_states)
