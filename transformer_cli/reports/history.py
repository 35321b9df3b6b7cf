"""What a report shows of each run, read once from its folder. The run may still be training."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any, NamedTuple

from transformer_cli.config import Config
from transformer_cli.config.corpus import file_name, is_url
from transformer_cli.errors import RunError
from transformer_cli.evaluation.overlap import find_overlap
from transformer_cli.evaluation.validation_set import thinned
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.normalize import Pair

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
    config: Config
    settings: dict[str, Any]  # by dotted key, and without local paths
    vocabulary: tuple[str, ...]
    corpus: dict[str, Any]
    valid: tuple[Pair, ...]
    scored: tuple[Pair, ...]  # the part of `valid` that validation uses
    n_trained_on: int  # of those
    metrics: list[dict[str, Any]]
    outcome: dict[str, Any] | None  # None until the run has finished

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
    runs = {folder.resolve(): RunFolder(folder) for folder in folders}
    for run in runs.values():
        if not run.exists():
            raise RunError(f"no run in {run}; name a folder that `train` has written")
    configs = [run.read_config() for run in runs.values()]
    settings = [dict(_settings(config.model_dump(exclude_none=True))) for config in configs]
    names = _short_names(runs).values()
    return list(map(_read, runs.values(), names, configs, _without_paths(settings)))


def _read(run: RunFolder, name: str, config: Config, settings: dict[str, Any]) -> History:
    model, directions = run.model, run.model.languages.directions
    valid = run.valid.by_direction(directions[0])
    each_way, _ = thinned(valid, model.tokenizer, directions)
    scored = {d: each_way[d] for d in config.data.language_pairs if d in each_way}
    return History(
        name,
        config,
        settings,
        vocabulary=tuple(model.tokenizer.target_pieces),
        corpus=run.corpus.read() or {},
        valid=tuple(chain(*valid.values())),
        scored=tuple(chain(*scored.values())),
        n_trained_on=sum(len(find_overlap(run.path, p, d).rows) for d, p in scored.items()),
        metrics=run.metrics.read(),
        outcome=run.outcome.read(),
    )


def _short_names(paths: Iterable[PurePath]) -> dict[PurePath, str]:
    """Each path by as little of its end as tells it from the others."""
    parts = {path: path.parts[1:] for path in paths}

    def name(own: tuple[str, ...]) -> str:
        others = [other for other in parts.values() if other != own]
        ends = (own[-n:] for n in range(1, len(own)))
        return "/".join(next((e for e in ends if all(o[-len(e) :] != e for o in others)), own))

    return {path: name(own) for path, own in parts.items()}


def _without_paths(settings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A report is passed around. A path may name its user, and an address may hold a password."""
    texts = [
        text
        for one_run in settings
        for value in one_run.values()
        for text in (value if isinstance(value, list) else [value])
        if isinstance(text, str)
    ]
    # PureWindowsPath understands both separators, and a run may come from another system.
    paths = {text: path for text in texts if (path := PureWindowsPath(text)).root}
    names = _short_names(paths.values())
    short = {text: names[path] for text, path in paths.items()}
    short |= {text: file_name(text) for text in texts if is_url(text)}

    def shortened(value: Any) -> Any:
        return list(map(shortened, value)) if isinstance(value, list) else short.get(value, value)

    return [{key: shortened(value) for key, value in one_run.items()} for one_run in settings]


def _settings(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):  # corpora
            value = dict(enumerate(value, 1))
        if isinstance(value, dict):
            yield from _settings(value, f"{prefix}{key}.")
        elif value != []:
            yield f"{prefix}{key}", value
