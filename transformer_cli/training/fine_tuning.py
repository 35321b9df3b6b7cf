"""What a fine-tuned model inherits from its parent, and the replay that keeps its general skill."""

import logging
from dataclasses import replace

import numpy as np

from transformer_cli.config import Config, DataConfig, TrainingConfig
from transformer_cli.corpora.dataset import CorpusRecord, Dataset, Part, append_encoded
from transformer_cli.errors import ConfigError, RunError
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.language_names import language_code
from transformer_cli.text.languages import Languages
from transformer_cli.text.tokenizer import SentencePieceTokenizer
from transformer_cli.text.word_statistics import WordStatistics

_RETENTION = 0.5
_ANCHOR_PULL = 20.0
_MAX_REPLAYED = 200_000  # examples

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
        retention = _RETENTION if _has_languages_of(data, parent) else 0.0
        training = training.model_copy(update={"retention": retention})
    return request.model_copy(update={"data": data, "training": training})


def inherit_languages(measured: Languages, data: DataConfig, parent: ModelFolder) -> Languages:
    """What was measured on the new corpus, widened so that the parent's kind of text still fits."""
    theirs = parent.languages
    languages = replace(
        measured, longest_source=max(measured.longest_source, theirs.longest_source)
    )
    if not _has_languages_of(data, parent):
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
    if not _has_languages_of(data, parent):
        return counted
    theirs = map(parent.languages.words.get, parent.languages.directions[0])
    both = zip(data.directions[0], theirs, strict=True)
    return {language: words.merged(counted[language]) for language, words in both if words}


def add_replay(
    run: RunFolder,
    config: Config,
    parent: ModelFolder,
    tokenizer: SentencePieceTokenizer,
    own: list[Part],
) -> Part:
    """Append examples that the parent learnt from to the run's own, and take its validation set."""
    share, data = config.training.retention, config.data
    if not _has_languages_of(data, parent) or not (home := _run_of(parent)):
        return 0, 0.0
    _, n_own_tokens = Dataset(run, tokenizer).tokens_an_epoch(own)
    run.parent_valid.write(home.parent_valid.read() or home.valid.read())
    if not share:
        return 0, 0.0

    theirs, seed = Dataset(home, parent.tokenizer), config.training.seed
    drawn = np.random.default_rng(seed).permutation(len(theirs.lengths))[:_MAX_REPLAYED]
    ends, held_out = tokenizer.source_ends.values(), _held_out(run, data, tokenizer)
    examples = (
        (source, target)
        for source, target in (theirs[example] for example in np.sort(drawn))
        if source[-1] in ends and held_out.isdisjoint([tuple(source[:-1]), tuple(target[:-1])])
    )
    if not (count := append_encoded(run, examples, tokenizer)):
        return 0, 0.0
    log.info(f"Replaying {count:,} examples from {home}, so that the model keeps what it knows.")
    wanted = share / (1 - share) * n_own_tokens
    return count, min(1.0, float(wanted / Dataset(run, tokenizer).lengths[-count:, 1].sum()))


def anchor_pull(config: TrainingConfig) -> float:
    """With no examples to replay, weights decay this fast towards the parent's."""
    share = config.retention or 0.0
    return _ANCHOR_PULL * share / (1 - share)


def _run_of(model: ModelFolder) -> RunFolder | None:
    """The run that this model lies in, if it still has its examples."""
    for run in RunFolder(model.home), RunFolder(model.path.parent):
        if run.exists() and run.model.path == model.path:
            try:
                CorpusRecord.read(run)
                Dataset(run, model.tokenizer)
            except RunError:
                return None
            return run
    return None


def _held_out(
    run: RunFolder, data: DataConfig, tokenizer: SentencePieceTokenizer
) -> set[tuple[int, ...]]:
    """The ids of each sentence that the run is judged on, without the end token."""
    pairs, direction = run.valid.read() + run.test.read(), data.directions[0]
    sources = tokenizer.encode_sources([source for source, _ in pairs], direction)
    targets = tokenizer.encode_targets([target for _, target in pairs], direction)
    return {tuple(ids[:-1]) for ids in sources + targets}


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
    if not _has_languages_of(data, parent):
        log.warning(f"The model to fine-tune was made for {theirs}, which it will forget.")


def _has_languages_of(data: DataConfig, parent: ModelFolder) -> bool:
    return all(map(_is_same, data.directions[0], parent.languages.directions[0]))


def _is_same(language: str, other: str) -> bool:
    return language_code(language) == language_code(other)
