"""A glossary's file, which is read as any corpus is."""

import logging
from pathlib import Path

from transformer_cli.config import Corpus
from transformer_cli.corpora.reading import read_pairs
from transformer_cli.errors import InputError

log = logging.getLogger(__name__)


def read_terms(
    path: str | Path, source: str, target: str, encoding: str | None = None
) -> dict[str, str]:
    """The terms in a table, for translating from `source` into `target`."""
    terms: dict[str, str] = {}
    rivals: dict[str, str] = {}
    pairs = read_pairs(Corpus(files=[str(path)], encoding=encoding), source, target)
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
