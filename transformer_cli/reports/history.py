"""What a report shows of each run, read once from its folder. The run may still be training."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from transformer_cli.errors import RunError
from transformer_cli.storage.run_folder import RunFolder

CURVES = {
    "loss": "Training loss",
    "learning_rate": "Learning rate",
    "tokens_per_second": "Target tokens a second",
    "perplexity": "Validation perplexity",
    "bleu": "Validation BLEU",
    "chrf": "Validation chrF",
}


class Point(NamedTuple):
    step: float
    seconds: float
    value: float


@dataclass(frozen=True)
class History:
    name: str
    settings: dict[str, Any]  # by dotted key
    corpus: dict[str, Any] | None
    metrics: list[dict[str, Any]]
    finished: bool

    @property
    def validations(self) -> list[dict[str, Any]]:
        return [record for record in self.metrics if "chrf" in record]

    def curve(self, key: str) -> list[Point]:
        return [
            Point(record["step"], record["seconds"], record[key])
            for record in self.metrics
            if math.isfinite(record.get(key, math.nan))
        ]


def read_histories(folders: list[Path]) -> list[History]:
    """Each is named by as much of its path as tells it from the others."""
    runs = {folder.resolve(): RunFolder(folder) for folder in folders}
    shared = os.path.commonpath([path.parent for path in runs])
    return [_read(run, path.relative_to(shared).as_posix()) for path, run in runs.items()]


def _read(run: RunFolder, name: str) -> History:
    if not run.exists():
        raise RunError(f"no run in {run}; name a folder that `train` has written")
    return History(
        name,
        settings=dict(_settings(run.read_config().model_dump(exclude_none=True))),
        corpus=run.corpus.read(),
        metrics=run.metrics.read(),
        finished=run.outcome.read() is not None,
    )


def _settings(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):  # corpora
            value = dict(enumerate(value, 1))
        if isinstance(value, dict):
            yield from _settings(value, f"{prefix}{key}.")
        elif value != []:
            yield f"{prefix}{key}", value
