"""A run's corpora, read, cleaned and measured. The pairs wait on disk for a vocabulary."""

import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

from pydantic import BaseModel

from transformer_cli.config.corpus import Corpus, file_name
from transformer_cli.config.data import DataConfig
from transformer_cli.corpora.cleaning import Cleaner, Summary
from transformer_cli.corpora.monolingual import lines_and_sentences, sample_sentences
from transformer_cli.corpora.reading import read_pairs
from transformer_cli.corpora.reservoir import Reservoir
from transformer_cli.corpora.side_order import SideOrder
from transformer_cli.errors import InputError
from transformer_cli.storage.stored_file import writing
from transformer_cli.text.direction import Direction, PairSets, oriented
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.normalize import Pair

_PARENT = "the model to start from"
_SAMPLE_PAIRS = 100_000
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.04, 500

T = TypeVar("T")

log = logging.getLogger(__name__)


class TextSize(BaseModel):
    """What is known of the training text before it has a vocabulary."""

    pairs: int
    words: int  # on both sides; estimated from the bytes, which suits any script
    alphabet: int
    mono_words: int = 0  # those of them that back-translation will add


class Spooled(NamedTuple):
    corpus: Corpus
    direction: Direction
    n_pairs: int


class TrainingText:
    def __init__(
        self, data: DataConfig, seed: int, spool: IO[str], parent: LanguageIdentifier | None
    ) -> None:
        self._data, self._spool = data, spool
        self.valid, self.test = read_sets(data.valid, data), read_sets(data.test, data)
        self.held_out = lines_and_sentences(self.valid) | lines_and_sentences(self.test)
        self.mono: dict[str, list[str]] = {}  # by language
        self.cleaning, self.spooled = Summary(), list[Spooled]()
        self._cleaners, self._reservoirs = {}, {}
        for direction in data.language_pairs:
            order = SideOrder.of_model(parent, direction, _PARENT) if parent else None
            self._cleaners[direction] = Cleaner(self.held_out, order, self.cleaning)
            size = _SAMPLE_PAIRS // len(data.language_pairs)
            self._reservoirs[direction] = Reservoir[Pair](size, seed)

    def read(self, *groups: Sequence[Corpus]) -> None:
        """A language pair with no validation set gets one from the first group that has it."""
        for corpora in groups:
            for corpus in corpora:
                self._read(corpus, self._data.direction_of(corpus))
            for direction, reservoir in self._reservoirs.items():
                if reservoir.count and not oriented(self.valid, direction):
                    self.valid[direction], sentences = _hold_out(reservoir, direction)
                    self.held_out |= sentences
        for corpora, sets in (self._data.valid, self.valid), (self._data.test, self.test):
            for direction, cleaner in self._cleaners.items() if corpora else ():
                cleaner.check_order(oriented(sets, direction), _names(corpora))
        log.info(self.cleaning.describe())

        self._samples: PairSets = {}
        words, alphabet = 0.0, set[str]()
        for direction, reservoir in self._reservoirs.items():
            sample = self._samples[direction] = list(self._trainable(reservoir.shuffled()))
            if not sample:
                names = _names([s.corpus for s in self.spooled if s.direction == direction])
                raise InputError(f"{names}: every pair shares a sentence with the held-out sets")
            text = " ".join(chain.from_iterable(sample))
            words += _estimated_words(text) * reservoir.count / len(sample)
            alphabet.update(text)
        self.size = TextSize(pairs=self.cleaning.kept, words=round(words), alphabet=len(alphabet))

    def read_monolingual(self, most: int, seed: int, also_held_out: PairSets) -> None:
        """Up to this many sentences in each language. Each counts as the pair that it will be."""
        held_out = self.held_out | lines_and_sentences(also_held_out)
        for language in dict.fromkeys(source for source, _ in self._data.back_translations):
            sample = sample_sentences(self._data, language, held_out, most, seed)
            self.mono[language] = sample
            self.size.mono_words += round(2 * sum(map(_estimated_words, sample)))
        self.size.words += self.size.mono_words

    def mono_sample(self, n_characters: int) -> dict[str, list[str]]:
        return {name: _first(sample, len, n_characters // 2) for name, sample in self.mono.items()}

    def sample(self, n_characters: int) -> PairSets:
        """Random training pairs, as many as make up this much text, in equal shares."""
        share = n_characters // len(self._samples)
        return {
            direction: _first(pairs, _size, share) for direction, pairs in self._samples.items()
        }

    def corpora(self, stride: int = 1) -> Iterator[tuple[Spooled, Iterator[Pair]]]:
        """Each corpus with its training pairs, of which it gives one in its own stride."""
        self._spool.seek(0)
        for spooled in self.spooled:
            lines = islice(self._spool, 0, spooled.n_pairs, self.stride_of(spooled, stride))
            yield spooled, self._trainable(line[:-1].partition("\t")[::2] for line in lines)

    def stride_of(self, spooled: Spooled, stride: int) -> int:
        """The largest corpus gets `stride`, and none is thinned to less than that leaves of it."""
        return max(1, stride * spooled.n_pairs // max(other.n_pairs for other in self.spooled))

    def _read(self, corpus: Corpus, direction: Direction) -> None:
        reservoir = self._reservoirs[direction]
        before = reservoir.count
        for pair in _cleaned(corpus, direction, self._cleaners[direction]):
            self._spool.write(f"{pair[0]}\t{pair[1]}\n")  # normalised text has neither character
            reservoir.add(pair)
        self.spooled.append(Spooled(corpus, direction, reservoir.count - before))

    def _trainable(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        return filter(self.held_out.isdisjoint, pairs)


@contextmanager
def read_training_text(
    data: DataConfig,
    seed: int,
    folder: Path,
    parent: LanguageIdentifier | None = None,
    taught: Sequence[Corpus] = (),
) -> Iterator[TrainingText]:
    """`parent` is that of the model to start from, and `taught` is a teacher's translations."""
    with (
        writing(folder),
        tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n", dir=folder) as spool,
    ):
        text = TrainingText(data, seed, spool, parent)
        text.read(data.train, taught)
        yield text


def _estimated_words(text: str) -> float:
    return len(text.encode()) / 6


def _size(pair: Pair) -> int:
    return len(pair[0]) + len(pair[1])


def _first(items: list[T], size: Callable[[T], int], n_characters: int) -> list[T]:
    for n_items, item in enumerate(items, 1):
        if (n_characters := n_characters - size(item)) <= 0:
            return items[:n_items]
    return items


def _cleaned(corpus: Corpus, direction: Direction, cleaner: Cleaner) -> Iterator[Pair]:
    """Shows the first pair, so that the user sees a swap of the languages at once."""
    pairs = cleaner.keep(read_pairs(corpus, *direction), corpus.name)
    duplicates_before = cleaner.summary.dropped.get("duplicate", 0)
    if (first := next(pairs, None)) is None:
        if cleaner.summary.kept and cleaner.summary.dropped.get("duplicate", 0) > duplicates_before:
            log.info(f"{corpus.name} adds nothing: its pairs all occur in an earlier corpus.")
            return pairs
        summary = cleaner.summary.describe()
        raise InputError(f"{corpus.name}: no sentence pairs to train on. {summary}")
    name = file_name(corpus.files[0]) if corpus.files else "The corpus"
    log.info(f"{name} begins\n  {direction.source}: {first[0]}\n  {direction.target}: {first[1]}")
    return chain([first], pairs)


def read_sets(corpora: list[Corpus], data: DataConfig) -> PairSets:
    sets: PairSets = {}
    for corpus in corpora:
        direction = data.direction_of(corpus)
        sets.setdefault(direction, []).extend(read_pairs(corpus, *direction))
    if not all(any(map(all, pairs)) for pairs in sets.values()):
        raise InputError(f"{_names(corpora)}: no sentence pairs")
    return sets


def _names(corpora: list[Corpus]) -> str:
    return ", ".join(corpus.name for corpus in corpora)


def _hold_out(reservoir: Reservoir[Pair], direction: Direction) -> tuple[list[Pair], set[str]]:
    """Validation pairs, and the sentences that training must therefore do without."""
    sample = reservoir.shuffled()
    uses = Counter(chain.from_iterable(sample))
    # Pairs whose sentences occur nowhere else cost training the least.
    by_cost = sorted(sample, key=lambda pair: uses[pair[0]] + uses[pair[1]])
    valid = by_cost[: min(_MAX_HELD_OUT, int(_HELD_OUT_SHARE * reservoir.count))]
    sentences = lines_and_sentences({direction: valid})
    if not valid or 2 * sum(map(sentences.isdisjoint, sample)) < len(sample):
        log.warning("Too few distinct sentences to hold any out: validation scores will flatter.")
        return sample[:_MAX_HELD_OUT], set()
    log.info(f"Held out {len(valid):,} pairs for validation, {direction}.")
    return valid, sentences
