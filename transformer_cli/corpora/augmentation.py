"""From sentence pairs to training examples, augmented with what a corpus hardly shows."""

import random
import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

import regex

from transformer_cli.corpora.alignment import words
from transformer_cli.corpora.masking import mask_pair
from transformer_cli.text.direction import Direction
from transformer_cli.text.normalize import Pair, as_input, normalize
from transformer_cli.text.placeholders import (
    PLACEHOLDERS,
    Protected,
    shift_placeholders,
    with_placeholders,
    without_overlaps,
)

_WITHOUT_STOP, _LONE_WORD, _WITH_PLACEHOLDERS = 0.015, 0.01, 0.05  # as shares of the pairs
_NAMES_HIDDEN = 0.3

_NAME = regex.compile(r"\b\p{Lu}\p{Ll}{2,}\b")
_STOPS = ".!。！ "
_SPELT_OUT = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "ß": "ss"}
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_SKIPPED_PUNCTUATION = re.compile(r"[,，¿¡]|[.!?。！？]+$")


class Example(NamedTuple):
    source: str
    target: str
    direction: Direction


class Augmenter:
    def __init__(
        self,
        forward: Direction,
        trained: Container[Direction],
        source_noise: float,
        lexicon: dict[str, str],
        seed: int,
        knows_number: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """The pairs come `forward`. They serve the reverse direction too, if that is `trained`."""
        self._forward, self._is_two_way = forward, forward.reversed() in trained
        self._source_noise, self._knows_number = source_noise, knows_number
        self._lexicon = lexicon
        self._random = random.Random(seed)

    def examples(self, pairs: Iterable[Pair]) -> Iterator[Example]:
        as_source = self._maybe_typed if self._source_noise else as_input
        forward, backward = self._forward, self._forward.reversed()
        for pair in pairs:
            for source, target in self._augmented(pair):
                yield Example(as_source(source), target, forward)
                if self._is_two_way:
                    yield Example(as_source(target), source, backward)

    def _augmented(self, pair: Pair) -> list[Pair]:
        """The pair itself and, now and then, a second one made from it."""
        masked = mask_pair(*pair, self._forward, self._knows_number)
        draw = self._random.random()
        if draw < _WITHOUT_STOP:  # headings, labels and chat have no final stop
            return [_without_stops(*masked)]
        if draw > 1 - _NAMES_HIDDEN and masked == pair and self._lexicon:
            return [_with_names_hidden(*pair)]
        if draw >= _WITHOUT_STOP + _LONE_WORD + _WITH_PLACEHOLDERS or masked != pair:
            return [masked]
        aligned = self._aligned_words(*pair)
        if draw < _WITHOUT_STOP + _LONE_WORD:  # else a lone word gets an invented sentence
            return [masked, *((source.output, target.output) for source, target in aligned[:1])]
        return [masked, self._with_placeholders(*pair, aligned)]

    def _aligned_words(self, source: str, target: str) -> list[tuple[Protected, Protected]]:
        """Words that translate each other and occur once, in random order."""
        in_target = words(target)
        aligned = {
            _place(word, source): _place(counterpart, target)
            for word in words(source)
            if (counterpart := self._lexicon.get(word, "")) in in_target
            and source.count(word) == target.count(counterpart) == 1
        }
        free = without_overlaps(aligned.values())
        found = [
            (word, aligned[word]) for word in without_overlaps(aligned) if aligned[word] in free
        ]
        return self._random.sample(found, len(found))

    def _with_placeholders(
        self, source: str, target: str, aligned: list[tuple[Protected, Protected]]
    ) -> Pair:
        """Hide words on both sides, or add a placeholder at one end, where emoji stand."""
        aligned = sorted(aligned[: self._random.choice([1, 2, 3, len(PLACEHOLDERS)])])
        source, target = (
            with_placeholders(source, [a for a, _ in aligned]),
            with_placeholders(target, [b for _, b in aligned]),
        )
        n_hidden = len(aligned)
        if not aligned or (n_hidden < len(PLACEHOLDERS) and self._random.random() < 0.2):
            if self._random.random() < 0.3:
                source, target = _without_stops(source, target)
            at_end = self._random.random() < 0.5
            source, target = (
                f"{text} {PLACEHOLDERS[n_hidden]}"
                if at_end
                else f"{PLACEHOLDERS[0]} {shift_placeholders(text, 1)}"
                for text in (source, target)
            )
        # Few pairs have room for the last placeholders, so these take their turn at being first.
        shift = self._random.choice([0, 0, 0, 1, 2, 2])
        return shift_placeholders(source, shift), shift_placeholders(target, shift)

    def _maybe_typed(self, sentence: str) -> str:
        """The sentence as people type it in a hurry, for a share of the sources."""
        sentence = as_input(sentence)
        if self._random.random() >= self._source_noise:
            return sentence
        typed = sentence
        if self._random.random() < 0.8:
            typed = typed.lower()
        if self._random.random() < 0.8:
            typed = _SKIPPED_PUNCTUATION.sub("", typed)
        if (draw := self._random.random()) < 0.8:
            typed = without_accents(typed)[draw >= 0.25]
        return normalize(typed) or sentence


def without_accents(text: str) -> tuple[str, str]:
    """As typed on a keyboard that has none: ö as oe, and as o."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text)).replace("ß", "ss")
    return text.translate(_SPELT_OUT), bare


def _with_names_hidden(source: str, target: str) -> Pair:
    """Placeholders mostly stand for names, so the model must learn them in a name's grammar."""
    shared = [name for name in _NAME.findall(source) if name in target]
    names = [
        n for n in shared if source.count(n) == target.count(n) == 1 and n in _NAME.findall(target)
    ]
    source, target = (
        with_placeholders(text, [_place(n, text) for n in names]) for text in (source, target)
    )
    return source, target


def _place(word: str, sentence: str) -> Protected:
    start = sentence.index(word)
    return Protected(start, start + len(word), word)


def _without_stops(source: str, target: str) -> Pair:
    bare = source.rstrip(_STOPS), target.rstrip(_STOPS)
    return bare if all(bare) else (source, target)
