"""The whole model: encode a source, then predict each target token from those before it."""

from collections.abc import Iterable
from typing import cast

from torch import Tensor, nn

from transformer_cli.config import ModelConfig
from transformer_cli.model.cache import LayerCache, Memory
from transformer_cli.model.embeddings import Embedding
from transformer_cli.model.layers import DecoderLayer, EncoderLayer
from transformer_cli.model.masks import look_ahead_mask, padding_mask
from transformer_cli.model.packed_batch import PackedBatch


class Transformer(nn.Module):
    def __init__(
        self, config: ModelConfig, source_size: int, target_size: int | None = None
    ) -> None:
        """Without a `target_size`, both languages share one vocabulary."""
        super().__init__()
        self.config = config
        d_model, n_outputs = config.d_model, target_size or source_size
        self.source_embedding = Embedding(source_size, d_model, config.dropout)
        self.target_embedding = Embedding(n_outputs, d_model, config.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.n_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_depth))
        # Post-norm layers end in a norm already.
        self.encoder_norm = nn.LayerNorm(d_model) if config.norm == "pre" else nn.Identity()
        self.decoder_norm = nn.LayerNorm(d_model) if config.norm == "pre" else nn.Identity()
        self.projection = nn.Linear(d_model, n_outputs, bias=config.bias)
        if config.tie_embeddings:
            self.projection.weight = self.target_embedding.tokens.weight
            if target_size is None:
                self.source_embedding.tokens.weight = self.projection.weight

    def encode(self, source: PackedBatch) -> Memory:
        mask = padding_mask(source)
        x = self.source_embedding(source)
        for layer in self.encoder:
            x = layer(x, source, mask)
        x = self.encoder_norm(x)
        readers = cast(Iterable[DecoderLayer], self.decoder)
        return Memory([layer.cross_attention.read(x, source) for layer in readers], mask)

    def decode(
        self, target: PackedBatch, memory: Memory, cache: list[LayerCache] | None = None
    ) -> Tensor:
        """(N, D): a state for each target token. With a cache, `target` holds only new tokens."""
        n_new = target.is_token.size(1)
        n_cached = cache[0].length if cache else 0
        mask = look_ahead_mask(n_new, n_cached + n_new, target.ids.device)
        x = self.target_embedding(target)
        for i, layer in enumerate(self.decoder):
            x = layer(x, target, mask, memory.keys_values[i], memory.mask, cache and cache[i])
        return self.decoder_norm(x)

    def forward(self, source: PackedBatch, target: PackedBatch) -> Tensor:
        """(N, V): for each target token, the logits of the token that follows it."""
        return self.projection(self.decode(target, self.encode(source)))

    def weights(self) -> dict[str, Tensor]:
        """What is stored: tied weights once."""
        return dict(self.named_parameters())
