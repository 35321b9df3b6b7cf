"""From the corpora that a config names to a vocabulary, a validation set and encoded examples."""

import logging
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import chain, islice
from typing import IO, Any, Protocol, Self

import numpy as np
from pydantic import BaseModel

from transformer_cli.config import Config, Corpus, DataConfig, VocabConfig, file_name
from transformer_cli.corpora.alignment import build_lexicon
from transformer_cli.corpora.augmentation import ExampleMaker
from transformer_cli.corpora.cleaning import Cleaner
from transformer_cli.corpora.dataset import EncodedCorpus, append_examples
from transformer_cli.corpora.reading import local_files, read_pairs, sha256_of
from transformer_cli.errors import InputError
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.languages import Languages, count_clues
from transformer_cli.text.normalize import Pair
from transformer_cli.text.vocabulary import Vocabularies, Vocabulary

_SAMPLE_PAIRS = 100_000
_VOCABULARY_CHARACTERS = 12_000_000
_LEXICON_CHARACTERS = 700_000
_CLUE_CHARACTERS = 200_000
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.04, 500

log = logging.getLogger(__name__)


class TextFacts(BaseModel):
    """What is known of the training text before it has a vocabulary."""

    pairs: int
    words: int  # on both sides; estimated from the bytes, which suits any script
    alphabet: int


class CorpusRecord(BaseModel):
    """What the encoded examples were made from, and what came of it."""

    inputs: dict[str, Any]
    text: TextFacts
    vocab: VocabConfig
    stride: int  # one pair in this many was encoded
    cleaning: dict[str, Any]
    sizes: list[int]  # examples from each corpus
    source_tokens: int  # in one epoch
    target_tokens: int

    @classmethod
    def read(cls, run: RunFolder) -> Self:
        with run.reading("corpus.json"):
            return cls.model_validate(run.read_record("corpus"))


class Choices(Protocol):
    def vocabulary(self, text: TextFacts) -> VocabConfig: ...

    def stride(self, text: TextFacts) -> int: ...


def describe_inputs(config: Config) -> dict[str, Any]:
    """All that preparation depends on, the vocabulary aside. Files count by their content."""
    inputs = config.data.model_dump()
    for split in "train", "valid", "test":
        inputs[split] = [
            corpus.model_dump(exclude={"files"})
            | {"sha256": list(map(sha256_of, local_files(corpus)))}
            for corpus in getattr(config.data, split)
        ]
    return inputs | {"seed": config.training.seed}


def prepare(
    run: RunFolder,
    config: Config,
    inputs: dict[str, Any],
    choices: Choices,
    parent: RunFolder | None,
) -> CorpusRecord:
    """Read, clean and encode the data into `run`. A `parent` lends its vocabulary."""
    data, seed = config.data, config.training.seed
    valid, test = _read_whole(data.valid, data), _read_whole(data.test, data)
    cleaner = Cleaner(valid + test)
    with (
        run.writing(),
        tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n", dir=run.path) as file,
    ):
        spool = _Spool(file, seed)
        counts = [spool.write(_cleaned(corpus, data, cleaner)) for corpus in data.train]
        sample = spool.sample()
        log.info(cleaner.summary.describe())

        held_out: set[str] = set()
        if not valid:
            valid, held_out = _hold_out(sample, sum(counts))
            sample = [pair for pair in sample if held_out.isdisjoint(pair)]
        text = _measure(sample, sum(counts))
        vocab, stride = choices.vocabulary(text), choices.stride(text)
        if stride > 1:
            log.info(f"The time allows only a part of the corpus; using one pair in {stride}.")
        maker = ExampleMaker(data, build_lexicon(_up_to(_LEXICON_CHARACTERS, sample)), seed)
        vocabularies = (
            parent.read_vocabularies() if parent else _train_vocabularies(sample, maker, vocab)
        )
        sizes = [
            append_examples(run, maker.examples(filter(held_out.isdisjoint, pairs)), vocabularies)
            for pairs in spool.read(counts, stride)
        ]
    if not any(sizes):
        raise InputError(
            f"{_names(data.train)}: every pair has too many tokens; use shorter sentences"
        )

    lengths = EncodedCorpus(run, vocabularies).lengths
    by_corpus = zip(data.train, np.split(lengths, np.cumsum(sizes)[:-1]), strict=True)
    totals = [corpus.weight * part.sum(0, dtype=np.int64) for corpus, part in by_corpus]
    n_source, n_target = map(round, np.sum(totals, axis=0))
    run.write_vocabularies(vocabularies)
    run.write_languages(
        _languages(data, sample, vocabularies, longest=np.quantile(lengths[:, 0], 0.999))
    )
    run.write_pairs("valid", valid)
    run.write_pairs("test", test)
    record = CorpusRecord(
        inputs=inputs,
        text=text,
        vocab=vocab,
        stride=stride,
        cleaning=asdict(cleaner.summary),
        sizes=sizes,
        source_tokens=n_source,
        target_tokens=n_target,
    )
    run.write_record("corpus", record.model_dump())
    return record


