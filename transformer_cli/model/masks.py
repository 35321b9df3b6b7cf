"""Which keys a query may attend to. True means visible."""

import torch
from torch import Tensor

from transformer_cli.model.packed_batch import PackedBatch


def padding_mask(batch: PackedBatch) -> Tensor:
    """(B, 1, 1, S): in every head, every query sees its sentence's real tokens only."""
    return batch.is_token[:, None, None, :]


def look_ahead_mask(n_queries: int, n_keys: int, device: torch.device) -> Tensor:
    """(n_queries, n_keys): no position sees a later one.

    The queries are the last positions, which matters when a cache supplies the earlier keys.
    Padding comes after a sentence's tokens, so this mask hides that as well.
    """
    return torch.ones(n_queries, n_keys, dtype=torch.bool, device=device).tril(n_keys - n_queries)
