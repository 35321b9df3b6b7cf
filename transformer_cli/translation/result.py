"""A translation, and what to distrust in it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from transformer_cli.text.segment import Segment, Span


class Translation(NamedTuple):
    text: str
    score: float  # log-probability a token, under the default length penalty; higher is better
    repaired: int = 0  # protected spans that the model lost, and that were put back by rule
    warnings: Sequence[str] = ()  # each is a kind and, after a colon, the text concerned
    spans: tuple[Span, ...] = ()  # the caller's, on their places in `text`

    @property
    def segment(self) -> Segment:
        return Segment(self.text, self.spans)


class WarningCount:
    """How many translations have each kind of warning."""

    def __init__(self) -> None:
        self._total, self._kinds = 0, Counter[str]()

    def add(self, translations: Iterable[Translation]) -> None:
        for translation in translations:
            self._total += 1
            if translation.warnings:
                self._kinds.update({warning.partition(":")[0] for warning in translation.warnings})

    @property
    def has_any(self) -> bool:
        return bool(self._kinds)

    def describe(self, unit: str = "line") -> str:
        kinds = ", ".join(f"{n:,} {kind}" for kind, n in sorted(self._kinds.items()))
        return f"Translated {self._total:,} {unit}{'s' * (self._total != 1)}; " + (
            f"warnings: {kinds}." if kinds else "no warnings."
        )
