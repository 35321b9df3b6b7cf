"""BLEU against wall time on Multi30k, ours beside Eole's best schedule."""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import sacrebleu

from benchmarks import machine, ours
from benchmarks.corpus import Pair, read_pairs
from benchmarks.curves import Curve, Point, plot, seconds_to
from benchmarks.files import WORK, empty_folder
from benchmarks.job import SHAPES, Job, Shape
from benchmarks.peers import eole
from benchmarks.process import progress
from benchmarks.results import print_ratios, print_table

GOAL = 35.0
MINUTES = [1.5, 2.5, 5.0]
FOLDER = WORK / "quality"


@dataclass(frozen=True)
class Schedule:
    """Adam, with a linear warm-up and a cosine decay to zero."""

    shape: Shape
    learning_rate: float
    warmup_steps: int
    steps: int
    batch_tokens: int

    def __str__(self) -> str:
        return (
            f"width{self.shape.d_model}-lr{self.learning_rate:g}-warmup{self.warmup_steps}"
            f"-steps{self.steps}-batch{self.batch_tokens}"
        )


NARROW = Shape(128, 512, 4, 3)  # near to what our own recipe picks for a few minutes
SCHEDULES = {
    "narrow": Schedule(NARROW, 4e-3, 400, 3600, 1536),
    "narrow-gentle": Schedule(NARROW, 2.5e-3, 500, 4400, 1024),
    "wide": Schedule(SHAPES["small"], 1.5e-3, 300, 2000, 1024),
    "wide-long": Schedule(SHAPES["small"], 2e-3, 400, 3000, 2048),
}


def bleu(translate: Callable[[list[str]], list[str]], pairs: list[Pair]) -> float:
    translations = translate([source for source, _ in pairs])
    if len(translations) != len(pairs):
        raise SystemExit(f"Got {len(translations)} translations of {len(pairs)} sentences")
    return sacrebleu.corpus_bleu(translations, [[target for _, target in pairs]]).score


def our_point(minutes: float, corpus: Path, test: list[Pair]) -> Point:
    progress(f"Ours: {minutes:g} minutes")
    folder = empty_folder(FOLDER / f"ours-{minutes:g}min")
    seconds = ours.train_for(minutes, corpus, folder)
    return Point(seconds, bleu(partial(ours.translate, folder), test))


def train_eole(schedule: Schedule, corpus: Path, checkpoints: int) -> list[eole.Checkpoint]:
    progress(f"Eole: {schedule}")
    job = Job(schedule.shape, schedule.steps, machine.precisions()[0], schedule.batch_tokens)
    return eole.train(
        job,
        read_pairs(corpus / "train"),
        FOLDER / f"eole-{schedule}-{job.precision}",
        schedule.learning_rate,
        schedule.warmup_steps,
        checkpoints,
    )


def eole_curve(checkpoints: list[eole.Checkpoint], pairs: list[Pair]) -> Curve:
    return [Point(c.seconds, bleu(partial(eole.translate, c), pairs)) for c in checkpoints]


def rank(curve: Curve) -> tuple[float, float]:
    """The soonest to the goal sorts first; of those that miss it, the nearest."""
    return seconds_to(GOAL, curve) or math.inf, -max(point.bleu for point in curve)


def print_summary(heading: str, curves: dict[str, Curve]) -> None:
    rows = []
    for name, curve in curves.items():
        seconds = seconds_to(GOAL, curve)
        rows.append(
            {
                heading: name,
                f"Seconds to BLEU {GOAL:g}": f"{seconds:,.0f}" if seconds else "not reached",
                "BLEU (seconds)": ", ".join(f"{p.bleu:.1f} ({p.seconds:,.0f})" for p in curve),
            }
        )
    print_table(rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder that holds multi30k/")
    add("--minutes", nargs="+", type=float, default=MINUTES, help="our budgets, one run each")
    add("--schedules", nargs="+", choices=SCHEDULES, default=list(SCHEDULES), help="Eole's")
    add("--checkpoints", type=int, default=6, help="points on each of Eole's curves")
    add("--steps", type=int, help="for a trial: give each of Eole's schedules this many steps")
    add("--sentences", type=int, help="for a trial: score only this many sentences")
    add("--plot", type=Path, default=FOLDER / "quality.png")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    corpus = args.data.resolve() / "multi30k"
    valid = read_pairs(corpus / "val")[: args.sentences]
    test = read_pairs(corpus / "test_2016_flickr")[: args.sentences]
    eole.ENVIRONMENT.install()

    our_curve = sorted(our_point(minutes, corpus, test) for minutes in args.minutes)
    schedules = [SCHEDULES[name] for name in args.schedules]
    if args.steps:
        schedules = [replace(s, steps=args.steps, warmup_steps=args.steps // 8) for s in schedules]
    runs = {str(s): train_eole(s, corpus, args.checkpoints) for s in schedules}
    trials = {name: eole_curve(checkpoints, valid) for name, checkpoints in runs.items()}
    best = min(trials, key=lambda name: rank(trials[name]))
    curves = {"ours": our_curve, "Eole": eole_curve(runs[best], test)}

    print_summary("Eole's schedule, on the validation set", trials)
    print_summary("System, on test2016", curves)
    plot(curves, GOAL, args.plot)
    print(f"Eole's best run: {runs[best][-1].path}\nPlot: {args.plot}")
    our_seconds, eole_seconds = (seconds_to(GOAL, curve) for curve in curves.values())
    case = f"time-to-bleu-{GOAL:g}"
    if not eole_seconds:  # it needs longer than its run took
        case, eole_seconds = f"{case}-at-least", curves["Eole"][-1].seconds
    print_ratios({case: our_seconds and eole_seconds / our_seconds})


if __name__ == "__main__":
    main()
