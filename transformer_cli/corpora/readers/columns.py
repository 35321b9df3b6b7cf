"""Find the source and the target among a record's labels: headings, keys or language tags."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.text.language_names import LanguageNames, fold

Positions = tuple[int, int]

_SOURCE_LABEL = re.compile(r"(source|src|original|term)([ _-]?(text|sentence|term))?")
_TARGET_LABEL = re.compile(r"(target|tgt|trg|translation|translated)([ _-]?(text|sentence|term))?")
_OTHER_LABEL = re.compile(
    r"id|index|key|ref|reference|mt|score|notes?|comments?|front|back|input|output|question|answer"
    r"|(text|sentence|col|column|lang|language)[ _-]?\w?"
)
_LONGEST_LABEL = 60
_MOST_LABELS = 1000


class Sides:
    """The two languages to read and, if the user chose them, the two columns."""

    def __init__(self, source: str, target: str, columns: Sequence[str] | None = None) -> None:
        self.source = source
        self.target = target
        self.columns = columns

    @cached_property
    def _names(self) -> LanguageNames:
        return LanguageNames(self.source, self.target)

    @property
    def numbered(self) -> Positions | None:
        """The columns, if the user chose both by number."""
        if self.columns and all(map(_is_number, self.columns)):
            return int(self.columns[0]) - 1, int(self.columns[1]) - 1
        return None

    def find(self, labels: Sequence[str], file: CorpusFile) -> Positions | None:
        """Where the two sides are among `labels`; None unless both are there."""
        if not self.columns:
            return self._only(self._candidates(labels), labels, file)
        return self._only([_chosen(column, labels) for column in self.columns], labels, file)

    def are_named_in(self, row: Sequence[str]) -> bool:
        """Whether a row is beyond doubt the header."""
        if self.columns and not self.numbered:
            return all(_chosen(column, row[:_MOST_LABELS]) for column in self.columns)
        return all(self._candidates(row[:_MOST_LABELS]))

    def resemble_header(self, row: Sequence[str]) -> bool:
        """Whether a row that lacks one of the sides still reads as headings, not as a pair."""
        labels = [fold(cell) for cell in row[:_MOST_LABELS] if 0 < len(cell) <= _LONGEST_LABEL]
        languages = list(filter(self._names.is_major, map(self._names.parse, labels)))
        patterns = _SOURCE_LABEL, _TARGET_LABEL, _OTHER_LABEL
        headings = {label for label in labels if any(p.fullmatch(label) for p in patterns)}
        ours = self._naming(self.source, labels) + self._naming(self.target, labels)
        # "English" beside "Englisch" is a pair; "English" beside "Klingon" is a header.
        return len(headings) + len(set(languages)) >= 2 or len(ours) == len(languages) == 1

    def language_of_file(self, name: str) -> str | None:
        """Which side a name such as `train.de.gz` or `de.txt` claims to be."""
        stem = PurePosixPath(name.lower()).name.removesuffix(".gz").removesuffix(".txt")
        ending = [stem.rpartition(".")[2]]
        named = [side for side in (self.source, self.target) if self._naming(side, ending)]
        return named[0] if len(named) == 1 else None

    def not_found(self, labels: Sequence[str]) -> str:
        """What to tell the user when `find` fails."""
        source, target = self.columns or (self.source, self.target)
        return (
            f"cannot find columns for {source} and {target} among {listed(labels)}; "
            "choose two by name or number with --columns SOURCE,TARGET"
        )

    def _candidates(self, labels: Sequence[str]) -> list[list[int]]:
        by_language = [self._naming(self.source, labels), self._naming(self.target, labels)]
        if any(by_language):  # `source` beside `en` may well say where a sentence came from
            return by_language
        return [
            [i for i, label in enumerate(labels) if role.fullmatch(fold(label))]
            for role in (_SOURCE_LABEL, _TARGET_LABEL)
        ]

    def _naming(self, language: str, labels: Sequence[str]) -> list[int]:
        """The labels that name a language most exactly."""
        wanted = self._names.parse(language)
        short = {i: label for i, label in enumerate(labels) if len(label) <= _LONGEST_LABEL}
        return (
            [i for i, label in short.items() if fold(label) == fold(language)]
            or [i for i, label in short.items() if self._names.parse(label) == wanted]
            or [i for i, label in short.items() if self._names.parse(label).overlaps(wanted)]
        )

    def _only(
        self, candidates: list[list[int]], labels: Sequence[str], file: CorpusFile
    ) -> Positions | None:
        sources, targets = candidates
        if len(sources) > 1:
            sources = [i for i in sources if [i] != targets]
        if len(targets) > 1:
            targets = [i for i in targets if [i] != sources]
        if not sources or not targets or sources == targets:
            return None
        for language, found in (self.source, sources), (self.target, targets):
            if len(found) > 1:
                raise file.error(
                    f"{listed([labels[i] for i in found])} could each be {language}; "
                    "choose with --columns SOURCE,TARGET"
                )
        return sources[0], targets[0]


def listed(labels: Sequence[str]) -> str:
    return ", ".join(repr(label[:_LONGEST_LABEL]) for label in labels[:40])


def _chosen(column: str, labels: Sequence[str]) -> list[int]:
    """The labels that one half of `--columns` picks; `en` also picks `translation.en`."""
    if _is_number(column):
        return [int(column) - 1] if int(column) <= len(labels) else []
    whole = [i for i, label in enumerate(labels) if fold(label) == fold(column)]
    return whole or [
        i for i, label in enumerate(labels) if fold(label).endswith(f".{fold(column)}")
    ]


def _is_number(column: str) -> bool:
    return bool(re.fullmatch(r"[1-9][0-9]{0,5}", column.strip()))
