"""Time to BLEU 35 on Multi30k: ours beside an earlier commit's and Eole's.

Every point is a whole run, from raw text to a model on disk, whose learning rate has fallen to
zero. A system's budget grows or shrinks until two of its runs lie on either side of the mark.
"""

import argparse
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import sacrebleu
import yaml
from matplotlib.figure import Figure

from benchmarks import machine, ours
from benchmarks.corpus import read_pairs
from benchmarks.files import WORK, empty_folder
from benchmarks.job import Job, Shape
from benchmarks.peers import eole
from benchmarks.process import Command, progress
from benchmarks.results import print_ratios, print_table

GOAL = 35.0
GROWTH, MAX_RUNS = 1.3, 5
FOLDER = WORK / "quality"


class Point(NamedTuple):
    seconds: float
    bleu: float
    folder: Path


Curve = list[Point]  # the least budget first


def scored(seconds: float, translate: Callable, corpus: Path, folder: Path) -> Point:
    sources, references = zip(*read_pairs(corpus / "test_2016_flickr"), strict=True)
    translations = [line for line, _ in zip(translate(sources), sources, strict=True)]
    bleu = sacrebleu.corpus_bleu(translations, [references]).score
    progress(f"{folder.name}: BLEU {bleu:.1f} after {seconds:.0f} s")
    return Point(seconds, bleu, folder)


def our_run(name: str, program: Command, corpus: Path, seed: int, minutes: float) -> Point:
    folder = empty_folder(FOLDER / f"{name}-seed{seed}-{minutes:.2f}min")
    seconds = ours.train_for(round(minutes, 2), corpus, folder, seed, program)
    return scored(seconds, partial(ours.translate, folder, program=program), corpus, folder)


def eole_run(like: Path, args: argparse.Namespace, corpus: Path, steps: float) -> Point:
    """With the shape, dropout and vocabulary of our run in `like`."""
    plan = yaml.safe_load((ours.model_folder(like) / "config.yaml").read_text())
    shape = Shape(*(plan["model"].get(field.name) for field in fields(Shape)))
    dropout = plan["model"]["dropout"] if args.eole_dropout is None else args.eole_dropout
    job = Job(shape, round(steps), machine.precisions()[0], args.eole_batch, dropout)
    folder, vocab = empty_folder(FOLDER / f"eole-{job.steps}steps"), plan["vocab"]
    pairs = read_pairs(corpus / "train")
    seconds, translate = eole.train(
        job, pairs, vocab["size"], vocab["shared"], args.eole_rate, folder
    )
    return scored(seconds, translate, corpus, folder)


def bracket(run: Callable[[float], Point], budget: float) -> Curve:
    points = [run(budget)]
    is_above = points[0].bleu >= GOAL
    while (points[-1].bleu >= GOAL) == is_above and len(points) < MAX_RUNS:
        budget *= 1 / GROWTH if is_above else GROWTH
        points.append(run(budget))
    return points[::-1] if is_above else points


def seconds_to_goal(curve: Curve) -> float | None:
    """Interpolated between the runs on either side, and never extrapolated."""
    below, above = ([p for p in curve if (p.bleu >= GOAL) == side] for side in (False, True))
    if not (below and above):
        return above[0].seconds if above else None
    share = (GOAL - below[-1].bleu) / (above[0].bleu - below[-1].bleu)
    return below[-1].seconds + share * (above[0].seconds - below[-1].seconds)


def mean_seconds(curves: list[Curve]) -> float | None:
    times = list(map(seconds_to_goal, curves))
    return None if None in times else fmean(times)


def table_row(system: str, curves: list[Curve]) -> dict[str, str]:
    seconds = mean_seconds(curves)
    runs = (", ".join(f"{p.bleu:.1f} ({p.seconds:,.0f})" for p in curve) for curve in curves)
    return {
        "System": system,
        f"Seconds to BLEU {GOAL:g}": f"{seconds:,.0f}" if seconds else "not reached",
        "BLEU (seconds) of each seed's runs": "; ".join(runs),
    }


def plot(systems: dict[str, list[Curve]], file: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for i, (system, curves) in enumerate(systems.items()):
        for curve in curves:
            [line] = axes.plot([p.seconds for p in curve], [p.bleu for p in curve], f"C{i}o-")
        line.set_label(system)
    axes.axhline(GOAL, color="grey", linestyle=":")
    axes.set(
        title="Multi30k test2016, English to German",
        xlabel="Seconds, start-up and vocabulary included",
        ylabel="Cased BLEU, greedy",
        xscale="log",
    )
    axes.legend(loc="lower right")
    figure.savefig(file, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder that holds multi30k/")
    add("--seeds", type=int, default=3, help="of ours and of the baseline; Eole gets one")
    add("--minutes", type=float, default=0.45, help="our first budget")
    add("--baseline", default="7f1e348", metavar="COMMIT")
    add("--baseline-minutes", type=float, default=1.3, help="its first budget; 0 leaves it out")
    add("--eole-steps", type=int, default=5200, help="its first budget; 0 leaves it out")
    add("--eole-rate", type=float, default=3e-3)
    add("--eole-batch", type=int, default=1024, help="target tokens")
    add("--eole-dropout", type=float, help="(default: ours)")
    args = parser.parse_args()
    corpus, systems = args.data.resolve() / "multi30k", {}

    programs = {"ours": (ours.PROGRAM, args.minutes)}
    if args.baseline_minutes:
        programs[args.baseline] = ours.program_at(args.baseline), args.baseline_minutes
    for name, (program, minutes) in programs.items():
        ours.warm_up(program, empty_folder(FOLDER / "warm-up"))
        runs = (partial(our_run, name, program, corpus, 1 + i) for i in range(args.seeds))
        systems[name] = [bracket(run, minutes) for run in runs]
    if args.eole_steps:
        eole.ENVIRONMENT.install()
        run = partial(eole_run, systems["ours"][0][-1].folder, args, corpus)
        systems["Eole"] = [bracket(run, args.eole_steps)]

    print_table([table_row(*system) for system in systems.items()])
    plot(systems, FOLDER / "quality.png")
    print(f"Plot: {FOLDER / 'quality.png'}")
    times = {name: mean_seconds(curves) for name, curves in systems.items()}
    our_time = times.pop("ours")
    print_ratios({name: time and our_time and time / our_time for name, time in times.items()})


if __name__ == "__main__":
    main()
