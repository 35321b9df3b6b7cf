"""Translation speed, start-up, fidelity and memory, ours beside CTranslate2's and Eole's."""

import argparse
import os
import sys
from functools import cached_property
from itertools import islice, product
from pathlib import Path

from sacrebleu import corpus_bleu

from benchmarks import decoders, models
from benchmarks.corpus import read_pairs
from benchmarks.decoders import FOLDER, INPUT, LOG, OUTPUT, Output
from benchmarks.files import empty_folder, read_lines, write_lines
from benchmarks.ours import TRANSFORMER
from benchmarks.peak import peak_bytes
from benchmarks.process import progress, run
from benchmarks.race import Case, Peer, Race, agreement
from benchmarks.results import print_ratios, print_table

POINTS = {
    "ctranslate2": "Our default model and command against stock CTranslate2 on Eole's shape",
    "eole": "Our PyTorch decoder against `eole predict` on the same weights, in float32",
    "start": "One sentence, start to exit",
    "fidelity": "Precisions and engines on test2016, greedy",
    "memory": "Peak memory",
}
BEAMS = {"greedy": 1, "beam4": 4}
TOY_CORPUS = Path(__file__).parent.parent / "data" / "train.tsv"
STARTS = 5


class Benchmark:
    """A method for each of the points. A model is found or trained when it is first needed."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.corpus = args.data.resolve() / "multi30k"
        self.test = read_pairs(self.corpus / "test_2016_flickr")[: self.scaled(1000)]
        self.texts = {  # none of which the models train on
            "multi30k": [text for text, _ in self.test + read_pairs(self.corpus / "val")],
            "tatoeba": _sources(args.data / "tatoeba" / "train.tsv.gz")[::55],
            "news": read_lines(args.data / "news" / "newstest2014.en")[:750],
        }
        self.ratios: dict[str, float] = {}

    @cached_property
    def model(self) -> Path:
        return models.default(self.args.model, self.corpus, self.args.minutes)

    @cached_property
    def peer_model(self) -> Path:
        return models.peer(self.args.peer, self.corpus, self.args.peer_steps)

    def ctranslate2(self) -> None:
        ours, settings = decoders.ours(self.model), decoders.ctranslate2(self.peer_model)
        peer = Peer(settings, self.args.repeats)
        self.report("ctranslate2", [peer.race(ours, case) for case in self.cases(*self.texts)])
        both = {"Ours": ours, "Peer": next(iter(settings.values()))}
        rows = []
        for search, beam in BEAMS.items():
            scores = {name: self.bleu(self.on_test(decode, beam)) for name, decode in both.items()}
            rows.append({"BLEU on test2016": search} | scores)
        print_table(rows)
        print("The lead comes from a smaller model. With the peer's weights in our command:\n")
        ours = decoders.ours(self.peer_model)
        self.report("same-weights", [peer.race(ours, case) for case in self.cases("multi30k")])

    def eole(self) -> None:
        ours = decoders.ours(self.peer_model, "--engine", "torch", "--precision", "float32")
        peer = Peer(decoders.eole_predict(self.peer_model, models.PEER_SHAPE), self.args.repeats)
        races = [peer.race(ours, case) for case in self.cases("multi30k")]
        self.report("eole", races)
        if agreement(races[0].ours, races[0].peer) < 0.95:  # only greedy search must match
            print("Eole's translations are not ours, so these times are for different work.\n")

    def start(self) -> None:
        commands = {
            "transformer translate": [TRANSFORMER, "translate", "--model", self.model, "A man."],
            "import torch": [sys.executable, "-c", "import torch"],
        }
        seconds = {
            name: min(run(command, LOG).seconds for _ in range(STARTS))
            for name, command in commands.items()
        }
        ours, torch = seconds.values()
        row = {name: f"{value:.2f} s" for name, value in seconds.items()}
        print_table([row | {"Share": f"{ours / torch:.0%}"}])

    def fidelity(self) -> None:
        outputs = {}
        for pair in ("torch", "float32"), ("ctranslate2", "float32"), ("ctranslate2", "int8"):
            ours = decoders.ours(self.model, "--engine", pair[0], "--precision", pair[1])
            outputs[", ".join(pair)] = self.on_test(ours, beam=1)
        rows = []
        for name, output in outputs.items():
            same = f"{agreement(output, outputs['torch, float32']):.1%}"
            rows.append({"Engine": name, "BLEU": self.bleu(output), "Same lines as torch": same})
        print_table(rows)

    def memory(self) -> None:
        command = [TRANSFORMER, "translate", "--model", models.bundled(self.args.toy, "toy")]
        run([*command, "A man."], LOG)  # converting a model would set the peak
        words = dict.fromkeys(
            w for line in _sources(TOY_CORPUS) for w in line.split() if w.isalpha()
        )
        peaks = {}
        for n in self.scaled(100_000), self.scaled(1_000_000):
            write_lines(INPUT, map(" ".join, islice(product(words, repeat=3), n)))
            peaks[n] = peak_bytes([*command, "--input", INPUT, "--output", OUTPUT], LOG)
        few, many = peaks.values()
        row = {f"{n:,} lines": f"{peak / 1e6:,.0f} MB" for n, peak in peaks.items()}
        print_table([row | {"Growth": f"{many / few - 1:+.0%}"}])

    def cases(self, *texts: str) -> list[Case]:
        cases = []
        for text, (search, beam) in product(texts, BEAMS.items()):
            distinct = list(dict.fromkeys(self.texts[text]))  # we would skip a repeated sentence
            cases.append(Case(f"{text}-{search}", distinct[: self.scaled(len(distinct))], beam))
        return cases

    def scaled(self, sentences: float) -> int:
        return max(1, round(sentences * self.args.scale))

    def on_test(self, decode: decoders.Decoder, beam: int) -> Output:
        return decode([source for source, _ in self.test], beam)

    def bleu(self, output: Output) -> str:
        return f"{corpus_bleu(output.lines, [[target for _, target in self.test]]).score:.2f}"

    def report(self, name: str, races: list[Race]) -> None:
        print_table([race.row() for race in races])
        self.ratios |= {f"{name}-{race.case.name}": race.ratio for race in races}


def _sources(table: Path) -> list[str]:
    return [row.split("\t")[0] for row in read_lines(table)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.translate", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder that holds multi30k/, tatoeba/ and news/")
    add("--model", type=Path, help="our run on Multi30k; any run not given is trained and kept")
    add("--peer", type=Path, help="a run on Multi30k at Eole's shape")
    add("--minutes", type=float, default=0.75, help="to train ours for")
    add(
        "--peer-steps",
        type=int,
        default=750,
        help="to train the peer's for, until it has our BLEU",
    )
    add("--toy", type=Path, help="a run of configs/toy.yaml")
    add("--points", nargs="+", choices=POINTS, default=list(POINTS))
    add("--repeats", type=int, default=1, help="run each race this often, and keep the best times")
    add("--scale", type=float, default=1.0, help="multiplies the number of sentences everywhere")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    empty_folder(FOLDER)
    benchmark = Benchmark(args)
    for point in args.points:
        progress(f"Measuring: {point}")
        print(f"### {POINTS[point]}\n")
        getattr(benchmark, point)()
    print_ratios(benchmark.ratios)


if __name__ == "__main__":
    main()
