"""Lines in groups large enough to batch well and small enough to hold in memory."""

import queue
import threading
from collections.abc import Iterable, Iterator

MAX_LINES = 8192
MAX_CHARACTERS = 1_000_000
_PAUSE_SECONDS = 0.05


def chunked(lines: Iterable[str | None]) -> Iterator[list[str]]:
    """A None among the lines ends its chunk early."""
    chunk: list[str] = []
    size = 0
    for line in lines:
        if line is not None:
            chunk.append(line)
            size += len(line)
        if chunk and (line is None or len(chunk) >= MAX_LINES or size >= MAX_CHARACTERS):
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def with_pauses(lines: Iterator[str]) -> Iterator[str | None]:
    """The lines of a terminal or a pipe, and None whenever the next one keeps us waiting."""
    arrived: queue.Queue[str | Exception] = queue.Queue(maxsize=256)

    def read() -> None:
        try:
            while True:
                arrived.put(next(lines))
        except Exception as end:  # StopIteration too
            arrived.put(end)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = arrived.get(timeout=_PAUSE_SECONDS)
        except queue.Empty:
            yield None
            item = arrived.get()
        if isinstance(item, StopIteration):
            return
        if isinstance(item, Exception):
            raise item
        yield item
