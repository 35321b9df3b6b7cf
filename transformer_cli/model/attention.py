"""Multi-head attention: each token gathers information from the tokens that matter to it."""

from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from transformer_cli.config import ModelConfig
from transformer_cli.model.cache import LayerCache
from transformer_cli.model.packed_batch import PackedBatch


class Heads(nn.Module):
    """Attention(Q, K, V) = softmax(Q Kᵀ / √K) V, in H heads side by side."""

    def __init__(self, n_heads: int) -> None:
        super().__init__()
        self.n_heads = n_heads

    def split(self, x: Tensor) -> Tensor:
        """(B, T, D) -> (B, H, T, K)"""
        return x.unflatten(-1, (self.n_heads, -1)).transpose(1, 2)

    def forward(self, queries: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
        """(B, T, D) and (B, S, 2D) -> (B, T, D)"""
        keys, values = keys_values.chunk(2, dim=-1)
        heads = scaled_dot_product_attention(
            self.split(queries), self.split(keys), self.split(values), attn_mask=mask
        )
        return heads.transpose(1, 2).flatten(2)


class SelfAttention(nn.Module):
    """Queries, keys and values all come from the same sentence."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        d_model = config.d_model
        self.query_key_value = nn.Linear(d_model, 3 * d_model, bias=config.bias)
        self.heads = Heads(config.n_heads)
        self.output = nn.Linear(d_model, d_model, bias=config.bias)

    def forward(
        self, x: Tensor, batch: PackedBatch, mask: Tensor, cache: LayerCache | None = None
    ) -> Tensor:
        """(N, D) -> (N, D)"""
        d_model = x.size(1)
        projected = batch.pad(self.query_key_value(x))
        queries, keys_values = projected.split([d_model, 2 * d_model], dim=-1)
        if cache is not None:
            keys_values = cache.extend(keys_values)
        return self.output(batch.unpad(self.heads(queries, keys_values, mask)))


class CrossAttention(nn.Module):
    """Queries come from the target; keys and values come from the encoded source."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        d_model = config.d_model
        self.query = nn.Linear(d_model, d_model, bias=config.bias)
        self.key_value = nn.Linear(d_model, 2 * d_model, bias=config.bias)
        self.heads = Heads(config.n_heads)
        self.output = nn.Linear(d_model, d_model, bias=config.bias)

    def read(self, encoded: Tensor, source: PackedBatch) -> Tensor:
        """(N, D) -> (B, S, 2D): the keys and values, which no target token changes."""
        return source.pad(self.key_value(encoded))

    def forward(self, x: Tensor, target: PackedBatch, keys_values: Tensor, mask: Tensor) -> Tensor:
        """(N, D) -> (N, D)"""
        # In beam search several rows translate one source. Grouped, they share its keys.
        queries = target.pad(self.query(x)).view(len(keys_values), -1, x.size(1))
        return self.output(target.unpad(self.heads(queries, keys_values, mask)))
