"""`transformer evaluate`: score models, or other systems' output, on a test set."""

import json
import logging
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from transformer_cli.cli import options
from transformer_cli.errors import InputError, UserError
from transformer_cli.storage.streams import open_input, read_lines
from transformer_cli.text.normalize import Pair, normalize
from transformer_cli.translation.chunks import MAX_LINES, chunked

if TYPE_CHECKING:
    from transformer_cli.config import Corpus
    from transformer_cli.storage.run_folder import RunFolder
    from transformer_cli.translation.translator import Translator

log = logging.getLogger(__name__)


@click.command()
@click.argument("files", metavar="[CORPUS]...", nargs=-1)
@click.option(
    "--model",
    "models",
    type=options.PATH,
    multiple=True,
    metavar="DIR",
    help="A run folder, as for translate. Repeat it to compare models.",
)
@click.option(
    "--hypotheses",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="Another system's translations, one a line. May be repeated.",
)
@click.option(
    "--reference",
    "references",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="Further references, one a line. May be repeated.",
)
@click.option(
    "--from",
    "source",
    metavar="LANG",
    help="The source language. Default: the model's.",
)
@click.option("--to", metavar="LANG", help="The language wanted. Default: the model's target.")
@click.option(
    "--tokenize", metavar="NAME", help="sacreBLEU's tokeniser. Default: by the references' script."
)
@click.option(
    "--per-pair",
    is_flag=True,
    help="Only print how likely the model finds each pair, as JSON lines.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each model.")
@options.decoding
@options.columns
@options.encoding
def evaluate(
    files: tuple[str, ...],
    models: tuple[Path, ...],
    hypotheses: tuple[Path, ...],
    references: tuple[Path, ...],
    source: str | None,
    to: str | None,
    tokenize: str | None,
    per_pair: bool,
    as_json: bool,
    beam: int | None,
    length_penalty: float,
    glossary: Path | None,
    engine: str,
    precision: str,
    columns: str | None,
    encoding: str | None,
) -> None:
    """Score and compare models by BLEU, chrF and perplexity.

    A CORPUS is as for train. Without one, the run's test set is used, else its validation set.
    """
    from transformer_cli.cli.scores import print_scores
    from transformer_cli.engines import Search
    from transformer_cli.evaluation.metrics import Scorer, perplexity
    from transformer_cli.storage.run_folder import RunFolder
    from transformer_cli.translation.translator import Translator

    if per_pair and (hypotheses or references or glossary or len(models) > 1):
        raise UserError("--per-pair scores a corpus with one model, and translates nothing")
    search = Search(1 if beam is None else beam, 1, length_penalty, scored=False)
    corpora = options.corpora(files, columns, encoding)
    runs = [RunFolder.trained(path) for path in models]
    if corpora and hypotheses and not runs:
        source, target = source or "source", to or "target"
        pairs = _read(corpora, source, target)
    else:
        first = runs[0] if runs else RunFolder.trained()
        runs = runs or ([] if hypotheses else [first])
        languages = first.read_languages()
        if source and not to and source.lower() == languages.target.lower():
            to = languages.source
        asked, (source, target) = source, languages.direction(to)
        if asked and asked.lower() != source.lower():
            raise UserError(f"--from {asked}: this model gets to {target} from {source}")
        pairs = _oriented(corpora, first, target) if corpora else _stored(first, target)
    if per_pair:
        _print_pair_scores(
            Translator.load(runs[0].path, engine=engine, precision=precision), pairs, target
        )
        return

    test_set = list(pairs)
    sources = [pair[0] for pair in test_set]
    others = {
        path: _read_aligned(path, encoding, len(test_set)) for path in references + hypotheses
    }
    scorer = Scorer(
        [[pair[1] for pair in test_set], *(others[path] for path in references)], tokenize
    )
    systems: list[dict[str, Any]] = []
    for run in runs:
        translator = Translator.load(run.path, engine=engine, precision=precision)
        chunks = translator.stream(
            chunked(sources), search, target, options.terms(glossary, encoding)
        )
        translations = [found[0].text for chunk in chunks for _, found in chunk]
        fit = perplexity(translator.score(test_set, to=target))
        systems.append({"model": str(run), "perplexity": fit, "translations": translations})
    systems += [
        {"model": str(path), "perplexity": None, "translations": others[path]}
        for path in hypotheses
    ]
    print_scores(scorer, sources, systems, as_json)


def _read(corpora: "list[Corpus]", source: str, target: str) -> Iterator[Pair]:
    from transformer_cli.corpora.reading import read_pairs

    for corpus in corpora:
        pairs = read_pairs(corpus, source, target)
        if (first := next(pairs, None)) is None:
            raise InputError(f"{' and '.join(corpus.files)}: no sentence pairs to evaluate on")
        yield from chain([first], pairs)


def _stored(run: "RunFolder", to: str) -> Iterator[Pair]:
    test = run.read_pairs("test")
    log.info(f"Scoring the {'test' if test else 'validation'} set of {run}.")
    reverse = run.read_languages().is_reversed(to)
    return ((b, a) if reverse else (a, b) for a, b in test or run.read_pairs("valid"))


def _oriented(corpora: "list[Corpus]", run: "RunFolder", to: str) -> Iterator[Pair]:
    """The pairs with `to` second. Going backwards, either order of the sides is understood."""
    languages = run.read_languages()
    reverse = languages.is_reversed(to)
    for corpus in corpora:
        try:
            pairs = _read([corpus], *languages.direction(to))
            start = list(islice(pairs, 100))
        except InputError:
            if not reverse:
                raise
            pairs = _read([corpus], languages.source, languages.target)
            start = list(islice(pairs, 100))
        first, second = (
            languages.odds_of_target(" ".join(side)) for side in zip(*start, strict=True)
        )
        swap = reverse and first < second
        if swap:
            log.info(f"{corpus.files[0]} has {to} first; reading it the other way round.")
        elif first > 0 > second:
            log.warning(f"{corpus.files[0]}: the source looks like {to}; are the sides swapped?")
        yield from ((b, a) if swap else (a, b) for a, b in chain(start, pairs))


def _read_aligned(path: Path, encoding: str | None, n_sentences: int) -> list[str]:
    with open_input(path) as file:
        lines = [normalize(line) for line in read_lines(file, str(path), encoding)]
    if len(lines) != n_sentences:
        raise InputError(
            f"{path} has {len(lines):,} lines but the test set has {n_sentences:,}; "
            "give one line for each pair"
        )
    return lines


def _print_pair_scores(translator: "Translator", pairs: Iterator[Pair], to: str) -> None:
    while chunk := list(islice(pairs, MAX_LINES)):
        for (source, target), score in zip(chunk, translator.score(chunk, to=to), strict=True):
            record = {
                "score": round(score.log_probability / score.tokens, 4),
                "tokens": score.tokens,
            }
            print(json.dumps(record | {"source": source, "target": target}, ensure_ascii=False))
