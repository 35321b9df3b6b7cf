"""Tuning a pretrained model: the library's loss, exact resumption, and a plain model at the end."""

import json
import logging
import os
import shutil

import numpy as np
import pytest
import torch

from tests.pretrained_models import FAMILIES, PAIRS, REQUESTS, VARIANTS, load_library
from tests.test_resume import checkpoints, crash_at, history, start, wait_until, weights
from transformer_cli import ConfigError, RunError, Translator, UserError, evaluate, train
from transformer_cli.cli import train as command
from transformer_cli.config import TrainingConfig
from transformer_cli.corpora.dataset import Dataset, Examples, append_encoded
from transformer_cli.device import CPU
from transformer_cli.storage.run_folder import RunFolder, find_model
from transformer_cli.text.direction import Direction
from transformer_cli.training import job, shortlist
from transformer_cli.training.batch import make_batch
from transformer_cli.training.kernels import for_training
from transformer_cli.training.pretrained import recipe
from transformer_cli.training.pretrained.low_rank import LowRankLinear, LowRankModel
from transformer_cli.training.step import backpropagate

EN_DE = Direction("en", "de")
SHORT = [("A beer.", "Ein Bier."), ("Water?", "Wasser?")]  # random models write to the limit
ONE = torch.tensor(1.0)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.pretrained)


@pytest.fixture
def tuning(tiny_pretrained, tmp_path):
    def config(family="marian", pairs=PAIRS[3:40], valid=SHORT, **training):
        files = {}
        for name, rows in {"train": pairs, "valid": valid}.items():
            files[name] = str(tmp_path / f"{name}.tsv")
            (tmp_path / f"{name}.tsv").write_text("\n".join(map("\t".join, rows)), "utf-8")
        settings = {"max_steps": 6, "batch_tokens": 100, "checkpoint_every": 2, "device": "cpu"}
        return {
            "data": {"source": "en", "target": "de", **files},
            "training": settings | {"init": str(tiny_pretrained(family))} | training,
        }

    return config


def dataset_of(pairs, tokenizer, folder):
    sources, targets = zip(*pairs, strict=True)
    sides = tokenizer.encode_sources(sources, EN_DE), tokenizer.encode_targets(targets, EN_DE)
    append_encoded(RunFolder(folder), zip(*sides, strict=True), tokenizer)
    return Dataset(RunFolder(folder), tokenizer)


def loss_of(model, batch, smoothing=0.0, cut=None):
    for weight in filter(lambda weight: weight.requires_grad, model.parameters()):
        weight.grad = torch.zeros_like(weight)
    fast, config = (
        for_training(model, CPU, torch.float32),
        TrainingConfig(label_smoothing=smoothing),
    )
    return backpropagate(fast, batch, config, ONE, torch.float32, cut)


def without_dropout(path):
    folder = find_model(path)
    none = dict.fromkeys(["dropout", "dropout_rate", "attention_dropout"], 0.0)
    none |= dict.fromkeys(["encoder_layerdrop", "decoder_layerdrop"], 0.0)
    return folder.build_model(folder.read_model().weights(), **none)


@pytest.mark.parametrize("family", [*FAMILIES, *map(slow, VARIANTS[:2])])
def test_loss_and_gradients_equal_the_librarys(tiny_pretrained, family, tmp_path):
    path, (sources, targets) = tiny_pretrained(family), zip(*PAIRS[:5], strict=True)
    tokenizer, theirs = load_library(family, path)
    requests = [REQUESTS.get(family, "") + source for source in sources]
    inputs = tokenizer(requests, text_target=list(targets), padding=True, return_tensors="pt")
    inputs.labels[inputs.labels == tokenizer.pad_token_id] = -100
    expected = theirs(**inputs).loss * (inputs.labels != -100).sum()
    expected.backward()

    ours = without_dropout(path)
    batch = make_batch(
        dataset_of(PAIRS[:5], find_model(path).tokenizer, tmp_path), np.arange(5), CPU
    )
    torch.testing.assert_close(loss_of(ours, batch), expected.detach())
    gradients = [
        {name: weight.grad for name, weight in model.named_parameters() if weight.requires_grad}
        for model in (ours.library, theirs)
    ]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("longest_target", [7, 9], ids=["sides of one shape", "of two"])
