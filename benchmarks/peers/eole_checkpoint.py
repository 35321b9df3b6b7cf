"""One of our runs as an Eole checkpoint, so that both decoders have the same work to do."""

import json
from collections.abc import Iterator
from pathlib import Path

from safetensors.torch import save_file
from torch import Tensor, nn

from benchmarks.job import Shape
from benchmarks.peers.eole import model_settings
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.text.vocabulary import END, PAD, START, UNKNOWN

SPECIALS = {"pad_token": PAD, "unk_token": UNKNOWN, "bos_token": START, "eos_token": END}

Weights = Iterator[tuple[str, Tensor]]


def write(model_folder: ModelFolder, shape: Shape, folder: Path) -> None:
    pieces = model_folder.tokenizer.source_pieces
    specials = {name: pieces[token] for name, token in SPECIALS.items()}
    vocab = {"src": pieces, "tgt": pieces, "specials": specials}
    model = model_settings(shape) | {"generator_bias": False}
    config = {"model": model, "share_vocab": True, "src_vocab": ""}
    (folder / "vocab.json").write_text(json.dumps(vocab))
    (folder / "config.json").write_text(json.dumps(config))
    weights = {name: weight.detach().clone() for name, weight in _model(model_folder.read_model())}
    save_file(weights, folder / "model.00.safetensors")


def _model(model: nn.Module) -> Weights:
    for name in "src_emb.embeddings", "tgt_emb.embeddings", "generator":
        yield f"{name}.weight", model.projection.weight
    yield from model.encoder_norm.named_parameters("encoder.layer_norm")
    yield from model.decoder_norm.named_parameters("decoder.layer_norm")
    for stack, layers in ("encoder", model.encoder), ("decoder", model.decoder):
        for i, layer in enumerate(layers):
            for name, weight in _layer(layer):
                yield f"{stack}.transformer_layers.{i}.{name}", weight


def _layer(layer: nn.Module) -> Weights:
    norms = ["input_layernorm", "post_attention_layernorm"]
    own = layer.self_attention
    yield from _attention("self_attn", *own.query_key_value.weight.chunk(3), own.output.weight)
    if cross := getattr(layer, "cross_attention", None):
        norms.insert(1, "precontext_layernorm")
        keys, values = cross.key_value.weight.chunk(2)
        yield from _attention("context_attn", cross.query.weight, keys, values, cross.output.weight)
    yield "mlp.gate_up_proj.weight", layer.feed_forward.hidden.weight
    yield "mlp.down_proj.weight", layer.feed_forward.output.weight
    for name, residual in zip(norms, layer.residuals, strict=True):
        yield from residual.norm.named_parameters(name)


def _attention(prefix: str, *weights: Tensor) -> Weights:
    names = "linear_query", "linear_keys", "linear_values", "final_linear"
    return zip((f"{prefix}.{name}.weight" for name in names), weights, strict=True)
