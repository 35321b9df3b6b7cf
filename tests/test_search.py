"""The PyTorch engine against slow searches that use no cache and no batch."""

from itertools import product

import pytest
import torch

from tests.models import FIRST_WORD, SPECIALS, random_model, random_sentences
from transformer_cli.engines import Search
from transformer_cli.engines.pytorch import TorchEngine
from transformer_cli.engines.search import top_k
from transformer_cli.model.packed_batch import PackedBatch
from transformer_cli.text.vocabulary import END, START

LENGTHS = [3, 9, 1, 6, 6, 12, 2, 4, 8, 5, 7, 3]
LIMITS = [2 + length for length in LENGTHS]


@torch.no_grad()
def log_probs(model, source, written):
    return model(
        PackedBatch.from_lists([source]), PackedBatch.from_lists([[START, *written]])
    ).log_softmax(1)


def log_probability(model, source, tokens):
    return log_probs(model, source, tokens[:-1])[range(len(tokens)), tokens].sum().item()


def slow_greedy(model, source, limit):
    written = []
    while len(written) < limit:
        scores = log_probs(model, source, written)[-1]
        allowed = [*range(FIRST_WORD, len(scores)), *([END] if written else [])]
        if (token := max(allowed, key=scores.__getitem__)) == END:
            break
        written.append(token)
    return written


@pytest.fixture(scope="module")
def model():
    """Some of its translations end by themselves and some reach their limit."""
    model = random_model(size=12, seed=1)
    lengths = [
        len(slow_greedy(model, s, n))
        for s, n in zip(random_sentences(LENGTHS, 12), LIMITS, strict=True)
    ]
    assert (
        0
        < sum(length == limit for length, limit in zip(lengths, LIMITS, strict=True))
        < len(LIMITS)
    )
    return model


def test_beam_of_one_equals_greedy(model):
    sources = random_sentences(LENGTHS, 12)
    found = TorchEngine(model, SPECIALS).translate(sources, LIMITS, Search(beam=1))
    assert [best.ids for [best] in found] == [
        slow_greedy(model, s, n) for s, n in zip(sources, LIMITS, strict=True)
    ]


@pytest.mark.parametrize("beam", [1, 4])
def test_batched_equals_one_at_a_time(model, beam):
    engine, search, sources = (
        TorchEngine(model, SPECIALS),
        Search(beam, n_best=beam),
        random_sentences(LENGTHS, 12),
    )
    together = engine.translate(sources, LIMITS, search)
    for source, limit, hypotheses in zip(sources, LIMITS, together, strict=True):
        [alone] = engine.translate([source], [limit], search)
        assert [h.ids for h in hypotheses] == [h.ids for h in alone]
        assert [h.score for h in hypotheses] == pytest.approx([h.score for h in alone], abs=1e-5)


@pytest.mark.parametrize("length_penalty", [0.0, 0.6, 1.0])
@pytest.mark.parametrize("seed", range(3))
def test_wide_beam_equals_brute_force(seed, length_penalty):
    size, limit = FIRST_WORD + 3, 4
    model, [source] = random_model(size, seed), random_sentences([5], size)
    scored = []
    for length in range(1, limit + 1):
        for words in product(range(FIRST_WORD, size), repeat=length):
            tokens = [*words, END][:limit]
            scored.append(
                (
                    log_probability(model, source, tokens) / len(tokens) ** length_penalty,
                    list(words),
                )
            )
    scores, expected = zip(*sorted(scored, reverse=True)[:10], strict=True)
    [found] = TorchEngine(model, SPECIALS).translate(
        [source], [limit], Search(len(scored), 10, length_penalty)
    )
    assert [h.ids for h in found] == list(expected)
    assert [h.score for h in found] == pytest.approx(scores, abs=1e-5)


def test_scoring_equals_the_plain_forward_pass(model):
    sources = random_sentences([4, 9, 2], 12)
    targets = [[*target, END] for target in random_sentences([6, 0, 3], 12)]
    expected = [log_probability(model, s, t) for s, t in zip(sources, targets, strict=True)]
    assert TorchEngine(model, SPECIALS).score(sources, targets) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("beam", [1, 3])
def test_source_work_is_done_once_and_finished_sentences_leave(model, beam):
    rows = {"encoder": [], "keys": [], "decoder": []}
    modules = model.encoder[0], model.decoder[0].cross_attention.key_value, model.decoder[0]
    hooks = [
        module.register_forward_hook(lambda _, inputs, __, seen=seen: seen.append(len(inputs[0])))
        for module, seen in zip(modules, rows.values(), strict=True)
    ]
    TorchEngine(model, SPECIALS).translate(random_sentences(LENGTHS, 12), LIMITS, Search(beam))
    for hook in hooks:
        hook.remove()
    assert rows["encoder"] == rows["keys"] == [sum(LENGTHS)]
    assert rows["decoder"] == sorted(rows["decoder"], reverse=True)
    assert rows["decoder"][0] == beam * len(LENGTHS) >= 3 * rows["decoder"][-1]


@pytest.mark.parametrize(("width", "k"), [(10, 3), (640, 1), (1000, 5), (4001, 12)])
def test_blockwise_top_k_equals_torchs(width, k):
    values = torch.randn(200, width, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(top_k(values, k), tuple(values.topk(k)))