@pytest.mark.parametrize("family", ["marian", "t5"])
def test_low_rank_equals_the_plain_model_with_its_sum(tiny_pretrained, family, longest_target):
    path, lengths = tiny_pretrained(family), np.array([[7, 3], [2, longest_target], [5, 5]])
    tokens = np.random.default_rng(0).integers(3, 200, lengths.sum())
    examples = Examples(tokens, lengths, find_model(path).tokenizer.specials)
    batch = make_batch(examples, np.arange(3), CPU)
    adapted = LowRankModel(without_dropout(path).library, 4, 1.0, torch.float32)
    layers = {n: m for n, m in adapted.library.named_modules() if isinstance(m, LowRankLinear)}
    for layer in layers.values():
        torch.nn.init.normal_(layer.up, std=0.1)
    plain = without_dropout(path)
    plain.library.load_state_dict(adapted.weights(), strict=False)
    torch.testing.assert_close(loss_of(adapted, batch, 0.1), loss_of(plain, batch, 0.1))
    for name, layer in layers.items():
        change = type(layer).change.__wrapped__(layer)
        of_sum = plain.library.get_submodule(name).weight.grad
        expected = torch.autograd.grad(change, [layer.down, layer.up], of_sum)
        for found, wanted in zip((layer.down.grad, layer.up.grad), expected, strict=True):
            assert (found - wanted).norm() < 1e-3 * wanted.norm() + 1e-5


def test_validation_sees_the_weights_that_are_kept(tiny_pretrained, tmp_path):
    folder = find_model(tiny_pretrained("t5"))
    batch = make_batch(dataset_of(PAIRS[:2], folder.tokenizer, tmp_path), np.arange(2), CPU)
    adapted = LowRankModel(folder.read_model().library, 4, 0.25, torch.float32).eval()
    for weight in filter(lambda weight: weight.requires_grad, adapted.parameters()):
        torch.nn.init.normal_(weight, std=0.2)
    logits = [m(*batch[:2]) for m in (adapted, folder.build_model(adapted.weights()))]
    torch.testing.assert_close(*logits, rtol=1e-3, atol=1e-3)
    assert not torch.allclose(logits[0], folder.read_model()(*batch[:2]), atol=0.1)


def test_the_shortlist_holds_every_label_and_the_likeliest_rivals(
    tiny_pretrained, tmp_path, monkeypatch
):
    monkeypatch.setattr(shortlist, "_RIVALS", 20)
    path = tiny_pretrained("marian")
    dataset = dataset_of(PAIRS[:5], find_model(path).tokenizer, tmp_path)
    model = LowRankModel(without_dropout(path).library, 4, 1.0, torch.float32).eval()
    batch, cut = (
        make_batch(dataset, np.arange(5), CPU),
        shortlist.choose_shortlist(model, dataset, torch.float32),
    )
    logits = model(*batch[:2]).detach()
    mass = logits.softmax(1).sum(0).index_fill(0, batch.labels, torch.inf)
    left_out = mass.argsort(descending=True)[len(batch.labels.unique()) + 20 :]
    expected = torch.nn.functional.cross_entropy(
        logits.index_fill(1, left_out, -torch.inf), batch.labels, reduction="sum"
    )
    torch.testing.assert_close(loss_of(model, batch, cut=cut), expected)


@pytest.mark.parametrize(
    ("family", "rank"),
    [*((f, None) for f in FAMILIES), ("marian", 0), *(slow(f, 0) for f in FAMILIES[1:] + VARIANTS)],
)
def test_a_broken_run_resumes_to_the_same_weights_without_its_parent(
    tuning, family, rank, tmp_path
):
    config = tuning(family, lora_rank=rank)
    parent = config["training"]["init"] = str(
        shutil.copytree(config["training"]["init"], tmp_path / "p")
    )
    unbroken = train(config, tmp_path / "unbroken")
    crash_at(config, tmp_path / "broken", 5)
    shutil.rmtree(parent)
    resumed = train(config, tmp_path / "broken")
    assert (weights(resumed), history(resumed)) == (weights(unbroken), history(unbroken))
    assert len({record.get("perplexity") for record in history(resumed)}) == 3, "it has learnt"
    assert not RunFolder(resumed).start_file.exists()


