"""The one way from text to text. Validation, `evaluate` and `translate` all come through here."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from transformer_cli.engines import Engine, Hypothesis, Search
from transformer_cli.engines.choice import load_engine
from transformer_cli.errors import InputError
from transformer_cli.storage.run_folder import find_model
from transformer_cli.text.direction import Direction
from transformer_cli.text.glossary import Glossary
from transformer_cli.text.languages import Languages
from transformer_cli.text.loops import without_loops
from transformer_cli.text.normalize import Pair, as_input, normalize
from transformer_cli.text.scripts import LETTER
from transformer_cli.text.sentences import Sentence, halve, join_line, split_line
from transformer_cli.text.spans import PLACEHOLDER, PLACEHOLDERS, mask_pair, restore
from transformer_cli.text.tokenizer import MAX_TOKENS, Tokenizer
from transformer_cli.translation.batching import in_batches
from transformer_cli.translation.chunks import chunked

_SURROGATE = re.compile("[\ud800-\udfff]")

# A glossary, or a function that gives one once the direction is known.
Terms = Mapping[str, str] | Callable[[Direction], Mapping[str, str]] | None

log = logging.getLogger(__name__)


class Translation(NamedTuple):
    text: str
    score: float  # log-probability a token, under the default length penalty; higher is better
    repaired: int = 0  # protected spans that the model lost, and that were put back by rule


class PairScore(NamedTuple):
    log_probability: float
    tokens: int  # in the target, with its end-of-sentence token


class Translator:
    def __init__(self, engine: Engine, tokenizer: Tokenizer, languages: Languages) -> None:
        self.engine = engine
        self.tokenizer = tokenizer
        self.languages = languages

    @classmethod
    def load(
        cls, model: str | Path | None = None, *, engine: str = "auto", precision: str = "auto"
    ) -> Self:
        """Open a run or model folder: by default $TRANSFORMER_MODEL, else the latest run."""
        folder = find_model(model)
        return cls(load_engine(folder, engine, precision), folder.tokenizer, folder.languages)

    def translate(
        self,
        lines: Iterable[str],
        *,
        source: str | None = None,
        to: str | None = None,
        beam: int = 1,
        length_penalty: float = 1.0,
        glossary: Terms = None,
    ) -> list[str]:
        """One translation for each line, in order. Without `to`, the start sets the direction."""
        search = Search(beam, length_penalty=length_penalty, scored=False)
        chunks = self.stream(chunked(_checked(lines)), search, source, to, glossary)
        return [found[0].text for chunk in chunks for _, found in chunk]

    def n_best(
        self,
        lines: Iterable[str],
        n: int,
        *,
        source: str | None = None,
        to: str | None = None,
        beam: int | None = None,
        length_penalty: float = 1.0,
        glossary: Terms = None,
    ) -> list[list[Translation]]:
        """Up to `n` scored translations for each line, best first. The beam defaults to `n`."""
        search = Search(beam or n, n, length_penalty)
        chunks = self.stream(chunked(_checked(lines)), search, source, to, glossary)
        return [found for chunk in chunks for _, found in chunk]

    def score(
        self, pairs: Iterable[Pair], *, source: str | None = None, to: str | None = None
    ) -> list[PairScore]:
        """How likely the model finds each (text, translation), by default source to target."""
        direction = self.languages.direction(source, to)
        masked = [mask_pair(*map(normalize, _checked(pair))) for pair in pairs]
        sources = self.tokenizer.encode_sources([as_input(s) for s, _ in masked], direction)
        targets = self.tokenizer.encode_targets([t for _, t in masked], direction)
        for ids in sources + targets:
            del ids[MAX_TOKENS:-1]
        log_probabilities = in_batches(
            self.engine,
            lambda rows: self.engine.score([sources[i] for i in rows], [targets[i] for i in rows]),
            sizes=list(map(max, map(len, sources), map(len, targets))),
        )
        return list(map(PairScore, log_probabilities, map(len, targets)))

    def stream(
        self,
        chunks: Iterable[list[str]],
        search: Search,
        source: str | None = None,
        to: str | None = None,
        terms: Terms = None,
    ) -> Iterator[list[tuple[str, list[Translation]]]]:
        """For each chunk as it comes, its lines with their translations."""
        if not (isinstance(terms, Mapping | None) or callable(terms)):
            raise InputError("give the glossary as a dict from terms to their translations")
        direction, glossary, text = self.languages.direction(source, to), None, ""
        for chunk in chunks:
            if not text and (text := " ".join(filter(LETTER.search, chunk))):
                direction = self.languages.direction(source, to, text)
                if terms:
                    glossary = Glossary(terms(direction) if callable(terms) else terms)
            found = self._search_chunk(chunk, search, direction, glossary)
            yield list(zip(chunk, found, strict=True))

    def prepare(
        self, lines: Sequence[str], direction: Direction, glossary: Glossary | None = None
    ) -> tuple[list[list[Sentence]], dict[str, list[int]]]:
        """Each line's sentences, and the model's input for each distinct one that needs it."""
        split = [split_line(line, direction.source, glossary) for line in lines]
        sources: dict[str, list[int]] = {}
        while True:
            new = (s for line in split for s in line if s.text not in sources and s.needs_model)
            texts, too_long = list(dict.fromkeys(segment.text for segment in new)), set()
            for text, ids in zip(
                texts, self.tokenizer.encode_sources(texts, direction), strict=True
            ):
                if len(ids) > self.languages.longest_source + 1:
                    too_long.add(text)
                else:
                    sources[text] = ids
            if not too_long:
                return split, sources
            split = [
                [part for s in line for part in (halve(s) if s.text in too_long else [s])]
                for line in split
            ]

    def _search_chunk(
        self, lines: list[str], search: Search, direction: Direction, glossary: Glossary | None
    ) -> Iterator[list[Translation]]:
        split, inputs = self.prepare(lines, direction, glossary)
        sources = list(inputs.values())

        def run(rows: list[int]) -> list[list[tuple[str, float]]]:
            batch = [sources[i] for i in rows]
            limits = [self.languages.max_length(len(ids), direction) for ids in batch]
            return self._as_text(batch, self.engine.translate(batch, limits, search))

        results = in_batches(self.engine, run, [len(ids) * search.beam for ids in sources])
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
            for ids, *_ in hypotheses:
                shortened = without_loops(ids)
                is_meant = shortened is not ids and without_loops(source) is not source
                outputs.append(ids if is_meant else shortened)
        texts = iter(self.tokenizer.decode(outputs))
        return [[(next(texts), score) for _, score, _ in hypotheses] for hypotheses in found]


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
