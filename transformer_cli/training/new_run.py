"""A new run, in four steps: read and measure the corpora, learn a tokenizer, encode, and plan."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import torch

from transformer_cli.config import Config, VocabConfig
from transformer_cli.corpora.alignment import build_lexicon
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.corpora.dataset import CorpusRecord, Dataset
from transformer_cli.corpora.side_order import SideOrder
from transformer_cli.corpora.statistics import count_words
from transformer_cli.corpora.training_text import TrainingText, read_training_text
from transformer_cli.device import fused_gain
from transformer_cli.errors import ConfigError, RunError
from transformer_cli.storage import run_life
from transformer_cli.storage.native_folder import NativeFolder
from transformer_cli.storage.pretrained.folder import PretrainedFolder, require_extra
from transformer_cli.storage.run_folder import MODEL, RunFolder, find_model
from transformer_cli.storage.stored_file import FORMAT_VERSION
from transformer_cli.text.language_names import language_code
from transformer_cli.text.languages import Languages
from transformer_cli.text.private_pieces import without_private_pieces
from transformer_cli.text.tokenizer import SentencePieceTokenizer
from transformer_cli.text.vocabulary import Vocabulary
from transformer_cli.training.encoding import Encoding
from transformer_cli.training.fine_tuning import (
    inherit_languages,
    inherit_settings,
    inherit_words,
)
from transformer_cli.training.recipe import Recipe, layer_weights
from transformer_cli.training.request import describe_inputs, record_request
from transformer_cli.training.retention import add_replay

_VOCABULARY_CHARACTERS = 12_000_000
_LEXICON_CHARACTERS = 700_000
_FEW_PAIRS = 20_000

log = logging.getLogger(__name__)


class Prepared(NamedTuple):
    corpus: CorpusRecord
    tokenizer: SentencePieceTokenizer
    languages: Languages


def create_run(run: RunFolder, request: Config, device: torch.device, speed: float) -> None:
    """Replace whatever run the folder holds, once the new one is known to be sound."""
    parent = find_model(request.training.init) if request.training.init else None
    if request.training.lora_rank and not isinstance(parent, PretrainedFolder):
        raise ConfigError("training.lora_rank needs a pretrained model as --init; remove it")
    if parent and run.path.resolve() in (parent.home.resolve(), parent.path.resolve().parent):
        raise RunError(
            f"--init would overwrite the model it starts from; give another --out than {run}"
        )
    staged = run_life.staging(run)
    if isinstance(parent, PretrainedFolder):
        require_extra(parent)
        from transformer_cli.training.pretrained.start import prepare_run

        plan = prepare_run(staged, request, parent, device, speed)
    else:
        assert isinstance(parent, NativeFolder | None)
        config = inherit_settings(request, parent) if parent else request
        plan = _prepare_run(run, staged, Recipe(config, speed * fused_gain(device), parent), device)
    staged.write_config(plan)
    record_request(staged, request, plan)
    run_life.begin(run, staged)


def _prepare_run(run: RunFolder, staged: RunFolder, recipe: Recipe, device: torch.device) -> Config:
    """For one of our own Transformers. Returns the plan."""
    inputs = describe_inputs(recipe.config) | {"vocabulary_from": recipe.config.training.init}
    corpus, tokenizer, languages = _reusable(run, recipe, inputs) or prepare(staged, recipe, inputs)
    plan = recipe.plan(corpus)
    assert plan.model, "the recipe sets it"
    _require_memory(sum(layer_weights(plan.model)), device)
    folder = NativeFolder(staged.path / MODEL, home=staged.path)
    folder.create(plan.model, plan.vocab, tokenizer, languages, plan.data.source_noise)
    if not recipe.parent and corpus.text.pairs < _FEW_PAIRS and recipe.config.is_automatic:
        pair = "-".join(map(language_code, plan.data.directions[0]))
        log.info(
            f"With only {corpus.text.pairs:,} pairs, a pretrained start may do far better: "
            f"--init hf:Helsinki-NLP/opus-mt-{pair}"
        )
    return plan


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
        words = count_words(text.sample(_VOCABULARY_CHARACTERS), data)
        words = inherit_words(words, data, parent) if parent else words
        lexicon = build_lexicon(text.sample(_LEXICON_CHARACTERS))
        known = words.get(data.source)
        augmenter = Augmenter(data, lexicon, seed, known.knows_number if known else lambda _: False)
        if isinstance(recipe.parent, NativeFolder):
            source, target = recipe.parent.tokenizer.source, recipe.parent.tokenizer.target
        else:
            source, target = _learn_vocabularies(text, augmenter, vocab)
        tokenizer = SentencePieceTokenizer(source, target, data.directions)
        encoding = Encoding(run, data, text, tokenizer)
        encoding.write(augmenter, stride)
    languages, replayed = replace(encoding.measure_languages(), words=words), (0, 0.0)
    if recipe.parent:
        languages = inherit_languages(languages, data, recipe.parent)
        replayed = add_replay(run, recipe.config, recipe.parent, tokenizer, encoding.parts)
    return Prepared(encoding.record(inputs, vocab, replayed), tokenizer, languages)


def _reusable(run: RunFolder, recipe: Recipe, inputs: dict[str, Any]) -> Prepared | None:
    """What the folder's earlier run prepared, if that is just what this one would."""
    try:
        corpus, model = CorpusRecord.read(run), run.model
        Dataset(run, model.tokenizer)
    except RunError:
        return None
    if not isinstance(model, NativeFolder):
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
    def learn(augmented: list[str], plain: Iterable[str]) -> Vocabulary:
        return without_private_pieces(Vocabulary.train(augmented, config), plain)

    pairs = text.sample(_VOCABULARY_CHARACTERS)
    examples = list(augmenter.examples(pairs))
    sources, targets = [e.source for e in examples], [e.target for e in examples]
    if config.shared:
        shared = learn(sources + targets, chain.from_iterable(pairs))
        return shared, shared
    return learn(sources, (s for s, _ in pairs)), learn(targets, (t for _, t in pairs))


def _require_memory(n_weights: int, device: torch.device) -> None:
    try:
        torch.empty(3, n_weights, device=device)  # weights, gradients and momentum
    except (RuntimeError, TypeError):
        raise ConfigError(
            f"a model of {n_weights:,} weights does not fit in memory; make it smaller"
        ) from None
