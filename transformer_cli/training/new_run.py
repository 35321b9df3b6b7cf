"""A new run, in four steps: read and measure the corpora, learn a tokenizer, encode, and plan."""

import logging
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import torch

from transformer_cli.config import Config, DataConfig, VocabConfig
from transformer_cli.corpora.alignment import build_lexicon
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.corpora.dataset import CorpusRecord, Dataset, append_examples
from transformer_cli.corpora.side_order import SideOrder
from transformer_cli.corpora.statistics import count_words
from transformer_cli.corpora.training_text import TrainingText, read_training_text
from transformer_cli.errors import ConfigError, InputError, RunError
from transformer_cli.storage import run_life
from transformer_cli.storage.run_folder import RunFolder, find_model
from transformer_cli.storage.stored_file import FORMAT_VERSION
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.languages import Languages
from transformer_cli.text.tokenizer import SentencePieceTokenizer
from transformer_cli.text.vocabulary import Vocabulary
from transformer_cli.text.word_statistics import WordStatistics
from transformer_cli.training.fine_tuning import (
    add_replay,
    inherit_languages,
    inherit_settings,
    inherit_words,
)
from transformer_cli.training.recipe import Recipe, layer_weights
from transformer_cli.training.request import describe_inputs, record_request

_VOCABULARY_CHARACTERS = 12_000_000
_LEXICON_CHARACTERS = 700_000
_STATISTICS_CHARACTERS = 200_000
_LEAST_LENGTH_LIMIT = 24  # tokens; a small corpus says little about what a model can take

log = logging.getLogger(__name__)


class Prepared(NamedTuple):
    corpus: CorpusRecord
    tokenizer: SentencePieceTokenizer
    languages: Languages


def create_run(run: RunFolder, request: Config, device: torch.device, speed: float) -> None:
    """Replace whatever run the folder holds, once the new one is known to be sound."""
    parent = find_model(request.training.init) if request.training.init else None
    if parent and run.path.resolve() in (parent.home.resolve(), parent.path.resolve().parent):
        raise RunError(
            f"--init would overwrite the model it starts from; give another --out than {run}"
        )
    config = inherit_settings(request, parent) if parent else request
    recipe, staged = Recipe(config, speed, parent), run_life.staging(run)
    inputs = describe_inputs(config) | {"vocabulary_from": request.training.init}
    corpus, tokenizer, languages = _reusable(run, recipe, inputs) or prepare(staged, recipe, inputs)
    plan = recipe.plan(corpus)
    assert plan.model, "the recipe sets it"
    _require_memory(sum(layer_weights(plan.model)), device)
    staged.model.create(plan.model, plan.vocab, tokenizer, languages, plan.data.source_noise)
    staged.write_config(plan)
    record_request(staged, request, plan)
    run_life.begin(run, staged)


def prepare(run: RunFolder, recipe: Recipe, inputs: dict[str, Any]) -> Prepared:
    """Write the encoded examples, and the validation and test sets."""
    data, seed = recipe.config.data, recipe.config.training.seed
    order = None
    if parent := recipe.parent:
        order = SideOrder.of_model(
            parent.languages.identifier, data.directions[0], "the model to start from"
        )
    with read_training_text(data, seed, run.path, order) as text:
        vocab, stride = recipe.vocabulary(text.size), recipe.stride(text.size)
        if stride > 1:
            log.info(f"The time allows only a part of the corpus; using one pair in {stride}.")
        words = count_words(text.sample(_VOCABULARY_CHARACTERS), data)
        words = inherit_words(words, data, parent) if parent else words
        lexicon = build_lexicon(text.sample(_LEXICON_CHARACTERS))
        augmenter = Augmenter(data, lexicon, seed, words.get(data.source))
        if recipe.parent:
            source, target = recipe.parent.tokenizer.source, recipe.parent.tokenizer.target
        else:
            source, target = _learn_vocabularies(text, augmenter, vocab)
        tokenizer = SentencePieceTokenizer(source, target, data.directions)
        sizes = [
            append_examples(run, augmenter.examples(pairs), tokenizer)
            for pairs in text.corpora(stride)
        ]
    if not any(sizes):
        names = ", ".join(corpus.name for corpus in data.train)
        raise InputError(f"{names}: every pair has too many tokens; use shorter sentences")

    run.valid.write(text.valid)
    run.test.write(text.test)
    longest = int(np.quantile(Dataset(run, tokenizer).lengths[:, 0], 0.999))
    languages, replayed = _measure_languages(data, text, tokenizer, longest, words), (0, 0.0)
    parts = [(size, corpus.weight) for size, corpus in zip(sizes, data.train, strict=True)]
    if recipe.parent:
        languages = inherit_languages(languages, data, recipe.parent)
        replayed = add_replay(run, recipe.config, recipe.parent, tokenizer, parts)
    n_source, n_target = Dataset(run, tokenizer).tokens_an_epoch([*parts, replayed])
    record = CorpusRecord(
        inputs=inputs,
        text=text.size,
        vocab=vocab,
        stride=stride,
        cleaning=asdict(text.cleaning),
        sizes=sizes,
        replayed=replayed,
        source_tokens=n_source,
        target_tokens=n_target,
    )
    run.corpus.write(record.model_dump())
    return Prepared(record, tokenizer, languages)


def _reusable(run: RunFolder, recipe: Recipe, inputs: dict[str, Any]) -> Prepared | None:
    """What the folder's earlier run prepared, if that is just what this one would."""
    try:
        corpus, model = CorpusRecord.read(run), run.model
        Dataset(run, model.tokenizer)
    except RunError:
        return None
    vocab, stride = recipe.vocabulary(corpus.text), recipe.stride(corpus.text)
    is_same = corpus.inputs == inputs and corpus.vocab == vocab and corpus.stride <= stride
    if not is_same or recipe.parent or run.version() != FORMAT_VERSION:
        return None
    log.info("The data has not changed; using its encoded form again.")
    return Prepared(corpus, model.tokenizer, model.languages)


def _learn_vocabularies(
    text: TrainingText, augmenter: Augmenter, config: VocabConfig
) -> tuple[Vocabulary, Vocabulary]:
    examples = list(augmenter.examples(text.sample(_VOCABULARY_CHARACTERS)))
    sources, targets = [e.source for e in examples], [e.target for e in examples]
    if config.shared:
        shared = Vocabulary.train(sources + targets, config)
        return shared, shared
    return Vocabulary.train(sources, config), Vocabulary.train(targets, config)


def _measure_languages(
    data: DataConfig,
    text: TrainingText,
    tokenizer: SentencePieceTokenizer,
    longest: int,
    words: dict[str, WordStatistics],
) -> Languages:
    sources, targets = (
        " ".join(side) for side in zip(*text.sample(_STATISTICS_CHARACTERS), strict=True)
    )
    ratio = len([*tokenizer.target.encode(targets)]) / len([*tokenizer.source.encode(sources)])
    return Languages(
        dict(zip(data.directions, (round(ratio, 3), round(1 / ratio, 3)), strict=False)),
        longest_source=max(_LEAST_LENGTH_LIMIT, longest),
        identifier=LanguageIdentifier.learn({data.source: sources, data.target: targets}),
        words=words,
    )


def _require_memory(n_weights: int, device: torch.device) -> None:
    try:
        torch.empty(3, n_weights, device=device)  # weights, gradients and momentum
    except (RuntimeError, TypeError):
        raise ConfigError(
            f"a model of {n_weights:,} weights does not fit in memory; make it smaller"
        ) from None
