"""The one way from text to text. Validation, `evaluate` and `translate` all come through here."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from transformer_cli.engines import Engine, Hypothesis, Search
from transformer_cli.engines.choice import load_engine
from transformer_cli.errors import InputError
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.glossary import Glossary
from transformer_cli.text.languages import Languages
from transformer_cli.text.loops import without_loops
from transformer_cli.text.normalize import Pair, as_input, normalize
from transformer_cli.text.sentences import LETTER, Sentence, halve, join_line, split_line
from transformer_cli.text.spans import PLACEHOLDER, PLACEHOLDERS, mask_pair, restore
from transformer_cli.text.vocabulary import EOS, MAX_TOKENS, REVERSE, Vocabularies
from transformer_cli.translation.chunks import chunked

_CHARACTERS_TO_TELL_LANGUAGE = 2000
_ODDS_TO_WARN = 12.0
_SURROGATE = re.compile("[\ud800-\udfff]")

Terms = Callable[[str, str], Mapping[str, str]]  # a glossary, given the languages from and into
T = TypeVar("T")
log = logging.getLogger(__name__)


class Translation(NamedTuple):
    text: str
    score: float  # log-probability a token, under the default length penalty; higher is better
    repaired: int = 0  # protected spans that the model lost, and that were put back by rule


class PairScore(NamedTuple):
    log_probability: float
    tokens: int  # in the target, with its end-of-sentence token


class Translator:
    def __init__(self, engine: Engine, vocabularies: Vocabularies, languages: Languages) -> None:
        self.engine = engine
        self.vocabularies = vocabularies
        self.languages = languages

    @classmethod
    def load(
        cls, model: str | Path | None = None, *, engine: str = "auto", precision: str = "auto"
    ) -> Self:
        """Open a run folder: by default $TRANSFORMER_MODEL, else the latest under ./runs."""
        run = RunFolder.trained(model)
        vocabularies = run.read_vocabularies()
        return cls(
            load_engine(run, vocabularies, engine, precision), vocabularies, run.read_languages()
        )

    def translate(
        self,
        lines: Iterable[str],
        *,
        to: str | None = None,
        beam: int = 1,
        length_penalty: float = 1.0,
        glossary: Mapping[str, str] | None = None,
    ) -> list[str]:
        """One translation for each line, in order. Without `to`, the start sets the direction."""
        search = Search(beam, length_penalty=length_penalty, scored=False)
        return [best.text for best, *_ in self._search_lines(lines, search, to, glossary)]

    def n_best(
        self,
        lines: Iterable[str],
        n: int,
        *,
        to: str | None = None,
        beam: int | None = None,
        length_penalty: float = 1.0,
        glossary: Mapping[str, str] | None = None,
    ) -> list[list[Translation]]:
        """Up to `n` scored translations for each line, best first. The beam defaults to `n`."""
        return list(self._search_lines(lines, Search(beam or n, n, length_penalty), to, glossary))

    def score(self, pairs: Iterable[Pair], *, to: str | None = None) -> list[PairScore]:
        """How likely the model finds each (text, translation), by default source to target."""
        end = REVERSE if self.languages.is_reversed(to) else EOS
        masked = [mask_pair(*map(normalize, _checked(pair))) for pair in pairs]
        sources = [
            [*ids[:MAX_TOKENS], end]
            for ids in self.vocabularies.source.encode([as_input(s) for s, _ in masked])
        ]
        targets = [
            ids[:MAX_TOKENS] for ids in self.vocabularies.target.encode([t for _, t in masked])
        ]
        log_probabilities = self._in_batches(
            lambda rows: self.engine.score([sources[i] for i in rows], [targets[i] for i in rows]),
            sizes=[
                max(len(source), len(target))
                for source, target in zip(sources, targets, strict=True)
            ],
        )
        return [
            PairScore(p, len(ids) + 1) for p, ids in zip(log_probabilities, targets, strict=True)
        ]

    def choose_target(self, lines: Sequence[str]) -> str:
        """The language to translate these lines into, told from their start."""
        source, target = self.languages.source, self.languages.target
        sample = " ".join(lines).lstrip()[:_CHARACTERS_TO_TELL_LANGUAGE]
        odds = self.languages.odds_of_target(sample)
        if self.languages.both_directions:
            source, target = (target, source) if odds > 0 else (source, target)
            log.info(f"Translating {source} to {target}; --to overrides this.")
        elif odds > _ODDS_TO_WARN:
            log.warning(
                f"The input looks like {target}, but the model translates only from {source}."
            )
        return target

    def stream(
        self,
        chunks: Iterable[list[str]],
        search: Search,
        to: str | None,
        terms: Terms | None = None,
    ) -> Iterator[list[tuple[str, list[Translation]]]]:
        """For each chunk as it comes, its lines with their translations."""
        reverse, glossary = self.languages.is_reversed(to), None
        for chunk in chunks:
            if to is None and (worded := list(filter(LETTER.search, chunk))):
                to = self.choose_target(worded)
                reverse = self.languages.is_reversed(to)
            if to and terms and not glossary:
                glossary = Glossary(terms(*self.languages.direction(to)))
            found = self._search_chunk(chunk, search, reverse, glossary)
            yield list(zip(chunk, found, strict=True))

    def prepare(
        self, lines: Sequence[str], reverse: bool, glossary: Glossary | None = None
    ) -> tuple[list[list[Sentence]], dict[str, list[int]]]:
        """Each line's segments, and the model's input for each distinct segment that needs it."""
        language = self.languages.target if reverse else self.languages.source
        split = [split_line(line, language, glossary) for line in lines]
        sources: dict[str, list[int]] = {}
        while True:
            new = (s for line in split for s in line if s.text not in sources and s.needs_model)
            texts, too_long = list(dict.fromkeys(segment.text for segment in new)), set()
            for text, ids in zip(texts, self.vocabularies.source.encode(texts), strict=True):
                if len(ids) > self.languages.longest_source:
                    too_long.add(text)
                else:
                    sources[text] = [*ids, REVERSE if reverse else EOS]
            if not too_long:
                return split, sources
            split = [
                [part for s in line for part in (halve(s) if s.text in too_long else [s])]
                for line in split
            ]

    def _search_lines(
        self,
        lines: Iterable[str],
        search: Search,
        to: str | None,
        glossary: Mapping[str, str] | None,
    ) -> Iterator[list[Translation]]:
        if not isinstance(glossary, Mapping | None):
            raise InputError("give the glossary as a dict from terms to their translations")
        terms = (lambda *_: glossary) if glossary else None
        for chunk in self.stream(chunked(_checked(lines)), search, to, terms):
            yield from (translations for _, translations in chunk)

    def _search_chunk(
        self, lines: list[str], search: Search, reverse: bool, glossary: Glossary | None
    ) -> Iterator[list[Translation]]:
        split, inputs = self.prepare(lines, reverse, glossary)
        sources = list(inputs.values())

        def run(rows: list[int]) -> list[list[tuple[str, float]]]:
            batch = [sources[i] for i in rows]
            limits = [self.languages.max_length(len(ids), reverse) for ids in batch]
            return self._as_text(batch, self.engine.translate(batch, limits, search))

        results = self._in_batches(run, [len(ids) * search.beam for ids in sources])
        found = dict(zip(inputs, results, strict=True))
        if silent := [text for text, hypotheses in found.items() if _is_blank(hypotheses[0][0])]:
            log.warning(f"The model wrote nothing for '{silent[0]}', so that stays as it is.")
        for segments in split:
            options = [found.get(segment.text) for segment in segments]
            n_best = min((len(hypotheses) for hypotheses in options if hypotheses), default=1)
            yield [
                _assemble(segments, [o[rank] if o else None for o in options])
                for rank in range(n_best)
            ]

    def _as_text(
        self, sources: list[list[int]], found: list[list[Hypothesis]]
    ) -> list[list[tuple[str, float]]]:
        outputs = []
        for source, hypotheses in zip(sources, found, strict=True):
            for ids, _ in hypotheses:
                shortened = without_loops(ids)
                is_meant = shortened is not ids and without_loops(source) is not source
                outputs.append(ids if is_meant else shortened)
        texts = iter(self.vocabularies.target.decode(outputs))
        return [[(next(texts), score) for _, score in hypotheses] for hypotheses in found]

    def _in_batches(self, run: Callable[[list[int]], list[T]], sizes: list[int]) -> list[T]:
        """Call `run` on batches of indices of similar size; return its results in index order."""
        order = sorted(range(len(sizes)), key=lambda i: -sizes[i])
        workers = self.engine.workers
        budget = min(self.engine.batch_tokens, sum(sizes) // workers + 1)
        remaining = iter(order)
        batches = [[i, *islice(remaining, max(0, budget // sizes[i] - 1))] for i in remaining]
        if min(workers, len(batches)) <= 1:
            results = list(map(run, batches))
        else:
            with self.engine.sharing_cores(), ThreadPoolExecutor(workers) as pool:
                results = list(pool.map(run, batches))
        by_index = dict(zip(order, chain.from_iterable(results), strict=True))
        return [by_index[i] for i in range(len(sizes))]


def _assemble(segments: list[Sentence], found: list[tuple[str, float] | None]) -> Translation:
    """One line from its segments' translations. A segment without one passes through."""
    texts, repaired = [], 0
    for segment, result in zip(segments, found, strict=True):
        text = result[0] if result and not _is_blank(result[0]) else segment.text
        if segment.spans or PLACEHOLDER.search(text):
            text, n_lost = restore(text, segment.text, segment.spans)
            repaired += n_lost
        texts.append(text)
    scores = [result[1] for result in found if result]
    return Translation(join_line(segments, texts), sum(scores) / max(1, len(scores)), repaired)


def _is_blank(text: str) -> bool:
    return not text.strip(PLACEHOLDERS + " ")


def _checked(texts: Iterable[str]) -> Iterator[str]:
    if isinstance(texts, str):
        raise InputError("give a list of lines, or of pairs, not one string")
    for text in texts:
        if not isinstance(text, str) or _SURROGATE.search(text):
            raise InputError(f"{text!r:.60} is not text; give each line as a decoded string")
        yield text
