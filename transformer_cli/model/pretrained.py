"""A Transformers encoder-decoder with the interface of our own model: packed batches in and out."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache, EncoderDecoderCache

from transformer_cli.config import ModelConfig
from transformer_cli.model.packed_batch import PackedBatch


@dataclass(frozen=True)
class EncodedSource:
    states: Tensor  # (B, S, D)
    is_token: Tensor  # (B, S)

    def select(self, sentences: Tensor) -> "EncodedSource":
        return EncodedSource(self.states[sentences], self.is_token[sentences])


class PretrainedModel(nn.Module):
    def __init__(self, library: Any) -> None:
        """`library` is the model as Transformers gives it, with eager attention."""
        super().__init__()
        self.library, config = library, library.config
        self.state_scale = (
            config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", 0) else 1
        )
        layers = [
            getattr(stack, "block", None) or stack.layers for stack in (self.encoder, self.decoder)
        ]
        self.config = ModelConfig.model_construct(  # the nearest of ours, to estimate costs by
            d_model=config.d_model,
            d_ff=getattr(config, "d_ff", None) or config.decoder_ffn_dim,
            n_layers=len(layers[0]),
            n_decoder_layers=len(layers[1]),
        )
        head = library.get_output_embeddings()
        self.projection = nn.Linear(head.in_features, head.out_features, bias=False, device="meta")
        self.projection.weight = head.weight
        if hasattr(library, "final_logits_bias"):
            self.projection.bias = nn.Parameter(library.final_logits_bias[0], requires_grad=False)

    @property
    def encoder(self) -> Any:
        return self.library.get_encoder()

    @property
    def decoder(self) -> Any:
        return self.library.get_decoder()

    @property
    def alignment_layer(self) -> int:
        """The decoder layer whose cross-attention best tells what each token translates."""
        return max(0, self.config.decoder_depth - 2)

    def encode(self, source: PackedBatch) -> EncodedSource:
        found = self.encoder(input_ids=_padded(source), attention_mask=source.is_token)
        return EncodedSource(found.last_hidden_state, source.is_token)

    def decode(self, target: PackedBatch, memory: EncodedSource, cache: Any = None) -> Tensor:
        """(N, D): a state for each target token. With a cache, `target` holds only new tokens."""
        found = self._run_decoder(target, memory, cache=cache, use_cache=cache is not None)
        return target.unpad(found.last_hidden_state) * self.state_scale

    def forward(self, source: PackedBatch, target: PackedBatch) -> Tensor:
        return self.projection(self.decode(target, self.encode(source)))

    def start_decoding(self, source: PackedBatch, beam: int) -> "_Decoding":
        sentences = torch.arange(len(source.is_token), device=source.ids.device)
        return _Decoding(self, self.encode(source).select(sentences.repeat_interleave(beam)))

    def cross_attention(self, source: PackedBatch, target: PackedBatch) -> tuple[Tensor, ...]:
        """(B, H, T, S) for each decoder layer."""
        memory = self.encode(source)
        found = self._run_decoder(target, memory, use_cache=False, output_attentions=True)
        return found.cross_attentions

    def weights(self) -> dict[str, Tensor]:
        """As Transformers stores them: tied ones once, and no table that it computes."""
        distinct = dict(self.library.named_parameters()) | dict(self.library.named_buffers())
        return {name: t for name, t in self.library.state_dict().items() if name in distinct}

    def _run_decoder(self, target: PackedBatch, memory: EncodedSource, **options: Any) -> Any:
        # Padding follows a target's tokens, so the look-ahead mask hides it.
        return self.decoder(
            input_ids=_padded(target),
            encoder_hidden_states=memory.states,
            encoder_attention_mask=memory.is_token,
            **options,
        )


class _Decoding:
    """One search's state. Transformers wants the source once for each row of a beam."""

    def __init__(self, model: PretrainedModel, memory: EncodedSource) -> None:
        self._model = model
        self._memory = memory
        self._cache: Any = EncoderDecoderCache(DynamicCache(), DynamicCache())

    def step(self, tokens: Tensor) -> Tensor:
        newest = PackedBatch.one_token_each(tokens, position=0)  # the cache knows the position
        logits = self._model.projection(self._model.decode(newest, self._memory, self._cache))
        return logits.float().log_softmax(1)

    def keep(self, rows: Tensor, sentences: Tensor | None = None) -> None:
        self._cache.self_attention_cache.reorder_cache(rows)
        if sentences is not None:  # until then, a row changes places only within its sentence
            self._cache.cross_attention_cache.reorder_cache(rows)
            self._memory = self._memory.select(rows)


def _padded(batch: PackedBatch) -> Tensor:
    return batch.pad(batch.ids[:, None]).squeeze(2)
