"""Each fast path of training gives the loss and gradients of a plain reference."""

import copy
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from tests.models import random_model
from transformer_cli import train
from transformer_cli.config import ModelConfig, TrainingConfig
from transformer_cli.corpora.dataset import Dataset, Examples
from transformer_cli.corpora.sampler import Place, Sampler, divide
from transformer_cli.device import choose_dtype, using_threads
from transformer_cli.model.packed_batch import PackedBatch
from transformer_cli.model.transformer import Transformer
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.tokenizer import SentencePieceTokenizer
from transformer_cli.text.vocabulary import START
from transformer_cli.training import (
    initialization,
    kernels,
    loss,
    optimizer,
    orthogonalization,
    step,
)
from transformer_cli.training.batch import make_batch
from transformer_cli.training.distributed import Ranks
from transformer_cli.training.kernels import onednn
from transformer_cli.training.kernels.dropout import CheapDropout, draw_mask
from transformer_cli.training.kernels.fused import backpropagation, output_layer, sampled_softmax
from transformer_cli.training.kernels.fused.sampled_softmax import Columns, ColumnSampler
from transformer_cli.training.optimizer import Optimizer
from transformer_cli.training.orthogonalization import orthogonalize
from transformer_cli.training.workers import Workers

CPU = Ranks(torch.device("cpu"))
SPECIALS = SentencePieceTokenizer.specials
EXAMPLES = np.arange(0, 120, 3)


@pytest.fixture
def run(request, tiny_config, tmp_path):
    tiny_config["model"]["bias"] = getattr(request, "param", False)
    overrides = ["model.dropout=0", "model.tie_embeddings=true", "training.max_steps=1"]
    return RunFolder(train(tiny_config, tmp_path / "run", overrides=overrides))


def plain_loss_and_gradients(model, corpus):
    """One sentence at a time, in float64, through torch's own cross-entropy."""
    model, total = copy.deepcopy(model).double(), 0
    for example in EXAMPLES:
        source, labels = (corpus.side(np.array([example]), side)[0].tolist() for side in (0, 1))
        logits = model(
            PackedBatch.from_lists([source]), PackedBatch.from_lists([[START, *labels[:-1]]])
        )
        total += cross_entropy(logits, torch.tensor(labels), label_smoothing=0.1, reduction="sum")
    mean = total / corpus.take(EXAMPLES).n_target_tokens
    return mean.item(), gradients(mean, model)


def gradients(loss, model):
    return torch.cat([g.flatten() for g in torch.autograd.grad(loss, list(model.parameters()))])


def traced(model, *_):
    fast = kernels.for_training(model, torch.device("cuda"), torch.float32)
    kernels.compile_layers(fast, backend="eager")
    return fast


def trainer_loss_and_gradients(model, corpus, dtype, monkeypatch):
    seen = []

    def look(optimizer, learning_rate, scale):
        seen.append(torch.cat([p.grad.flatten() for p in model.parameters()]) / scale)
        return torch.tensor(True)

    monkeypatch.setattr(Optimizer, "step", look)
    trainer = step.Trainer(model, corpus, TrainingConfig(), dtype, CPU)
    mean = trainer.learn(corpus.take(EXAMPLES), 0, 0.0)
    return mean.item(), seen[0]


@pytest.mark.parametrize(
    ("path", "dtype", "tolerance"),
    [
        ("plain", torch.float32, 1e-5),
        ("split", torch.float32, 1e-5),
        ("out of memory", torch.float32, 1e-5),
        ("onednn", torch.float32, 1e-5),
        ("traced", torch.float32, 1e-5),
        ("plain", torch.bfloat16, 0.08),
        ("plain", torch.float16, 0.03),
    ],
)
@pytest.mark.parametrize("run", [False, True], ids=["no bias", "bias"], indirect=True)
def test_a_step_by_autograd_has_the_reference_loss_and_gradients(
    run, monkeypatch, path, dtype, tolerance
):
    model, corpus = run.model.read_model().train(), Dataset(run, run.model.tokenizer)
    expected_loss, expected = plain_loss_and_gradients(model, corpus)
    monkeypatch.setattr(loss, "_LOGITS_AT_ONCE", 1)
    monkeypatch.setattr(step, "_can_fuse", lambda *_: False)
    passes = []

    def count_pass(_, inputs):
        if path == "out of memory" and len(inputs[0].ids) > 150:
            raise torch.OutOfMemoryError
        passes.append(len(inputs[0].ids))

    model.target_embedding.register_forward_pre_hook(count_pass)
    if path == "split":
        monkeypatch.setattr(step, "_ACTIVATION_BOUNDS", (0, 300_000))
    if path == "traced":  # as on a GPU, less the code generator
        monkeypatch.setattr(step, "for_training", traced)
    if path == "onednn" and not torch.backends.mkldnn.is_available():
        pytest.skip("this build of torch has no oneDNN")
    monkeypatch.setattr(onednn, "onednn_is_faster", lambda: path == "onednn")

    actual_loss, actual = trainer_loss_and_gradients(model, corpus, dtype, monkeypatch)
    assert actual_loss == pytest.approx(expected_loss, rel=tolerance)
    assert (actual - expected).norm() < tolerance * expected.norm()
    assert (len(passes) > 1) == (path in ("split", "out of memory"))


