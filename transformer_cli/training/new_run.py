"""A new run, in four steps: read and measure the corpora, learn a tokenizer, encode, and plan."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from transformer_cli.config import Config
from transformer_cli.config.corpus import Corpus
from transformer_cli.corpora.alignment import build_lexicon
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.corpora.dataset import CorpusRecord, Dataset
from transformer_cli.corpora.statistics import count_words
from transformer_cli.corpora.training_text import TextSize, TrainingText, read_training_text
from transformer_cli.device import fused_gain
from transformer_cli.errors import ConfigError, RunError
from transformer_cli.storage import run_life
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.native_folder import NativeFolder
from transformer_cli.storage.pretrained.folder import PretrainedFolder, require_extra
from transformer_cli.storage.run_folder import MODEL, RunFolder, find_model
from transformer_cli.storage.stored_file import FORMAT_VERSION
from transformer_cli.text.direction import Direction
from transformer_cli.text.language_names import language_code
from transformer_cli.text.languages import Languages
from transformer_cli.text.tokenizer import SentencePieceTokenizer
from transformer_cli.text.word_statistics import WordStatistics
from transformer_cli.training.encoding import Encoding
from transformer_cli.training.fine_tuning import Parent
from transformer_cli.training.recipe import Recipe, layer_weights
from transformer_cli.training.request import describe_inputs, record_request
from transformer_cli.training.retention import add_replay
from transformer_cli.training.teacher import teach
from transformer_cli.training.vocabularies import (
    SAMPLE_CHARACTERS,
    extend_tokenizer,
    learn_tokenizer,
)

_LEXICON_CHARACTERS = 700_000
_FEW_PAIRS = 20_000

log = logging.getLogger(__name__)


class Prepared(NamedTuple):
    corpus: CorpusRecord
    tokenizer: SentencePieceTokenizer
    languages: Languages


def create_run(run: RunFolder, request: Config, device: torch.device, speed: float) -> None:
    """Replace whatever run the folder holds, once the new one is known to be sound."""
    folder = _input_model(run, request.training.init, "--init")
    teacher = _input_model(run, request.training.teacher, "--teacher")
    if request.training.lora_rank and not isinstance(folder, PretrainedFolder):
        raise ConfigError("training.lora_rank needs a pretrained model as --init; remove it")
    parent = Parent(folder, request.data) if isinstance(folder, NativeFolder) else None
    config = parent.pass_on_settings(request) if parent else request

    began = time.monotonic()
    taught = teach(run, config, teacher) if teacher else []
    recipe = Recipe(config, speed, folder, (time.monotonic() - began) / 60 if taught else 0)
    staged = run_life.staging(run)
    if isinstance(folder, PretrainedFolder):
        require_extra(folder)
        from transformer_cli.training.pretrained.start import prepare_run

        plan = prepare_run(staged, recipe, folder, taught, device)
    else:
        recipe = replace(recipe, flops_per_second=speed * fused_gain(device))
        prepared = _reusable(run, recipe) or prepare(staged, recipe, parent, taught)
        plan = _plan(staged, recipe, prepared, device)
    staged.write_config(plan)
    record_request(staged, request, plan)
    run_life.begin(run, staged, taught=[Path(corpus.files[0]) for corpus in taught])


def _input_model(run: RunFolder, name: str | None, option: str) -> ModelFolder | None:
    model = find_model(name) if name else None
    if model and run.path.resolve() in (model.home.resolve(), model.path.resolve().parent):
        raise RunError(
            f"training would overwrite the {option} model; give another --out than {run}"
        )
    return model


def _plan(staged: RunFolder, recipe: Recipe, prepared: Prepared, device: torch.device) -> Config:
    """For one of our own Transformers. Writes all of its folder but the weights."""
    corpus, tokenizer, languages = prepared
    plan = recipe.plan(corpus)
    assert plan.model, "the recipe sets it"
    _require_memory(sum(layer_weights(plan.model)), device)
    folder = NativeFolder(staged.path / MODEL, home=staged.path)
    folder.create(plan.model, plan.vocab, tokenizer, languages, plan.data.source_noise)
    is_from_nothing = recipe.config.is_automatic and not (recipe.parent or plan.training.teacher)
    if is_from_nothing and corpus.text.pairs < _FEW_PAIRS:
        pair = "-".join(map(language_code, plan.data.directions[0]))
        log.info(
            f"With only {corpus.text.pairs:,} pairs, a pretrained start may do far better: "
            f"--init hf:Helsinki-NLP/opus-mt-{pair}"
        )
    return plan


def prepare(
    run: RunFolder, recipe: Recipe, parent: Parent | None = None, taught: Sequence[Corpus] = ()
) -> Prepared:
    """Write the encoded examples, and the validation and test sets."""
    config, data, seed = recipe.config, recipe.config.data, recipe.config.training.seed
    identifier = parent.languages.identifier if parent else None
    with read_training_text(data, seed, run.path, identifier, taught) as text:
        text.read_monolingual(recipe.most_mono(), seed, parent.valid if parent else {})
        vocab, directions = recipe.vocabulary(text.size), recipe.directions(text.size)
        translating = data.directions + data.back_translations
        words = count_words(text.sample(SAMPLE_CHARACTERS), translating, data.source_noise > 0)
        words = parent.pass_on_words(words, config) if parent else words
        augmenters = _augmenters(text, config, directions, words)
        if parent:
            tokenizer = extend_tokenizer(parent, text, augmenters, directions, vocab)
        else:
            tokenizer = learn_tokenizer(text, augmenters, directions, vocab)
        encoding = Encoding(run, data, text, tokenizer)
        encoding.write(augmenters, recipe.stride(text.size))
    languages, replayed = replace(encoding.measure_languages(), words=words), (0, 0.0)
    if parent:
        languages = parent.pass_on_languages(languages, config)
        replayed = add_replay(run, config, parent, tokenizer, encoding.parts, text.held_out)
    return Prepared(
        encoding.record(_inputs(recipe, text.size), vocab, replayed), tokenizer, languages
    )


def _augmenters(
    text: TrainingText,
    config: Config,
    directions: list[Direction],
    words: dict[str, WordStatistics],
) -> dict[Direction, Augmenter]:
    """For each language pair."""
    data = config.data
    return {
        pair: Augmenter(
            pair,
            directions,
            data.source_noise,
            build_lexicon(pairs),
            config.training.seed,
            words[pair.source].knows_number if pair.source in words else lambda _: False,
        )
        for pair, pairs in text.sample(_LEXICON_CHARACTERS * len(data.language_pairs)).items()
    }


def _inputs(recipe: Recipe, text: TextSize) -> dict[str, Any]:
    """All that the encoded examples depend on, besides the vocabulary's settings and the stride."""
    training = recipe.config.training
    return describe_inputs(recipe.config) | {
        "vocabulary_from": training.init,
        "taught_by": training.teacher,
        "directions": list(map(str, recipe.directions(text))),
    }


def _reusable(run: RunFolder, recipe: Recipe) -> Prepared | None:
    """What the folder's earlier run prepared, if that is just what this one would."""
    config = recipe.config
    if recipe.parent or config.training.teacher or config.data.mono:
        return None
    try:
        corpus, model = CorpusRecord.read(run), run.model
        if not (
            isinstance(model, NativeFolder)
            and run.version() == FORMAT_VERSION
            and corpus.inputs == _inputs(recipe, corpus.text)
            and corpus.vocab == recipe.vocabulary(corpus.text)
            and corpus.stride <= recipe.stride(corpus.text)
        ):
            return None
        Dataset(run, model.tokenizer)
    except RunError:
        return None
    log.info("The data has not changed; using its encoded form again.")
    return Prepared(corpus, model.tokenizer, model.languages)


def _require_memory(n_weights: int, device: torch.device) -> None:
    try:
        torch.empty(3, n_weights, device=device)  # weights, gradients and momentum
    except (RuntimeError, TypeError):
        raise ConfigError(
            f"a model of {n_weights:,} weights does not fit in memory; make it smaller"
        ) from None
