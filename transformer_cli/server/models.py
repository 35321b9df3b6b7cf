"""The models on offer, by the language codes that clients use."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from babel import Locale

from transformer_cli.errors import InputError, UserError
from transformer_cli.server.batcher import Found
from transformer_cli.text.direction import Direction
from transformer_cli.text.glossary import Glossary
from transformer_cli.text.language_names import LanguageNames
from transformer_cli.text.segment import Segment
from transformer_cli.translation.translator import Translator

CHARACTERS_TO_DETECT = 2000
_SURE = 99.999  # percent; naive Bayes claims 99 for a single ambiguous word


@dataclass(frozen=True)
class Route:
    """One way to translate a batch."""

    translator: Translator
    direction: Direction  # in the model's own names
    glossary: Glossary | None = None
    n_best: int = 1

    def __call__(self, segments: list[Segment]) -> list[Found]:
        source, to = self.direction
        if self.n_best > 1:
            lines = [segment.text for segment in segments]
            return self.translator.n_best(
                lines, self.n_best, source=source, to=to, glossary=self.glossary
            )
        found = self.translator.translate_segments(
            segments, source=source, to=to, glossary=self.glossary, scored=False
        )
        return [[translation] for translation in found]


class Detection(NamedTuple):
    language: str
    confidence: float  # from 0 to 100


class Models:
    def __init__(self, translators: Mapping[str, Translator]) -> None:
        """Each by its name. Where two offer a direction, the first serves it."""
        self._translators = list(translators.values())
        self.n_workers = min(translator.engine.workers for translator in self._translators)
        for translator in self._translators:
            # Each of the batcher's workers has a core, and dividing its small batch would not pay.
            translator.engine.workers = 1
        self._names = LanguageNames()
        self._codes: dict[str, str] = {}  # by a model's own name for the language
        self.routes: dict[Direction, Route] = {}
        for name, translator in translators.items():
            n_before = len(self.routes)
            for own in translator.languages.directions:
                self.routes.setdefault(Direction(*map(self._add, own)), Route(translator, own))
            if len(self.routes) == n_before:
                raise UserError(
                    f"{name} translates only what an earlier --model does, so no request could "
                    "reach it; serve it on another --port"
                )
        self._targets: dict[str, list[str]] = {code: [] for code in self._codes.values()}
        for source, target in self.routes:
            self._targets[source].append(target)

    def languages(self) -> list[dict[str, str | list[str]]]:
        return [
            {"code": code, "name": name_of(code), "targets": targets}
            for code, targets in self._targets.items()
        ]

    def code(self, asked: str) -> str:
        """Ours for the language asked for. `de` serves `de-AT`, but `pt-BR` does not `pt-PT`."""
        if asked in self._targets:
            return asked
        wanted = self._names.parse(asked)
        offered = {self._names.parse(code): code for code in self._targets}
        close = (code for language, code in offered.items() if language.overlaps(wanted))
        if code := offered.get(wanted) or next(close, None):
            return code
        raise InputError(f"{asked} is not supported")

    def route(self, source: str, target: str) -> Route:
        if route := self.routes.get(Direction(source, target)):
            return route
        raise InputError(
            f"{name_of(target)} ({target}) is not available as a target language "
            f"from {name_of(source)} ({source})"
        )

    def sources(self, target: str) -> list[str]:
        if sources := [code for code, targets in self._targets.items() if target in targets]:
            return sources
        raise InputError(f"{name_of(target)} ({target}) is not available as a target language")

    def detect(self, text: str) -> list[Detection]:
        """Likeliest first, among the languages that the models have statistics of."""
        scores: dict[str, float] = {}
        for translator in self._translators:
            own = translator.languages.identifier.scores(text.lstrip()[:CHARACTERS_TO_DETECT])
            odds = {self._codes[name]: score for name, score in own.items() if name in self._codes}
            # A model knows only differences. A language that two models share links theirs.
            shift = next((scores[code] - odds[code] for code in odds if code in scores), 0.0)
            scores = {code: score + shift for code, score in odds.items()} | scores
        weights = {code: math.exp(score - max(scores.values())) for code, score in scores.items()}
        found = (Detection(code, 100 * w / sum(weights.values())) for code, w in weights.items())
        return sorted(found, key=lambda detection: -detection.confidence)

    def detect_source(self, text: str, target: str) -> Detection:
        """A language that translates into `target`, unless the text surely is in `target`."""
        sources = self.sources(target)
        for found in self.detect(text):
            if found.language in sources or (found.language == target and found.confidence > _SURE):
                return found
        if len(sources) == 1:
            return Detection(sources[0], 0.0)
        raise InputError("This model cannot detect languages; name the source")

    def _add(self, name: str) -> str:
        if name not in self._codes:
            self._codes[name] = self._names.parse(name).tag
        return self._codes[name]


def name_of(code: str) -> str:
    language, _, variant = code.partition("-")
    name = str(Locale("en").languages.get(language, language))
    return f"{name} ({variant})" if variant else name
