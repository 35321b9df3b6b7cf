"""Every setting, with its type, range and default."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from transformer_cli.config.data import DataConfig
from transformer_cli.config.section import File, Section, Share


class VocabConfig(Section):
    type: Literal["bpe", "unigram", "word", "char"] = "bpe"
    size: Annotated[int, Field(gt=0, le=1_000_000)] = 8000
    shared: bool = True


class ModelConfig(Section):
    d_model: PositiveInt = 512
    d_ff: PositiveInt = 2048
    n_heads: PositiveInt = 8
    n_layers: PositiveInt = 6
    n_decoder_layers: PositiveInt | None = None
    dropout: Share = 0.1
    ff_dropout: Share = 0.0
    norm: Literal["post", "pre"] = "post"
    tie_embeddings: bool = False
    bias: bool = False

    @property
    def decoder_depth(self) -> int:
        return self.n_decoder_layers or self.n_layers

    @model_validator(mode="after")
    def _whole_heads(self) -> Self:
        if self.d_model % self.n_heads and not isinstance(self, ModelChanges):
            raise ValueError(
                f"d_model ({self.d_model}) must be divisible by n_heads ({self.n_heads})"
            )
        return self


class ModelChanges(ModelConfig):
    """Keys to change in the model that the recipe chooses. Only those that were set count."""


class TrainingConfig(Section):
    init: File | None = None
    teacher: File | None = None
    retention: Share | None = None
    lora_rank: Annotated[int, Field(ge=0, le=1024)] | None = None
    max_steps: PositiveInt | None = None
    max_epochs: PositiveFloat | None = None
    max_minutes: PositiveFloat | None = None
    batch_tokens: PositiveInt = 2048
    optimizer: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat | None = None
    weight_decay: NonNegativeFloat = 0.1
    label_smoothing: Share = 0.1
    subword_dropout: Share = 0.0
    validate_every: PositiveInt | None = None
    patience: PositiveInt = 5
    checkpoint_every: PositiveInt | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"


class Config(Section):
    data: DataConfig
    vocab: VocabConfig = VocabConfig()
    model: ModelConfig | None = None
    training: TrainingConfig = TrainingConfig()

    @property
    def is_automatic(self) -> bool:
        """Whether the recipe chooses the model."""
        return self.model is None or isinstance(self.model, ModelChanges)

    @model_validator(mode="after")
    def _retention_needs_a_parent(self) -> Self:
        if self.training.retention and not self.training.init:
            raise ValueError("training.retention is for fine-tuning; give --init, or remove it")
        return self

    @model_validator(mode="after")
    def _both_directions_share_a_vocabulary(self) -> Self:
        if (self.data.both_directions or self.data.back_translations) and not self.vocab.shared:
            key = "both_directions" if self.data.both_directions else "mono"
            raise ValueError(f"data.{key} needs vocab.shared: true")
        return self

    @model_validator(mode="after")
    def _monolingual_text_has_a_translator(self) -> Self:
        data, used = self.data, {direction.source for direction in self.data.back_translations}
        if self.training.teacher:
            used |= {pair.source for pair in data.language_pairs}
        for language in data.mono.keys() - used:
            raise ValueError(
                f"mono has text in {language}, a source language; give a --teacher to translate "
                "it, or text in the target language instead"
            )
        if not (data.train or (self.training.teacher and data.source in data.mono)):
            raise ValueError(
                f"mono alone trains nothing; add a corpus, or a --teacher and text in {data.source}"
            )
        return self
