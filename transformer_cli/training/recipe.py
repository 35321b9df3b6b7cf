"""Chooses what the user left open, from the corpus, the budget and the machine's speed.

docs/recipe.md gives these rules in words.
"""

import logging
import math
from dataclasses import dataclass
from typing import Any, TypeVar

from transformer_cli.config import Config, ModelConfig, Section, TrainingConfig, VocabConfig
from transformer_cli.corpora.dataset import CorpusRecord
from transformer_cli.corpora.training_text import TextSize
from transformer_cli.errors import ConfigError
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.training.validation import MAX_TOKENS as VALIDATION_TOKENS

_DEFAULT_STEPS = 2000
_MAX_EPOCHS = 200
_TOKENS_A_WEIGHT = 2.2  # the least training that makes a weight worth having
_WEIGHTS_A_TOKEN = 12  # the most weights that a corpus's tokens can pin down
_FINE_TUNING_RATE = 0.3

# The decoder stays shallow, since translating runs it once for each token.
_MODELS = [
    ModelConfig(
        d_model=d_model, d_ff=d_ff, n_heads=n_heads, n_layers=n_encoder, n_decoder_layers=n_decoder,
        norm="pre", tie_embeddings=True,
    )
    for d_model, d_ff, n_heads, n_encoder, n_decoder in [
        (96, 192, 4, 2, 1),
        (128, 256, 4, 3, 1),
        (128, 256, 4, 3, 2),
        (160, 320, 4, 4, 2),
        (192, 512, 4, 4, 2),
        (256, 768, 4, 5, 2),
        (384, 1536, 6, 6, 2),
        (512, 2048, 8, 6, 3),
        (768, 3072, 12, 8, 3),
    ]
]  # fmt: skip

S = TypeVar("S", bound=Section)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    config: Config  # as the user gave it
    flops_per_second: float  # that all ranks together can put into the model
    parent: ModelFolder | None = None  # the model to fine-tune

    def __post_init__(self) -> None:
        if not self.parent:
            return
        ours, theirs = self.config.data, self.parent.languages.directions[0]
        if ours.both_directions and not self.parent.description["vocab"]["shared"]:
            raise ConfigError(
                "the model to fine-tune has a vocabulary a side, so it cannot go both ways"
            )
        if (
            ours.source.lower() == theirs.target.lower()
            or ours.target.lower() == theirs.source.lower()
        ):
            raise ConfigError(
                f"the model to fine-tune has {theirs.source} as its source and {theirs.target} as "
                "its target; keep that order, and set data.both_directions if it has both"
            )
        if (ours.source, ours.target) != (theirs.source, theirs.target):
            log.warning(f"The model to fine-tune was made for {theirs.source} to {theirs.target}.")

    def vocabulary(self, text: TextSize) -> VocabConfig:
        if self.parent:
            return _inherit(
                "vocab", VocabConfig(**self.parent.description["vocab"]), self.config.vocab
            )
        if self.config.model:
            return self.config.vocab
        flops = self._flops(self._with_budget(text))
        ceiling = 9000 if flops < 1e15 else 16_000 if flops < 1e17 else 32_000
        # One a side makes the output layer smaller. Sharing lets a large model copy rare names.
        vocab = _fill(self.config.vocab, shared=self.config.data.both_directions or flops >= 1e15)
        size = _clamp(8.5 * math.sqrt(text.words), 3000, ceiling) * (1 if vocab.shared else 0.65)
        return _fill(vocab, size=int(round(size + text.alphabet, -2)))

    def stride(self, text: TextSize) -> int:
        """Encode one pair in this many, when time would not let even a small model see more."""
        minutes = self._with_budget(text).max_minutes or math.inf
        words_in_reach = 60 * minutes * self.flops_per_second / 2e6
        return max(1, int(text.words / max(words_in_reach, 2e6)))

    def plan(self, corpus: CorpusRecord) -> Config:
        """The config with nothing left open."""
        training = self._with_budget(corpus.text)
        model = self._shape(corpus, training)
        tokens = self._tokens(model, corpus, training)
        if not self.config.model:
            model = model.model_copy(update={"dropout": _dropout(tokens / corpus.target_tokens)})
            if not training.max_steps:
                training = _fill(training, batch_tokens=_batch_tokens(tokens, corpus))
        steps = tokens / training.batch_tokens
        rate = _learning_rate(model, training.optimizer, steps)
        # At most 20 validations, and at least 3; between those, as many as cost 4% of the run.
        affordable = 25 * VALIDATION_TOKENS / training.batch_tokens
        training = _fill(
            training,
            learning_rate=float(f"{rate * (_FINE_TUNING_RATE if self.parent else 1):.2g}"),
            validate_every=math.ceil(_clamp(affordable, min(steps / 20, 5000), steps / 3)),
        )
        return self.config.model_copy(
            update={"vocab": corpus.vocab, "model": model, "training": training}
        )

    def _with_budget(self, text: TextSize) -> TrainingConfig:
        training = self.config.training
        if self.config.model:
            has_budget = training.max_steps or training.max_epochs or training.max_minutes
            return training if has_budget else _fill(training, max_steps=_DEFAULT_STEPS)
        if training.max_steps or training.max_epochs:
            return training
        minutes = round(_clamp(math.sqrt(text.words) / 100, 1, 60))
        return _fill(training, max_minutes=minutes, max_epochs=_MAX_EPOCHS)

    def _shape(self, corpus: CorpusRecord, training: TrainingConfig) -> ModelConfig:
        if self.parent:
            architecture = ModelConfig(**self.parent.description["architecture"])
            return _inherit("model", architecture, self.config.model)
        justified = [
            model
            for model in _MODELS
            if _TOKENS_A_WEIGHT * sum(layer_weights(model)) <= self._tokens(model, corpus, training)
            and sum(layer_weights(model)) <= _WEIGHTS_A_TOKEN * corpus.target_tokens
        ]
        return self.config.model or (justified or _MODELS[:1])[-1]

    def _flops(self, training: TrainingConfig) -> float:
        """The time budget in arithmetic, or 0 if there is none."""
        return 60 * (training.max_minutes or 0) * self.flops_per_second

    def _tokens(self, model: ModelConfig, corpus: CorpusRecord, training: TrainingConfig) -> float:
        """How many target tokens the budget buys. Training costs six operations a weight."""
        for_source, for_target = layer_weights(model)
        sources_a_target = corpus.source_tokens / corpus.target_tokens
        cost = 6 * (for_source * sources_a_target + for_target + model.d_model * corpus.vocab.size)
        return min(
            (training.max_steps or math.inf) * training.batch_tokens,
            (training.max_epochs or math.inf) * corpus.target_tokens,
            (self._flops(training) or math.inf) / cost,
        )