@pytest.mark.pretrained
@pytest.mark.parametrize("family", FAMILIES)
def test_a_killed_run_resumes_to_the_same_weights(tuning, family, tmp_path):
    # A task so easy that tuning beats the start, or both runs would keep the start's weights.
    pairs = [(source, "die " * (5 if i < 3 else 4)) for i, (source, _) in enumerate(PAIRS[:40])]
    config = tuning(family, pairs[3:], pairs[:3], max_steps=60, learning_rate=0.01, retention=0)
    run = tmp_path / "killed"
    with start(config, run) as process:
        wait_until(lambda: len(checkpoints(run)) == 2, process)
        process.kill()
    assert not (run / "outcome.json").exists()
    unbroken = train(config, tmp_path / "unbroken")
    assert RunFolder(unbroken).outcome.read()["best"]["step"] > 0
    assert (weights(train(config, run)), history(run)) == (weights(unbroken), history(unbroken))


@pytest.mark.pretrained
def test_two_devices_equal_one(tuning, tmp_path, cli):
    config, file = tuning("t5", precision="float32"), tmp_path / "tuning.yaml"
    file.write_text(json.dumps(config))
    arguments = "train", "--config", file, "--out", tmp_path / "two", "--devices", 2
    assert "as 2 ranks" in cli(*arguments, env={"CUDA_VISIBLE_DEVICES": ""}).stderr
    runs = train(config, tmp_path / "one"), tmp_path / "two"
    one, two = (history(run)[-1]["perplexity"] for run in runs)
    assert one == pytest.approx(two, rel=1e-3) and one < 0.95 * history(runs[0])[0]["perplexity"]


@pytest.mark.parametrize("family", ["t5", *map(slow, sorted({*FAMILIES, *VARIANTS} - {"t5"}))])
def test_a_tuned_model_writes_added_characters_here_and_in_the_library(tuning, family, tmp_path):
    pairs = [(source, "Łódź ną") for source, _ in PAIRS[:20]]
    pairs += [(f"{source}Ω", "Łódź nąΩ") for source, _ in PAIRS[20:24]]
    config = tuning(
        family,
        pairs,
        [("A beer.", "Łódź ną.")],
        max_steps=200 if "marian" in family else 40,
        retention=0,
        learning_rate=0.01,
    )
    run = train(
        config | {"training": config["training"] | {"checkpoint_every": None}}, tmp_path / "run"
    )
    ours, source = Translator.load(run), pairs[0][0]
    assert ours.translate([source]) == ["Łódź ną"]
    assert not ours.tokenizer.can_spell("Ω"), "what both sides have is copied"
    assert ours.languages.directions == [EN_DE]

    tokenizer, model = load_library(family, run / "model")
    inputs = tokenizer(REQUESTS.get(family, "") + source, return_tensors="pt")
    tag = next(iter(ours.tokenizer.target_prefix(EN_DE)), None)
    [ids] = model.generate(**inputs, forced_bos_token_id=tag, max_new_tokens=20)
    written = tokenizer.decode(ids, skip_special_tokens=True).replace(" ", "")
    assert written.removeprefix("__de__") == "Łódźną"


