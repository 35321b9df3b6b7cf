"""Training speed and memory, ours beside Eole's, JoeyNMT's and Sockeye's."""

import argparse
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks import machine, ours
from benchmarks.corpus import VOCAB_SIZE, Pair, Vocabulary, lengths, read_pairs
from benchmarks.files import WORK, empty_folder
from benchmarks.job import SHAPES, Job
from benchmarks.peers import eole, joeynmt, sockeye
from benchmarks.peers.environment import TCMALLOC
from benchmarks.process import progress
from benchmarks.results import print_ratios, print_table
from benchmarks.speed import WARM_UP_STEPS, Speed

TIMED_STEPS = {"small": 12, "base": 5}
MAX_WORDS = 80
FOLDER = WORK / "train"

DEFAULT = "ours, Muon (the default)"
OPTIMIZERS = {DEFAULT: "muon", "ours, AdamW": "adamw"}
PEERS = {
    "float32": {"Eole": eole.measure, "JoeyNMT": joeynmt.measure, "Sockeye": sockeye.measure},
    "bfloat16": {"Eole": eole.measure, "Eole, AMP": partial(eole.measure, amp=True)},
}


def measure_everyone(job: Job, pairs: list[Pair], folder: Path) -> dict[str, tuple[Speed, float]]:
    """Each system's speed and FLOP/s. Ours goes first: the peers get the vocabulary it learns."""
    results = {}
    for system, optimizer in OPTIMIZERS.items():
        progress(f"{folder.name}: {system}")
        results[system] = ours.measure(job, pairs, empty_folder(folder / optimizer), optimizer)
    vocabulary = Vocabulary(ours.model_folder(folder / "muon") / "model" / "source.model")
    encoded = vocabulary.encode_pairs(pairs)
    for system, measure in PEERS[job.precision].items():
        progress(f"{folder.name}: {system}")
        results[system] = measure(job, encoded, vocabulary.pieces(), empty_folder(folder / system))
    # We score only a sample of the vocabulary, so our output layer gets no credit.
    our_flops, flops = (job.shape.flops_per_target_token(encoded, n) for n in (0, VOCAB_SIZE))
    return {
        system: (speed, speed.tokens_per_second * (our_flops if system in OPTIMIZERS else flops))
        for system, speed in results.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.train", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds the corpus's folder")
    parser.add_argument("--corpus", choices=["multi30k", "europarl"], default="multi30k")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--steps", type=int, help=f"timed steps (default: {TIMED_STEPS})")
    args = parser.parse_args()

    for peer in eole, joeynmt, sockeye:
        peer.ENVIRONMENT.install()
    # Toolkits differ in what they do with empty and overlong sentences, so none gets any.
    pairs = read_pairs(args.data / args.corpus / "train")
    pairs = [pair for pair in pairs if all(0 < words <= MAX_WORDS for words in lengths(pair))]
    limits, rows, ratios = machine.matmul_limits(), [], {}
    for shape, precision in product(args.shapes, limits):
        case, steps = f"{shape}-{precision}", WARM_UP_STEPS + (args.steps or TIMED_STEPS[shape])
        results = measure_everyone(Job(SHAPES[shape], steps, precision), pairs, FOLDER / case)
        rows += [
            {
                "Shape": f"{shape}, {precision}",
                "System": system,
                "Target tokens a second": f"{speed.tokens_per_second:,.0f}",
                "Tokens a batch": f"{speed.tokens_per_batch:,.0f}",
                "Share of the limit": f"{flops / limits[precision]:.0%}",
                "Peak MB": f"{speed.peak_bytes / 1e6:,.0f}",
            }
            for system, (speed, flops) in results.items()
        ]
        default, best = results[DEFAULT][0], max(results[peer][0] for peer in PEERS[precision])
        ratios[f"{case}-speed"] = default.tokens_per_second / best.tokens_per_second
        ratios[f"{case}-memory"] = best.peak_bytes / default.peak_bytes

    print_table(rows)
    for precision, limit in limits.items():
        print(f"Matrix-multiply limit in {precision}: {limit / 1e9:,.0f} GFLOP/s")
    print(f"The peers' allocator: {TCMALLOC or 'the default; install tcmalloc to be fair to them'}")
    print_ratios(ratios)


if __name__ == "__main__":
    main()
