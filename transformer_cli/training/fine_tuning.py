"""What a fine-tuned model inherits from its parent: settings, limits and statistics."""

import logging
from dataclasses import replace

from transformer_cli.config import Config, DataConfig
from transformer_cli.errors import ConfigError
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.language_names import language_code
from transformer_cli.text.languages import Languages
from transformer_cli.text.word_statistics import WordStatistics

_RETENTION = 0.6

log = logging.getLogger(__name__)


def inherited_keys(request: Config) -> set[str]:
    """The keys of `data` that the parent decides."""
    keys = {"both_directions", "source_noise"} if request.training.init else set()
    return keys - request.data.model_fields_set


def inherit_settings(request: Config, parent: ModelFolder) -> Config:
    theirs = {
        "both_directions": len(parent.languages.directions) > 1,
        "source_noise": parent.description.get("source_noise", 0.0),
    }
    data = request.data.model_copy(update={key: theirs[key] for key in inherited_keys(request)})
    _require_fit(data, parent)
    training = request.training
    if training.retention is None:  # a model for other languages has nothing to retain
        retention = _RETENTION if has_languages_of(data, parent) else 0.0
        training = training.model_copy(update={"retention": retention})
    return request.model_copy(update={"data": data, "training": training})


def inherit_languages(measured: Languages, data: DataConfig, parent: ModelFolder) -> Languages:
    """What was measured on the new corpus, widened so that the parent's kind of text still fits."""
    theirs = parent.languages
    languages = replace(
        measured, longest_source=max(measured.longest_source, theirs.longest_source)
    )
    if not has_languages_of(data, parent):
        return languages
    ratios = zip(measured.length_ratios.items(), theirs.length_ratios.values(), strict=False)
    # The parent may know the same languages by other names.
    log_odds = zip(data.directions[0], theirs.identifier.log_odds.values(), strict=True)
    return replace(
        languages,
        length_ratios=measured.length_ratios | {d: max(a, b) for (d, a), b in ratios},
        identifier=LanguageIdentifier(dict(log_odds)),
    )


def inherit_words(
    counted: dict[str, WordStatistics], data: DataConfig, parent: ModelFolder
) -> dict[str, WordStatistics]:
    """A small corpus alone would call most of what the parent knows rare."""
    if not has_languages_of(data, parent):
        return counted
    theirs = map(parent.languages.words.get, parent.languages.directions[0])
    both = zip(data.directions[0], theirs, strict=True)
    return {language: words.merged(counted[language]) for language, words in both if words}


def _require_fit(data: DataConfig, parent: ModelFolder) -> None:
    theirs = parent.languages.directions[0]
    if data.both_directions and not parent.description["vocab"]["shared"]:
        raise ConfigError(
            "the model to fine-tune has a vocabulary a side, so it cannot go both ways"
        )
    if _is_same(data.source, theirs.target) or _is_same(data.target, theirs.source):
        raise ConfigError(
            f"the model to fine-tune has {theirs.source} as its source and {theirs.target} as "
            "its target; keep that order, and it keeps all its directions"
        )
    if not has_languages_of(data, parent):
        log.warning(f"The model to fine-tune was made for {theirs}, which it will forget.")


def has_languages_of(data: DataConfig, parent: ModelFolder) -> bool:
    return all(map(_is_same, data.directions[0], parent.languages.directions[0]))


def _is_same(language: str, other: str) -> bool:
    return language_code(language) == language_code(other)
