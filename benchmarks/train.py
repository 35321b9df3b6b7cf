"""Training speed and memory, ours beside Eole's, JoeyNMT's and Sockeye's."""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks import machine, ours
from benchmarks.corpus import Pair, Vocabulary, lengths, read_pairs
from benchmarks.files import WORK, empty_folder
from benchmarks.job import SHAPES, Job
from benchmarks.peers import eole, joeynmt, sockeye
from benchmarks.peers.environment import TCMALLOC
from benchmarks.process import progress
from benchmarks.results import print_ratios, print_table
from benchmarks.speed import WARM_UP_STEPS, Speed

CASES = [f"{shape}-{corpus}" for shape in SHAPES for corpus in ("multi30k", "europarl")]
TIMED_STEPS = {"small": 16, "base": 6}
MAX_WORDS = 80

OPTIMIZERS = {"ours, AdamW": "adamw", "ours, Muon": "muon"}
COMPARED = "ours, AdamW"  # the peers' optimiser
PEERS = {
    "float32": {"Eole": eole.measure, "JoeyNMT": joeynmt.measure, "Sockeye": sockeye.measure},
    "bfloat16": {"Eole": eole.measure, "Eole, AMP": partial(eole.measure, amp=True)},
}


@dataclass(frozen=True)
class Result:
    system: str
    precision: str
    speed: Speed
    flops_per_second: float


def measure_everyone(job: Job, pairs: list[Pair], folder: Path) -> list[Result]:
    """Ours goes first, because the peers get the vocabulary that it learns."""

    def start(system: str) -> Path:
        progress(f"{folder.name}: {system}")
        return empty_folder(folder / system.lower().replace(", ", "-"))

    speeds = {}
    for system, optimizer in OPTIMIZERS.items():
        our_folder = start(system)
        speeds[system] = ours.measure(job, pairs, our_folder, optimizer)
    vocabulary = Vocabulary(ours.model_folder(our_folder) / "model" / "source.model")
    encoded = vocabulary.encode_pairs(pairs)
    for system, measure in PEERS[job.precision].items():
        speeds[system] = measure(job, encoded, vocabulary.pieces(), start(system))
    flops = job.shape.flops_per_target_token(encoded)
    return [Result(s, job.precision, v, flops * v.tokens_per_second) for s, v in speeds.items()]


def measure_case(case: str, data: Path, timed_steps: int | None) -> list[Result]:
    shape, corpus = case.split("-")
    job = Job(SHAPES[shape], WARM_UP_STEPS + (timed_steps or TIMED_STEPS[shape]))
    # Toolkits differ in what they do with empty and overlong sentences, so none gets any.
    pairs = read_pairs(data / corpus / "train")
    pairs = [pair for pair in pairs if all(0 < words <= MAX_WORDS for words in lengths(pair))]
    results = []
    for precision in machine.precisions():
        folder = WORK / "train" / f"{case}-{precision}"
        results += measure_everyone(replace(job, precision=precision), pairs, folder)
    return results


def ratio(results: list[Result]) -> float:
    """Our best speed with the peers' optimiser over the best peer's."""
    our_speed = max(r.speed.tokens_per_second for r in results if r.system == COMPARED)
    return our_speed / max(r.speed.tokens_per_second for r in results if r.system not in OPTIMIZERS)


def table_row(case: str, result: Result, limits: dict[str, float]) -> dict[str, str]:
    return {
        "Case": case,
        "System": result.system,
        "Precision": result.precision,
        "Target tokens a second": f"{result.speed.tokens_per_second:,.0f}",
        "Tokens a batch": f"{result.speed.tokens_per_batch:,.0f}",
        "Peak memory (MB)": f"{result.speed.peak_bytes / 1e6:,.0f}",
        "Share of the limit": f"{result.flops_per_second / limits[result.precision]:.0%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.train", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds multi30k/ and europarl/")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--steps", type=int, help=f"timed steps (default: {TIMED_STEPS})")
    args = parser.parse_args()

    for peer in (eole, joeynmt, sockeye):
        peer.ENVIRONMENT.install()
    limits = machine.matmul_limits()
    rows, ratios = [], {}
    for case in args.cases:
        results = measure_case(case, args.data, args.steps)
        rows += [table_row(case, result, limits) for result in results]
        ratios[case] = ratio(results)
        if "bfloat16" in limits:
            ratios[f"{case}-float32"] = ratio([r for r in results if r.precision == "float32"])

    print_table(rows)
    for precision, limit in limits.items():
        print(f"Matrix-multiply limit in {precision}: {limit / 1e9:,.0f} GFLOP/s")
    print(f"The peers' allocator: {TCMALLOC or 'the default; install tcmalloc to be fair to them'}")
    print_ratios(ratios)


if __name__ == "__main__":
    main()
