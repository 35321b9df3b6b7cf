"""A model's weights as a CTranslate2 model."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ctranslate2.specs
import numpy as np
import torch
from torch import Tensor, nn

from transformer_cli.model.transformer import Transformer
from transformer_cli.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from transformer_cli.model import Model
    from transformer_cli.model.pretrained import PretrainedModel

# CTranslate2 would scale each row to ±127. Processors without VNNI add int8 products in 16 bits,
# and that overflows often enough to cost 0.4 BLEU.
_LARGEST_INT8_WEIGHT = 88


@torch.no_grad()
def convert(model: "Model", tokenizer: Tokenizer, precision: str, folder: Path) -> None:
    """Write `model`, which must be on the CPU, into an existing folder."""
    spec = _native_spec(model) if isinstance(model, Transformer) else _library_spec(model)
    spec.decoder.alignment_heads = spec.decoder.num_heads
    if precision == "int8":
        if not isinstance(model, Transformer) and spec.encoder.pre_norm:
            for norm, readers in _norms_and_readers(spec):
                _share_out_gain(norm, readers)
        ctranslate2.specs.model_spec.visit_spec(spec, _quantize)
    pieces, specials = tokenizer.target_pieces, tokenizer.specials
    spec.config.decoder_start_token = pieces[specials.start]
    spec.config.eos_token = pieces[specials.end]
    spec.register_source_vocabulary(tokenizer.source_pieces)
    spec.register_target_vocabulary(pieces)
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def _quantize(layer: Any, name: str, value: Any) -> None:
    if name.endswith("/weight") and hasattr(layer, "weight_scale"):
        weight = torch.as_tensor(value)
        scale = _LARGEST_INT8_WEIGHT / weight.norm(torch.inf, dim=1).clamp(min=1e-20)
        layer.weight = _array((weight * scale[:, None]).round_().to(torch.int8))
        layer.weight_scale = _array(scale)


def _share_out_gain(norm: Any, readers: list[Any]) -> None:
    """Move half of a norm's gain into the layers that read it (SmoothQuant; Xiao et al., 2023).

    No product changes. But a token's activations share one int8 scale, and in pretrained models
    a few channels have such gain that the rest would be rounded away.
    """
    gain = norm.gamma.abs()
    gain = gain.clamp(min=gain.median())
    rows = (w / w.norm(torch.inf, 1, True).clamp(min=1e-20) for w in (r.weight for r in readers))
    columns = sum(row.square().sum(0) for row in rows) ** 0.5
    moved = (gain / columns).sqrt().nan_to_num(1.0, 1.0).clamp(min=1e-6)
    norm.gamma = norm.gamma / moved
    if isinstance(getattr(norm, "beta", None), Tensor):
        norm.beta = norm.beta / moved
    for reader in readers:
        reader.weight = reader.weight * moved


def _norms_and_readers(spec: Any) -> Iterator[tuple[Any, list[Any]]]:
    """In a pre-norm model, where only linear layers read a norm."""
    encoder, decoder = spec.encoder, spec.decoder
    yield encoder.layer_norm, [layer.attention.linear[1] for layer in decoder.layer]
    yield decoder.layer_norm, [decoder.projection]
    for layer in decoder.layer:
        yield layer.attention.layer_norm, layer.attention.linear[:1]
    for layer in [*encoder.layer, *decoder.layer]:
        yield layer.self_attention.layer_norm, layer.self_attention.linear[:1]
        names = "linear_0", "linear_0_noact"  # the second in a gated layer
        yield layer.ffn.layer_norm, [getattr(layer.ffn, n) for n in names if hasattr(layer.ffn, n)]


def _library_spec(model: "PretrainedModel") -> Any:
    """CTranslate2 knows the layers of Transformers' models."""
    from ctranslate2.converters import transformers as loaders

    config = model.library.config
    if config.model_type in ("t5", "mt5"):
        loader = loaders.T5Loader() if config.model_type == "t5" else loaders.MT5Loader()
    elif config.model_type == "m2m_100":
        loader = loaders.M2M100Loader()
    else:  # its loader for Marian would drop the last token, which may be one that we added
        loader, is_mbart = loaders.BartLoader(), config.model_type == "mbart"
        config.normalize_before = config.normalize_embedding = is_mbart
    spec = loader.get_model_spec(model.library)
    spec.decoder.alignment_layer = np.int16(model.alignment_layer)
    spec.config.layer_norm_epsilon = getattr(config, "layer_norm_epsilon", 1e-5)
    return spec


def _native_spec(model: Transformer) -> Any:
    config = model.config
    spec = ctranslate2.specs.TransformerSpec.from_config(
        (config.n_layers, config.decoder_depth), config.n_heads, pre_norm=config.norm == "pre"
    )
    for theirs, ours in _counterparts(spec, model):
        if isinstance(ours, nn.LayerNorm):
            theirs.gamma, theirs.beta = _array(ours.weight), _array(ours.bias)
            spec.config.layer_norm_epsilon = ours.eps
        else:
            theirs.weight = _array(ours.weight)
        if isinstance(ours, nn.Linear) and config.bias:
            theirs.bias = _array(ours.bias)
    for stack in spec.encoder, spec.decoder:  # its own table is laid out differently
        stack.position_encodings.encodings = _array(model.source_embedding.position_table)
    return spec


def _counterparts(spec: Any, model: Transformer) -> Iterator[tuple[Any, Any]]:
    """Each of CTranslate2's embeddings, linear layers and norms, with ours."""
    encoder, decoder = spec.encoder, spec.decoder
    yield encoder.embeddings[0], model.source_embedding.tokens
    yield decoder.embeddings, model.target_embedding.tokens
    yield decoder.projection, model.projection
    if model.config.norm == "pre":
        yield encoder.layer_norm, model.encoder_norm
        yield decoder.layer_norm, model.decoder_norm
    layers: list[Any] = [*model.encoder, *model.decoder]
    for theirs, ours in zip([*encoder.layer, *decoder.layer], layers, strict=True):
        yield theirs.self_attention.layer_norm, ours.residuals[0].norm
        yield theirs.self_attention.linear[0], ours.self_attention.query_key_value
        yield theirs.self_attention.linear[1], ours.self_attention.output
        if cross := getattr(ours, "cross_attention", None):
            yield theirs.attention.layer_norm, ours.residuals[1].norm
            yield theirs.attention.linear[0], cross.query
            yield theirs.attention.linear[1], cross.key_value
            yield theirs.attention.linear[2], cross.output
        yield theirs.ffn.layer_norm, ours.residuals[-1].norm
        yield theirs.ffn.linear_0, ours.feed_forward.hidden
        yield theirs.ffn.linear_1, ours.feed_forward.output


def _array(tensor: Tensor) -> Any:
    return tensor.detach().contiguous().numpy()
