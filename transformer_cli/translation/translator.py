"""The one way from text to text. Validation, `evaluate` and `translate` all come through here."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self, Unpack

from transformer_cli.corpora.masking import mask_pair
from transformer_cli.engines import Engine, Search, SearchOptions
from transformer_cli.engines.choice import load_engine
from transformer_cli.errors import InputError
from transformer_cli.storage.run_folder import find_model
from transformer_cli.text.direction import Direction
from transformer_cli.text.familiarity import Familiarity
from transformer_cli.text.glossary import Glossary
from transformer_cli.text.languages import Languages
from transformer_cli.text.normalize import Pair, as_input, normalize
from transformer_cli.text.preprocessing import Preprocessor
from transformer_cli.text.scripts import LETTER
from transformer_cli.text.segment import Segment
from transformer_cli.text.tokenizer import Tokenizer
from transformer_cli.translation.batching import scores_in_batches
from transformer_cli.translation.chunks import MAX_LINES, chunked
from transformer_cli.translation.generation import Generator
from transformer_cli.translation.pipeline import Pipeline
from transformer_cli.translation.result import Translation

_LINES_TO_TELL_LANGUAGE = 1000
_PIPELINES_KEPT = 16
_SURROGATE = re.compile("[\ud800-\udfff]")

# A glossary, or a function that gives one once the direction is known.
Terms = Mapping[str, str] | Glossary | Callable[[Direction], Mapping[str, str]] | None


class PairScore(NamedTuple):
    log_probability: float
    tokens: int  # in the target, with its end-of-sentence token


class Translator:
    def __init__(
        self, engine: Engine, tokenizer: Tokenizer, languages: Languages, cut_loops: bool = True
    ) -> None:
        """Without `cut_loops`, the model's loops stay, and so does output that is too short."""
        self.engine = engine
        self.tokenizer = tokenizer
        self.languages = languages
        self._cut_loops = cut_loops
        self.pipeline = lru_cache(_PIPELINES_KEPT)(self._pipeline)  # NLLB has 40,000 directions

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
        glossary: Terms = None,
        **options: Unpack[SearchOptions],
    ) -> list[str]:
        """One translation for each line, in order. Without `to`, the start sets the direction."""
        search = Search(**options, scored=False)
        chunks = self.stream(chunked(_checked(lines)), search, source, to, glossary)
        return [found[0].text for chunk in chunks for _, found in chunk]

    def n_best(
        self,
        lines: Iterable[str],
        n: int,
        *,
        source: str | None = None,
        to: str | None = None,
        glossary: Terms = None,
        **options: Unpack[SearchOptions],
    ) -> list[list[Translation]]:
        """Up to `n` scored translations for each line, best first. The beam defaults to `n`."""
        search = Search.for_n_best(n, options)
        chunks = self.stream(chunked(_checked(lines)), search, source, to, glossary)
        return [found for chunk in chunks for _, found in chunk]

    def translate_segments(
        self,
        segments: Sequence[Segment],
        *,
        source: str | None = None,
        to: str | None = None,
        glossary: Terms = None,
        scored: bool = True,
        **options: Unpack[SearchOptions],
    ) -> list[Translation]:
        """Each segment's spans come back once each, in the same parent, on the translation."""
        search = Search(**options, scored=scored)
        texts = list(_checked(segment.text for segment in segments))
        direction = self.languages.direction(source, to, _sample(texts))
        translate, terms = self.pipeline(direction).translate, _glossary(glossary, direction)
        return [
            found[0]
            for start in range(0, len(segments), MAX_LINES)
            for found in translate(
                segments[start : start + MAX_LINES], search, terms, as_typed=False
            )
        ]

    def score(
        self, pairs: Iterable[Pair], *, source: str | None = None, to: str | None = None
    ) -> list[PairScore]:
        """How likely the model finds each (text, translation), by default source to target."""
        direction = self.languages.direction(source, to)
        model = Familiarity(self.tokenizer, direction, self.languages.words.get(direction.source))
        normalized = (map(normalize, _checked(pair)) for pair in pairs)
        masked = [
            mask_pair(text, translation, direction, model.knows_number)
            for text, translation in normalized
        ]
        sources = self.tokenizer.encode_sources([as_input(s) for s, _ in masked], direction)
        targets = self.tokenizer.encode_targets([t for _, t in masked], direction)
        for ids in sources + targets:
            del ids[self.tokenizer.max_tokens - 1 : -1]
        log_probabilities = scores_in_batches(self.engine, sources, targets)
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
        direction, glossary, sample = self.languages.direction(source, to), None, ""
        for chunk in chunks:
            if not sample and (sample := _sample(chunk)):
                direction = self.languages.direction(source, to, sample)
                glossary = _glossary(terms, direction)
            segments = list(map(Segment, chunk))
            found = self.pipeline(direction).translate(segments, search, glossary, as_typed=True)
            yield list(zip(chunk, found, strict=True))

    def _pipeline(self, direction: Direction) -> Pipeline:
        ours, theirs = map(self.languages.words.get, direction)
        model = Familiarity(self.tokenizer, direction, ours)
        return Pipeline(
            Preprocessor(model, direction, theirs.quotes if theirs else ""),
            Generator(self.engine, self.tokenizer, self.languages, direction, self._cut_loops),
        )


def _sample(texts: list[str]) -> str:
    return " ".join(islice(filter(LETTER.search, texts), _LINES_TO_TELL_LANGUAGE))


def _glossary(terms: Terms, direction: Direction) -> Glossary | None:
    if isinstance(terms, Glossary):
        return terms
    if not (isinstance(terms, Mapping | None) or callable(terms)):
        raise InputError("give the glossary as a dict from terms to their translations")
    return Glossary(terms(direction) if callable(terms) else terms) if terms else None


def _checked(texts: Iterable[str]) -> Iterator[str]:
    if isinstance(texts, str):
        raise InputError("give a list of lines, or of pairs, not one string")
    for text in texts:
        if not isinstance(text, str) or _SURROGATE.search(text):
            raise InputError(f"{text!r:.60} is not text; give each line as a decoded string")
        yield text