class _Spool:
    """Keeps the cleaned pairs on disk for a second pass, and a random sample of them in memory."""

    def __init__(self, file: IO[str], seed: int) -> None:
        self._file = file
        self._random = random.Random(seed)
        self._sample: list[Pair] = []
        self._count = 0

    def write(self, pairs: Iterable[Pair]) -> int:
        before = self._count
        for pair in pairs:
            self._file.write(f"{pair[0]}\t{pair[1]}\n")  # normalised text has neither character
            self._count += 1
            if self._count <= _SAMPLE_PAIRS:
                self._sample.append(pair)
            elif (place := int(self._random.random() * self._count)) < _SAMPLE_PAIRS:
                self._sample[place] = pair
        return self._count - before

    def sample(self) -> list[Pair]:
        return self._random.sample(self._sample, len(self._sample))

    def read(self, counts: list[int], stride: int) -> Iterator[Iterator[Pair]]:
        self._file.seek(0)
        for count in counts:
            yield (line[:-1].partition("\t")[::2] for line in islice(self._file, 0, count, stride))


def _cleaned(corpus: Corpus, data: DataConfig, cleaner: Cleaner) -> Iterator[Pair]:
    """Shows the first pair, so that the user sees a swap of the languages at once."""
    pairs = cleaner.keep(read_pairs(corpus, data.source, data.target))
    if (first := next(pairs, None)) is None:
        summary = cleaner.summary.describe()
        raise InputError(f"{_names([corpus])}: no sentence pairs to train on. {summary}")
    name = file_name(corpus.files[0])
    log.info(f"{name} begins\n  {data.source}: {first[0]}\n  {data.target}: {first[1]}")
    return chain([first], pairs)


def _read_whole(corpora: list[Corpus], data: DataConfig) -> list[Pair]:
    pairs = [pair for corpus in corpora for pair in read_pairs(corpus, data.source, data.target)]
    if corpora and not any(map(all, pairs)):
        raise InputError(f"{_names(corpora)}: no sentence pairs")
    return pairs


def _hold_out(sample: list[Pair], n_pairs: int) -> tuple[list[Pair], set[str]]:
    """Validation pairs, and the sentences that training must therefore do without."""
    uses = Counter(chain.from_iterable(sample))
    # Pairs whose sentences occur nowhere else cost training the least.
    by_cost = sorted(sample, key=lambda pair: uses[pair[0]] + uses[pair[1]])
    valid = by_cost[: min(_MAX_HELD_OUT, int(_HELD_OUT_SHARE * n_pairs))]
    sentences = set(chain.from_iterable(valid))
    if not valid or 2 * sum(map(sentences.isdisjoint, sample)) < len(sample):
        log.warning("Too few distinct sentences to hold any out: validation scores will flatter.")
        return sample[:_MAX_HELD_OUT], set()
    log.info(f"Held out {len(valid):,} pairs for validation.")
    return valid, sentences


def _measure(sample: list[Pair], n_pairs: int) -> TextFacts:
    text = " ".join(chain.from_iterable(sample))
    words = round(len(text.encode()) / 6 * n_pairs / len(sample))
    return TextFacts(pairs=n_pairs, words=words, alphabet=len(set(text)))


def _train_vocabularies(
    sample: list[Pair], maker: ExampleMaker, config: VocabConfig
) -> Vocabularies:
    examples = list(maker.examples(_up_to(_VOCABULARY_CHARACTERS, sample)))
    sources, targets = [e.source for e in examples], [e.target for e in examples]
    if config.shared:
        shared = Vocabulary.train(sources + targets, config)
        return Vocabularies(shared, shared)
    return Vocabularies(Vocabulary.train(sources, config), Vocabulary.train(targets, config))


def _languages(
    data: DataConfig, sample: list[Pair], vocabularies: Vocabularies, longest: float
) -> Languages:
    sample = _up_to(_CLUE_CHARACTERS, sample)
    n_source, n_target = (
        sum(map(len, vocabulary.encode(side)))
        for vocabulary, side in zip(vocabularies, zip(*sample, strict=True), strict=True)
    )
    return Languages(
        data.source,
        data.target,
        data.both_directions,
        length_ratio=round(n_target / n_source, 3),
        longest_source=max(32, int(longest)),
        clues=count_clues(sample),
    )


def _up_to(n_characters: int, pairs: list[Pair]) -> list[Pair]:
    totals = np.cumsum([len(source) + len(target) for source, target in pairs])
    return pairs[: np.searchsorted(totals, n_characters) + 1]


def _names(corpora: list[Corpus]) -> str:
    return ", ".join(file for corpus in corpora for file in corpus.files)
