"""Every setting, with its type, range and default."""

import os
import re
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from transformer_cli.text.direction import Direction

_BILINGUAL_SUFFIXES = {".po", ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff", ".tmx"}
_TABLE_SUFFIXES = {".tsv", ".csv", ".json", ".jsonl", ".parquet", ".xlsx"}
SELF_CONTAINED_SUFFIXES = _BILINGUAL_SUFFIXES | _TABLE_SUFFIXES | {".zip"}


def format_suffix(file: str) -> str:
    """The extension that decides a file's format: `.tsv` for `Pairs.TSV.gz`."""
    return PurePath(file_name(file).lower().removesuffix(".gz")).suffix


def file_name(file: str) -> str:
    return PurePath(file.partition("?")[0] if is_url(file) else file).name


def is_url(file: str) -> bool:
    return file.startswith(("http://", "https://"))


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict | PurePath) else value


def holds_pairs(value: Any) -> bool:
    """Whether this is a list of (sentence, translation) tuples, rather than of file names."""
    first = value[0] if isinstance(value, list) and value else None
    if not isinstance(first, tuple) or len(first) != 2 or not isinstance(first[0], str):
        return False
    return not (is_url(first[0]) or os.path.isfile(first[0]))  # noqa: PTH113


def _holds_messages(file: str) -> bool:
    """Whether a JSON file is one object, as a program's messages are, rather than records."""
    if not (file.lower().endswith(".json") and os.access(file, os.R_OK) and Path(file).is_file()):
        return False
    with Path(file).open("rb") as stream:
        start = stream.read(1 << 16).replace(b"\0", b"").decode("ascii", "ignore").lstrip()
    return not start.startswith("[") and not re.search(r"\}[ \t\r]*\n\s*\{", start)


def _as_corpora(value: Any) -> Any:
    """Group bare file names: a table is a corpus by itself, and any other two files are one."""
    if holds_pairs(value):
        return [{"pairs": value}]
    if not isinstance(entries := _as_list(value), list | tuple):
        return [] if value is None else value
    corpora: list[Any] = []
    unpaired: list[str] = []
    for entry in entries:
        if not isinstance(entry, str | PurePath):
            corpora.append({"files": entry} if isinstance(entry, list | tuple) else entry)
        elif format_suffix(str(entry)) in SELF_CONTAINED_SUFFIXES and not _holds_messages(
            str(entry)
        ):
            corpora.append({"files": [entry]})
        elif len(unpaired) == 1 and _holds_messages(unpaired[0]) == _holds_messages(str(entry)):
            unpaired.append(str(entry))
        else:
            unpaired = [str(entry)]
            corpora.append({"files": unpaired})
    return corpora


Share = Annotated[float, Field(ge=0, lt=1)]
Language = Annotated[str, Field(pattern=r"^\w[\w-]*$")]
File = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, PurePath) else v)]
Checksum = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Corpus(Section):
    """One file of pairs, two line-aligned files with the source first, or pairs in memory."""

    files: Annotated[list[File], BeforeValidator(_as_list), Field(max_length=2)] = []
    pairs: list[tuple[str, str]] | None = Field(default=None, exclude=True, repr=False)
    sha256: Annotated[list[Checksum], BeforeValidator(_as_list)] = []
    columns: Annotated[list[str], Field(min_length=2, max_length=2)] | None = Field(default=None)
    encoding: str | None = None
    weight: Annotated[float, Field(gt=0, le=1000)] = 1.0

    @property
    def name(self) -> str:
        return " and ".join(self.files) or "the pairs in memory"

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.files and self.pairs is not None:
            raise ValueError("give files or pairs, not both")
        if self.sha256 and len(self.sha256) != len(self.files):
            raise ValueError("give one sha256 for each file")
        return self


Corpora = Annotated[list[Corpus], BeforeValidator(_as_corpora)]


class DataConfig(Section):
    source: Language
    target: Language
    both_directions: bool = False
    source_noise: Share = 0.0
    train: Annotated[Corpora, Field(min_length=1)]
    valid: Corpora = []
    test: Corpora = []

    @property
    def directions(self) -> list[Direction]:
        forward = Direction(self.source, self.target)
        return [forward, forward.reversed()] if self.both_directions else [forward]

    @model_validator(mode="after")
    def _two_languages(self) -> Self:
        if self.source.lower() == self.target.lower():
            raise ValueError(f"source and target are both '{self.source}'; give each its own name")
        return self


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
        if self.data.both_directions and not self.vocab.shared:
            raise ValueError("data.both_directions needs vocab.shared: true")
        return self
