"""The course of one or more runs as a page."""

import math
from statistics import fmean
from typing import Any

from transformer_cli.corpora.cleaning import Summary
from transformer_cli.reports.history import CURVES, History, Point
from transformer_cli.reports.pages import render

_MAX_POINTS = 400  # about one for each pixel of a chart
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]


def training_page(runs: list[History]) -> str:
    colours = {run.name: _COLOURS[i % len(_COLOURS)] for i, run in enumerate(runs)}
    charts = {
        key: [
            {"name": run.name, "colour": colours[run.name], "points": _thinned(run.curve(key))}
            for run in runs
        ]
        for key in CURVES
    }
    settings = _side_by_side([run.settings for run in runs])
    return render(
        "training.html",
        runs=runs,
        colours=colours,
        titles=CURVES,
        summary=_side_by_side([_summary(run) for run in runs]),
        corpus=_side_by_side([_corpus(run.corpus) if run.corpus else {} for run in runs]),
        settings=settings,
        differences={key: values for key, values in settings.items() if len(set(values)) > 1},
        samples={run.name: _samples(run) for run in runs},
        data=charts,
    )


def _thinned(points: list[Point]) -> list[dict[str, float]]:
    """The means of neighbouring points, if there are too many to draw."""
    size = max(1, math.ceil(len(points) / _MAX_POINTS))
    groups = (points[start : start + size] for start in range(0, len(points), size))
    return [Point(*map(fmean, zip(*group, strict=True)))._asdict() for group in groups]


def _side_by_side(columns: list[dict[str, Any]]) -> dict[str, list[str]]:
    keys = dict.fromkeys(key for column in columns for key in column)
    return {key: [_shown(column.get(key, "–")) for column in columns] for key in keys}


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _summary(run: History) -> dict[str, str]:
    arrow = "↔" if run.settings["data.both_directions"] else "→"
    rows = {
        "Languages": f"{run.settings['data.source']} {arrow} {run.settings['data.target']}",
        "State": "finished" if run.finished else "training or stopped",
    }
    if run.metrics:
        latest = run.metrics[-1]
        rows["Trained for"] = f"{latest['step']:,} steps, {latest['seconds'] / 60:,.1f} minutes"
    for key in "bleu", "chrf":
        if points := run.curve(key):
            best = max(points, key=lambda point: point.value)
            rows[f"{CURVES[key]}, highest"] = f"{best.value:.1f} at step {best.step:,}"
    return rows


def _corpus(record: dict[str, Any]) -> dict[str, str]:
    return {
        "Cleaning": Summary(**record["cleaning"]).describe(),
        "Training examples": f"{sum(record['sizes']):,}",
        "Source tokens an epoch": f"{record['source_tokens']:,}",
        "Target tokens an epoch": f"{record['target_tokens']:,}",
    }


def _samples(run: History) -> dict[str, dict[int, str]]:
    """For each sample sentence, the steps at which its translation changed."""
    changes: dict[str, dict[int, str]] = {}
    for record in run.validations:
        for source, translation in record["samples"]:
            by_step = changes.setdefault(source, {})
            if translation != next(reversed(by_step.values()), None):
                by_step[record["step"]] = translation
    return changes
