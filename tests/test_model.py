"""The model against torch.nn.Transformer, and the properties that make it a translation model."""

import math
import random

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from tests.models import VOCABULARY_SIZE, random_model, random_sentences
from transformer_cli.config import ModelConfig
from transformer_cli.model.cache import LayerCache
from transformer_cli.model.embeddings import sinusoids
from transformer_cli.model.packed_batch import PackedBatch
from transformer_cli.model.transformer import Transformer

both_norms = pytest.mark.parametrize("norm", ["post", "pre"])


def logits(model, sources, targets):
    return model(PackedBatch.from_lists(sources), PackedBatch.from_lists(targets))


def torch_twin(model):
    """An nn.Transformer with our weights. Where ours has no biases, its are zero."""
    config = model.config
    twin = nn.Transformer(
        config.d_model, config.n_heads, config.n_layers, config.decoder_depth, config.d_ff,
        dropout=0.0, batch_first=True, norm_first=config.norm == "pre",
    ).double()  # fmt: skip
    twin.requires_grad_(False)
    for name, parameter in twin.named_parameters():
        if name.endswith("bias"):
            parameter.zero_()
    twin.encoder.norm, twin.decoder.norm = model.encoder_norm, model.decoder_norm
    layers = [*twin.encoder.layers, *twin.decoder.layers]
    for theirs, ours in zip(layers, [*model.encoder, *model.decoder], strict=True):
        copy(theirs.self_attn, "in_proj_", ours.self_attention.query_key_value)
        copy(theirs.self_attn.out_proj, "", ours.self_attention.output)
        copy(theirs.linear1, "", ours.feed_forward.hidden)
        copy(theirs.linear2, "", ours.feed_forward.output)
        for i, residual in enumerate(ours.residuals, 1):
            copy(getattr(theirs, f"norm{i}"), "", residual.norm)
        if cross := getattr(ours, "cross_attention", None):
            copy(theirs.multihead_attn, "in_proj_", cross.query, cross.key_value)
            copy(theirs.multihead_attn.out_proj, "", cross.output)
    return twin


def copy(theirs, prefix, *ours):
    for name, _ in ours[0].named_parameters():
        getattr(theirs, prefix + name).copy_(torch.cat([getattr(part, name) for part in ours]))


@both_norms
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
@torch.no_grad()
def test_equals_torch_transformer(norm, bias):
    model = random_model(norm=norm, bias=bias, n_layers=3, n_decoder_layers=2)
    sources, targets = random_sentences([7, 3, 5]), random_sentences([2, 9, 4])
    source, target = (
        pad_sequence(list(map(torch.tensor, s)), batch_first=True) for s in (sources, targets)
    )

    def embed(embedding, ids):
        d_model = model.config.d_model
        return embedding.tokens.weight[ids] * math.sqrt(d_model) + sinusoids(ids.size(1), d_model)

    states = torch_twin(model)(
        embed(model.source_embedding, source),
        embed(model.target_embedding, target),
        tgt_mask=torch.ones(9, 9, dtype=torch.bool).triu(1),
        src_key_padding_mask=source == 0,
        memory_key_padding_mask=source == 0,
    )
    expected = states[target != 0] @ model.projection.weight.T
    expected += model.projection.bias if bias else 0
    torch.testing.assert_close(logits(model, sources, targets), expected)


@pytest.mark.parametrize("d_model", [8, 9])
def test_positions_follow_the_papers_formula(d_model):
    expected = [
        [
            (math.cos if i % 2 else math.sin)(pos / 10000 ** (i // 2 * 2 / d_model))
            for i in range(d_model)
        ]
        for pos in range(300)
    ]
    torch.testing.assert_close(sinusoids(300, d_model), torch.tensor(expected), atol=1e-4, rtol=0)


@both_norms
def test_no_position_sees_a_later_one(norm):
    model = random_model(norm=norm)
    sources, [target] = random_sentences([5]), random_sentences([8])
    before = logits(model, sources, [target])
    for changed in range(8):
        other = [*target[:changed], 4, *target[changed + 1 :]]
        differs = (logits(model, sources, [other]) - before).abs().amax(1) > 1e-12
        assert differs.tolist() == [position >= changed for position in range(8)]


@both_norms
@pytest.mark.parametrize("seed", range(3))
def test_padding_changes_nothing(norm, seed):
    model, lengths = random_model(norm=norm), random.Random(seed).choices(range(1, 20), k=10)
    sources, targets = random_sentences(lengths[:5]), random_sentences(lengths[5:])
    alone = [logits(model, [s], [t]) for s, t in zip(sources, targets, strict=True)]
    torch.testing.assert_close(logits(model, sources, targets), torch.cat(alone))


@both_norms
@torch.no_grad()
def test_cached_decoding_equals_uncached(norm):
    model = random_model(norm=norm)
    sources, targets = random_sentences([6, 2, 4]), random_sentences([7, 7, 7])
    memory, cache = (
        model.encode(PackedBatch.from_lists(sources)),
        [LayerCache(7) for _ in model.decoder],
    )
    steps = [
        model.decode(PackedBatch.one_token_each(tokens, position), memory, cache)
        for position, tokens in enumerate(torch.tensor(targets).T)
    ]
    cached = model.projection(torch.stack(steps, dim=1).flatten(0, 1))
    torch.testing.assert_close(cached, logits(model, sources, targets))


@both_norms
def test_every_parameter_learns(norm):
    model = random_model(norm=norm)
    logits(model, random_sentences([4, 6]), random_sentences([5, 3])).square().sum().backward()
    assert [name for name, p in model.named_parameters() if not p.grad.any()] == []


@pytest.mark.parametrize("setting", ["dropout", "ff_dropout"])
def test_dropout_acts_in_training_only(setting):
    model = random_model(**{"dropout": 0.0, setting: 0.5})
    batch = random_sentences([4]), random_sentences([5])
    assert torch.equal(logits(model, *batch), logits(model, *batch))
    assert not torch.equal(logits(model.train(), *batch), logits(model, *batch))


def test_the_default_is_the_papers_base_model():
    with torch.device("meta"):
        model = Transformer(ModelConfig(), VOCABULARY_SIZE)
    attention, feed_forward, norm = 4 * 512 * 512, 2 * 512 * 2048, 2 * 512
    layers = 6 * (attention + feed_forward + 2 * norm) + 6 * (
        2 * attention + feed_forward + 3 * norm
    )
    assert sum(p.numel() for p in model.parameters()) == layers + 3 * VOCABULARY_SIZE * 512
    assert (model.config.n_heads, model.config.norm) == (8, "post")


@pytest.mark.parametrize(("target_size", "n_tables"), [(None, 1), (30, 2)])
def test_tying_joins_the_tables_of_one_vocabulary(target_size, n_tables):
    model = Transformer(
        ModelConfig(d_model=8, d_ff=8, n_layers=1, tie_embeddings=True), 30, target_size
    )
    assert model.projection.weight is model.target_embedding.tokens.weight
    assert sum(len(p) == 30 for p in model.parameters()) == n_tables
