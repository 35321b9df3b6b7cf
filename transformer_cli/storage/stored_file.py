"""The small files of run and model folders, and the messages for when they fail us."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformer_cli.errors import RunError
from transformer_cli.storage.atomic import replacing
from transformer_cli.text.direction import Direction, PairSets
from transformer_cli.text.normalize import Pair

FORMAT_VERSION = 2


def require_known_format(version: int, folder: Path) -> None:
    if version > FORMAT_VERSION:
        raise RunError(
            f"{folder} was written by a newer release of transformer; upgrade to open it"
        )


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Whatever goes wrong in this block is blamed on the file."""
    try:
        yield path
    except (OSError, ValueError, TypeError, LookupError, RuntimeError) as error:
        problem = getattr(error, "strerror", None) or "damaged"
        raise RunError(f"{path}: {problem}; restore it, or train again with --restart") from error


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"cannot write to {folder}: {error.strerror or error}. What was saved before is "
            "intact; mend this and run the same command again"
        ) from None


def write_bytes(path: Path, content: bytes) -> None:
    with writing(path.parent), replacing(path) as temporary:
        temporary.write_bytes(content)


def read_checked(path: Path, crc32: int) -> bytes:
    with reading(path):
        if zlib.crc32(content := path.read_bytes()) != crc32:
            raise ValueError("wrong checksum")
        return content


def crc32_of(path: Path, checksum: int = 0) -> int:
    with path.open("rb") as file:
        while block := file.read(1 << 18):
            checksum = zlib.crc32(block, checksum)
    return checksum


@dataclass(frozen=True)
class Records:
    """A file with a JSON object on each line. A missing file holds none."""

    path: Path

    def read(self) -> list[dict[str, Any]]:
        with reading(self.path):
            return [{**json.loads(line)} for line in self._lines()]

    def write(self, records: Iterable[dict[str, Any]]) -> None:
        write_bytes(self.path, b"".join(map(_line, records)))

    def append(self, *records: dict[str, Any]) -> None:
        with writing(self.path.parent), self.path.open("ab") as file:
            file.write(b"".join(map(_line, records)))

    def _lines(self) -> list[bytes]:
        content = self.path.read_bytes() if self.path.exists() else b""
        *whole_lines, _being_written = content.split(b"\n")
        return whole_lines


@dataclass(frozen=True)
class Record:
    """A file with one JSON object."""

    path: Path

    def read(self) -> dict[str, Any] | None:
        with reading(self.path):
            return {**json.loads(self.path.read_bytes())} if self.path.exists() else None

    def write(self, record: dict[str, Any]) -> None:
        write_bytes(self.path, _line(record))


@dataclass(frozen=True)
class Pairs:
    """Sentence pairs. One that does not name its languages has those of the model's own corpus."""

    path: Path

    def read(self) -> list[Pair]:
        return [pair for pairs in self.by_direction(Direction("", "")).values() for pair in pairs]

    def by_direction(self, default: Direction) -> PairSets:
        sets: PairSets = {}
        with reading(self.path):
            for record in Records(self.path).read():
                direction = Direction(*record.get("languages", default))
                sets.setdefault(direction, []).append((record["source"], record["target"]))
        return sets

    def write(self, sets: PairSets) -> None:
        Records(self.path).write(
            {"source": source, "target": target, "languages": direction}
            for direction, pairs in sets.items()
            for source, target in pairs
        )


def _line(record: dict[str, Any]) -> bytes:
    return (json.dumps(record, ensure_ascii=False) + "\n").encode()
