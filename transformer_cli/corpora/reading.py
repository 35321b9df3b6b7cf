"""The one way from a corpus, in any format and any place, to pairs of sentences."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path

from transformer_cli.config.corpus import Corpus, is_url
from transformer_cli.corpora.readers import read_files
from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.errors import InputError
from transformer_cli.storage.streams import open_bytes, open_input
from transformer_cli.text.normalize import Pair, normalize


def read_pairs(corpus: Corpus, source: str, target: str) -> Iterator[Pair]:
    """Stream every record that has both languages, normalised. A side may be empty."""
    files = [
        CorpusFile(_without_query(name), partial(open_input, path), corpus.encoding)
        for name, path in zip(corpus.files, local_files(corpus), strict=True)
    ]
    sides = Sides(source, target, corpus.columns)
    for source_text, target_text in read_files(files, sides) if files else _in_memory(corpus):
        yield normalize(source_text), normalize(target_text)


def checksums(corpus: Corpus) -> list[str]:
    if corpus.files:
        return list(map(sha256_of, local_files(corpus)))
    return [hashlib.sha256(json.dumps(_in_memory(corpus)).encode()).hexdigest()]


def local_files(corpus: Corpus) -> list[Path]:
    """The corpus's files on this machine, downloaded if need be, with checksums verified."""
    return [
        _download(file, sha256) if is_url(file) else _verified(Path(file), sha256)
        for file, sha256 in zip_longest(corpus.files, corpus.sha256)
    ]


def _in_memory(corpus: Corpus) -> list[Pair]:
    if corpus.pairs is None:
        raise InputError("a corpus has no files; name them, or from Python give its pairs again")
    return corpus.pairs


def _without_query(file: str) -> str:
    return file.partition("?")[0] if is_url(file) else file


def sha256_of(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path} is a pipe, which can be read only once; save it to a file")
    with open_bytes(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _verified(path: Path, sha256: str | None) -> Path:
    if not os.access(path, os.R_OK) or path.is_dir():
        open_bytes(path)  # raises, with the reason
    if sha256 and (actual := sha256_of(path)) != sha256.lower():
        raise InputError(
            f"{path} fails its checksum: its sha256 is {actual}, not {sha256}; "
            "get the file again, or correct or remove sha256 in the config"
        )
    return path


def _download(url: str, sha256: str | None) -> Path:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    try:
        return Path(pooch.retrieve(url, sha256, path=pooch.os_cache("transformer")))
    except OSError as error:
        raise InputError(
            f"{url} cannot be downloaded; check the address and the connection, "
            f"or give the path of a copy ({error})"
        ) from None
    except ValueError as error:
        raise InputError(f"{url} fails its checksum: {error}") from None
