"""A run that starts from a pretrained model: preparing it, and building the model to train."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import torch

from transformer_cli.config import Config, TrainingConfig
from transformer_cli.config.corpus import Corpus
from transformer_cli.config.data import DataConfig
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.corpora.training_text import read_training_text
from transformer_cli.errors import ConfigError, UserError
from transformer_cli.model.pretrained import PretrainedModel
from transformer_cli.storage.pretrained.folder import PretrainedFolder
from transformer_cli.storage.run_folder import MODEL, RunFolder
from transformer_cli.text.languages import Languages
from transformer_cli.training.encoding import Encoding
from transformer_cli.training.fine_tuning import inherited_keys
from transformer_cli.training.pretrained.characters import embed_characters, needed_characters
from transformer_cli.training.pretrained.low_rank import LowRankModel
from transformer_cli.training.pretrained.recipe import PretrainedRecipe
from transformer_cli.training.recipe import Recipe
from transformer_cli.training.request import describe_inputs

_ALPHABET_CHARACTERS = 12_000_000
_NO_DROPOUT = dict.fromkeys(
    ["dropout", "dropout_rate", "attention_dropout", "activation_dropout"], 0.0
)
_NO_DROPPED_LAYERS = {"encoder_layerdrop": 0.0, "decoder_layerdrop": 0.0}

log = logging.getLogger(__name__)


def prepare_run(
    run: RunFolder,
    general: Recipe,
    parent: PretrainedFolder,
    taught: Sequence[Corpus],
    device: torch.device,
) -> Config:
    """Write the examples, the model folder and the weights to start from. Returns the plan."""
    config = _with_directions_of(parent, general.config)
    recipe = PretrainedRecipe(config, general.flops_per_second, parent, general.minutes_spent)
    data, seed = config.data, config.training.seed
    directions = data.directions + data.back_translations
    _require_directions(parent, data)
    recipe.require_memory(parent.description["architecture"]["weights"])
    folder = PretrainedFolder(run.path / MODEL, home=run.path)
    with read_training_text(data, seed, run.path, parent.languages.identifier, taught) as text:
        text.read_monolingual(recipe.most_mono(), seed, {})
        sample = list(chain(*text.sample(_ALPHABET_CHARACTERS).values()))
        characters = needed_characters(sample, parent.tokenizer)
        folder.create_from(parent, characters)
        encoding = Encoding(run, data, text, folder.tokenizer)
        knows_number = folder.tokenizer.knows_number
        augmenters = {
            pair: Augmenter(pair, directions, data.source_noise, {}, seed, knows_number)
            for pair in data.language_pairs
        }
        encoding.write(augmenters, recipe.stride(text.size))
    folder.narrow_to(_as_general_as(parent.languages, encoding.measure_languages()))
    corpus = encoding.record(describe_inputs(config), config.vocab)

    model = parent.read_model()
    if characters:
        log.info(
            f"Adding {len(characters)} characters to the vocabulary: {' '.join(characters[:40])}"
        )
        embed_characters(model, characters, folder.tokenizer)
    folder.write_weights(model.weights(), step=0, file=run.start_file)
    return recipe.plan_for(model, corpus, device)


def model_to_train(run: RunFolder, config: TrainingConfig, dtype: torch.dtype) -> PretrainedModel:
    folder = PretrainedFolder(run.path / MODEL, home=run.path)
    settings = _NO_DROPPED_LAYERS | (_NO_DROPOUT if config.lora_rank else {})
    model = folder.build_model(folder.read_weights(run.start_file), **settings)
    if not config.lora_rank:
        return model
    return LowRankModel(model.library, config.lora_rank, 1 - (config.retention or 0), dtype).eval()


def _require_directions(parent: PretrainedFolder, data: DataConfig) -> None:
    for direction in data.directions:
        parent.tokenizer.tags.of(direction)
    try:
        for direction in data.back_translations:
            parent.tokenizer.tags.of(direction)
    except UserError as error:
        raise ConfigError(f"--mono needs the reverse direction too, but {error}") from None


def _with_directions_of(parent: PretrainedFolder, request: Config) -> Config:
    """A model that was tuned both ways stays so."""
    if parent.is_tuned and "both_directions" in inherited_keys(request):
        data = request.data.model_copy(update={"both_directions": parent.languages.is_two_way})
        return request.model_copy(update={"data": data})
    return request


def _as_general_as(parent: Languages, measured: Languages) -> Languages:
    """A corpus of short sentences does not make the model forget long ones."""
    return replace(measured, longest_source=parent.longest_source)
