"""Translation speed, start-up, fidelity and memory, ours beside CTranslate2's and Eole's."""

import argparse
import os
import sys
from functools import cached_property
from itertools import islice, product
from pathlib import Path

from benchmarks import decoders, models
from benchmarks.corpus import read_pairs
from benchmarks.decoders import FOLDER, INPUT, LOG, OUTPUT, Output
from benchmarks.files import empty_folder, read_lines, write_lines
from benchmarks.ours import TRANSFORMER
from benchmarks.peak import peak_bytes
from benchmarks.process import progress, run
from benchmarks.quality import bleu
from benchmarks.race import Case, Peer, Race, agreement
from benchmarks.results import print_ratios, print_table

POINTS = {
    "pipeline": "Our default model and command against CTranslate2 on Eole's shape, in int8",
    "torch": "Our PyTorch decoder against `eole predict` on the same weights, in float32",
    "overhead": "Our command against a bare CTranslate2 script on the same weights, in int8",
    "start": "One sentence, start to exit",
    "fidelity": "Precisions and engines on test2016, greedy",
    "memory": "Peak memory",
}
BEAMS = {"greedy": 1, "beam4": 4}
SENTENCES = {"multi30k": 6000, "news": 1500, "toy": 1500}  # greedy; a beam gets a third of them
TOY_CORPUS = Path(__file__).parent.parent / "data" / "train.tsv"
TORCH = "--engine", "torch", "--precision", "float32"
STARTS = 5


class Benchmark:
    """A method for each of the points. A model is found or trained when it is first needed."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.corpus = args.data.resolve() / "multi30k"
        self.test = read_pairs(self.corpus / "test_2016_flickr")[: self.scaled(1000)]
        self.texts = {
            "multi30k": read_lines(self.corpus / "train.en.gz"),
            "news": read_lines(args.data / "news" / "newstest2014.en"),
            "toy": [line.split("\t")[0] for line in read_lines(TOY_CORPUS)],
        }
        self.ratios: dict[str, float] = {}

    @cached_property
    def model(self) -> Path:
        return models.default(self.args.model, self.corpus)

    @cached_property
    def small(self) -> Path:
        return models.peer(self.args.peer, self.corpus)

    @cached_property
    def ctranslate2(self) -> Peer:
        return Peer(decoders.ctranslate2(self.small), self.args.repeats)

    def pipeline(self) -> None:
        ours, peer = decoders.ours(self.model), self.ctranslate2
        races = [peer.race(ours, case) for case in self.cases("multi30k", "news")]
        self.report(races, ratios_as="ctranslate2")
        rows = []
        for (search, beam), race in zip(BEAMS.items(), races, strict=False):
            both = {"Ours": ours, "Peer": peer.settings[race.setting]}
            scores = {name: self.bleu(self.on_test(d, beam)) for name, d in both.items()}
            rows.append({"BLEU on test2016": search} | scores)
        print_table(rows)

    def torch(self) -> None:
        ours = decoders.ours(self.small, *TORCH)
        peer = Peer(decoders.eole_predict(self.small, models.PEER_SHAPE), self.args.repeats)
        races = [peer.race(ours, case) for case in self.cases("multi30k", "news", share=0.5)]
        self.report(races, ratios_as="eole")
        # Only greedy search on captions must match: we divide long sentences, and beams differ.
        if agreement(races[0].ours, races[0].peer) < 0.95:
            print("Eole's translations are not ours, so these times are for different work.\n")

    def overhead(self) -> None:
        base = models.bundled(self.args.base, "base")
        races = []
        for model, peer, cases in (
            (self.small, self.ctranslate2, self.cases("multi30k", "news")),
            (base, Peer(decoders.ctranslate2(base), self.args.repeats), self.cases("toy")),
        ):
            ours = decoders.ours(model)
            races += [peer.race(ours, case) for case in cases]
        self.report(races)
        print("The toy cases are at the base shape, the others at the small one.\n")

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
        words = dict.fromkeys(w for line in self.texts["toy"] for w in line.split() if w.isalpha())
        peaks = {}
        for n in self.scaled(100_000), self.scaled(1_000_000):
            write_lines(INPUT, map(" ".join, islice(product(words, repeat=3), n)))
            peaks[n] = peak_bytes([*command, "--input", INPUT, "--output", OUTPUT], LOG)
        few, many = peaks.values()
        row = {f"{n:,} lines": f"{peak / 1e6:,.0f} MB" for n, peak in peaks.items()}
        print_table([row | {"Growth": f"{many / few - 1:+.0%}"}])

    def cases(self, *texts: str, share: float = 1.0) -> list[Case]:
        cases = []
        for text, (search, beam) in product(texts, BEAMS.items()):
            distinct = list(dict.fromkeys(self.texts[text]))  # we would skip a repeated sentence
            n = self.scaled(SENTENCES[text] * share / min(beam, 3))
            cases.append(Case(f"{text}-{search}", distinct[:n], beam))
        return cases

    def scaled(self, sentences: float) -> int:
        return max(1, round(sentences * self.args.scale))

    def on_test(self, decode: decoders.Decoder, beam: int) -> Output:
        return decode([source for source, _ in self.test], beam)

    def bleu(self, output: Output) -> str:
        return f"{bleu(lambda _: output.lines, self.test):.2f}"

    def report(self, races: list[Race], ratios_as: str | None = None) -> None:
        print_table([race.row() for race in races])
        if ratios_as:
            self.ratios |= {f"{ratios_as}-{race.case.name}": race.ratio for race in races}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.translate", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder that holds multi30k/ and news/")
    add("--model", type=Path, help="our run on Multi30k; any run not given is trained and kept")
    add("--peer", type=Path, help="a run on Multi30k at Eole's shape")
    add("--base", type=Path, help="a run of configs/base.yaml")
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
