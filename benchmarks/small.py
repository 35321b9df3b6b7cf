"""Small corpora: alone, with related languages, with monolingual text, and with a teacher."""

import json
import time
from functools import partial
from pathlib import Path
from statistics import fmean

import sacrebleu

from benchmarks.corpus import read_pairs, write_pairs
from benchmarks.files import WORK, empty_folder, read_lines, write_lines
from benchmarks.process import Cost, run
from benchmarks.results import print_table
from benchmarks.steps import OURS, Steps, cost_of, parse_options, run_steps
from transformer_cli import Translator

HOME = WORK / "small"
LANGUAGES = ["aym", "bzd", "hch", "shp"]
SEARCHES = {"Greedy": {}, "Beam 5": {"beam": 5}, "MBR of 24": {"mbr": 24}}
N_PAIRS = 2000


def steps(data: Path) -> Steps:
    def files(language: str) -> list[str]:
        return [str(data / "americasnlp" / language / f"train.{s}.gz") for s in ("es", language)]

    def all_four(out: Path) -> Cost:
        corpora = [{"files": files(language), "target": language} for language in LANGUAGES]
        config = json.dumps({"data": {"source": "es", "train": corpora}})
        return _train(out, 16, "--config", write_lines(out / "config.yaml", [config]))

    def alone(out: Path, language: str) -> Cost:
        return _train(out, 4, *files(language), "--from", "es", "--to", language)

    pairs, inputs = read_pairs(data / "multi30k" / "train"), empty_folder(HOME / "multi30k")
    languages = ["--from", "en", "--to", "de"]
    few = [*write_pairs(inputs / "few", pairs[:N_PAIRS]), *languages]
    _, german = write_pairs(inputs / "rest", pairs[N_PAIRS:])
    english, _ = write_pairs(inputs / "all", pairs)
    valid = [f"--valid={data / 'multi30k' / f'val.{side}.gz'}" for side in ("en", "de")]
    taught = ["--mono", f"en={english}", "--teacher", _model("teacher"), *languages]
    return {language: partial(alone, language=language) for language in LANGUAGES} | {
        "all-four": all_four,
        "pairs": lambda out: _train(out, 5, *few, *valid),
        "mono": lambda out: _train(out, 5, *few, *valid, "--mono", f"de={german}"),
        "teacher": lambda out: _train(out, 5, *few, "--init", "hf:google-t5/t5-small"),
        "student": lambda out: _train(out, 10, *taught),
    }


def _train(out: Path, minutes: float, *options: object) -> Cost:
    budget = ["--minutes", minutes, "--set", "training.device=cpu", "--out", out / "model"]
    return run([*OURS, "train", *options, *budget], out / "log")


def _model(step: str) -> Path:
    return HOME / step / "model"


def _print_americas(data: Path, title: str, models: dict[str, str]) -> None:
    """Each cell is the chrF, and the output's characters over the references'."""
    scores: dict[str, dict[str, tuple[float, float]]] = {name: {} for name in SEARCHES}
    for language, step in models.items():
        folder, translator = data / "americasnlp" / language, Translator.load(_model(step))
        sources, references = (read_lines(folder / f"dev.{side}.gz") for side in ("es", language))
        for name, search in SEARCHES.items():
            lines = translator.translate(sources, source="es", to=language, **search)
            length = sum(map(len, lines)) / sum(len(line.strip()) for line in references)
            scores[name][language] = sacrebleu.corpus_chrf(lines, [references]).score, length
    print_table(
        [
            {title: name}
            | {language: "{:.1f} ({:.2f})".format(*both) for language, both in row.items()}
            | {"Mean": "{:.1f} ({:.2f})".format(*map(fmean, zip(*row.values(), strict=True)))}
            for name, row in scores.items()
        ]
    )


def _multi30k_row(data: Path, step: str, cost: Cost) -> dict[str, str]:
    """The speed is that of the last set, with the model loaded."""
    translator = Translator.load(_model(step))
    row = {"Model": step, "Seconds": f"{cost.seconds:.0f}"}
    for name, beam in ("greedy", 1), ("beam 5", 5):
        for title, split in ("Validation", "val"), ("Test", "test_2016_flickr"):
            sources, references = zip(*read_pairs(data / "multi30k" / split), strict=True)
            began = time.perf_counter()
            lines = translator.translate(sources, beam=beam)
            speed = len(lines) / (time.perf_counter() - began)
            row[f"{title}, {name}"] = f"{sacrebleu.corpus_bleu(lines, [references]).score:.1f}"
        row[f"Sentences/s, {name}"] = f"{speed:,.0f}"
    return row


def main() -> None:
    options = parse_options(__doc__)
    data = options.data.resolve()
    run_steps(steps(data), HOME, options)
    if options.only:
        return
    each, one = {name: name for name in LANGUAGES}, dict.fromkeys(LANGUAGES, "all-four")
    for title, models in ("A model each", each), ("One model", one):
        if all(cost_of(HOME / step) for step in models.values()):
            _print_americas(data, title, models)
    costs = {step: cost_of(HOME / step) for step in ("pairs", "mono", "teacher", "student")}
    if rows := [_multi30k_row(data, step, cost) for step, cost in costs.items() if cost]:
        print_table(rows)


if __name__ == "__main__":
    main()
