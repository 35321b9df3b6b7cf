"""`transformer corpus`: show how a corpus is understood, and what cleaning does to it."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from transformer_cli.cli import options
from transformer_cli.cli.options import argument, option
from transformer_cli.errors import InputError, UserError
from transformer_cli.storage.atomic import writing_text
from transformer_cli.text.normalize import Pair

if TYPE_CHECKING:
    from transformer_cli.corpora.cleaning import Summary

FIRST_PAIRS = 3
SHOWN_CHARACTERS = 160


def corpus(
    files: Annotated[list[str], argument("CORPUS...")],
    source: Annotated[str, option("--from LANG", "The source language.")],
    target: Annotated[str, option("--to LANG", "The target language.")],
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    output: Annotated[
        Path | None, option("--output FILE", "Write the kept pairs as JSON Lines.")
    ] = None,
    as_json: Annotated[bool, option("--json", "Print the report as JSON.")] = False,
) -> None:
    """Show how a corpus is read and what cleaning drops from it."""
    from transformer_cli.config.corpus import SELF_CONTAINED_SUFFIXES, format_suffix
    from transformer_cli.corpora.cleaning import Cleaner
    from transformer_cli.corpora.reading import read_pairs

    if source.lower() == target.lower():
        raise UserError(f"--from and --to are both '{source}'; give each side its own name")
    languages = source, target
    if output:
        options.refuse_to_overwrite(output, files)
        if format_suffix(str(output)) in SELF_CONTAINED_SUFFIXES - {".json", ".jsonl"}:
            raise UserError(
                f"--output {output}: the pairs are written as JSON Lines; end it in .jsonl"
            )

    cleaner = Cleaner()
    first_pairs: dict[str, list[Pair]] = {}
    lengths: dict[str, Counter[int]] = {language: Counter() for language in languages}

    def kept_pairs() -> Iterator[Pair]:
        for entry in options.corpora(files, columns, encoding):
            name, pairs = entry.name, read_pairs(entry, source, target)
            first_pairs[name] = list(islice(pairs, FIRST_PAIRS))
            if not first_pairs[name]:
                raise InputError(f"found no sentence pairs in {name}; is it empty?")
            for pair in cleaner.keep(chain(first_pairs[name], pairs), name):
                lengths[source][len(pair[0])] += 1
                lengths[target][len(pair[1])] += 1
                yield pair

    if output:
        _write(kept_pairs(), languages, output)
    else:
        for _ in kept_pairs():
            pass

    statistics = {language: _statistics(counts) for language, counts in lengths.items() if counts}
    if as_json:
        print(json.dumps(asdict(cleaner.summary) | {"first": first_pairs, "lengths": statistics}))
    else:
        _print_report(first_pairs, cleaner.summary, statistics, languages)


def _write(pairs: Iterable[Pair], languages: Pair, path: Path) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    with writing_text(path) as file:
        for pair in pairs:
            file.write(encode({"translation": dict(zip(languages, pair, strict=True))}) + "\n")


def _statistics(counts: Counter[int]) -> dict[str, int]:
    lengths = sorted(counts)
    at_most = list(accumulate(counts[length] for length in lengths))
    shares = {"min": 0, "median": 0.5, "p95": 0.95, "max": 1}
    return {name: lengths[bisect_left(at_most, q * at_most[-1])] for name, q in shares.items()}


def _print_report(
    first_pairs: dict[str, list[Pair]],
    summary: "Summary",
    statistics: dict[str, dict[str, int]],
    languages: Pair,
) -> None:
    for name, pairs in first_pairs.items():
        _print_pairs(f"First pairs of {name}", pairs, languages)
    for reason, pairs in summary.examples.items():
        heading = f"Dropped as {reason.replace('_', ' ')}: {summary.dropped[reason]:,}, such as"
        _print_pairs(heading, pairs, languages)
    for language, figures in statistics.items():
        listed = ", ".join(f"{name} {value:,}" for name, value in figures.items())
        print(f"Characters a sentence in {language}: {listed}")
    print(summary.describe())


def _print_pairs(heading: str, pairs: list[Pair], languages: Pair) -> None:
    print(heading)
    for pair in pairs:
        for language, sentence in zip(languages, pair, strict=True):
            ending = "..." if len(sentence) > SHOWN_CHARACTERS else ""
            print(f"  {language}: {sentence[:SHOWN_CHARACTERS]}{ending}")
        print()
