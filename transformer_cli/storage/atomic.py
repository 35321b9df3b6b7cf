"""Files and folders that appear whole or not at all."""

import gzip
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from transformer_cli.errors import UserError


@contextmanager
def writing_text(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file that appears whole or not at all, gzipped if its name ends in `.gz`."""
    if path.exists() and os.path.samestat(path.stat(), os.fstat(1)):  # /dev/stdout, or >> its file
        yield sys.stdout
        return
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with (
        replacing(path) as temporary,
        opener(temporary, "wt", encoding="utf-8", newline="") as file,
    ):
        yield file


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` in one step, if the block succeeds."""
    if path.is_dir():
        raise UserError(f"{path} is a folder; name a file to write")
    if path.exists() and not path.is_file():  # /dev/null or a pipe: renaming would destroy it
        yield path
        return
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise UserError(f"{path} is read-only; write to another file, or make it writable")
    destination = path.resolve()
    temporary = destination.with_name(f".{destination.name}.{os.getpid()}.tmp")
    try:
        temporary.touch()
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}") from None
    try:
        mode = (destination if destination.exists() else temporary).stat().st_mode
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        temporary.chmod(mode)  # safetensors leaves its files private
        _rename(temporary, destination)
    finally:
        temporary.unlink(missing_ok=True)


def _rename(temporary: Path, destination: Path) -> None:
    for _ in range(50 if os.name == "nt" else 0):  # Windows refuses while someone reads the file
        with suppress(PermissionError):
            temporary.replace(destination)
            return
        time.sleep(0.1)
    temporary.replace(destination)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """As `replacing`, for a folder. `path` must be missing or empty."""
    destination = path.resolve()
    temporary = destination.with_name(f".{destination.name}.{os.getpid()}.tmp")
    temporary.mkdir()
    try:
        yield temporary
        with suppress(FileNotFoundError):
            destination.rmdir()  # Windows does not rename onto an empty folder
        temporary.rename(destination)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
