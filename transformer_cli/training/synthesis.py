"""Synthetic pairs: a model translates sentences for as long as there is time."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from transformer_cli.text.direction import Direction
from transformer_cli.text.normalize import normalize
from transformer_cli.translation.translator import Translator

_FIRST_CHUNK, _LARGEST_CHUNK = 64, 2048  # sentences; a large model may need a second for each


class Synthetic(NamedTuple):
    text: str
    translation: str
    score: float  # how sure the model was


def growing_chunks(sentences: Iterable[str]) -> Iterator[list[str]]:
    sentences, size = iter(sentences), _FIRST_CHUNK
    while chunk := list(islice(sentences, size)):
        yield chunk
        size = min(2 * size, _LARGEST_CHUNK)


def translated(
    translator: Translator, direction: Direction, chunks: Iterable[list[str]], deadline: float
) -> Iterator[list[Synthetic]]:
    """The first chunk, and each further one that should be done by `deadline`."""
    seconds_each = 0.0
    for chunk in chunks:
        began = time.monotonic()
        if seconds_each and began + seconds_each * len(chunk) > deadline:
            return
        found = translator.n_best(chunk, 1, source=direction.source, to=direction.target)
        seconds_each = (time.monotonic() - began) / len(chunk)
        yield [
            Synthetic(text, normalize(best.text), best.score)
            for text, [best] in zip(chunk, found, strict=True)
        ]


def deadlines(n_tasks: int, seconds: float) -> list[float]:
    """Equal shares of the time from now on. What one task leaves goes to the next."""
    return [time.monotonic() + seconds * (i + 1) / n_tasks for i in range(n_tasks)]
