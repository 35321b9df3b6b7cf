"""A file to read, wherever its bytes lie: on disk, in the download cache or in an archive."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from transformer_cli.config import format_suffix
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
