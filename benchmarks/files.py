"""Where the benchmarks keep their files, and how they read and write text."""

import gzip
import shutil
from collections.abc import Iterable
from pathlib import Path

PEERS = Path(__file__).parent.parent / ".peers"
# Not under runs/, where `transformer translate` looks for the user's latest model.
WORK = PEERS / "runs"


def empty_folder(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


def read_lines(path: Path) -> list[str]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    # Not splitlines(), which also splits at U+0085 and would shift one side of a corpus.
    return data.decode().removesuffix("\n").split("\n")


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path
