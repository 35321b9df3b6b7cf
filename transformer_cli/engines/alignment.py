"""Cross-attention as a guide to which source tokens each target token translates."""

import math
import threading

from torch import Tensor

from transformer_cli.model.attention import Heads
from transformer_cli.model.packed_batch import PackedBatch
from transformer_cli.model.transformer import Transformer


def attention_weights(heads: Heads, queries: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
    """(B, H, T, S): the weights that the model's fused attention applies but does not return."""
    keys, _ = keys_values.chunk(2, dim=-1)
    queries, keys = heads.split(queries), heads.split(keys)
    scores = queries @ keys.transpose(-2, -1) / math.sqrt(keys.size(-1))
    return scores.masked_fill(~mask, -math.inf).softmax(-1)


def cross_attention(model: Transformer, source: PackedBatch, target: PackedBatch) -> Tensor:
    """(B, T, S): the mean of the last layer's heads, which align best."""
    seen: dict[int, tuple[Tensor, ...]] = {}  # by thread, as several may be running the model
    heads = model.decoder[-1].get_submodule("cross_attention.heads")
    assert isinstance(heads, Heads)
    with heads.register_forward_pre_hook(lambda _, x: seen.update({threading.get_ident(): x})):
        model.decode(target, model.encode(source))
    return attention_weights(heads, *seen[threading.get_ident()]).mean(1)
