"""From sentence pairs to training examples that also teach what the corpus hardly shows."""

import random
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from transformer_cli.config import DataConfig
from transformer_cli.corpora.alignment import words
from transformer_cli.text.normalize import Pair, as_input, normalize
from transformer_cli.text.spans import (
    PLACEHOLDERS,
    Span,
    find_spans,
    mask,
    mask_pair,
    shift_placeholders,
    without_overlaps,
)

_BARE_LESSONS, _WORD_LESSONS, _SLOT_LESSONS = 0.015, 0.01, 0.05  # as shares of the pairs

_STOPS = ".!。！ "
_SPELT_OUT = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "ß": "ss"}
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_SKIPPED_PUNCTUATION = re.compile(r"[,，¿¡]|[.!?。！？]+$")


class Example(NamedTuple):
    source: str
    target: str
    reverse: bool


class ExampleMaker:
    def __init__(self, config: DataConfig, lexicon: dict[str, str], seed: int) -> None:
        self._config = config
        self._lexicon = lexicon
        self._random = random.Random(seed)

    def examples(self, pairs: Iterable[Pair]) -> Iterator[Example]:
        as_source = self._maybe_typed if self._config.source_noise else as_input
        for pair in pairs:
            for source, target in self._lessons(pair):
                yield Example(as_source(source), target, False)
                if self._config.both_directions:
                    yield Example(as_source(target), source, True)

    def _lessons(self, pair: Pair) -> list[Pair]:
        """The pair itself and, now and then, a second one made from it."""
        masked = mask_pair(*pair)
        draw = self._random.random()
        if draw < _BARE_LESSONS:  # headings, labels and chat have no final stop
            return [_without_stops(*masked)]
        if draw >= _BARE_LESSONS + _WORD_LESSONS + _SLOT_LESSONS or find_spans(pair[0]):
            return [masked]
        twins = self._word_twins(*pair)
        if draw < _BARE_LESSONS + _WORD_LESSONS:  # else a lone word gets an invented sentence
            return [masked, *((source.output, target.output) for source, target in twins[:1])]
        return [masked, self._with_slots(*pair, twins)]

    def _word_twins(self, source: str, target: str) -> list[tuple[Span, Span]]:
        """Words that translate each other and occur once, in random order."""
        in_target = words(target)
        twins = {
            _place(word, source): _place(twin, target)
            for word in words(source)
            if (twin := self._lexicon.get(word, "")) in in_target
            and source.count(word) == target.count(twin) == 1
        }
        free = without_overlaps(twins.values())
        found = [(word, twins[word]) for word in without_overlaps(twins) if twins[word] in free]
        return self._random.sample(found, len(found))

    def _with_slots(self, source: str, target: str, twins: list[tuple[Span, Span]]) -> Pair:
        """Hide some words on both sides, or add a slot at one end, where emoji and links stand."""
        twins = sorted(twins[: self._random.choice([1, 2, 3, len(PLACEHOLDERS)])])
        source, target = mask(source, [a for a, _ in twins]), mask(target, [b for _, b in twins])
        n_slots = len(twins)
        if not twins or (n_slots < len(PLACEHOLDERS) and self._random.random() < 0.2):
            if self._random.random() < 0.3:
                source, target = _without_stops(source, target)
            at_end = self._random.random() < 0.5
            source, target = (
                f"{text} {PLACEHOLDERS[n_slots]}"
                if at_end
                else f"{PLACEHOLDERS[0]} {shift_placeholders(text, 1)}"
                for text in (source, target)
            )
        # Few pairs have room for the last slots, so these take their turn at being first.
        shift = self._random.choice([0, 0, 0, 1, 2, 2])
        return shift_placeholders(source, shift), shift_placeholders(target, shift)

    def _maybe_typed(self, sentence: str) -> str:
        """The sentence as people type it in a hurry, for a share of the sources."""
        sentence = as_input(sentence)
        if self._random.random() >= self._config.source_noise:
            return sentence
        typed = sentence
        if self._random.random() < 0.8:
            typed = typed.lower()
        if self._random.random() < 0.8:
            typed = _SKIPPED_PUNCTUATION.sub("", typed)
        if (draw := self._random.random()) < 0.25:
            typed = typed.translate(_SPELT_OUT)
        elif draw < 0.8:
            typed = _ACCENTS.sub("", unicodedata.normalize("NFD", typed)).replace("ß", "ss")
        return normalize(typed) or sentence


def _place(word: str, sentence: str) -> Span:
    start = sentence.index(word)
    return Span(start, start + len(word), word)


def _without_stops(source: str, target: str) -> Pair:
    bare = source.rstrip(_STOPS), target.rstrip(_STOPS)
    return bare if all(bare) else (source, target)
