"""The course of one or more runs as a page. Only what can be compared shares a table or a chart."""

import math
from collections.abc import Callable, Hashable, Iterator
from statistics import fmean
from typing import Any, NamedTuple

from transformer_cli.corpora.cleaning import Summary
from transformer_cli.reports import conclusions
from transformer_cli.reports.history import History, Point
from transformer_cli.reports.pages import render

_MAX_POINTS = 400  # about one for each pixel of a chart
_SCORES = "BLEU\xa0{bleu:.1f}, chrF\xa0{chrf:.1f}"
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]


class Chart(NamedTuple):
    title: str
    unit: str
    scale: str = "from zero"  # or "fitted" to the values, or "logarithmic"
    # Runs share the chart if they agree in this, which `apart` names.
    basis: Callable[[History], Hashable] = lambda run: None
    apart: str = ""


def _task(run: History) -> Hashable:
    examples = str(run.corpus.get("inputs", {}).get("train"))
    directions = tuple(run.config.data.directions)
    return examples, directions, run.vocabulary, run.config.training.label_smoothing


_VALIDATION_CHARTS = {
    "bleu": Chart("BLEU", "0 to 100, higher is better", "fitted"),
    "chrf": Chart("chrF", "0 to 100, higher is better", "fitted"),
    "perplexity": Chart(
        "Perplexity",
        "a token, lower is better",
        "logarithmic",
        basis=lambda run: run.vocabulary,
        apart="another vocabulary",
    ),
}
_TRAINING_CHARTS = {
    "loss": Chart(
        "Loss", "nats a token", "fitted", _task, "other data, vocabulary or label smoothing"
    ),
    "learning_rate": Chart("Learning rate", "size of a step"),
    "tokens_per_second": Chart("Speed", "target tokens a second"),
}


def training_page(runs: list[History]) -> str:
    settings = _side_by_side([run.settings for run in runs])
    groups = _grouped(runs, lambda run: (tuple(run.config.data.directions), frozenset(run.valid)))
    return render(
        "training.html",
        runs=runs,
        groups=[
            {
                "runs": group,
                "validation_set": _validation_set(group[0]),
                "cautions": list(_cautions(group)),
                "charts": list(_charts(group, _VALIDATION_CHARTS)),
            }
            for group in groups
        ],
        training_charts=list(_charts(runs, _TRAINING_CHARTS)),
        summaries={run.name: _summary(run) for run in runs},
        samples={run.name: _samples(run) for run in runs},
        corpora={run.name: _corpus(run.corpus) for run in runs if run.corpus},
        settings=settings,
        differences={key: values for key, values in settings.items() if len(set(values)) > 1},
        data={run.name: _drawn(run, _COLOURS[i % len(_COLOURS)]) for i, run in enumerate(runs)},
    )


def _grouped(runs: list[History], basis: Callable[[History], Hashable]) -> list[list[History]]:
    groups: dict[Hashable, list[History]] = {}
    for run in runs:
        groups.setdefault(basis(run), []).append(run)
    return list(groups.values())


def _charts(runs: list[History], charts: dict[str, Chart]) -> Iterator[dict[str, Any]]:
    for key, chart in charts.items():
        for group in _grouped(runs, chart.basis):
            names = [run.name for run in group]
            yield chart._asdict() | {"key": key, "names": names, "is_apart": len(group) < len(runs)}


def _drawn(run: History, colour: str) -> dict[str, Any]:
    curves = {key: _thinned(run.curve(key)) for key in _VALIDATION_CHARTS | _TRAINING_CHARTS}
    return {"colour": colour, "kept": (conclusions.kept(run) or {}).get("step"), "curves": curves}


def _thinned(points: list[Point]) -> list[dict[str, float]]:
    """The means of neighbouring points, if there are too many to draw."""
    size = max(1, math.ceil(len(points) / _MAX_POINTS))
    groups = (points[start : start + size] for start in range(0, len(points), size))
    return [Point(*map(fmean, zip(*group, strict=True)))._asdict() for group in groups]


def _validation_set(run: History) -> str:
    data = run.config.data
    files = [
        file
        for key, value in run.settings.items()
        if key.startswith("data.valid.") and key.endswith(".files")
        for file in value
    ]
    origin = f" from {', '.join(files)}" if files else "" if data.valid else " held out"
    arrow = "↔" if data.both_directions else "→"
    pairs = ", ".join(f"{source} {arrow} {target}" for source, target in data.language_pairs)
    return f"{len(run.valid):,} pairs{origin}, {pairs}"


def _cautions(group: list[History]) -> Iterator[str]:
    if len({frozenset(run.scored) for run in group}) > 1:
        yield (
            "To save time, these runs were scored on different parts of this set, so a small "
            "difference between them means nothing. To settle it, give them all to evaluate."
        )
    for run in group:
        # Sentences that differ from a training sentence only in a comma or a number are in any set.
        if run.n_trained_on > 0.05 * len(run.scored):
            yield (
                f"{run.name} trained on {run.n_trained_on:,} of the {len(run.scored):,} sentences "
                "that it was scored on, so its scores flatter it."
            )


def _summary(run: History) -> dict[str, str]:
    rows = {}
    if kept := conclusions.kept(run):
        rows["Scores"] = _SCORES.format_map(kept)
        if len(run.scored) < len(run.valid):
            rows["Scores"] += f", on {len(run.scored):,} of the pairs"
        rows["Kept"] = f"Step\xa0{kept['step']:,}, the best by chrF; the charts ring it."
    if kept and (start := next((v for v in run.validations if v["step"] == 0), None)):
        rows["Before fine-tuning"] = _SCORES.format_map(start)
        if None not in (general := (start.get("general_bleu"), kept.get("general_bleu"))):
            rows["Parent's own text"] = "BLEU\xa0{:.1f} before, {:.1f} after".format(*general)
    if run.metrics:
        latest = run.metrics[-1]
        rows["Trained"] = f"{latest['step']:,}\xa0steps in {latest['seconds'] / 60:,.1f}\xa0minutes"
    return rows | {"Ended": conclusions.ending(run), "Still improving": conclusions.trend(run)}


def _samples(run: History) -> list[dict[str, Any]]:
    """Each sample sentence with its reference, and the steps at which its translation changed."""
    changes: dict[str, dict[int, str]] = {}
    for record in run.validations:
        for source, translation in record["samples"]:
            by_step = changes.setdefault(source, {})
            if translation != next(reversed(by_step.values()), None):
                by_step[record["step"]] = translation
    pairs = run.scored[::-1]  # samples are the first pairs, so those win
    references = {target: source for source, target in pairs} | dict(pairs)
    return [
        {"source": source, "reference": references.get(source, "–"), "changes": by_step}
        for source, by_step in changes.items()
    ]


def _corpus(record: dict[str, Any]) -> dict[str, Any]:
    cleaning = Summary(**record["cleaning"])
    return {
        "sizes": {
            "Pairs read": f"{cleaning.read:,}",
            "Pairs kept": f"{cleaning.kept:,}",
            "Training examples": f"{sum(record['sizes']):,}",
            "Source tokens an epoch": f"{record['source_tokens']:,}",
            "Target tokens an epoch": f"{record['target_tokens']:,}",
        },
        "dropped": {
            f"Dropped {n:,}: {reason.replace('_', ' ')}": cleaning.examples.get(reason, [])
            for reason, n in cleaning.dropped.items()
        },
    }


def _side_by_side(columns: list[dict[str, Any]]) -> dict[str, list[str]]:
    keys = dict.fromkeys(key for column in columns for key in column)
    return {key: [_shown(column.get(key, "–")) for column in columns] for key in keys}


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
