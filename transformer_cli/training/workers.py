"""Threads that each do a whole share of a job.

torch's own threads divide every operation and wait for each other after it, which for a small
model wastes much of each core.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import torch

T = TypeVar("T")


class Workers:
    def __init__(self, count: int = 1) -> None:
        """They share out the calling thread's torch threads. A single one is that thread itself."""
        self.count = count
        self._threads = [ThreadPoolExecutor(1) for _ in range(count if count > 1 else 0)]
        if self._threads:
            n_threads = torch.get_num_threads()
            self.run(lambda _: _use_threads(max(1, n_threads // count)))
            torch.set_num_threads(n_threads)  # it is also the default for threads to come

    def run(self, work: Callable[[int], T]) -> list[T]:
        """Each calls `work` with its own index."""
        if not self._threads:
            return [work(0)]
        futures = [thread.submit(work, index) for index, thread in enumerate(self._threads)]
        wait(futures)
        return [future.result() for future in futures]

    def share(self, work: Callable[[T], object], items: list[T]) -> None:
        """Whoever is free takes the next item."""
        left = iter(items)
        self.run(lambda _: [work(item) for item in left])

    def part(self, index: int, size: int) -> slice:
        return slice(index * size // self.count, (index + 1) * size // self.count)


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first use of torch would undo the setting
    torch.set_num_threads(count)
