"""The training examples as token ids: written once, then read through memory maps."""

import struct
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from transformer_cli.corpora.augmentation import Example
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.vocabulary import EOS, MAX_TOKENS, REVERSE, Vocabularies, Vocabulary

_WORDS_REMEMBERED = 2**17
_LENGTHS = struct.Struct("<HH")

Indices = NDArray[np.int64]


def append_examples(run: RunFolder, examples: Iterable[Example], vocabularies: Vocabularies) -> int:
    """Store each example as its source, its end token, its target and EOS. Returns their number."""
    id_type = np.dtype(_id_type(vocabularies))
    encode_source, encode_target = (_encoder(vocabulary, id_type) for vocabulary in vocabularies)
    eos, reverse = (np.array(token, id_type).tobytes() for token in (EOS, REVERSE))
    n_stored = 0
    with run.writing(), run.tokens_file.open("ab") as ids, run.lengths_file.open("ab") as lengths:
        for example in examples:
            source, target = encode_source(example.source), encode_target(example.target)
            n_source, n_target = len(source) // len(eos), len(target) // len(eos)
            if n_source <= MAX_TOKENS >= n_target:
                ids.write(source + (reverse if example.reverse else eos) + target + eos)
                lengths.write(_LENGTHS.pack(n_source + 1, n_target + 1))
                n_stored += 1
    return n_stored


def _encoder(vocabulary: Vocabulary, id_type: np.dtype) -> Callable[[str], bytes]:
    """From a sentence to its ids as stored. No token spans a space, so words can be looked up."""

    def encode(text: str) -> bytes:
        return np.array(vocabulary.encode_one(text), id_type).tobytes()

    if vocabulary.whole_words:  # there a run of unknown words is one token
        return encode
    look_up = lru_cache(_WORDS_REMEMBERED)(encode)
    return lambda sentence: b"".join(map(look_up, sentence.split(" ")))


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
