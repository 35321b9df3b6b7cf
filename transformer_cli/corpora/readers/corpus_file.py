"""A file to read, wherever its bytes lie: on disk, in the download cache or in an archive."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from transformer_cli.config.corpus import format_suffix
from transformer_cli.documents.source import Source, read_limited
from transformer_cli.errors import InputError
from transformer_cli.storage.streams import read_lines


@dataclass(frozen=True)
class CorpusFile:
    name: str
    open: Callable[[], AbstractContextManager[BinaryIO]]
    encoding: str | None

    @property
    def suffix(self) -> str:
        return format_suffix(self.name)

    def error(self, problem: str, line: int | None = None) -> InputError:
        place = f"{self.name}, line {line}" if line else self.name
        return InputError(f"{place}: {problem}")

    def lines(self) -> Iterator[str]:
        with self.open() as stream:
            yield from read_lines(stream, self.name, self.encoding)

    def document(self, declaration: re.Pattern[str] | None = None) -> Source:
        """The whole text, for a format that may declare its encoding."""
        with self.open() as stream:
            return Source.read(read_limited(stream), self.name, self.encoding, declaration)

    @contextmanager
    def open_seekable(self) -> Iterator[BinaryIO]:
        """For formats that keep their index at the end."""
        with self.open() as stream:
            if stream.seekable():
                yield stream
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                copy.seek(0)
                yield copy