FUSED_SHAPES = {
    "the recipe's": {"norm": "pre", "tie_embeddings": True},
    "the paper's": {"norm": "post", "bias": True},
    "widths that fill no vector": {"norm": "pre", "d_model": 42, "d_ff": 37, "n_heads": 2},
}


def model_and_corpus(**settings):
    """Sentences of 1 to 40 tokens, and weights that are all different."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    sizes = {"d_model": 32, "d_ff": 48, "n_heads": 4, "n_layers": 2, "dropout": 0.0}
    model = Transformer(ModelConfig(**sizes | settings), 53)
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight) * (weight.ndim == 1)
    lengths = np.append([[1, 40], [40, 1]] * 2, random.integers(1, 20, (116, 2)), 0).astype("<u2")
    return model, Examples(random.integers(53, size=lengths.sum()), lengths, SPECIALS)


@pytest.mark.parametrize(
    ("path", "dtype", "tolerance"),
    [
        ("plain", torch.float32, 1e-5),
        ("split", torch.float32, 1e-5),
        ("three workers", torch.float32, 1e-5),
        ("onednn", torch.float32, 1e-5),
        ("three workers", torch.bfloat16, 0.08),
    ],
)
@pytest.mark.parametrize("shape", FUSED_SHAPES)
def test_a_fused_step_has_the_reference_loss_and_gradients(
    monkeypatch, shape, path, dtype, tolerance
):
    model, corpus = model_and_corpus(**FUSED_SHAPES[shape])
    expected_loss, expected = plain_loss_and_gradients(model, corpus)
    if path == "onednn" and not torch.backends.mkldnn.is_available():
        pytest.skip("this build of torch has no oneDNN")
    monkeypatch.setattr(onednn, "onednn_is_faster", lambda: path == "onednn")
    monkeypatch.setattr(step, "_n_workers", lambda *_: 3 if path == "three workers" else 1)
    monkeypatch.setattr(step, "_tokens_a_share", lambda *_: 300 if path == "split" else 10_000)
    monkeypatch.setattr(output_layer, "_LOGITS_AT_ONCE", 1)
    monkeypatch.delattr(step, "backpropagate")

    actual_loss, actual = trainer_loss_and_gradients(model, corpus, dtype, monkeypatch)
    assert actual_loss == pytest.approx(expected_loss, rel=tolerance)
    assert (actual - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_a_fused_step_drops_out_where_the_model_does(monkeypatch, norm):
    model, corpus = model_and_corpus(norm=norm, dropout=0.2, ff_dropout=0.3)
    plain, masks = copy.deepcopy(model), []

    def noting_mask(p, *rest):
        masks.append((p, draw_mask(p, *rest)))
        return masks[-1][1]

    def same_mask(dropout, x):
        p, mask = masks.pop(0)
        assert p == dropout.p
        return x * mask[: len(x)]

    monkeypatch.setattr(backpropagation, "draw_mask", noting_mask)
    monkeypatch.setattr(step, "_n_workers", lambda *_: 1)
    actual_loss, actual = trainer_loss_and_gradients(model, corpus, torch.float32, monkeypatch)
    assert len({mask.data_ptr() for _, mask in masks}) == len(masks)

    monkeypatch.setattr(torch.nn.Dropout, "forward", same_mask)
    by_size = EXAMPLES[np.argsort(-corpus.lengths[EXAMPLES].sum(1, int), kind="stable")]
    source, target, labels = make_batch(corpus, by_size, CPU.device)
    mean = cross_entropy(plain(source, target), labels, label_smoothing=0.1)
    expected = gradients(mean, plain)
    assert actual_loss == pytest.approx(mean.item(), rel=1e-5)
    assert (actual - expected).norm() < 1e-5 * expected.norm()


def test_sampled_columns_hold_the_labels_and_count_each_token_once_on_average(monkeypatch):
    monkeypatch.setattr(sampled_softmax, "_LEAST_RIVALS", 20)
    monkeypatch.setattr(sampled_softmax, "_SIZE_STEP", 1)
    sampler, random = ColumnSampler(model_and_corpus()[1], 60), np.random.default_rng(0)
    labels, counts = np.array([7, 59, 7, 0]), np.zeros((4000, 60))
    for row in counts:
        columns = sampler.draw(labels, random)
        row[columns.tokens] = columns.counts
    assert (counts[:, labels] == 1).all() and (np.count_nonzero(counts, axis=1) == 23).all()
    assert counts.mean(0) == pytest.approx(1, abs=0.2)
    assert counts.mean() == pytest.approx(1, abs=0.01)


def test_a_sampled_column_counts_as_that_many_copies_of_its_token(monkeypatch):
    model, corpus = model_and_corpus(bias=True)
    plain = copy.deepcopy(model)
    corpus.tokens[:] = corpus.tokens % 10 * 2
    tokens = np.arange(0, 53, 2)
    counts = np.where(tokens < 20, 1, tokens % 3 + 1)
    monkeypatch.setattr(ColumnSampler, "draw", lambda *_: Columns(tokens, counts.astype("f")))
    actual_loss, actual = trainer_loss_and_gradients(model, corpus, torch.float32, monkeypatch)

    source, target, labels = make_batch(corpus, EXAMPLES, CPU.device)
    logits = plain(source, target)[:, np.repeat(tokens, counts)]
    mean = cross_entropy(logits, labels // 2, label_smoothing=0.1)
    expected = gradients(mean, plain)
    assert actual_loss == pytest.approx(mean.item(), rel=1e-5)
    assert (actual - expected).norm() < 1e-5 * expected.norm()


def test_several_workers_resume_to_the_very_same_weights(monkeypatch):
    monkeypatch.setattr(step, "_n_workers", lambda *_: 3)
    monkeypatch.setattr(sampled_softmax, "_LEAST_RIVALS", 5)
    monkeypatch.setattr(sampled_softmax, "_SIZE_STEP", 1)

    def trained(steps, state=None):
        model, corpus = model_and_corpus(dropout=0.1)
        trainer = step.Trainer(model, corpus, TrainingConfig(), choose_dtype(CPU.device), CPU)
        if state:
            trainer.load_state(state)
        for i in steps:  # two examples, in the first, leave a worker idle
            trainer.learn(corpus.take(np.arange(10, 12 + 2 * i)), i, 0.01)
        return trainer.state()

    torch.testing.assert_close(trained([2, 3], trained([0, 1])), trained(range(4)), atol=0, rtol=0)


def test_workers_divide_the_threads_and_leave_everyone_elses_alone():
    with using_threads(4):
        assert Workers(2).run(lambda _: torch.get_num_threads()) == [2, 2]
        assert ThreadPoolExecutor().submit(torch.get_num_threads).result() == 4
        assert torch.get_num_threads() == 4


@pytest.mark.parametrize("p", [0.05, 0.3])
def test_cheap_dropout_drops_that_share_independently_and_keeps_the_mean(p):
    torch.manual_seed(0)
    x = torch.ones(100_001, 7, requires_grad=True)
    y = CheapDropout(p)(x)
    dropped = (y == 0).flatten()
    assert dropped.float().mean() == pytest.approx(p, abs=0.002)
    assert (dropped[1:] & dropped[:-1]).float().mean() == pytest.approx(p * p, abs=0.002)
    assert y.unique().tolist() == pytest.approx([0, 1 / (1 - p)])
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
    dropped_next = (CheapDropout(p)(x) == 0).flatten()
    assert (dropped & dropped_next).float().mean() == pytest.approx(p * p, abs=0.002)


@pytest.mark.parametrize("shape", [(32, 128), (96, 32), (256, 512), (768, 256)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_orthogonalizing_keeps_singular_vectors_and_evens_the_values(shape, dtype):
    torch.manual_seed(0)
    u, _, vh = torch.linalg.svd(torch.randn(3, *shape), full_matrices=False)
    matrices = (
        u * torch.logspace(0, -1.5, min(shape)) @ vh * torch.tensor([1e-6, 1, 1e3])[:, None, None]
    )
    rotated = u.mT @ orthogonalize(matrices.to(dtype)).float() @ vh.mT
    values = rotated.diagonal(dim1=1, dim2=2)
    assert values.min() > 0.65 and values.max() < 1.35
    assert (rotated - values.diag_embed()).abs().max() < (1e-3 if dtype == torch.float32 else 0.1)


@pytest.mark.parametrize("shape", [(256, 512), (768, 256), (40, 30)])
def test_orthogonalizing_applies_its_polynomials_to_the_singular_values(shape):
    torch.manual_seed(0)
    u, _, vh = torch.linalg.svd(torch.randn(1, *shape), full_matrices=False)
    values = 1 / torch.arange(1, min(shape) + 1)
    expected = values / values.norm(4)
    for a, b, c in orthogonalization._POLYNOMIALS:
        expected = a * expected + b * expected**3 + c * expected**5
    assert (orthogonalize(u * values @ vh) - u * expected @ vh).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize("name", ["adamw", "muon"])
@pytest.mark.parametrize(("n_workers", "piece"), [(1, 2**20), (3, 500)])
def test_the_flat_optimizer_equals_one_weight_at_a_time(monkeypatch, name, n_workers, piece):
    from transformer_cli.training.optimizer import ADAM_BETAS, ADAM_RATE_BESIDE_MUON, MOMENTUM

    model = random_model().float()
    twin = copy.deepcopy(model)
    monkeypatch.setattr(optimizer, "_PIECE_ELEMENTS", piece)
    config = TrainingConfig(optimizer=name, weight_decay=0.2)
    ours = Optimizer(model, config, torch.float32, Workers(n_workers))
    in_layers = [
        p for key, p in twin.named_parameters() if key.startswith(("encoder.", "decoder."))
    ]
    momenta = {p: torch.zeros_like(p) for p in in_layers if p.ndim == 2 and name == "muon"}
    adam = torch.optim.Adam(
        [p for p in twin.parameters() if p not in momenta],
        0.01 * (ADAM_RATE_BESIDE_MUON if momenta else 1), ADAM_BETAS, eps=1e-9,
    )  # fmt: skip
    for scale in 1.0, 0.001, 0.1:
        for p, q in zip(model.parameters(), twin.parameters(), strict=True):
            q.grad = p.grad.normal_(std=scale).clone()
        ours.step(0.01, torch.tensor(1.0))
        torch.nn.utils.clip_grad_norm_(twin.parameters(), 1.0)
        with torch.no_grad():
            for q in twin.parameters():
                q *= 1 - 0.01 * 0.2 * (q.ndim == 2)
            for q, momentum in momenta.items():
                momentum.mul_(MOMENTUM).add_(q.grad)
                q -= (
                    0.01
                    * 0.2
                    * max(q.shape) ** 0.5
                    * orthogonalize((q.grad + MOMENTUM * momentum)[None])[0]
                )
        adam.step()
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), atol=1e-5, rtol=0)


def test_cooccurrences_counted_in_parts_give_the_singular_vectors_of_their_ppmi(monkeypatch):
    monkeypatch.setattr(initialization, "_TOKENS_AT_ONCE", 100)
    monkeypatch.setattr(initialization, "_ROWS_AT_ONCE", 7)
    _, corpus = model_and_corpus()
    counts = torch.zeros(53, 53)
    for example in EXAMPLES:
        for cell, count in Counter(product(*corpus[example])).items():
            counts[cell] += count
    by_chance = counts.sum(1).outer(counts.sum(0)) / counts.sum()
    left, _, right = torch.linalg.svd((counts / (by_chance + 0.5)).log().clamp(min=0))

    sources, targets = corpus.side(EXAMPLES, 0), corpus.side(EXAMPLES, 1)
    sides = [initialization._commonest(ids, 53) for ids, _ in (sources, targets)]
    pairs = initialization._cooccurrences(*sources, *targets)
    rows, columns = initialization._factorize(pairs, *sides, 40, torch.ones(54**2))
    torch.testing.assert_close(rows @ columns.T, left[:, 1:41] @ right[1:41], atol=1e-3, rtol=0)


@pytest.mark.parametrize("sizes", [[], [10], [10, 10, 10], [1, 1, 50]])
def test_as_many_parts_as_examples_hold_one_each(sizes):
    parts = divide(np.arange(len(sizes)), np.array(sizes), len(sizes))
    assert [part.tolist() for part in parts] == [[i] for i in range(len(sizes))]


def test_a_rank_with_no_example_adds_no_gradient(run):
    corpus, model = Dataset(run, run.model.tokenizer), run.model.read_model().train()
    trainer = step.Trainer(model, corpus, TrainingConfig(), torch.float32, CPU)
    assert trainer._accumulate(corpus.take(EXAMPLES[:0]), torch.tensor(1.0)) == 0
    assert not trainer.optimizer.gradients.any()


def test_an_epoch_holds_each_example_by_its_weight_in_even_batches(run):
    corpus = Dataset(run, run.model.tokenizer)
    rest = len(corpus.lengths) - 100
    batches = []
    for batch, place in Sampler(corpus, [(100, 2.0), (rest, 1.0)], 200, seed=1).batches_from(
        Place()
    ):
        if place.epoch == 1:
            break
        batches.append(batch)
    drawn = [batch[i] for batch in batches for i in range(len(batch))]
    assert sorted(drawn) == sorted(corpus[i] for i in [*range(100), *range(len(corpus))])
    assert all(160 < batch.n_target_tokens < 240 for batch in batches)
