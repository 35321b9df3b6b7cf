"""Concurrent requests share batches, and take turns so that a long one holds up no short one."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from transformer_cli.text.segment import Segment
from transformer_cli.translation.result import Translation

_BATCH_CHARACTERS = 4000
_PAUSE_SECONDS = 0.001

Found = list[Translation]  # for one segment, best first
Work = Callable[[list[Segment]], list[Found]]  # requests with equal work can share a batch


@dataclass
class _Job:
    work: Work
    segments: list[Segment]
    done: asyncio.Future[list[Found]]
    n_taken: int = 0
    found: dict[int, Found] = field(default_factory=dict)

    def take(self, characters: int) -> "_Share":
        start, size = self.n_taken, 0
        while self.n_taken < len(self.segments) and size < characters:
            size += len(self.segments[self.n_taken].text) + 1
            self.n_taken += 1
        return _Share(self, range(start, self.n_taken), size)


class _Share(NamedTuple):
    job: _Job
    rows: range
    size: int


class Batcher:
    """A lone request waits for nothing: a batch is what arrived while the workers were busy."""

    def __init__(self, n_workers: int) -> None:
        self._queue: deque[_Job] = deque()
        self._n_workers, self._n_running = n_workers, 0
        self._threads = ThreadPoolExecutor(n_workers)
        self._workers: list[asyncio.Task[None]] = []

    async def translate(self, work: Work, segments: list[Segment]) -> list[Found]:
        if not segments:
            return []
        job = _Job(work, segments, asyncio.get_running_loop().create_future())
        self._queue.append(job)
        self._workers = [worker for worker in self._workers if not worker.done()]
        while len(self._workers) < self._n_workers:
            self._workers.append(asyncio.create_task(self._empty_queue()))
        return await job.done

    async def _empty_queue(self) -> None:
        while batch := self._next_batch():
            self._n_running += len(batch)
            await self._run(batch)
            self._n_running -= len(batch)
            await self._await_return_of(len(batch))

    async def _await_return_of(self, n_clients: int) -> None:
        """Busy clients ask again at once, and the first of them should not get a batch alone."""
        n_waiting = -1
        while n_clients > 1 and n_waiting < len(self._queue) < n_clients:
            n_waiting = len(self._queue)
            await asyncio.sleep(_PAUSE_SECONDS)

    def _next_batch(self) -> list[_Share]:
        """An even share of each job that has the same work as the one that has waited longest."""
        waiting = [job for job in self._queue if not job.done.done()]  # a client may have left
        self._queue.clear()
        batch: list[_Share] = []
        room, most_jobs = _BATCH_CHARACTERS, (len(waiting) + self._n_running) / self._n_workers
        for job in waiting:
            if room > 0 and len(batch) < most_jobs and job.work == waiting[0].work:
                batch.append(job.take(_BATCH_CHARACTERS // len(waiting) + 1))
                room -= batch[-1].size
            else:
                self._queue.append(job)
        self._queue += (job for job, _, _ in batch if job.n_taken < len(job.segments))
        return batch

    async def _run(self, batch: list[_Share]) -> None:
        first, loop = batch[0].job, asyncio.get_running_loop()
        segments = [job.segments[row] for job, rows, _ in batch for row in rows]
        try:
            found = iter(await loop.run_in_executor(self._threads, first.work, segments))
        except Exception as error:
            if len(batch) > 1:  # one request's text must not fail the others
                for share in batch:
                    await self._run([share])
            elif not first.done.done():
                first.done.set_exception(error)
            return
        for job, rows, _ in batch:
            job.found.update(zip(rows, found, strict=False))
            if len(job.found) == len(job.segments) and not job.done.done():
                job.done.set_result([job.found[row] for row in range(len(job.found))])
