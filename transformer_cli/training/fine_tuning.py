"""What a fine-tuned model inherits from its parent: settings, directions, limits and statistics."""

import logging
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from transformer_cli.config import Config
from transformer_cli.config.data import DataConfig
from transformer_cli.corpora.dataset import CorpusRecord, Dataset
from transformer_cli.errors import ConfigError, RunError
from transformer_cli.storage.native_folder import NativeFolder
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.direction import Direction, PairSets, languages_of
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.language_names import fold, language_code
from transformer_cli.text.languages import Languages
from transformer_cli.text.word_statistics import WordStatistics

_RETENTION = 0.6

T = TypeVar("T")

log = logging.getLogger(__name__)


def inherited_keys(request: Config) -> set[str]:
    """The keys of `data` that the parent decides."""
    keys = {"both_directions", "source_noise"} if request.training.init else set()
    return keys - request.data.model_fields_set


class Parent:
    """One of our own models, with its languages called what the new run calls them."""

    def __init__(self, folder: NativeFolder, data: DataConfig) -> None:
        self.folder, self._pairs = folder, data.language_pairs
        theirs = folder.languages
        self._names = _same_languages(languages_of(theirs.directions), languages_of(self._pairs))
        self.tags = self._by_our_names(folder.tokenizer.tags)
        self.languages = replace(
            theirs,
            length_ratios={self._renamed(d): ratio for d, ratio in theirs.length_ratios.items()},
            character_ratios={self._renamed(d): r for d, r in theirs.character_ratios.items()},
            identifier=LanguageIdentifier(self._by_our_names(theirs.identifier.log_odds)),
            words=self._by_our_names(theirs.words),
        )

    @cached_property
    def run(self) -> RunFolder | None:
        """The run that the model lies in, if it still has its examples."""
        for run in RunFolder(self.folder.home), RunFolder(self.folder.path.parent):
            if run.exists() and run.model.path == self.folder.path:
                try:
                    CorpusRecord.read(run)
                    Dataset(run, self.folder.tokenizer)
                except RunError:
                    return None
                return run
        return None

    @cached_property
    def valid(self) -> PairSets:
        """The pairs that judge its general skill."""
        if not (run := self.run):
            return {}
        first = self.folder.languages.directions[0]
        sets = run.valid.by_direction(first) | run.parent_valid.by_direction(first)
        return {self._renamed(direction): pairs for direction, pairs in sets.items()}

    def pass_on_settings(self, request: Config) -> Config:
        inherited = {
            "both_directions": self.languages.is_two_way,
            "source_noise": self.folder.description.get("source_noise", 0.0),
        }
        data = request.data.model_copy(update={k: inherited[k] for k in inherited_keys(request)})
        self._require_fit(data)
        training = request.training
        if training.retention is None:
            # Without examples to replay, a model cannot learn a language and keep its own.
            is_known = not set(self._pairs).isdisjoint(self.languages.directions)
            retention = _RETENTION if is_known or (self._names and self.run) else 0.0
            training = training.model_copy(update={"retention": retention})
        config = request.model_copy(update={"data": data, "training": training})
        if lost := [str(d) for d in self._other_directions() if d not in self.directions(config)]:
            mend = "; start from its run folder to keep that" * bool(self._names and not self.run)
            log.warning(f"The model will forget {' and '.join(lost)}{mend}.")
        return config

    def directions(self, config: Config) -> list[Direction]:
        """Those that the new model offers."""
        is_retaining = config.training.retention and self._names
        return config.data.directions + (self._other_directions() if is_retaining else [])

    def pass_on_languages(self, measured: Languages, config: Config) -> Languages:
        """What was measured on the new corpus, widened so that the parent's text still fits."""
        ours, theirs = measured.length_ratios, self.languages.length_ratios
        identifier = self.languages.identifier
        return replace(
            measured,
            length_ratios={
                d: max(ours.get(d, 0), theirs.get(d, 0)) for d in self.directions(config)
            },
            character_ratios=self.languages.character_ratios | measured.character_ratios,
            longest_source=max(measured.longest_source, self.languages.longest_source),
            identifier=identifier.extended(measured.identifier)
            if self._names
            else measured.identifier,
        )

    def pass_on_words(
        self, counted: dict[str, WordStatistics], config: Config
    ) -> dict[str, WordStatistics]:
        """A small corpus alone would call most of what the parent knows rare."""
        theirs, known = self.languages.words, languages_of(self.languages.directions)
        words = {}
        for language in languages_of(self.directions(config)):
            if language not in known:
                words[language] = counted[language]
            elif language in theirs:  # a version 1 model has none
                own = counted.get(language)
                words[language] = theirs[language].merged(own) if own else theirs[language]
        return words

    def _other_directions(self) -> list[Direction]:
        """The parent's, between languages that the new run has no corpus for."""
        pairs = set(map(frozenset, self._pairs))
        return [d for d in self.languages.directions if frozenset(d) not in pairs]

    def _require_fit(self, data: DataConfig) -> None:
        is_shared = self.folder.description["vocab"]["shared"]
        if (data.both_directions or data.back_translations) and not is_shared:
            raise ConfigError(
                "the model to fine-tune has a vocabulary a side, so it cannot go both ways"
                + ", which --mono needs; train afresh instead" * bool(data.back_translations)
            )
        if self._pairs == [(theirs := self.languages.directions[0]).reversed()]:
            raise ConfigError(
                f"the model to fine-tune has {theirs.source} as its source and {theirs.target} as "
                "its target; keep that order, and it keeps all its directions"
            )

    def _renamed(self, direction: Direction) -> Direction:
        return Direction(*(self._names.get(language, language) for language in direction))

    def _by_our_names(self, by_language: dict[str, T]) -> dict[str, T]:
        return {self._names.get(name, name): value for name, value in by_language.items()}


def _same_languages(theirs: list[str], ours: list[str]) -> dict[str, str]:
    """From their name to ours: `de` and `German`. Names that are spelt alike match first."""
    names: dict[str, str] = {}
    for spell in fold, language_code:
        for name in ours:
            free = (other for other in theirs if other not in names and spell(other) == spell(name))
            if name not in names.values() and (other := next(free, None)):
                names[other] = name
    return names