def layer_weights(model: ModelConfig) -> tuple[int, int]:
    """How many of the layers' weights a source token passes, and how many a target token."""
    square, feed_forward = model.d_model**2, 2 * model.d_model * model.d_ff
    encoder, keys_values = (
        model.n_layers * (4 * square + feed_forward),
        model.decoder_depth * 2 * square,
    )
    return encoder + keys_values, model.decoder_depth * (6 * square + feed_forward)


def _inherit(title: str, parent: S, wanted: S | None) -> S:
    """A section of the model to fine-tune. Only its dropout can change."""
    changes = wanted.model_dump(exclude_unset=True) if wanted else {}
    for key, value in changes.items():
        if not key.endswith("dropout") and value != (fixed := getattr(parent, key)):
            raise ConfigError(f"{title}.{key} is {fixed} in the model to fine-tune; leave it so")
    return parent.model_copy(update=changes)


def _dropout(epochs: float) -> float:
    """None while most of what the model sees is new, then more as the epochs double."""
    return round(_clamp(0.07 * math.log2(epochs / 4), 0.0, 0.3), 2)


def _batch_tokens(tokens: float, corpus: CorpusRecord) -> int:
    wanted = min(0.8 * math.sqrt(tokens), corpus.target_tokens / 16)
    return 128 * round(_clamp(wanted, 512, 32_768) / 128)


def _learning_rate(model: ModelConfig, optimizer: str, steps: float) -> float:
    rate = 0.01 * min(1.0, 128 / model.d_model) * min(1.0, 1500 / steps) ** 0.25
    return float(rate * (0.4 if optimizer == "adamw" else 1) * (0.5 if model.norm == "post" else 1))


def _fill(section: S, **choices: Any) -> S:
    """Apply the choices for which the user has set no value."""
    given = section.model_dump(exclude_unset=True, exclude_none=True)
    return section.model_copy(
        update={key: value for key, value in choices.items() if key not in given}
    )


def _clamp(value: float, lowest: float, highest: float) -> float:
    return max(lowest, min(highest, value))
