"""How fast a table of short pairs is read, cleaned and encoded, at one size and at ten times it."""

import argparse
import time
from pathlib import Path

from benchmarks.files import WORK, empty_folder, read_lines, write_lines
from benchmarks.results import print_table
from transformer_cli.config import Config
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.training.fine_tuning import Parent
from transformer_cli.training.new_run import prepare
from transformer_cli.training.recipe import Recipe

FOLDER = WORK / "reading"
FIRST_WORDS = ["", "And ", "But ", "So ", "Oh, ", "Well, ", "Yes, ", "No, ", "Now ", "Then "]


def seconds_to_prepare(rows: list[str], name: str, parent: ModelFolder | None) -> float:
    """A `parent` lends its vocabulary, whose cost does not grow with the corpus."""
    folder = empty_folder(FOLDER / name)
    table = write_lines(folder / "pairs.tsv", rows)
    config = Config(data={"source": "en", "target": "de", "train": table}, model={})
    start = time.perf_counter()
    inherited = parent and Parent(parent, config.data)
    _, tokenizer, languages = prepare(RunFolder(folder), Recipe(config, 1e11, parent), inherited)
    seconds = time.perf_counter() - start
    RunFolder(folder).model.create(config.model, config.vocab, tokenizer, languages, 0.0)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reading", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds tatoeba/")
    rows = read_lines(parser.parse_args().data / "tatoeba" / "train.tsv.gz")
    distinct = [word + row for word in FIRST_WORDS for row in rows]
    seconds_to_prepare(rows, "vocabulary", None)
    table = []
    for part in rows, distinct:
        seconds = seconds_to_prepare(part, "timed", RunFolder(FOLDER / "vocabulary").model)
        table.append(
            {
                "Pairs": f"{len(part):,}",
                "Seconds": f"{seconds:.1f}",
                "Pairs a second": f"{len(part) / seconds:,.0f}",
            }
        )
    print_table(table)


if __name__ == "__main__":
    main()
