"""Cross-attention as a guide to which source tokens each target token translates."""

import math
import threading
from typing import TYPE_CHECKING

from torch import Tensor

from transformer_cli.model.attention import Heads
from transformer_cli.model.packed_batch import PackedBatch
from transformer_cli.model.transformer import Transformer

if TYPE_CHECKING:
    from transformer_cli.model import Model


def attention_weights(heads: Heads, queries: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
    """(B, H, T, S): the weights that the model's fused attention applies but does not return."""
    keys, _ = keys_values.chunk(2, dim=-1)
    queries, keys = heads.split(queries), heads.split(keys)
    scores = queries @ keys.transpose(-2, -1) / math.sqrt(keys.size(-1))
    return scores.masked_fill(~mask, -math.inf).softmax(-1)


def cross_attention(model: "Model", source: PackedBatch, target: PackedBatch) -> Tensor:
    """(B, T, S): the mean of the heads of the layer that aligns best, in ours the last."""
    if not isinstance(model, Transformer):
        return model.cross_attention(source, target)[model.alignment_layer].mean(1)
    seen: dict[int, tuple[Tensor, ...]] = {}  # by thread, as several may be running the model
    heads = model.decoder[-1].get_submodule("cross_attention.heads")
    assert isinstance(heads, Heads)
    with heads.register_forward_pre_hook(lambda _, x: seen.update({threading.get_ident(): x})):
        model.decode(target, model.encode(source))
    return attention_weights(heads, *seen[threading.get_ident()]).mean(1)
