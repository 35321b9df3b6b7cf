"""The training examples as token ids: written once, then read through memory maps."""

import gc
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from transformer_cli.run_folder import RunFolder
from transformer_cli.text.examples import Example
from transformer_cli.text.vocabulary import EOS, MAX_TOKENS, REVERSE, Vocabularies

_EXAMPLES_AT_ONCE = 20_000

Indices = NDArray[np.int64]


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The collector would keep rescanning short-lived lists, none of which is in a cycle."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_garbage_collection()
def append_examples(run: RunFolder, examples: Iterable[Example], vocabularies: Vocabularies) -> int:
    """Store each example as its source, its end token, its target and EOS. Returns their number."""

    def store(chunk: list[Example]) -> int:
        sources = vocabularies.source.encode([example.source for example in chunk])
        targets = vocabularies.target.encode([example.target for example in chunk])
        sentences: list[list[int]] = []
        for example, source, target in zip(chunk, sources, targets, strict=True):
            if len(source) <= MAX_TOKENS >= len(target):
                source.append(REVERSE if example.reverse else EOS)
                target.append(EOS)
                sentences += source, target
        with (
            run.writing(),
            run.tokens_file.open("ab") as ids,
            run.lengths_file.open("ab") as lengths,
        ):
            ids.write(np.fromiter(chain.from_iterable(sentences), _id_type(vocabularies)).data)
            lengths.write(np.fromiter(map(len, sentences), "<u2").data)
        return len(sentences) // 2

    remaining, n_stored = iter(examples), 0
    with ThreadPoolExecutor(1) as encoder:  # SentencePiece works while Python makes the next chunk
        storing = encoder.submit(store, [])
        while chunk := list(islice(remaining, _EXAMPLES_AT_ONCE)):
            n_stored += storing.result()
            storing = encoder.submit(store, chunk)
        return n_stored + storing.result()


class EncodedCorpus:
    def __init__(self, run: RunFolder, vocabularies: Vocabularies) -> None:
        with run.reading(run.lengths_file.name) as path:
            self.lengths = np.fromfile(path, "<u2").reshape(-1, 2)  # source, target
        sizes = self.lengths.sum(1, dtype=np.int64)
        self._starts = sizes.cumsum() - sizes
        with run.reading(run.tokens_file.name) as path:
            self._tokens = np.memmap(path, _id_type(vocabularies), "r", shape=int(sizes.sum()))

    def n_target_tokens(self, examples: Indices) -> int:
        return int(self.lengths[examples, 1].sum())

    def side(self, examples: Indices, side: int) -> tuple[Indices, Indices]:
        """These examples' sources (side 0) or targets (1), end to end, and their lengths."""
        lengths = self.lengths[examples, side].astype(np.int64)
        starts = self._starts[examples] + side * self.lengths[examples, 0]
        return np.asarray(self._tokens[ranges(starts, lengths)], dtype=np.int64), lengths


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """range(start, start + length) for each start and length, end to end."""
    shifts: Indices = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return shifts + np.arange(len(shifts))


def _id_type(vocabularies: Vocabularies) -> str:
    return "<u2" if max(map(len, vocabularies)) <= 2**16 else "<u4"
