"""Starting from t5-small: quality, and our time and memory beside Transformers' own tools."""

import os
import sys
from pathlib import Path

import sacrebleu

from benchmarks.corpus import Pair, read_pairs
from benchmarks.files import WORK, read_lines, write_lines
from benchmarks.machine import precisions
from benchmarks.peers.environment import TCMALLOC
from benchmarks.process import Command, Cost, run
from benchmarks.results import print_ratios, print_table
from benchmarks.steps import OURS, Steps, cost_of, parse_options, run_steps

MODEL = "google-t5/t5-small"
HOME = WORK / "pretrained"
PEER_RATE = 1.2e-3
PEER_BATCH = 128


class Benchmark:
    def __init__(self, data: Path) -> None:
        ecdc, multi30k = _read_table(data / "ecdc" / "train.tsv"), data / "multi30k"
        news = (read_lines(data / "news" / f"newstest2014.{side}") for side in ("en", "de"))
        all_news = list(zip(*news, strict=True))
        self.sets = {
            "ecdc": ecdc,
            "ecdc-test": _read_table(data / "ecdc" / "test.tsv"),
            "race-train": [pair for i, pair in enumerate(ecdc) if i % 10],
            "race-valid": ecdc[::10],
            "multi30k": read_pairs(multi30k / "train")[:2000],
            "multi30k-test": read_pairs(multi30k / "test_2016_flickr"),
            "news-500": all_news[:500],
            "news-1000": all_news[:1000],
        }
        HOME.mkdir(parents=True, exist_ok=True)
        for name, pairs in self.sets.items():
            write_lines(HOME / f"{name}.tsv", map("\t".join, pairs))
            write_lines(HOME / f"{name}.en", (source for source, _ in pairs))

    def steps(self) -> Steps:
        # The trainer guards no general skill, so we give back only what helps in the domain.
        for_the_domain = ["--valid", HOME / "race-valid.tsv", "--set", "training.retention=0.15"]
        return {
            "ecdc": lambda out: _train(out, "ecdc", 5),
            "multi30k": lambda out: _train(out, "multi30k", 5),
            "trainer": _train_peer,
            "race": lambda out: _train(out, "race-train", 2.5, *for_the_domain),
            "generate": lambda out: _generate(MODEL, "news-1000", out / "news-1000.de"),
            "translate": lambda out: _translate(f"hf:{MODEL}", "news-1000", out / "news-1000.de"),
        }

    def bleu(self, model: object, name: str, beam: int = 1) -> float:
        output = HOME / "scored.de"
        _translate(model, name, output, "--beam", beam)
        return self.bleu_of(output, name)

    def bleu_of(self, output: Path, name: str) -> float:
        references = [target for _, target in self.sets[name]]
        return sacrebleu.corpus_bleu(read_lines(output), [references]).score


def _read_table(path: Path) -> list[Pair]:
    return [(source, target) for source, target in (row.split("\t") for row in read_lines(path))]


def _train(out: Path, corpus: str, minutes: float, *options: object) -> Cost:
    command = [*OURS, "train", HOME / f"{corpus}.tsv", "--from", "en", "--to", "de", *options]
    budget = ["--init", f"hf:{MODEL}", "--minutes", minutes, "--set", "training.device=cpu"]
    return run([*command, *budget, "--out", out / "model"], out / "log")


def _translate(model: object, name: str, output: Path, *options: object) -> Cost:
    files = ["--input", HOME / f"{name}.en", "--output", output, "--engine", "ctranslate2"]
    return run([*OURS, "translate", "--model", model, *files, *options], HOME / "log")


def _train_peer(out: Path) -> Cost:
    options = ["--minutes", 5, "--rate", PEER_RATE, "--precision", precisions()[0]]
    return _peer("seq2seq_trainer", [MODEL, HOME / "race-train.tsv", out / "model", *options])


def _generate(model: object, name: str, output: Path) -> Cost:
    options = ["--batch", PEER_BATCH, "--precision", precisions()[0]]
    return _peer("generate", [model, HOME / f"{name}.en", output, *options])


def _peer(script: str, arguments: Command) -> Cost:
    """Offline, so that it waits for no server, and with the allocator that it is fastest with."""
    env = os.environ | {"HF_HUB_OFFLINE": "1"} | ({"LD_PRELOAD": TCMALLOC} if TCMALLOC else {})
    return run([sys.executable, "-m", f"benchmarks.peers.{script}", *arguments], HOME / "log", env)


def _row(system: str, cost: Cost, bleu: float) -> dict[str, str]:
    costs = {"Seconds": f"{cost.seconds:.1f}", "Peak MB": f"{cost.peak_bytes / 1e6:,.0f}"}
    return {"System": system} | costs | {"BLEU": f"{bleu:.1f}"}


def _print_quality(bench: Benchmark) -> None:
    cases = ("ecdc", "ecdc-test"), ("ecdc", "news-500"), ("multi30k", "multi30k-test")
    rows = [
        {
            "Tuned on": corpus,
            "Seconds": f"{cost.seconds:.0f}",
            "Test set": test,
            "Before, beam 4": f"{bench.bleu(f'hf:{MODEL}', test, 4):.1f}",
            "After, beam 4": f"{bench.bleu(HOME / corpus / 'model', test, 4):.1f}",
        }
        for corpus, test in cases
        if (cost := cost_of(HOME / corpus))
    ]
    if rows:
        print_table(rows)


def _print_race(bench: Benchmark) -> dict[str, float | None]:
    if not (theirs := cost_of(HOME / "trainer")) or not (ours := cost_of(HOME / "race")):
        return {}
    model, output = HOME / "trainer" / "model", HOME / "trainer" / "race-valid.de"
    _generate(model, "race-valid", output)
    # Their model counts at its best, whoever decodes it.
    goal = max(bench.bleu_of(output, "race-valid"), bench.bleu(model, "race-valid"))
    reached = bench.bleu(HOME / "race" / "model", "race-valid")
    print_table([_row("Seq2SeqTrainer", theirs, goal), _row("ours", ours, reached)])
    return {
        "time to the trainer's score": theirs.seconds / ours.seconds if reached >= goal else None,
        "training memory": theirs.peak_bytes / ours.peak_bytes,
    }


def _print_translation(bench: Benchmark) -> dict[str, float | None]:
    if not (theirs := cost_of(HOME / "generate")) or not (ours := cost_of(HOME / "translate")):
        return {}
    print_table(
        [
            _row(step, cost, bench.bleu_of(HOME / step / "news-1000.de", "news-1000"))
            for step, cost in (("generate", theirs), ("translate", ours))
        ]
    )
    return {"translation speed": theirs.seconds / ours.seconds}


def main() -> None:
    options = parse_options(__doc__)
    bench = Benchmark(options.data)
    run([*OURS, "translate", "--model", f"hf:{MODEL}", "Hello."], HOME / "log")  # the download
    run_steps(bench.steps(), HOME, options)
    if not options.only:
        _print_quality(bench)
        print_ratios(_print_race(bench) | _print_translation(bench))


if __name__ == "__main__":
    main()
