"""Corpus formats, one a module. A file's extension picks its reader."""

from collections.abc import Iterator

from transformer_cli.corpora.readers import (
    aligned,
    archive,
    delimited,
    documents,
    json_records,
    parquet,
    tmx,
    xlsx,
)
from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.text.normalize import Pair


def read_files(files: list[CorpusFile], sides: Sides) -> Iterator[Pair]:
    """Read one self-contained file, or two that translate each other."""
    if documents.can_read(files):
        return documents.read(files, sides)
    if len(files) == 2:
        return aligned.read(files[0], files[1], sides)
    return _READERS.get(files[0].suffix, delimited.read)(files[0], sides)


def _read_zip(file: CorpusFile, sides: Sides) -> Iterator[Pair]:
    with archive.corpus_members(file, sides) as members:
        yield from read_files(members, sides)


_READERS = {
    ".json": json_records.read,
    ".jsonl": json_records.read,
    ".parquet": parquet.read,
    ".tmx": tmx.read,
    ".xlsx": xlsx.read,
    ".zip": _read_zip,
}
