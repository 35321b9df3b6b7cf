"""Every setting, with its type, range and default."""

import os
import re
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from transformer_cli.text.direction import Direction, languages_of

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
    source: Language | None = None  # by default those of `data`
    target: Language | None = None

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


def _as_texts(value: Any) -> Any:
    """Each file stands alone."""
    if not isinstance(entries := _as_list(value), list):
        return value
    return [{"files": entry} if isinstance(entry, str | PurePath) else entry for entry in entries]


def _plain_text(text: Corpus) -> Corpus:
    if len(text.files) != 1 or format_suffix(text.files[0]) in SELF_CONTAINED_SUFFIXES:
        raise ValueError(f"{text.name} is not one file of plain text; save the sentences as lines")
    return text


Texts = Annotated[
    list[Annotated[Corpus, AfterValidator(_plain_text)]],
    BeforeValidator(_as_texts),
    Field(min_length=1),
]


class DataConfig(Section):
    source: Language
    target: Language
    both_directions: bool = False
    source_noise: Share = 0.0
    train: Corpora = []
    valid: Corpora = []
    test: Corpora = []
    mono: dict[Language, Texts] = {}

    @property
    def language_pairs(self) -> list[Direction]:
        """As the training corpora have them."""
        own = dict.fromkeys(map(self.direction_of, self.train))
        return list(own) or [Direction(self.source, self.target)]

    @property
    def directions(self) -> list[Direction]:
        """Those that the model will offer."""
        pairs = self.language_pairs
        backward = [pair.reversed() for pair in pairs if self.both_directions]
        return list(dict.fromkeys(pairs + backward))

    @property
    def back_translations(self) -> list[Direction]:
        """The directions in which the model translates monolingual text for itself."""
        offered = self.directions
        helping = [d.reversed() for d in offered if d.target in self.mono]
        # Text in the source language improves a reverse direction that is needed anyway.
        return list(
            dict.fromkeys(helping + [d.reversed() for d in helping if d.target in self.mono])
        )

    def direction_of(self, corpus: Corpus) -> Direction:
        return Direction(corpus.source or self.source, corpus.target or self.target)

    @model_validator(mode="before")
    @classmethod
    def _languages_spelt_alike(cls, data: Any) -> Any:
        """The first spelling of each counts, and the first corpus may stand in for `data`."""
        if not isinstance(data, dict):
            return data
        spellings: dict[str, str] = {}

        def spelt(name: Any) -> Any:
            return spellings.setdefault(name.lower(), name) if isinstance(name, str) else name

        def languages(section: Any) -> dict[str, Any]:
            given = section if isinstance(section, dict) else {}
            return {key: spelt(given[key]) for key in ("source", "target") if given.get(key)}

        data = data | languages(data)
        for split in "train", "valid", "test":
            if isinstance(entries := _as_list(data.get(split)), list) and not holds_pairs(entries):
                data[split] = [e | languages(e) if isinstance(e, dict) else e for e in entries]
        if isinstance(mono := data.get("mono"), dict):
            data["mono"] = {spelt(language): texts for language, texts in mono.items()}
        train = data.get("train")
        return languages(train[0] if train and isinstance(train, list) else None) | data

    @model_validator(mode="after")
    def _languages_fit(self) -> Self:
        if not (self.train or self.mono):
            raise ValueError("'data.train' is missing or empty; name a corpus there")
        pairs = self.language_pairs
        for source, target in pairs:
            if source == target:
                raise ValueError(f"source and target are both '{source}'; give each its own name")
        for corpus in self.valid + self.test:
            if {own := self.direction_of(corpus), own.reversed()}.isdisjoint(pairs):
                raise ValueError(
                    f"{corpus.name} is {own}, but no training corpus has those languages; "
                    "give it its own source and target"
                )
        for language in self.mono.keys() - (known := languages_of(pairs)):
            raise ValueError(f"mono has '{language}', but the languages are {', '.join(known)}")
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
