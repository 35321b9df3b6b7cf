"""BLEU against wall time: when a curve reaches a score, and the plot."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure


class Point(NamedTuple):
    seconds: float
    bleu: float


Curve = list[Point]  # earliest first


def seconds_to(goal: float, curve: Curve) -> float | None:
    """Interpolated between the points on either side, and never extrapolated."""
    if curve[0].bleu >= goal:
        return curve[0].seconds
    for before, after in pairwise(curve):
        if after.bleu >= goal:
            share = (goal - before.bleu) / (after.bleu - before.bleu)
            return before.seconds + share * (after.seconds - before.seconds)
    return None


def plot(curves: dict[str, Curve], goal: float, file: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot([p.seconds / 60 for p in curve], [p.bleu for p in curve], "o-", label=name)
    axes.axhline(goal, color="grey", linestyle=":")
    axes.set(
        title="Multi30k test2016, English to German",
        xlabel="Minutes, start-up and vocabulary included",
        ylabel="Cased BLEU, greedy",
        xlim=(0, None),
    )
    axes.legend(loc="lower right")
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=150)
