"""Our model's weights as a CTranslate2 model."""

from pathlib import Path
from typing import Any

import ctranslate2.specs
from torch import Tensor, nn

from transformer_cli.model.embeddings import Embedding
from transformer_cli.model.transformer import Transformer
from transformer_cli.text.vocabulary import Vocabularies


def convert(model: Transformer, vocabularies: Vocabularies, precision: str, folder: Path) -> None:
    """Write `model`, which must be on the CPU, into an existing folder."""
    config = model.config
    spec = ctranslate2.specs.TransformerSpec.from_config(
        (config.n_layers, config.decoder_depth), config.n_heads, pre_norm=config.norm == "pre"
    )
    encoder, decoder = spec.encoder, spec.decoder
    _copy_embedding(encoder, encoder.embeddings[0], model.source_embedding)
    _copy_embedding(decoder, decoder.embeddings, model.target_embedding)
    for theirs, ours in zip(
        [*encoder.layer, *decoder.layer], [*model.encoder, *model.decoder], strict=True
    ):
        _copy_layer(theirs, ours)
    if config.norm == "pre":
        _copy_norm(encoder.layer_norm, model.encoder_norm)
        _copy_norm(decoder.layer_norm, model.decoder_norm)
    decoder.projection.weight = _array(model.projection.weight)

    source, target = (vocabulary.pieces(range(len(vocabulary))) for vocabulary in vocabularies)
    spec.register_source_vocabulary(source)
    spec.register_target_vocabulary(target)
    spec.config.layer_norm_epsilon = nn.LayerNorm(1).eps
    spec.validate()
    spec.optimize(quantization=precision)
    spec.save(str(folder))


def _copy_embedding(stack: Any, table: Any, embedding: Embedding) -> None:
    table.weight = _array(embedding.tokens.weight)
    stack.position_encodings.encodings = _array(
        embedding.position_table
    )  # theirs is laid out otherwise


def _copy_layer(theirs: Any, ours: Any) -> None:
    attention, feed_forward = ours.self_attention, ours.feed_forward
    sublayers = [theirs.self_attention, theirs.ffn]
    linears = [*theirs.self_attention.linear, theirs.ffn.linear_0, theirs.ffn.linear_1]
    weights = [
        attention.query_key_value,
        attention.output,
        feed_forward.hidden,
        feed_forward.output,
    ]
    if cross := getattr(ours, "cross_attention", None):
        sublayers.insert(1, theirs.attention)
        linears += theirs.attention.linear
        weights += cross.query, cross.key_value, cross.output
    for sublayer, residual in zip(sublayers, ours.residuals, strict=True):
        _copy_norm(sublayer.layer_norm, residual.norm)
    for linear, module in zip(linears, weights, strict=True):
        linear.weight = _array(module.weight)


def _copy_norm(theirs: Any, ours: Any) -> None:
    theirs.gamma, theirs.beta = _array(ours.weight), _array(ours.bias)


def _array(tensor: Tensor) -> Any:
    return tensor.detach().numpy().copy()  # CTranslate2 quantises in place
