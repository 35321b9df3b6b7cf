"""A glossary's files, which are read as any corpus is."""

import logging
from collections.abc import Sequence
from pathlib import Path

from transformer_cli.config_file import load_corpora
from transformer_cli.corpora.reading import read_pairs
from transformer_cli.errors import InputError

log = logging.getLogger(__name__)


def read_terms(
    files: Sequence[str | Path], source: str, target: str, encoding: str | None = None
) -> dict[str, str]:
    """The terms in a table, or in a file and its translation, from `source` into `target`."""
    terms: dict[str, str] = {}
    rivals: dict[str, str] = {}
    corpora = [
        corpus.model_copy(update={"encoding": encoding}) for corpus in load_corpora(list(files))
    ]
    pairs = (pair for corpus in corpora for pair in read_pairs(corpus, source, target))
    path = " and ".join(map(str, files))
    for term, output in filter(all, pairs):
        if terms.setdefault(term, output) != output:
            rivals.setdefault(term, output)
    if rivals:
        term = next(iter(rivals))
        log.info(
            f"Terms with several translations in {path}: {len(rivals):,}. Each takes its first, "
            f"so '{term}' is '{terms[term]}' and not '{rivals[term]}'."
        )
    if not terms:
        raise InputError(f"{path} holds no terms; write one a line, a tab, and its translation")
    first = " -> ".join(next(iter(terms.items())))
    log.info(f"Terms in the glossary, {source} to {target}: {len(terms):,}. The first is {first}")
    return terms
