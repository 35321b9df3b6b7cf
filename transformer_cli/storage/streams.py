"""Open files and decode their text, within the limits on line length and expansion."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from transformer_cli.errors import InputError

MAX_LINE_CHARACTERS = 1_000_000
MAX_EXPANSION = 200  # real text packs to between a third and a twentieth
_HARMLESS_BYTES = 8_000_000
_CHUNK_BYTES = 1 << 16

# Decoded text never holds a lone surrogate, so one can mark where decoding failed.
_UNDECODABLE = "\udfff"
codecs.register_error("mark_undecodable", lambda error: (_UNDECODABLE, error.end))


@contextmanager
def open_input(path: Path | str) -> Iterator[BinaryIO]:
    """Open a file for reading, unpacking it if its name ends in `.gz`."""
    with open_bytes(path) as file:
        gzipped = str(path).lower().endswith(".gz")
        yield io.BufferedReader(_Gunzipped(file, str(path))) if gzipped else file


def open_bytes(path: Path | str) -> io.BufferedReader:
    """Open a file for reading as it is stored."""
    try:
        return Path(path).open("rb")
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder; name a file in it") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


def check_expansion(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(_HARMLESS_BYTES, MAX_EXPANSION * packed_bytes):
        raise InputError(
            f"{name} unpacks to more than {MAX_EXPANSION} times its size, which is the limit; "
            "if you trust it, unpack it yourself"
        )


class _Gunzipped(io.RawIOBase):
    """The contents of a gzip file, refused once they are damaged or grow too fast."""

    def __init__(self, packed: BinaryIO, name: str) -> None:
        self._packed = packed
        self._unpacked = gzip.GzipFile(fileobj=packed)
        self._name = name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._unpacked.readinto1(buffer)
            check_expansion(self._name, self._packed.tell(), self._unpacked.tell())
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{self._name} is damaged or is not a gzip file: {error}") from None
        return count


def read_text(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[str]:
    """Yield a stream's text in pieces as they arrive, without a byte-order mark."""
    encoding = encoding or "UTF-8"
    read = getattr(stream, "read1", stream.read)  # read1 does not wait for a pipe to fill
    chunks = iter(lambda: read(_CHUNK_BYTES), b"")
    line = 1
    try:
        "".encode(encoding)  # refuses codecs that are not for text, such as `hex`
        for index, text in enumerate(codecs.iterdecode(chunks, encoding, "mark_undecodable")):
            if not index and "\0" in text.partition("\n")[0]:  # UTF-16, read as UTF-8
                raise UnicodeError
            good, failed, _ = text.partition(_UNDECODABLE)
            yield good if index else good.removeprefix("\ufeff")
            line += good.count("\n")
            if failed:
                raise UnicodeError
    except LookupError:
        raise InputError(f"unknown encoding '{encoding}'; try utf-8, utf-16 or cp1252") from None
    except UnicodeError:
        raise InputError(
            f"{name}, line {line}: not {encoding} text; save the file as UTF-8, "
            "or name its encoding with --encoding (such as cp1252 or utf-16)"
        ) from None


def read_lines(stream: BinaryIO, name: str, encoding: str | None = None) -> Iterator[str]:
    """Yield each line as it arrives, without its end. Only LF and CRLF end a line."""
    count, unfinished = 0, ""
    for text in read_text(stream, name, encoding):
        lines = (unfinished + text).replace("\r\n", "\n").split("\n")
        if len(lines[0]) > MAX_LINE_CHARACTERS:  # the others are shorter than one chunk
            raise InputError(
                f"{name}, line {count + 1}: longer than the limit of {MAX_LINE_CHARACTERS:,} "
                "characters; divide it into lines that end in LF or CRLF"
            )
        unfinished = lines.pop()
        count += len(lines)
        yield from lines
    if unfinished:
        yield unfinished
