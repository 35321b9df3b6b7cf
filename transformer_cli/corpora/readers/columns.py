"""Find the source and the target among columns, by their labels and by what they hold."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from transformer_cli.corpora.readers.contents import Content, content_of
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.text.language_names import Language, LanguageNames, fold

Positions = tuple[int, int]
RowLanguages = Callable[[Sequence[Any]], tuple[str, str]]

_SOURCE, _TARGET = "(source|src|original|term)", "(target|tgt|trg|translation|translated)"
_ROLES = [re.compile(rf"{role}([ _-]?(text|sentence|string|term))?") for role in (_SOURCE, _TARGET)]
_OTHER_LABEL = re.compile(
    r"id|index|key|ref|reference|mt|score|notes?|comments?|front|back|input|output|question|answer"
    r"|(text|sentence|col|column|lang|language)[ _-]?\w?"
)
_PAIR_LABEL = re.compile(r"lp|lang(uage)?[ _-]?pair")
_ID_LABELS = {"id", "no", "nr", "sn", "sl"}  # each is a language's code as well
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}([-_][A-Za-z]{2,4})*")
_LONGEST_LABEL = 60
_MOST_LABELS = 1000


class Tagged(NamedTuple):
    """A table whose rows say which languages their two texts are in."""

    languages: RowLanguages
    texts: list[int]

    def labelled(self, row: Sequence[Any]) -> tuple[tuple[str, str], list[Any]]:
        return self.languages(row), [row[i] for i in self.texts]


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

    def content_of(self, cells: Iterable[str]) -> Content:
        return content_of(cells, self._are_languages)

    def find(
        self, labels: Sequence[str], contents: Sequence[Content], file: CorpusFile
    ) -> Positions | None:
        """Where the two sides are among `labels`; None unless both are there."""
        if self.columns:
            return self._only([_chosen(column, labels) for column in self.columns], labels, file)
        likely = [
            "" if fold(label) in _ID_LABELS else label for label in _of_text(labels, contents)
        ]
        if found := self._only(self._candidates(likely), labels, file):
            return found
        # `id` may be Indonesian after all, and a model may learn to write numbers or dates.
        possible = [
            "" if content is Content.IDS and fold(label) in _ID_LABELS else label
            for label, content in zip(labels, contents, strict=True)
        ]
        return self._only(self._candidates(possible), labels, file)

    def find_tagged(self, labels: Sequence[str], contents: Sequence[Content]) -> Tagged | None:
        """Where each row names its own languages, or one of them."""
        tags = [i for i, content in enumerate(contents) if content is Content.LANGUAGES]
        texts = [i for i, content in enumerate(contents) if content is Content.TEXT]
        if self.columns or all(self._by_language(_of_text(labels, contents))):
            return None
        if all(roles := _by_role(_of_text(labels, contents))):
            texts = [found[0] for found in roles]
            tags.sort(key=lambda i: bool(re.match(_TARGET, fold(labels[i]))))
            if len(tags) < 2:
                languages = self._from_one_column(labels, tags)
                return Tagged(languages, texts) if languages else None
        certain = len(texts) == 2 or (len(texts) > 2 and not any(labels))
        if len(tags) != 2 or not certain:
            return None
        return Tagged(lambda row: (str(row[tags[0]]), str(row[tags[1]])), texts[:2])

    def _from_one_column(self, labels: Sequence[str], tags: list[int]) -> RowLanguages | None:
        """By `lp`, which holds `de-en`, or by a lone `source_lang` or `target_lang`."""
        if pairs := [i for i, label in enumerate(labels) if _PAIR_LABEL.fullmatch(fold(label))]:
            return lambda row: _two_languages(str(row[pairs[0]]))
        if tags and re.match(_SOURCE, fold(labels[tags[0]])):
            return lambda row: (str(row[tags[0]]), self.target)
        if tags and re.match(_TARGET, fold(labels[tags[0]])):
            return lambda row: (self.source, str(row[tags[0]]))
        return None

    def are_named_in(self, row: Sequence[str]) -> bool:
        """Whether a row has a heading for each side."""
        if self.columns and not self.numbered:
            return all(_chosen(column, row[:_MOST_LABELS]) for column in self.columns)
        return all(self._candidates(row[:_MOST_LABELS]))

    def resemble_header(self, row: Sequence[str]) -> bool:
        """Whether a row that lacks one of the sides still reads as headings, not as a pair."""
        labels = [fold(cell) for cell in row[:_MOST_LABELS] if 0 < len(cell) <= _LONGEST_LABEL]
        languages = self.languages_in(labels)
        patterns = *_ROLES, _OTHER_LABEL
        headings = {label for label in labels if any(p.fullmatch(label) for p in patterns)}
        ours = sum(map(len, self._by_language(labels)))
        # "English" beside "Englisch" is a pair; "English" beside "Klingon" is a header.
        return len(headings) + len(set(languages)) >= 2 or ours == len(languages) == 1

    def languages_in(self, labels: Sequence[str]) -> list[Language]:
        return list(filter(self._names.is_major, map(self._names.parse, labels)))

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

    def _are_languages(self, cells: list[str]) -> bool:
        """Whether cells say which language a row is in. A list of languages is text."""
        labels = set(cells)
        repeated = 2 * len(labels) <= len(cells)

        def is_language(label: str) -> bool:
            signs = repeated, _LANGUAGE_TAG.fullmatch(label), self.languages_in([label])
            return sum(map(bool, signs)) >= 2 or any(self._by_language([label]))

        return all(len(label) <= _LONGEST_LABEL and is_language(label) for label in labels)

    def _candidates(self, labels: Sequence[str]) -> list[list[int]]:
        by_language = self._by_language(labels)
        # `source` beside `en` may well say where a sentence came from.
        return by_language if any(by_language) else _by_role(labels)

    def _by_language(self, labels: Sequence[str]) -> list[list[int]]:
        return [self._naming(self.source, labels), self._naming(self.target, labels)]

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


def _two_languages(pair: str) -> tuple[str, str]:
    """`de-en`, `de_en` or `en-pt_BR`."""
    first, _, second = pair.partition("-" if "-" in pair else "_")
    return first, second


def _of_text(labels: Sequence[str], contents: Sequence[Content]) -> list[str]:
    """The labels, blanked where the column holds something else than text."""
    return [
        label if content in (Content.TEXT, Content.NOTHING) else ""
        for label, content in zip(labels, contents, strict=True)
    ]


def _by_role(labels: Sequence[str]) -> list[list[int]]:
    return [[i for i, label in enumerate(labels) if role.fullmatch(fold(label))] for role in _ROLES]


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
