"""The pairs to evaluate on, with the source first."""

import logging
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from transformer_cli.config.corpus import Corpus
from transformer_cli.corpora.reading import read_pairs
from transformer_cli.errors import InputError
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.storage.streams import open_input, read_lines
from transformer_cli.text.direction import Direction, oriented
from transformer_cli.text.normalize import Pair, normalize

_PAIRS_TO_TELL_LANGUAGE = 100

log = logging.getLogger(__name__)


def read_test_set(
    corpora: list[Corpus], direction: Direction, model: ModelFolder | None
) -> Iterator[Pair]:
    """Without corpora, the test set of the model's run, else its validation set."""
    if model and not corpora:
        yield from _stored(model, direction)
    for corpus in corpora:
        yield from _oriented(corpus, direction, model) if model else _read(corpus, direction)


def read_aligned(path: str | Path, encoding: str | None, n_sentences: int) -> list[str]:
    """A file with a line for each pair."""
    with open_input(path) as file:
        lines = [normalize(line) for line in read_lines(file, str(path), encoding)]
    if len(lines) != n_sentences:
        raise InputError(
            f"{path} has {len(lines):,} lines but the test set has {n_sentences:,}; "
            "give one line for each pair"
        )
    return lines


def _read(corpus: Corpus, direction: Direction) -> Iterator[Pair]:
    pairs = read_pairs(corpus, *direction)
    if (first := next(pairs, None)) is None:
        raise InputError(f"{corpus.name}: no sentence pairs to evaluate on")
    return chain([first], pairs)


def _stored(model: ModelFolder, direction: Direction) -> list[Pair]:
    run = RunFolder(model.home)
    if not run.exists():
        raise InputError(f"{model} is a model without a run's test set; name a corpus to score")
    first = model.languages.directions[0]
    for name, stored in (
        ("test", run.test),
        ("validation", run.valid),
        ("parent's", run.parent_valid),
    ):
        if pairs := oriented(stored.by_direction(first), direction):
            log.info(f"Scoring the {name} set of {run}.")
            return pairs
    raise InputError(f"{run} has no held-out pairs for {direction}; name a corpus to score")


def _oriented(corpus: Corpus, direction: Direction, model: ModelFolder) -> Iterator[Pair]:
    """Against the order of the model's own corpus, either order of the sides is understood."""
    offered, identifier = model.languages.directions, model.languages.identifier
    earlier = offered[: offered.index(direction)] if identifier.log_odds else offered[:1]
    is_backwards = direction.reversed() in earlier
    try:
        pairs = _read(corpus, direction)
    except InputError:
        if not is_backwards:
            raise
        pairs = _read(corpus, direction.reversed())
    start = list(islice(pairs, _PAIRS_TO_TELL_LANGUAGE))
    sides = [" ".join(side) for side in zip(*start, strict=True)]
    for other in {to for _, to in offered} & identifier.log_odds.keys() - set(direction):
        if all(identifier.is_clearly(sides[1], other, language) for language in direction):
            raise InputError(
                f"{corpus.name} is in {other}, not {direction.target}; add --to {other}"
            )
    scores = list(map(identifier.scores, sides))
    first, second = (
        score.get(direction.target, 0) - score.get(direction.source, 0) for score in scores
    )
    if is_backwards and first > second:
        log.info(f"{corpus.name} has {direction.target} first; reading it the other way round.")
        return ((b, a) for a, b in chain(start, pairs))
    if first > 0 > second:
        log.warning(
            f"{corpus.name}: the source looks like {direction.target}; are the sides swapped?"
        )
    return chain(start, pairs)
