"""A run that starts from a pretrained model: preparing it, and building the model to train."""

import logging
from dataclasses import replace

import torch

from transformer_cli.config import Config, TrainingConfig
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.corpora.side_order import SideOrder
from transformer_cli.corpora.training_text import read_training_text
from transformer_cli.model.pretrained import PretrainedModel
from transformer_cli.storage.pretrained.folder import PretrainedFolder
from transformer_cli.storage.run_folder import MODEL, RunFolder
from transformer_cli.text.languages import Languages
from transformer_cli.training.encoding import Encoding
from transformer_cli.training.fine_tuning import inherited_keys
from transformer_cli.training.pretrained.characters import embed_characters, needed_characters
from transformer_cli.training.pretrained.low_rank import LowRankModel
from transformer_cli.training.pretrained.recipe import PretrainedRecipe
from transformer_cli.training.request import describe_inputs

_ALPHABET_CHARACTERS = 12_000_000
_NO_DROPOUT = dict.fromkeys(
    ["dropout", "dropout_rate", "attention_dropout", "activation_dropout"], 0.0
)
_NO_DROPPED_LAYERS = {"encoder_layerdrop": 0.0, "decoder_layerdrop": 0.0}

log = logging.getLogger(__name__)


def prepare_run(
    run: RunFolder, request: Config, parent: PretrainedFolder, device: torch.device, speed: float
) -> Config:
    """Write the examples, the model folder and the weights to start from. Returns the plan."""
    config = _with_directions_of(parent, request)
    data, seed, recipe = config.data, config.training.seed, PretrainedRecipe(config, speed, parent)
    for direction in data.directions:
        parent.tokenizer.tags.of(direction)
    recipe.require_memory(parent.description["architecture"]["weights"])
    folder = PretrainedFolder(run.path / MODEL, home=run.path)
    order = SideOrder.of_model(parent.languages.identifier, data.directions[0], str(parent))
    with read_training_text(data, seed, run.path, order) as text:
        characters = needed_characters(text.sample(_ALPHABET_CHARACTERS), parent.tokenizer)
        folder.create_from(parent, characters)
        encoding = Encoding(run, data, text, folder.tokenizer)
        augmenter = Augmenter(data, {}, seed, folder.tokenizer.knows_number)
        encoding.write(augmenter, recipe.stride(text.size))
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


def _with_directions_of(parent: PretrainedFolder, request: Config) -> Config:
    """A model that was tuned both ways stays so."""
    if parent.is_tuned and "both_directions" in inherited_keys(request):
        is_two_way = len(parent.languages.directions) > 1
        data = request.data.model_copy(update={"both_directions": is_two_way})
        return request.model_copy(update={"data": data})
    return request


def _as_general_as(parent: Languages, measured: Languages) -> Languages:
    """A corpus of short sentences does not make the model forget long ones."""
    return replace(measured, longest_source=parent.longest_source)
