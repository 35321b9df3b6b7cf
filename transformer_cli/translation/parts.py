"""A segment as a tree of ever smaller parts, and its translation put together from theirs."""

import re
from dataclasses import dataclass, field
from statistics import fmean

from transformer_cli.text.marks import unmarked
from transformer_cli.text.postprocessing import passed_through
from transformer_cli.text.scripts import LETTER, STOPS
from transformer_cli.text.segment import Segment
from transformer_cli.text.sentences import joined
from transformer_cli.translation.result import Translation

_STOP = re.compile(rf"[{STOPS}]\W{{0,3}}\Z")


@dataclass(slots=True)
class Result:
    segment: Segment
    score: float | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Part:
    """A stretch of a segment. It is translated whole, or else through smaller parts."""

    source: Segment
    continues: bool = False  # something follows it, so the model must not add a final stop
    resumes: bool = False  # it starts in mid-sentence, so the model must not add a capital
    results: list[Result] = field(default_factory=list)
    missing: float = 0.0  # characters that the best result seems to lack; its halves then compete
    children: "list[Part]" = field(default_factory=list)

    def divide(self, parts: list[Segment]) -> "list[Part]":
        """Returns the new parts that need the model."""
        last = max((i for i, part in enumerate(parts) if not part.text.isspace()), default=0)
        is_under_way = self.resumes
        for i, part in enumerate(parts):
            letter = LETTER.search(part.text)
            resumes = bool(is_under_way and letter and letter[0].islower())
            self.children.append(Part(part, self.continues or i < last, resumes))
            if not part.text.isspace():
                is_under_way = not _STOP.search(part.text) and (is_under_way or bool(letter))
        return [child for child in self.children if LETTER.search(child.source.text)]

    def leaves(self) -> "list[Part]":
        """The parts whose results make up this one's translation."""
        leaves = [leaf for child in self.children for leaf in child.leaves()]
        if leaves and self.missing:
            gained = sum(leaf._length() for leaf in leaves) - self._length()
            return leaves if abs(self.missing - gained) < self.missing else [self]
        return leaves or [self]

    def _length(self) -> int:
        return len((self.results[0].segment if self.results else self.source).text)


def assembled(root: Part) -> list[Translation]:
    leaves = [leaf for child in root.children for leaf in child.leaves()]
    translations = []
    for rank in range(min((len(leaf.results) for leaf in leaves if leaf.results), default=1)):
        results = [
            leaf.results[rank] if leaf.results else Result(passed_through(leaf.source))
            for leaf in leaves
        ]
        text, spans = unmarked(
            joined([leaf.source for leaf in leaves], [r.segment for r in results])
        )
        scores = [result.score for result in results if result.score is not None]
        warnings = [warning for result in results for warning in result.warnings]
        n_repaired = sum(warning.startswith("repaired") for warning in warnings)
        translations.append(Translation(text, fmean(scores or [0.0]), n_repaired, warnings, spans))
    return translations
