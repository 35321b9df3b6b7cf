import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

DATA = Path(__file__).parent.parent / "data"
COMMAND = [sys.executable, "-m", "transformer_cli"]

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, fork or /dev")


@pytest.fixture(autouse=True)
def no_default_model(monkeypatch):
    monkeypatch.delenv("TRANSFORMER_MODEL", raising=False)


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, input=None, cwd=None, env=None):
        return subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=input or "",
            cwd=cwd,
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=200,
        )

    return run


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory):
    """A two-way model that has learnt the toy task fairly well. Tests must not change it."""
    from transformer_cli import train

    folder = tmp_path_factory.mktemp("runs") / "toy"
    return train("toy", folder, overrides=["training.max_steps=300", "training.validate_every=150"])


@pytest.fixture
def tiny_config(tmp_path):
    """Settings that train in a moment, on a private copy of a little of the toy corpus."""
    lines = (DATA / "train.tsv").read_text(encoding="utf-8").splitlines(keepends=True)
    (tmp_path / "train.tsv").write_text("".join(lines[:200]), encoding="utf-8")
    (tmp_path / "valid.tsv").write_text("".join(lines[200:210]), encoding="utf-8")
    files = {split: str(tmp_path / f"{split}.tsv") for split in ("train", "valid")}
    return {
        "data": {"source": "en", "target": "de", **files},
        "vocab": {"size": 500},
        "model": {"d_model": 16, "d_ff": 32, "n_heads": 2, "n_layers": 1},
        "training": {"max_steps": 12, "batch_tokens": 400, "validate_every": 6, "device": "cpu"},
    }


@pytest.fixture(scope="session")
def tiny_pretrained(tmp_path_factory):
    """Gives the Transformers folder of a family's tiny model. Tests must not change it."""
    from tests.pretrained_models import save_tiny_model

    root = tmp_path_factory.mktemp("pretrained")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRANSFORMER_CACHE", str(root / "cache"))
        yield cache(lambda family: save_tiny_model(family, root / family))
