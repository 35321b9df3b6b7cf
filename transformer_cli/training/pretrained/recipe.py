"""Chooses how to tune a pretrained model. docs/pretrained.md gives these rules in words."""

import math
from dataclasses import dataclass
from statistics import median

import torch
from torch import nn

from transformer_cli.config import Config, TrainingConfig, VocabConfig
from transformer_cli.corpora.dataset import CorpusRecord
from transformer_cli.corpora.training_text import TextSize
from transformer_cli.errors import ConfigError
from transformer_cli.evaluation.validation_set import MAX_TOKENS as VALIDATION_TOKENS
from transformer_cli.memory import machine_memory, require_memory
from transformer_cli.model.pretrained import PretrainedModel
from transformer_cli.training.recipe import Recipe, Size, batch_tokens, clamp, fill

_MAX_EPOCHS = 8
_RANK = 32
_LOW_RANK_RATE = 3e-3
_FULL_RATE = 1e-3  # as a share of a typical weight
_RETENTION = 0.5
_TOKENS_FOR_ALL_WEIGHTS = 3_000_000  # distinct ones in reach; about 100,000 pairs

# At the peak. Low rank: the start, its copy to compute with, the sum, and its conversion.
_BYTES_A_WEIGHT_AT_LOW_RANK, _BYTES_A_WEIGHT_IN_FULL = 14, 26
_BYTES_A_WEIGHT_ON_A_GPU = 18
_BYTES_A_WEIGHT_FOR_A_SNAPSHOT = 8  # beside those of training
_USABLE_MEMORY = 0.8


@dataclass(frozen=True)
class PretrainedRecipe(Recipe):
    def __post_init__(self) -> None:
        if self.config.model or self.config.vocab != VocabConfig():
            raise ConfigError(
                "a pretrained model brings its own shape and vocabulary; "
                "remove the settings under model and vocab"
            )

    def require_memory(self, n_weights: int) -> None:
        each = _bytes_a_weight(self.config.training)
        require_memory(each * n_weights, machine_memory(), f"tuning {self.parent}")

    def plan_for(
        self, model: PretrainedModel, corpus: CorpusRecord, device: torch.device
    ) -> Config:
        """The config with nothing left open."""
        training = self._with_budget(corpus.text)
        size = Size.of(corpus)._replace(vocabulary=0)
        if not training.max_steps:
            tokens = self._tokens(model.config, size, training)
            training = fill(training, batch_tokens=batch_tokens(tokens, size))
        tokens = self._tokens(model.config, size, training)
        is_plenty = min(tokens, corpus.target_tokens) >= _TOKENS_FOR_ALL_WEIGHTS
        training = fill(training, lora_rank=0 if is_plenty and _fits(model, device) else _RANK)
        # Validations cost a few percent of the run, and a short run is judged at its end alone.
        between = max(50 * VALIDATION_TOKENS, tokens / 20) / training.batch_tokens
        training = fill(
            training,
            optimizer="adamw",
            learning_rate=_LOW_RANK_RATE if training.lora_rank else _full_rate(model),
            retention=0.0 if is_plenty else _RETENTION,
            weight_decay=0.0,
            label_smoothing=0.0,
            validate_every=min(math.ceil(between), 5000),
        )
        return self.config.model_copy(update={"training": training})

    def _with_budget(self, text: TextSize) -> TrainingConfig:
        training = self.config.training
        if training.max_steps or training.max_epochs:
            return training
        minutes = round(clamp(math.sqrt(text.words) / 30, 5, 60) + self.minutes_spent)
        return fill(training, max_minutes=minutes, max_epochs=_MAX_EPOCHS)


def has_room_for_a_snapshot(n_weights: int, training: TrainingConfig) -> bool:
    each = _bytes_a_weight(training) + _BYTES_A_WEIGHT_FOR_A_SNAPSHOT
    return each * n_weights < _USABLE_MEMORY * machine_memory()


def _bytes_a_weight(training: TrainingConfig) -> int:
    return _BYTES_A_WEIGHT_IN_FULL if training.lora_rank == 0 else _BYTES_A_WEIGHT_AT_LOW_RANK


def _fits(model: PretrainedModel, device: torch.device) -> bool:
    """Whether there is memory to train every weight."""
    n_weights = sum(weight.numel() for weight in model.parameters())
    on_gpu = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else math.inf
    room = machine_memory() / _BYTES_A_WEIGHT_IN_FULL, on_gpu / _BYTES_A_WEIGHT_ON_A_GPU
    return n_weights < _USABLE_MEMORY * min(room)


def _full_rate(model: PretrainedModel) -> float:
    """AdamW moves each weight by about the rate, and T5's weights are far larger than Marian's."""
    matrices = (module.weight for module in model.modules() if isinstance(module, nn.Linear))
    return float(f"{_FULL_RATE * median(matrix.std().item() for matrix in matrices):.2g}")
