"""The model's forward and backward pass, written out, so that no tensor is cast or padded.

Each method mirrors a module in `model/`. It returns its result and a function that takes the
result's gradient, notes the weights' gradients, and returns the input's.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from transformer_cli.corpora.dataset import Examples, Indices, ranges
from transformer_cli.model.attention import CrossAttention, SelfAttention
from transformer_cli.model.embeddings import Embedding
from transformer_cli.model.layers import DecoderLayer, EncoderLayer, FeedForward, Residual
from transformer_cli.model.transformer import Transformer
from transformer_cli.training.kernels.dropout import draw_mask
from transformer_cli.training.kernels.fused import rows
from transformer_cli.training.kernels.fused.attention import Attention, make_scratch
from transformer_cli.training.kernels.fused.weights import Weights

Backward = Callable[[Tensor], Tensor]
Sublayer = Callable[[Tensor], tuple[Tensor, Backward]]
OutputLayer = Callable[[Tensor, Indices], tuple[float, Tensor]]  # the loss and states' gradient


class Tokens(NamedTuple):
    """Sentences end to end, then filler: oneDNN takes milliseconds to prepare for a new shape."""

    ids: Indices
    positions: Indices
    starts: Indices  # of each sentence, and of the filler

    @classmethod
    def filled_up(cls, ids: Indices, lengths: Indices) -> "Tokens":
        multiple = 2 ** (len(ids).bit_length() // 2)  # about the square root
        filler = np.zeros(-len(ids) % multiple, np.int64)
        positions = ranges(np.zeros_like(lengths), lengths)
        return cls(
            np.append(ids, filler), np.append(positions, filler), np.append(0, lengths.cumsum())
        )


class Backpropagation:
    """One pass over some examples."""

    def __init__(self, model: Transformer, weights: Weights, random: np.random.Generator) -> None:
        self._model, self._weights, self._random = model, weights, random
        self._config, self._dtype = model.config, weights.dtype
        self._head_width = model.config.d_model // model.config.n_heads

    def run(self, examples: Examples, chosen: Indices, output_layer: OutputLayer) -> float:
        """Note the gradients, and return the loss."""
        model = self._model
        source = Tokens.filled_up(*examples.side(chosen, 0))
        labels, lengths = examples.side(chosen, 1)
        target = Tokens.filled_up(np.roll(labels, 1), lengths)
        target.ids[target.starts[:-1]] = examples.specials.start
        self._scratch = make_scratch(int(examples.lengths[chosen].max()), self._head_width)

        sublayers: list[Sublayer] = []
        for layer in cast(Iterable[EncoderLayer], model.encoder):
            sublayers += [
                partial(self._self_attention, layer.self_attention, source, False),
                partial(self._feed_forward, layer.feed_forward),
            ]
        encoded, encoder_backward = self._stack(
            model.source_embedding, source, model.encoder, sublayers, model.encoder_norm
        )
        d_encoded, sublayers = torch.zeros(encoded.shape), []
        memory = source, encoded, d_encoded
        for reader in cast(Iterable[DecoderLayer], model.decoder):
            sublayers += [
                partial(self._self_attention, reader.self_attention, target, True),
                partial(self._cross_attention, reader.cross_attention, target, *memory),
                partial(self._feed_forward, reader.feed_forward),
            ]
        states, decoder_backward = self._stack(
            model.target_embedding, target, model.decoder, sublayers, model.decoder_norm
        )
        loss, d_states = output_layer(states, labels)
        decoder_backward(d_states)
        encoder_backward(d_encoded.to(self._dtype))
        return loss

    def _stack(
        self,
        embedding: Embedding,
        tokens: Tokens,
        layers: nn.ModuleList,
        sublayers: list[Sublayer],
        last_norm: nn.Module,
    ) -> tuple[Tensor, Callable[[Tensor], None]]:
        """The encoder or the decoder. Its residual stream, and its gradient, are float32."""
        x, embedding_backward = self._embed(embedding, tokens)
        residuals = [module for layer in layers for module in layer.residuals]  # type: ignore[union-attr]
        tape = []
        for residual, sublayer in zip(residuals, sublayers, strict=True):
            x, step_back = self._residual(residual, sublayer, x)
            tape.append(step_back)
        if isinstance(last_norm, nn.LayerNorm):
            x, step_back = self._norm(last_norm, x, self._dtype)
            tape.append(step_back)
        else:
            tape.append(Tensor.float)

        def backward(gradient: Tensor) -> None:
            while tape:  # popping frees each sublayer's activations
                gradient = tape.pop()(gradient)
            embedding_backward(gradient)

        return x.to(self._dtype), backward

    def _embed(
        self, embedding: Embedding, tokens: Tokens
    ) -> tuple[Tensor, Callable[[Tensor], None]]:
        table = embedding.tokens.weight
        x = embedding.position_table.index_select(0, torch.from_numpy(tokens.positions))
        x.add_(
            self._weights.exact[table].index_select(0, torch.from_numpy(tokens.ids)),
            alpha=embedding.scale,
        )
        mask = self._mask(embedding.dropout, x)
        rows.multiply(x, x, mask)

        def backward(gradient: Tensor) -> None:
            rows.multiply(gradient, gradient, mask)
            self._weights.note_gradient(table, gradient.mul_(embedding.scale), tokens.ids)

        return x, backward

    def _residual(
        self, residual: Residual, sublayer: Sublayer, x: Tensor
    ) -> tuple[Tensor, Backward]:
        """Changes `x` in place, and its gradient too."""
        if residual.norm_first:
            inputs, norm_backward = self._norm(residual.norm, x, self._dtype)
        else:
            inputs = x.to(self._dtype, copy=True)
        outputs, sublayer_backward = sublayer(inputs)
        mask = self._mask(residual.dropout, x)
        rows.add_product(x, outputs, mask)
        if not residual.norm_first:
            x, norm_backward = self._norm(residual.norm, x, x.dtype)

        def backward(d_x: Tensor) -> Tensor:
            if not residual.norm_first:
                d_x = norm_backward(d_x)
            d_outputs = torch.empty_like(mask)
            rows.multiply(d_outputs, d_x, mask)
            d_inputs = sublayer_backward(d_outputs)
            return norm_backward(d_inputs, d_x) if residual.norm_first else d_x.add_(d_inputs)

        return x, backward

    def _norm(
        self, norm: nn.LayerNorm, x: Tensor, dtype: torch.dtype
    ) -> tuple[Tensor, Callable[..., Tensor]]:
        out, standardized = torch.empty_like(x, dtype=dtype), torch.empty_like(x, dtype=dtype)
        scales = np.empty(len(x), np.float32)
        gain, bias = self._weights.exact[norm.weight], self._weights.exact[norm.bias]
        rows.layer_norm(out, standardized, scales, x, gain, bias, norm.eps)

        def backward(d_out: Tensor, d_x: Tensor | None = None) -> Tensor:
            """Adds to `d_x`, if there is one."""
            d_x = torch.zeros(d_out.shape) if d_x is None else d_x
            d_gain, d_bias = torch.zeros_like(gain), torch.zeros_like(bias)
            rows.add_layer_norm_gradients(d_x, d_gain, d_bias, d_out, standardized, scales, gain)
            self._weights.note_gradient(norm.weight, d_gain)
            self._weights.note_gradient(norm.bias, d_bias)
            return d_x

        return out, backward

    def _self_attention(
        self, module: SelfAttention, tokens: Tokens, is_causal: bool, x: Tensor
    ) -> tuple[Tensor, Backward]:
        projected, projection_backward = self._weights.linear(module.query_key_value, x)
        attention = self._attention(projected, projected, tokens, tokens, is_causal)
        out, output_backward = self._weights.linear(module.output, attention.forward())

        def backward(d_out: Tensor) -> Tensor:
            attention.backward(output_backward(d_out))
            return projection_backward(projected)

        return out, backward

    def _cross_attention(
        self,
        module: CrossAttention,
        target: Tokens,
        source: Tokens,
        encoded: Tensor,
        d_encoded: Tensor,
        x: Tensor,
    ) -> tuple[Tensor, Backward]:
        queries, query_backward = self._weights.linear(module.query, x)
        keys_values, key_value_backward = self._weights.linear(module.key_value, encoded)
        attention = self._attention(queries, keys_values, target, source, False)
        out, output_backward = self._weights.linear(module.output, attention.forward())

        def backward(d_out: Tensor) -> Tensor:
            attention.backward(output_backward(d_out))
            rows.add(d_encoded, key_value_backward(keys_values))
            return query_backward(queries)

        return out, backward

    def _attention(
        self, queries: Tensor, keys_values: Tensor, readers: Tokens, read: Tokens, is_causal: bool
    ) -> Attention:
        n_heads, heads = self._config.n_heads, (-1, self._head_width)
        queries, keys_values = queries.unflatten(1, heads), keys_values.unflatten(1, heads)
        starts = readers.starts, read.starts
        return Attention(queries, keys_values, *starts, n_heads, is_causal, self._scratch)

    def _feed_forward(self, module: FeedForward, x: Tensor) -> tuple[Tensor, Backward]:
        hidden, hidden_backward = self._weights.linear(module.hidden, x)
        hidden.relu_()
        if module.dropout.p:
            rows.multiply(hidden, hidden, self._mask(module.dropout, hidden))
        out, output_backward = self._weights.linear(module.output, hidden)

        def backward(d_out: Tensor) -> Tensor:
            d_hidden = output_backward(d_out)
            rows.keep_where_positive(d_hidden, hidden, 1 / (1 - module.dropout.p))
            return hidden_backward(d_hidden)

        return out, backward

    def _mask(self, dropout: nn.Dropout, x: Tensor) -> Tensor:
        return draw_mask(dropout.p, x.shape, self._dtype, self._random.random())
