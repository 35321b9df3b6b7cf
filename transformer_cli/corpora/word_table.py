"""The words of many pairs as arrays, so that statistics of their letters cost next to nothing.

Each distinct word is taken apart once. A value for each letter sequence gives one for each word,
and those add up to one for each sentence. Pair n has the sentences 2n and 2n + 1.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from transformer_cli.text.language_identifier import letters_only
from transformer_cli.text.normalize import Pair

Floats = NDArray[np.floating]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

_CAPITALISED = regex.compile(r"\P{L}*+\p{Lu}\P{Lo}*+$")
_CODE = re.compile(r"^(?=[!-~]*$).*?(?:[_/\\@=<{%]|\.\w).*", re.MULTILINE)
_STOP = regex.compile(r"(?r)\p{Terminal_Punctuation}\P{L}{0,2}")  # matches at the end
_CODE_POINT_BITS = 21
_SEQUENCES_A_WORD = 8  # a longer word counts as several: it may be a clause without spaces
_SHORTEST_PHRASE = 3  # in words that are no names


class Occurrences(NamedTuple):
    """Which word occurs in which sentence."""

    sentences: Indices
    words: Indices

    def where(self, chosen: Mask) -> "Occurrences":
        kept = np.flatnonzero(chosen)
        return Occurrences(self.sentences[kept], self.words[kept])

    def within(self, chosen_sentences: Mask) -> "Occurrences":
        return self.where(chosen_sentences[self.sentences])


class WordTable:
    prose: Occurrences  # all words but names and code
    telling: Occurrences  # of those, the ones that a translation did not just take over
    lengths: Floats  # of each sentence, in words of prose
    is_sentence: Mask  # rather than a name, a term or a heading
    is_copy: Mask  # for each pair: its sides have the same words

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._n_sentences = 2 * len(pairs)
        spellings, spelt, n_words = _split(chain.from_iterable(pairs))
        without_code = _CODE.sub("", "\n".join(spellings))
        words, word_of_spelling = _numbered(map(str.strip, letters_only(without_code).split("\n")))
        self._word_of_sequence, self._sequences = _letter_sequences(words)
        self._n_sequences = self._sequences.max(initial=0) + 1
        self._sizes = np.bincount(self._word_of_sequence, minlength=len(words))
        self._weights = np.minimum(self._sizes, np.maximum(1, self._sizes / _SEQUENCES_A_WORD))
        every = Occurrences(np.repeat(np.arange(len(n_words)), n_words), word_of_spelling[spelt])

        ends = np.cumsum(n_words)
        is_prose = ~_matches(_CAPITALISED, spellings)[spelt]
        has_stop = _matches(_STOP, spellings)[spelt[ends - 1]]
        n_plain = self.sums(1, every.where(is_prose))
        self.is_sentence = n_plain >= np.where(has_stop, 1, _SHORTEST_PHRASE)
        is_prose[(ends - n_words)[self.is_sentence]] = True  # its capital says nothing
        self.prose = every.where(is_prose)
        self.lengths = self.sums(1, self.prose)

        pair_of = every.sentences >> 1
        is_own = ~_is_on_both_sides(every) & (self._sizes[every.words] > 0)
        self.is_copy = np.bincount(pair_of[is_own], minlength=len(pairs)) == 0
        self.telling = every.where(is_prose & (is_own | self.is_copy[pair_of]))

    def count_sequences(self, occurrences: Occurrences) -> Floats:
        words = np.bincount(occurrences.words, minlength=len(self._sizes))
        return _totals(self._sequences, words[self._word_of_sequence], self._n_sequences)

    def word_means(self, sequence_values: Floats) -> Floats:
        sums = _totals(self._word_of_sequence, sequence_values[self._sequences], len(self._sizes))
        return sums / np.maximum(self._sizes, 1)

    def sums(self, word_values: Floats | float, occurrences: Occurrences) -> Floats:
        """For each sentence, over its words among `occurrences`."""
        weighted = word_values * self._weights
        return _totals(occurrences.sentences, weighted[occurrences.words], self._n_sentences)


def _split(sentences: Iterable[str]) -> tuple[list[str], Indices, Indices]:
    """The distinct spellings, which of them each word has, and each sentence's count of words."""
    n_words = []

    def counted(words: list[str]) -> list[str]:
        n_words.append(len(words))
        return words

    words = chain.from_iterable(map(counted, map(str.split, sentences)))
    return *_numbered(words), np.array(n_words)


def _letter_sequences(words: list[str]) -> tuple[Indices, Indices]:
    """The `letter_sequences` of all words at once: the word of each, and a number for its kind."""
    text = np.frombuffer(f" {' '.join(words)} ".encode("utf-32-le"), "<u4").astype(np.int64)
    owners = np.repeat(np.arange(len(words)), [len(word) + 1 for word in words])[:-1]
    before, letters, after = text[:-2], text[1:-1], text[2:]
    triples = (before << _CODE_POINT_BITS | letters) << _CODE_POINT_BITS | after
    is_letter, is_not_ascii = letters != ord(" "), letters > 127
    _, kinds = np.unique(np.append(triples[is_letter], letters[is_not_ascii]), return_inverse=True)
    return np.append(owners[is_letter], owners[is_not_ascii]), kinds


def _is_on_both_sides(occurrences: Occurrences) -> Mask:
    """Sorting brings the occurrences of a word in a pair together, in the order of the sides."""
    sentences, words = occurrences
    keys = (sentences >> 1) * (words.max() + 1) + words
    place_bits = len(keys).bit_length()
    ordered = np.sort(keys << place_bits | np.arange(len(keys)))  # much quicker than argsort
    repeats = np.flatnonzero((ordered[1:] ^ ordered[:-1]) >> place_bits == 0)
    first, second = (ordered[repeats + step] & ((1 << place_bits) - 1) for step in (0, 1))
    crosses = np.isin(keys[first], keys[first[sentences[first] != sentences[second]]])
    shared = np.zeros(len(keys), bool)
    shared[first[crosses]] = shared[second[crosses]] = True
    return shared


def _numbered(items: Iterable[str]) -> tuple[list[str], Indices]:
    """The distinct items, and each item's place among them."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    places = np.fromiter(map(numbers.__getitem__, items), np.intp)
    return list(numbers), places


def _matches(pattern: "regex.Pattern[str]", texts: list[str]) -> Mask:
    return np.fromiter(map(bool, map(pattern.match, texts)), bool, len(texts))


def _totals(bins: Indices, values: NDArray[np.number], n_bins: int) -> Floats:
    return np.bincount(bins, values, n_bins).astype(float, copy=False)
