"""Zip archives, as OPUS and Anki publish them. Nothing is unpacked to disk."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO, cast

from transformer_cli.config.corpus import SELF_CONTAINED_SUFFIXES
from transformer_cli.corpora.readers.columns import Sides, listed
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.storage.streams import check_expansion

_NOT_DATA = re.compile(r"(^|/)(\.[^./]|__MACOSX/|_about|readme|licen[cs]e|citation)|/$", re.I)
_TABLE_SUFFIXES = SELF_CONTAINED_SUFFIXES - {".zip"} | {".txt"}
_ENCRYPTED_FLAG = 1
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, UnicodeError


@contextmanager
def corpus_members(file: CorpusFile, sides: Sides) -> Iterator[list[CorpusFile]]:
    """The archive's one table, or its two line-aligned files with the source first."""
    with file.open_seekable() as stream, open_zip(stream, file) as archive:
        names = [name for name in archive.namelist() if not _NOT_DATA.search(name)]
        members = [
            CorpusFile(f"{file.name}/{name}", partial(_open, archive, name), file.encoding)
            for name in names
            if not name.lower().endswith(".gz")  # packing twice would evade the limit
        ]
        sources = [m for m in members if sides.language_of_file(m.name) == sides.source]
        targets = [m for m in members if sides.language_of_file(m.name) == sides.target]
        tables = [m for m in members if m.suffix in _TABLE_SUFFIXES]
        if len(sources) == len(targets) == 1:
            yield sources + targets
        elif len(tables) == 1:
            yield tables
        else:
            raise file.error(
                f"expected one table, or one .{sides.source} and one .{sides.target} file, "
                f"but found {listed(names) or 'no data'}; unpack it and name the files to read"
            )


@contextmanager
def open_zip(stream: BinaryIO, file: CorpusFile) -> Iterator[zipfile.ZipFile]:
    """Open an archive that keeps the limits; damage found while reading it is reported too."""
    try:
        with zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
            for member in members:
                # zipfile bounds its output for these two methods only.
                plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                if not plain or member.flag_bits & _ENCRYPTED_FLAG:
                    raise file.error("is encrypted or unusually compressed; unpack it first")
            unpacked_bytes = sum(member.file_size for member in members)
            check_expansion(file.name, stream.seek(0, 2), unpacked_bytes)
            yield archive
    except _DAMAGE as error:
        raise file.error(f"damaged, or not really {file.suffix} ({error})") from None


def _open(archive: zipfile.ZipFile, name: str) -> BinaryIO:
    return cast(BinaryIO, archive.open(name))
