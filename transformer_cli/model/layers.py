"""The encoder and decoder layers: attention and a feed-forward network, each in a residual."""

from typing import Any

from torch import Tensor, nn

from transformer_cli.config import ModelConfig
from transformer_cli.model.attention import CrossAttention, SelfAttention
from transformer_cli.model.cache import LayerCache
from transformer_cli.model.packed_batch import PackedBatch


class FeedForward(nn.Module):
    """FFN(x) = max(0, x W₁ + b₁) W₂ + b₂, for each position alone."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.hidden = nn.Linear(config.d_model, config.d_ff, bias=config.bias)
        self.dropout = nn.Dropout(config.ff_dropout)
        self.output = nn.Linear(config.d_ff, config.d_model, bias=config.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.dropout(self.hidden(x).relu_()))


class Residual(nn.Module):
    """Adds a sublayer's result to its input, with LayerNorm after the sum or before it all."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.norm_first = config.norm == "pre"
        self.norm = nn.LayerNorm(config.d_model)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, sublayer: nn.Module, x: Tensor, *context: Any) -> Tensor:
        if self.norm_first:
            return x + self.dropout(sublayer(self.norm(x), *context))
        return self.norm(x + self.dropout(sublayer(x, *context)))


class EncoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention = SelfAttention(config)
        self.feed_forward = FeedForward(config)
        self.residuals = nn.ModuleList(Residual(config) for _ in range(2))

    def forward(self, x: Tensor, source: PackedBatch, mask: Tensor) -> Tensor:
        x = self.residuals[0](self.self_attention, x, source, mask)
        return self.residuals[1](self.feed_forward, x)


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention = SelfAttention(config)
        self.cross_attention = CrossAttention(config)
        self.feed_forward = FeedForward(config)
        self.residuals = nn.ModuleList(Residual(config) for _ in range(3))

    def forward(
        self,
        x: Tensor,
        target: PackedBatch,
        target_mask: Tensor,
        source_keys_values: Tensor,
        source_mask: Tensor,
        cache: LayerCache | None,
    ) -> Tensor:
        x = self.residuals[0](self.self_attention, x, target, target_mask, cache)
        x = self.residuals[1](self.cross_attention, x, target, source_keys_values, source_mask)
        return self.residuals[2](self.feed_forward, x)
