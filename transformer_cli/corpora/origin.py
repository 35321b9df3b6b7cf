"""A corpus's pairs and checksums, whether it lies in files or in memory."""

import hashlib
import json
from collections.abc import Iterator

from transformer_cli.config import Corpus
from transformer_cli.corpora import reading
from transformer_cli.errors import InputError
from transformer_cli.text.normalize import Pair, normalize


def read_pairs(corpus: Corpus, source: str, target: str) -> Iterator[Pair]:
    if corpus.files:
        return reading.read_pairs(corpus, source, target)
    return ((normalize(first), normalize(second)) for first, second in _in_memory(corpus))


def checksums(corpus: Corpus) -> list[str]:
    if corpus.files:
        return list(map(reading.sha256_of, reading.local_files(corpus)))
    return [hashlib.sha256(json.dumps(_in_memory(corpus)).encode()).hexdigest()]


def _in_memory(corpus: Corpus) -> list[Pair]:
    if corpus.pairs is None:
        raise InputError("a corpus has no files; name them, or from Python give its pairs again")
    return corpus.pairs
