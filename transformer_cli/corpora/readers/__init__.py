"""Corpus formats, one a module. A file's extension picks its reader."""

from collections.abc import Iterator

from transformer_cli.corpora.readers import (
    aligned,
    archive,
    delimited,
    json_records,
    parquet,
    tmx,
    xlsx,
)
from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.document import Document
from transformer_cli.text.normalize import Pair


def read_documents(documents: list[Document], sides: Sides) -> Iterator[Pair]:
    """Read one self-contained file, or two line-aligned ones."""
    if len(documents) == 2:
        return aligned.read(documents[0], documents[1], sides)
    return _READERS.get(documents[0].suffix, delimited.read)(documents[0], sides)


def _read_zip(document: Document, sides: Sides) -> Iterator[Pair]:
    with archive.corpus_members(document, sides) as members:
        yield from read_documents(members, sides)


_READERS = {
    ".json": json_records.read,
    ".jsonl": json_records.read,
    ".parquet": parquet.read,
    ".tmx": tmx.read,
    ".xlsx": xlsx.read,
    ".zip": _read_zip,
}
