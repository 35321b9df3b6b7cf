"""Terms whose translation the user has fixed. They travel in slots, as other spans do."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from transformer_cli.errors import InputError
from transformer_cli.text.normalize import normalize
from transformer_cli.text.spans import WORD_CHARACTER, Span

_TERM_START = re.compile(rf"{WORD_CHARACTER.pattern}+|\S")
_PLAIN = str.maketrans("\u00a0\u202f’", "  '")

log = logging.getLogger(__name__)


class Glossary:
    """Matches whole words in any letter case, except that a term in capitals (IT) needs them."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        self._exact = {
            normalize(term).translate(_PLAIN): normalize(output) for term, output in terms.items()
        }
        self._folded = {t.lower(): output for t, output in self._exact.items() if not t.isupper()}
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by a term's first word
        for term in self._exact:
            if first := _TERM_START.match(term):
                self._lengths[first[0].lower()].add(len(term))

    def find(self, text: str) -> Iterator[Span]:
        text = text.translate(_PLAIN)
        for word in _TERM_START.finditer(text):
            for length in self._lengths.get(word[0].lower(), ()):
                start, end = word.start(), word.start() + length
                term = text[start:end]
                output = self._exact.get(term) or self._folded.get(term.lower())
                mid_word = WORD_CHARACTER.match(term[-1]) and WORD_CHARACTER.match(text, end)
                if output and len(term) == length and not mid_word:
                    yield Span(start, end, output)


def read_terms(
    path: str | Path, source: str, target: str, encoding: str | None = None
) -> dict[str, str]:
    """The terms in a table, for translating from `source` into `target`."""
    from transformer_cli.config import Corpus
    from transformer_cli.text.corpus import read_pairs

    terms: dict[str, str] = {}
    for term, output in filter(
        all, read_pairs(Corpus(files=[str(path)], encoding=encoding), source, target)
    ):
        if terms.setdefault(term, output) != output:
            raise InputError(
                f"{path} gives '{term}' as '{terms[term]}' and as '{output}'; keep one"
            )
    if not terms:
        raise InputError(f"{path} holds no terms; write one a line, a tab, and its translation")
    first = " -> ".join(next(iter(terms.items())))
    log.info(f"Terms in the glossary, {source} to {target}: {len(terms):,}. The first is {first}")
    return terms
