"""A run folder: a model folder, and beside it what training needs. See docs/run-folder.md."""

import logging
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from transformer_cli.errors import RunError
from transformer_cli.storage.checkpoints import Checkpoints
from transformer_cli.storage.metrics_log import MetricsLog
from transformer_cli.storage.migrations import Version1Model
from transformer_cli.storage.model_folder import WEIGHTS, ModelFolder
from transformer_cli.storage.native_folder import NativeFolder
from transformer_cli.storage.pretrained.folder import PretrainedFolder, is_pretrained_folder
from transformer_cli.storage.stored_file import (
    FORMAT_VERSION,
    Pairs,
    Record,
    require_known_format,
    write_bytes,
)

if TYPE_CHECKING:
    from transformer_cli.config import Config

RUNS = Path("runs")
MODEL = "model"
HUB = "hf:"

log = logging.getLogger(__name__)


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = path = Path(path)
        self.config_file = path / "config.yaml"
        self.request = Record(path / "request.json")
        self.corpus = Record(path / "corpus.json")
        self.valid, self.test = Pairs(path / "valid.jsonl"), Pairs(path / "test.jsonl")
        self.parent_valid = Pairs(path / "parent-valid.jsonl")
        self.tokens_file, self.lengths_file = path / "train.tokens", path / "train.lengths"
        self.mono = Record(path / "mono.json")  # sentences to back-translate, by language
        self.synthetic_file = path / "synthetic.safetensors"  # the examples that came of them
        self.metrics = MetricsLog(path / "metrics.jsonl")
        self.start_file = path / "start.safetensors"  # the pretrained weights, until it finishes
        self.checkpoints = Checkpoints(path)
        self.outcome = Record(path / "outcome.json")

    def __str__(self) -> str:
        return str(self.path)

    @property
    def model(self) -> ModelFolder:
        """The best model so far."""
        if self.version() == 1:
            return Version1Model(self.path)
        return _open(self.path / MODEL, home=self.path)

    def teacher_file(self, key: int) -> Path:
        return self.path / f"teacher-{key:08x}.jsonl"

    @property
    def teacher_files(self) -> list[Path]:
        return sorted(self.path.glob(f"teacher-{'[0-9a-f]' * 8}.jsonl"))

    def version(self) -> int | None:
        content = self.config_file.read_bytes() if self.config_file.is_file() else b""
        if not (found := re.search(rb"^format_version: (\d+)", content, re.M)):
            return None
        require_known_format(int(found[1]), self.path)
        return int(found[1])

    def exists(self) -> bool:
        """Whether a run has been started here. Any one of its marks might be a user's copy."""
        marks = self.version(), self.model.description_file.exists(), self.lengths_file.exists()
        return sum(map(bool, marks)) >= 2

    def read_config(self) -> "Config":
        from transformer_cli.config_file import load_config

        return load_config(self.config_file)

    def write_config(self, config: "Config") -> None:
        import yaml

        settings = {"format_version": FORMAT_VERSION} | config.model_dump(exclude_none=True)
        text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
        write_bytes(self.config_file, text.encode())


def find_model(name: str | Path | None = None) -> ModelFolder:
    """The model in a folder or on the hub: by default $TRANSFORMER_MODEL, else the latest run."""
    run = RunFolder(name or os.environ.get("TRANSFORMER_MODEL") or _latest_run())
    if (given := run.path.as_posix()).startswith(HUB):
        return _imported(given, repository=given.removeprefix(HUB))
    model = run.model if run.exists() else _open(run.path)
    if (run.path / "config.json").is_file() and not model.description_file.exists():
        return _imported(given)
    if model.weights_file.is_file():
        return model
    if not run.exists() and not model.description_file.exists():
        raise RunError(
            f"no trained model in {run}; name a folder written by `train`, `export` or "
            f"Transformers, or {HUB}NAME for a model on the Hugging Face hub"
        )
    if run.exists() and not run.outcome.read():
        raise RunError(f"no trained model in {run} yet; let its `train` command run further")
    raise RunError(f"{model.weights_file} is missing; restore it, or train again with --restart")


def is_own_model(name: str | Path) -> bool:
    """Whether this is a folder with one of our own Transformers. Nothing is downloaded."""
    run = RunFolder(name)
    model = run.model if run.exists() else _open(run.path)
    return isinstance(model, NativeFolder) and model.description_file.exists()


def _open(path: Path, home: Path | None = None) -> ModelFolder:
    return (PretrainedFolder if is_pretrained_folder(path) else NativeFolder)(path, home)


def _imported(name: str, repository: str | None = None) -> ModelFolder:
    from transformer_cli.storage.pretrained.imported import import_model

    return import_model(name, repository)


def _latest_run() -> Path:
    weights = [*RUNS.glob(f"*/{MODEL}/{WEIGHTS}"), *RUNS.glob(f"*/{WEIGHTS}")]
    if not weights:
        raise RunError(
            f"no trained model under ./{RUNS}; name one with --model, "
            "or make one with: transformer train --config toy"
        )
    path = RUNS / max(weights, key=lambda file: file.stat().st_mtime).parts[1]
    log.info(f"Using the model in {path}.")
    return path
