"""From sentence pairs to training examples that also teach what the corpus hardly shows."""

import random
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from transformer_cli.config import DataConfig
from transformer_cli.text.lexicon import words
from transformer_cli.text.normalize import Pair, as_input, normalize
from transformer_cli.text.spans import SLOTS, Span, find_spans, mask, mask_pair, without_overlaps

SLOT_LESSON_SHARE = 0.05
WORD_LESSON_SHARE = 0.01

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
        for pair in pairs:
            for source, target in self._lessons(pair):
                yield Example(self._maybe_typed(as_input(source)), target, reverse=False)
                if self._config.both_directions:
                    yield Example(self._maybe_typed(as_input(target)), source, reverse=True)

    def _lessons(self, pair: Pair) -> list[Pair]:
        """The pair itself and, now and then, a second one made from it."""
        masked = mask_pair(*pair)
        draw = self._random.random()
        if draw >= SLOT_LESSON_SHARE + WORD_LESSON_SHARE or find_spans(pair[0]):
            return [masked]
        twins = self._word_twins(*pair)
        if draw < SLOT_LESSON_SHARE:
            return [masked, self._with_slots(*pair, twins)]
        # Without lone words to learn from, a model answers one with a whole invented sentence.
        return [masked, *((source.output, target.output) for source, target in twins[:1])]

    def _word_twins(self, source: str, target: str) -> list[tuple[Span, Span]]:
        """Words that translate each other and occur once, in random order."""
        in_target = {word.output: word for word in words(target) if target.count(word.output) == 1}
        twins = {
            word: in_target[twin]
            for word in words(source)
            if (twin := self._lexicon.get(word.output)) in in_target
            and source.count(word.output) == 1
        }
        free = without_overlaps(twins.values())
        found = [(word, twins[word]) for word in without_overlaps(twins) if twins[word] in free]
        return self._random.sample(found, len(found))

    def _with_slots(self, source: str, target: str, twins: list[tuple[Span, Span]]) -> Pair:
        """Hide some words on both sides; and add a slot at one end, where emoji and links stand."""
        twins = twins[: self._random.choice([1, 1, 2, 2, 3, len(SLOTS)])]
        if not twins or self._random.random() < 0.2:
            if self._random.random() < 0.5:
                source, target = f"{source} *", f"{target} *"
                ends = [Span(len(text) - 1, len(text), "*") for text in (source, target)]
            else:
                source, target = f"* {source}", f"* {target}"
                twins = [(_moved(a, 2), _moved(b, 2)) for a, b in twins]
                ends = [Span(0, 1, "*")] * 2
            twins = [*twins[: len(SLOTS) - 1], (ends[0], ends[1])]
        in_source, in_target = zip(*sorted(twins), strict=True)
        return mask(source, list(in_source)), mask(target, list(in_target))

    def _maybe_typed(self, sentence: str) -> str:
        """The sentence as people type it in a hurry, for a share of the sources."""
        if not self._config.source_noise or self._random.random() >= self._config.source_noise:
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


def _moved(span: Span, offset: int) -> Span:
    return Span(span.start + offset, span.end + offset, span.output)