def test_a_run_that_only_does_harm_keeps_the_start(tuning, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    sources = [source for source, _ in PAIRS[:3]]
    own_words = Translator.load(tuning()["training"]["init"], engine="torch").translate(sources)
    config = tuning(valid=zip(sources, own_words, strict=True), learning_rate=0.1)
    run = train(config, tmp_path / "run")
    assert "no step did better" in caplog.text
    kept, parent = (find_model(m).read_model().weights() for m in (run, config["training"]["init"]))
    assert parent.keys() == kept.keys()
    for name, weight in parent.items():  # added characters make the tables longer
        assert torch.equal(weight, kept[name][tuple(map(slice, weight.shape))])


def test_a_tuned_run_is_a_run_like_any_other(tuning, tiny_config, tmp_path):
    config = tuning("m2m100")
    config["data"]["both_directions"] = True
    run = train(config, tmp_path / "run")
    assert evaluate(run, to="en").sentences == 2
    further = train(tuning(init=str(run)), tmp_path / "further")
    assert find_model(further).languages.directions == [EN_DE, EN_DE.reversed()]
    assert train(further / "config.yaml") == further

    train(tiny_config, run, restart=True)
    assert {f.name for f in (run / "model").glob("*.json")} == {"model.json"}
    assert Translator.load(train(tuning("t5"), run, restart=True)).translate(["I want a beer."])


@pytest.mark.parametrize(
    ("overrides", "error", "message"),
    [
        (["data.target=fr"], UserError, "cannot translate to 'fr'"),
        (["data.both_directions=true"], UserError, "cannot translate from 'de'"),
        (["model.d_model=64"], ConfigError, "its own shape"),
        (["vocab.size=500"], ConfigError, "its own shape and vocabulary"),
        (["training.init=null", "training.lora_rank=8"], ConfigError, "needs a pretrained model"),
    ],
)
def test_what_the_model_cannot_do_is_refused(tuning, tmp_path, overrides, error, message):
    with pytest.raises(error, match=message):
        train(tuning(), tmp_path / "run", overrides=overrides)
    assert not (tmp_path / "run").exists()


def test_a_users_files_are_not_overwritten(tuning, tmp_path):
    (theirs := tmp_path / "run" / "model" / "config.json").parent.mkdir(parents=True)
    theirs.write_text("mine")
    with pytest.raises(RunError, match="would overwrite"):
        train(tuning(), tmp_path / "run")
    assert theirs.read_text() == "mine"


@pytest.mark.parametrize(("bytes_a_weight", "rank"), [(100, 0), (20, 32), (5, None)])
def test_corpus_and_memory_decide_what_is_trained(
    tuning, tmp_path, monkeypatch, bytes_a_weight, rank
):
    config = tuning(max_steps=2)
    n_weights = find_model(config["training"]["init"]).description["architecture"]["weights"]
    monkeypatch.setattr(recipe, "_TOKENS_FOR_ALL_WEIGHTS", 100)
    monkeypatch.setattr(recipe, "machine_memory", lambda: bytes_a_weight * n_weights)
    if rank is None:
        with pytest.raises(RunError, match="GB of memory"):
            train(config, tmp_path / "run")
    else:
        assert RunFolder(train(config, tmp_path / "run")).read_config().training.lora_rank == rank


@pytest.mark.parametrize(("bytes_a_weight", "n_snapshots"), [(100, 2), (20, 0)])
def test_validation_converts_only_if_memory_has_room(
    tuning, tmp_path, monkeypatch, bytes_a_weight, n_snapshots
):
    config, taken, real = tuning(max_steps=2), [], job.snapshot
    n_weights = find_model(config["training"]["init"]).description["architecture"]["weights"]
    monkeypatch.setattr(recipe, "machine_memory", lambda: bytes_a_weight * n_weights)
    monkeypatch.setattr(job, "snapshot", lambda *both: taken.append(both) or real(*both))
    train(config, tmp_path / "run")
    assert len(taken) == n_snapshots


@pytest.mark.parametrize("is_pretrained", [True, False])
def test_the_command_limits_kernel_caches_for_a_pretrained_model_in_a_config(
    tuning, toy_run, tmp_path, monkeypatch, is_pretrained
):
    config, file = tuning() if is_pretrained else tuning(init=str(toy_run)), tmp_path / "a.yaml"
    file.write_text(json.dumps(config))
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(job, "train", lambda *_, **__: tmp_path)
    command.train(config=str(file))
    assert ("ONEDNN_PRIMITIVE_CACHE_CAPACITY" in os.environ) == is_pretrained


def test_a_small_corpus_from_scratch_hears_of_pretrained_models(tiny_config, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    del tiny_config["model"]
    train(tiny_config, tmp_path / "run", overrides=["training.max_steps=1"])
    assert "--init hf:Helsinki-NLP/opus-mt-en-de" in caplog.text
