"""Chooses what the user left open, from the corpus, the budget and the machine's speed.

docs/recipe.md gives these rules in words, and the experiments behind them.
"""

import math
from dataclasses import dataclass
from typing import Any, TypeVar

from transformer_cli.config import Config, ModelConfig, Section, TrainingConfig, VocabConfig
from transformer_cli.training.preparation import CorpusRecord, TextFacts
from transformer_cli.training.validation import MAX_TOKENS as MAX_VALIDATION_TOKENS

DEFAULT_STEPS = 2000
_SHARE_OF_PEAK = 0.6  # of the machine's matrix speed, that goes into the model

# d_model, encoder layers, decoder layers. The decoder is shallow since it runs once a token.
_SHAPES = [
    (64, 2, 1),
    (96, 2, 1),
    (128, 2, 1),
    (128, 3, 2),
    (192, 3, 2),
    (256, 4, 2),
    (384, 6, 2),
    (512, 6, 3),
    (768, 8, 3),
    (1024, 12, 3),
]

S = TypeVar("S", bound=Section)


@dataclass(frozen=True)
class Recipe:
    config: Config  # as the user gave it
    peak_flops: float  # a second, over all ranks
    parent: Config | None = None  # of the model to fine-tune

    @property
    def _is_automatic(self) -> bool:
        return self.config.model is None

    def vocabulary(self, text: TextFacts) -> VocabConfig:
        if self.parent:
            return self.parent.vocab
        if not self._is_automatic:
            return self.config.vocab
        size = _clamp(6 * math.sqrt(text.words), 1000, 32_000)
        return _fill(self.config.vocab, size=int(round(size + text.alphabet, -2)))

    def plan(self, corpus: CorpusRecord) -> Config:
        """The config with nothing left open."""
        training = self._with_budget(corpus.text)
        model = self.config.model or self._model(corpus, training)
        tokens = self._tokens(model, corpus, training)
        if self._is_automatic:
            training = _fill(training, batch_tokens=1024)
        steps = tokens / training.batch_tokens
        training = _fill(
            training,
            learning_rate=0.005,
            validate_every=math.ceil(
                max(steps / 20, min(steps / 3, 25 * MAX_VALIDATION_TOKENS / training.batch_tokens))
            ),
        )
        return self.config.model_copy(
            update={"vocab": corpus.vocab, "model": model, "training": training}
        )

    def _with_budget(self, text: TextFacts) -> TrainingConfig:
        training = self.config.training
        if training.max_steps or training.max_epochs or training.max_minutes:
            return training
        if not self._is_automatic:
            return _fill(training, max_steps=DEFAULT_STEPS)
        return _fill(training, max_minutes=5)

    def _model(self, corpus: CorpusRecord, training: TrainingConfig) -> ModelConfig:
        return ModelConfig(
            d_model=128,
            d_ff=512,
            n_heads=4,
            n_layers=3,
            n_decoder_layers=2,
            norm="pre",
            tie_embeddings=True,
        )

    def _tokens(self, model: ModelConfig, corpus: CorpusRecord, training: TrainingConfig) -> float:
        """How many target tokens the budget buys."""
        speed = _SHARE_OF_PEAK * self.peak_flops / flops_per_token(model, corpus)
        return min(
            (training.max_steps or math.inf) * training.batch_tokens,
            (training.max_epochs or math.inf) * corpus.target_tokens,
            (training.max_minutes or math.inf) * 60 * speed,
        )


def flops_per_token(model: ModelConfig, corpus: CorpusRecord) -> float:
    """To train on one target token: six for each weight that it, or its source, passes."""
    d, feed_forward = model.d_model, 2 * model.d_model * model.d_ff
    source = model.n_layers * (4 * d * d + feed_forward) + model.decoder_depth * 2 * d * d
    target = model.decoder_depth * (6 * d * d + feed_forward) + d * corpus.vocab.size
    return 6 * (source * corpus.source_tokens / corpus.target_tokens + target)


def _fill(section: S, **choices: Any) -> S:
    """Apply the choices for which the user has set no value."""
    given = section.model_dump(exclude_unset=True, exclude_none=True)
    return section.model_copy(
        update={key: value for key, value in choices.items() if key not in given}
    )


def _clamp(value: float, lowest: float, highest: float) -> float:
    return max(lowest, min(highest, value))
