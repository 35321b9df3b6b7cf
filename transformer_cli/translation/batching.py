"""Sentences of similar size share a batch, and each of an engine's workers takes its own."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from transformer_cli.engines import Engine
from transformer_cli.engines.forking import is_forked

T = TypeVar("T")


def in_batches(engine: Engine, run: Callable[[list[int]], list[T]], sizes: list[int]) -> list[T]:
    """Call `run` on batches of indices into `sizes`; return its results in index order."""
    order = sorted(range(len(sizes)), key=lambda i: -sizes[i])
    remaining, even_share = iter(order), math.ceil(len(sizes) / engine.workers)
    batches = [
        [i, *islice(remaining, max(0, min(engine.batch_tokens // sizes[i], even_share) - 1))]
        for i in remaining
    ]
    # After a fork, OpenMP works on new threads only.
    if min(engine.workers, len(batches)) <= 1 and not is_forked():
        results = list(map(run, batches))
    else:
        with engine.sharing_cores(), ThreadPoolExecutor(engine.workers) as pool:
            results = list(pool.map(run, batches))
    by_index = dict(zip(order, chain.from_iterable(results), strict=True))
    return [by_index[i] for i in range(len(sizes))]


def scores_in_batches(
    engine: Engine, sources: list[list[int]], targets: list[list[int]]
) -> list[float]:
    return in_batches(
        engine,
        lambda rows: engine.score([sources[i] for i in rows], [targets[i] for i in rows]),
        sizes=list(map(max, map(len, sources), map(len, targets))),
    )
