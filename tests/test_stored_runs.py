"""Run folders written by released versions keep opening. Never regenerate those in tests/runs."""

import shutil
from pathlib import Path

import pytest

from transformer_cli import RunError, Translator, train
from transformer_cli.storage.run_folder import FORMAT_VERSION, RunFolder

STORED = Path(__file__).parent / "runs"
PAIRS = {"I want a beer.": "Ich möchte ein Bier.", "The dog sleeps.": "Der Hund schläft."}


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def run(request, tmp_path):
    """A run on two pairs, interrupted at step 150 of 160."""
    return shutil.copytree(STORED / f"v{request.param}", tmp_path / "run")


@pytest.mark.parametrize("engine", ["torch", "ctranslate2"])
def test_it_translates(run, engine):
    translator = Translator.load(run, engine=engine, precision="float32")
    assert translator.translate(list(PAIRS)) == list(PAIRS.values())
    assert translator.translate(list(PAIRS.values())) == list(PAIRS)


def test_it_resumes(run):
    steps = []
    train(run / "config.yaml", on_progress=lambda progress: steps.append(progress.step))
    assert steps == list(range(151, 161))
    assert RunFolder(run).read_metrics()[-1]["bleu"] == pytest.approx(100)


def test_a_newer_format_is_refused(run):
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("format_version: ", "format_version: 99"))
    with pytest.raises(RunError, match="newer release"):
        Translator.load(run)
