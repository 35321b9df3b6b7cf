"""Run folders written by released versions keep opening. Never regenerate those in tests/runs."""

import shutil
from pathlib import Path

import pytest
import yaml

from transformer_cli import RunError, Translator, evaluate, train
from transformer_cli.engines.export import export
from transformer_cli.reports.history import read_histories
from transformer_cli.storage.migrations import Version1Model
from transformer_cli.storage.run_folder import RunFolder, find_model
from transformer_cli.storage.stored_file import FORMAT_VERSION

STORED = Path(__file__).parent / "runs"
PAIRS = {"I want a beer.": "Ich möchte ein Bier.", "The dog sleeps.": "Der Hund schläft."}
ENGINES = ["torch", "ctranslate2"]


@pytest.fixture(params=sorted(folder.name for folder in STORED.glob("v?")))
def run(request, tmp_path):
    """A two-way run on two pairs, interrupted at step 150 of 160."""
    return shutil.copytree(STORED / request.param, tmp_path / "run")


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(STORED / "v1", tmp_path / "run")


@pytest.fixture
def finished(tmp_path):
    """Of version 1, with a vocabulary a side."""
    return shutil.copytree(STORED / "v1-finished", tmp_path / "run")


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("[!.]*") if file.is_file()}


@pytest.mark.parametrize("engine", ENGINES)
def test_it_translates(run, engine):
    translator = Translator.load(run, engine=engine, precision="float32")
    assert translator.translate(list(PAIRS)) == list(PAIRS.values())
    assert translator.translate(list(PAIRS.values())) == list(PAIRS)


def test_it_resumes(run):
    steps = []
    train(run / "config.yaml", on_progress=lambda progress: steps.append(progress.step))
    assert steps == list(range(151, 161))
    assert RunFolder(run).metrics.read()[-1]["bleu"] == pytest.approx(100)
    assert RunFolder(run).version() == FORMAT_VERSION
    assert not {"model.safetensors", "vocab.model"} & {file.name for file in run.iterdir()}
    assert Translator.load(run).translate(list(PAIRS)) == list(PAIRS.values())


def test_a_run_of_three_languages_resumes_in_its_last_stage(tmp_path):
    run, steps = shutil.copytree(STORED / "v2-stages", tmp_path / "run"), []
    train(run / "config.yaml", on_progress=lambda progress: steps.append(progress.step))
    assert steps == list(range(591, 601))
    translator = Translator.load(run)
    assert translator.translate(list(PAIRS), to="de") == list(PAIRS.values())
    assert translator.translate(["The dog sleeps."], to="fr") == ["Le chien dort."]


@pytest.mark.parametrize(("engine", "score"), [("torch", -0.1142), ("ctranslate2", -0.1126)])
def test_a_finished_run_translates_with_the_scores_that_its_release_gave(finished, engine, score):
    found = Translator.load(finished, engine=engine, precision="float32").n_best(list(PAIRS), 1)
    assert [best.text for [best] in found] == list(PAIRS.values())
    assert [best.score for [best] in found] == pytest.approx([score] * 2, abs=1e-4)


def test_a_finished_run_serves_every_command(finished, tmp_path):
    before = contents(finished)
    train(finished / "config.yaml")
    assert contents(finished) == before
    assert evaluate(finished).bleu == pytest.approx(100)
    assert read_histories([finished])[0].outcome["steps"] == 150
    export(find_model(finished), tmp_path / "exported")
    data = {"source": "en", "target": "de", "train": list(PAIRS.items())}
    tuned = train(
        {"data": data, "training": {"init": finished, "max_steps": 1}}, tmp_path / "tuned"
    )
    for model in tmp_path / "exported", tuned:
        assert Translator.load(model).translate(list(PAIRS)) == list(PAIRS.values())
    train(finished / "config.yaml", overrides=["training.max_steps=2"], restart=True)
    assert RunFolder(finished).outcome.read()["steps"] == 2
    assert not [*finished.glob("ctranslate2-*"), *finished.glob("*.model")]


def test_a_key_newer_than_the_run_is_no_change_but_a_known_one_is(old, caplog):
    before = contents(old)
    for change in "model.n_decoder_layers=3", "training.max_epochs=9", "model.d_ff=8":
        with pytest.raises(RunError, match=f"{change.partition('=')[0]} was"):
            train(old / "config.yaml", overrides=[change])
    assert contents(old) == before
    train(old / "config.yaml", overrides=["model.bias=true"])  # as the base config now says
    assert "model.bias is newer than this run" in caplog.text
    assert find_model(old).read_model().projection.bias is None


def test_a_run_whose_model_came_from_set_resumes_by_the_same_command(old):
    plan = yaml.safe_load((old / "config.yaml").read_text())
    overrides = [f"model.{key}={value}" for key, value in plan.pop("model").items()]
    plan["data"]["train"] = old / "pairs.tsv"
    assert RunFolder(train(plan, old, overrides=overrides)).outcome.read()["steps"] == 160


def test_a_migration_that_was_cut_short_goes_on(old):
    (old / "model").mkdir()
    Version1Model(old).copy_to(old / "model")
    assert Translator.load(old).translate(list(PAIRS)) == list(PAIRS.values())
    assert RunFolder(train(old / "config.yaml")).outcome.read()["steps"] == 160


@pytest.mark.parametrize("restart", [False, True])
def test_a_migration_spares_an_export_that_is_in_its_way(old, restart):
    export(find_model(old), old / "model")
    before = contents(old)
    with pytest.raises(RunError, match="which no run wrote"):
        train(old / "config.yaml", restart=restart)
    assert contents(old) == before


def test_a_newer_format_is_refused(run):
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("format_version: ", "format_version: 99"))
    with pytest.raises(RunError, match="newer release"):
        Translator.load(run)
