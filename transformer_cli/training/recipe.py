"""Chooses what the user left open, from the corpus, the budget and the machine's speed.

docs/recipe.md gives these rules in words.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from transformer_cli.config import Config, ModelConfig, TrainingConfig, VocabConfig
from transformer_cli.config.section import Section
from transformer_cli.corpora.dataset import CorpusRecord
from transformer_cli.corpora.training_text import TextSize
from transformer_cli.errors import ConfigError
from transformer_cli.evaluation.validation_set import MAX_TOKENS as VALIDATION_TOKENS
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.text.direction import Direction

VALIDATION_COST = 3  # of a token, in tokens of training

_DEFAULT_STEPS = 2000
_MAX_EPOCHS = 200
_WEIGHTS_A_TOKEN = 12  # the most weights that a corpus's tokens can pin down
_FINE_TUNING_RATE = 0.45
_TOKENS_A_WORD = 1.2
_EPOCHS_TO_OVERFIT = 16
_FEW_WORDS, _MANY_EPOCHS = 60_000, 50
_LEAST_MONO, _MAX_MONO = 1000, 2_000_000  # sentences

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


class Size(NamedTuple):
    source_tokens: float  # in one epoch
    target_tokens: float
    vocabulary: int

    @classmethod
    def of(cls, corpus: CorpusRecord) -> "Size":
        mono = corpus.mono_tokens
        return cls(corpus.source_tokens + mono, corpus.target_tokens + mono, corpus.vocab.size)


class Work(NamedTuple):
    operations: float
    epochs: float


@dataclass(frozen=True)
class Recipe:
    config: Config  # as the user gave it
    flops_per_second: float  # that all ranks together can put into the model
    parent: ModelFolder | None = None  # the model to fine-tune
    minutes_spent: float = 0.0  # by a teacher

    def directions(self, text: TextSize) -> list[Direction]:
        """Those to train. The model offers only the ones that the user asked for."""
        data = self.config.data
        helping = [d.reversed() for d in data.directions if self._learns_reverse(text)]
        return list(dict.fromkeys(data.directions + data.back_translations + helping))

    def most_mono(self) -> int:
        """How many monolingual sentences there is time to back-translate and learn."""
        return int(min(self._words_in_reach(self.config.training) / 100, _MAX_MONO)) + _LEAST_MONO

    def vocabulary(self, text: TextSize) -> VocabConfig:
        if self.parent:
            return _inherit(
                "vocab", VocabConfig(**self.parent.description["vocab"]), self.config.vocab
            )
        if not self.config.is_automatic:
            return self.config.vocab
        flops = self._estimate(text).operations
        ceiling = 9000 if flops < 1e15 else 16_000 if flops < 1e17 else 32_000
        # One a side makes the output layer smaller. Sharing lets a large model copy rare names.
        directions = self.directions(text)
        is_two_way = any(direction.reversed() in directions for direction in directions)
        vocab = fill(self.config.vocab, shared=is_two_way or flops >= 1e15)
        size = clamp(8.5 * math.sqrt(text.words - text.mono_words), 3000, ceiling) * (
            1 if vocab.shared else 0.65
        )
        return fill(vocab, size=int(round(size + text.alphabet, -2)))

    def stride(self, text: TextSize) -> int:
        """Encode one pair in this many, when time would not let even a small model see more."""
        words = text.words - text.mono_words
        return max(1, int(words / max(self._words_in_reach(self._with_budget(text)), 2e6)))

    def plan(self, corpus: CorpusRecord) -> Config:
        """The config with nothing left open."""
        training = self._with_budget(corpus.text)
        size = Size.of(corpus)
        model = self._shape(size, training)
        if self.config.is_automatic:
            tokens = self._tokens(model, size, training)
            if not training.retention:  # a change of dropout would cost some of the parent's skill
                epochs = tokens / size.target_tokens
                model = model.model_copy(update={"dropout": _dropout(epochs)})
                if corpus.vocab.type in ("bpe", "unigram") and not self.parent:
                    training = fill(training, subword_dropout=_subword_dropout(epochs))
                if epochs > _EPOCHS_TO_OVERFIT:
                    training = fill(training, weight_decay=0.2)
            if not training.max_steps:
                n_tasks = 2 if corpus.replayed[0] else 1
                training = fill(training, batch_tokens=n_tasks * batch_tokens(tokens, size))
            model = _changed(model, self.config.model)
        if training.retention:  # to decay towards zero is to forget
            training = fill(training, weight_decay=0.0)
        tokens = self._tokens(model, size, training)
        steps = tokens / training.batch_tokens
        rate = _learning_rate(model, training.optimizer, steps)
        # At most 20 validations, and at least 3; between those, as many as cost 4% of the run.
        affordable = 25 * VALIDATION_COST * VALIDATION_TOKENS / training.batch_tokens
        training = fill(
            training,
            learning_rate=float(f"{rate * (_FINE_TUNING_RATE if self.parent else 1):.2g}"),
            validate_every=math.ceil(clamp(affordable, min(steps / 20, 5000), steps / 3)),
        )
        return self.config.model_copy(
            update={"vocab": corpus.vocab, "model": model, "training": training}
        )

    def _learns_reverse(self, text: TextSize) -> bool:
        """Where data is short and time is not, the reverse direction is more to learn from."""
        config = self.config
        if self.parent or config.training.teacher or config.training.max_epochs:
            return False
        is_small = text.words < _FEW_WORDS * len(config.data.language_pairs)
        is_free = config.is_automatic and config.vocab.shared
        return is_free and is_small and self._estimate(text).epochs >= _MANY_EPOCHS

    def _operations(self, training: TrainingConfig) -> float:
        """How many the time allows."""
        minutes = training.max_minutes or math.inf
        return 60 * max(minutes - self.minutes_spent, 0.1 * minutes) * self.flops_per_second

    def _words_in_reach(self, training: TrainingConfig) -> float:
        """For a small model, in one epoch."""
        return self._operations(training) / 2e6

    def _with_budget(self, text: TextSize) -> TrainingConfig:
        training = self.config.training
        if not self.config.is_automatic:
            has_budget = training.max_steps or training.max_epochs or training.max_minutes
            return training if has_budget else fill(training, max_steps=_DEFAULT_STEPS)
        if training.max_steps or training.max_epochs:
            return training
        minutes = round(clamp(math.sqrt(text.words) / 100, 1, 60) + self.minutes_spent)
        return fill(training, max_minutes=minutes, max_epochs=_MAX_EPOCHS)

    def _shape(self, size: Size, training: TrainingConfig) -> ModelConfig:
        if self.parent:
            architecture = ModelConfig(**self.parent.description["architecture"])
            return _inherit("model", architecture, self.config.model)
        if self.config.model and not self.config.is_automatic:
            return self.config.model
        justified = [
            model
            for model in _MODELS
            if sum(layer_weights(model)) <= _weights_worth(self._tokens(model, size, training))
            and sum(layer_weights(model)) <= _WEIGHTS_A_TOKEN * size.target_tokens
        ]
        return (justified or _MODELS[:1])[-1]

    def _estimate(self, text: TextSize) -> Work:
        """About how much the run will do, whatever the unit of its budget."""
        training, a_side = self._with_budget(text), _TOKENS_A_WORD * text.words / 2
        size = Size(a_side or 1, a_side or 1, self.config.vocab.size)
        model = self._shape(size, training)
        tokens = self._tokens(model, size, training)
        return Work(tokens * _cost(model, size), tokens / size.target_tokens)

    def _tokens(self, model: ModelConfig, size: Size, training: TrainingConfig) -> float:
        """How many target tokens the budget buys."""
        return min(
            (training.max_steps or math.inf) * training.batch_tokens,
            (training.max_epochs or math.inf) * size.target_tokens,
            self._operations(training) / _cost(model, size),
        )


def _weights_worth(tokens: float) -> float:
    """The most weights that so much training repays. A longer run wants more tokens for each."""
    return tokens / clamp(math.sqrt(tokens) / 750, 1.3, 5)


def _cost(model: ModelConfig, size: Size) -> float:
    """Operations for each target token. Training takes six a weight."""
    for_source, for_target = layer_weights(model)
    sources_a_target = size.source_tokens / size.target_tokens
    return 6 * (for_source * sources_a_target + for_target + model.d_model * size.vocabulary)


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


def _changed(planned: ModelConfig, changes: ModelConfig | None) -> ModelConfig:
    model = planned.model_copy(update=changes.model_dump(exclude_unset=True) if changes else {})
    if model.d_model % model.n_heads:
        raise ConfigError(
            f"--set: the plan would have d_model {model.d_model} and n_heads {model.n_heads}; "
            "set both, so that the first is a multiple of the second"
        )
    return model


def _dropout(epochs: float) -> float:
    """None while most of what the model sees is new, then more as the epochs double."""
    return round(clamp(0.07 * math.log2(epochs / 4), 0.0, 0.3), 2)


def _subword_dropout(epochs: float) -> float:
    return round(clamp(0.05 * math.log2(epochs / _EPOCHS_TO_OVERFIT), 0.0, 0.1), 2)


def batch_tokens(tokens: float, size: Size) -> int:
    wanted = min(0.8 * math.sqrt(tokens), size.target_tokens / 16)
    return 128 * round(clamp(wanted, 512, 32_768) / 128)


def _learning_rate(model: ModelConfig, optimizer: str, steps: float) -> float:
    rate = 0.01 * min(1.0, 128 / model.d_model) * min(1.0, 1500 / steps) ** 0.25
    return float(rate * (0.4 if optimizer == "adamw" else 1) * (0.5 if model.norm == "post" else 1))


def fill(section: S, **choices: Any) -> S:
    """Apply the choices for which the user has set no value."""
    given = section.model_dump(exclude_unset=True, exclude_none=True)
    return section.model_copy(
        update={key: value for key, value in choices.items() if key not in given}
    )


def clamp(value: float, lowest: float, highest: float) -> float:
    return max(lowest, min(highest, value))
