"""A model folder: all that translating needs, with no corpus text and no path.

torch is imported only for the weights, so that `translate` starts without it.
"""

import json
import re
import shutil
import zlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transformer_cli.errors import RunError
from transformer_cli.storage.stored_file import (
    FORMAT_VERSION,
    Record,
    crc32_of,
    reading,
    require_known_format,
    write_bytes,
    writing,
)
from transformer_cli.text.languages import Languages
from transformer_cli.text.tokenizer import SentencePieceTokenizer
from transformer_cli.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from transformer_cli.config import ModelConfig, VocabConfig
    from transformer_cli.model.transformer import Transformer

WEIGHTS = "model.safetensors"
_CONVERSION = re.compile(r"ctranslate2-(int8|float32)-[0-9a-f]{8}")


class ModelFolder:
    def __init__(self, path: Path, home: Path | None = None) -> None:
        self.path = path
        self.home = home or path  # the run folder, if it lies in one
        self.description_file = path / "model.json"
        self.vocabulary_files = [path / "source.model", path / "target.model"]
        self.weights_file = path / WEIGHTS

    def __str__(self) -> str:
        return str(self.home)

    @property
    def files(self) -> list[Path]:
        return [self.description_file, *self.vocabulary_files, self.weights_file]

    def create(
        self,
        architecture: "ModelConfig",
        vocab: "VocabConfig",
        tokenizer: SentencePieceTokenizer,
        languages: Languages,
        source_noise: float,
    ) -> None:
        """Write all but the weights."""
        with writing(self.home):
            self.path.mkdir(exist_ok=True)
        vocabularies = tokenizer.source.serialized, tokenizer.target.serialized
        for file, content in zip(self.vocabulary_files, vocabularies, strict=True):
            write_bytes(file, content)
        Record(self.description_file).write(
            self._describe(architecture.model_dump(), vocab.model_dump(), languages, source_noise)
        )

    def copy_to(self, folder: Path) -> "ModelFolder":
        """In the present format, into a folder that exists."""
        copy = ModelFolder(folder)
        Record(copy.description_file).write(self.description)
        for ours, theirs in zip(self.files[1:], copy.files[1:], strict=True):
            if ours.exists():  # a run has no weights until it first saves
                shutil.copyfile(ours, theirs)
        return copy

    @cached_property
    def description(self) -> dict[str, Any]:
        with reading(self.description_file) as file:
            description: dict[str, Any] = json.loads(file.read_bytes())
            require_known_format(description["format_version"], self.home)
            if description["checksum"] != _checksum(description | {"checksum": None}):
                raise ValueError("wrong checksum")
        return description

    @cached_property
    def languages(self) -> Languages:
        return Languages.from_json(self.description["languages"])

    @cached_property
    def tokenizer(self) -> SentencePieceTokenizer:
        vocabularies: list[Vocabulary] = []
        for file, checksum in zip(self.vocabulary_files, self.description["crc32"], strict=True):
            with reading(file):
                if crc32_of(file) != checksum:
                    raise ValueError("wrong checksum")
                if not (vocabularies and self.description["vocab"]["shared"]):
                    vocabularies.append(Vocabulary(file.read_bytes()))
        return SentencePieceTokenizer(vocabularies[0], vocabularies[-1], self.languages.directions)

    def read_model(self) -> "Transformer":
        """On the CPU, and in eval mode."""
        import torch

        from transformer_cli.config import ModelConfig
        from transformer_cli.model.transformer import Transformer
        from transformer_cli.storage.tensor_file import read_tensors

        with reading(self.weights_file) as file:
            weights, state = read_tensors(file)
        architecture = ModelConfig(**self.description["architecture"])
        with torch.random.fork_rng(devices=[]):  # building draws weights
            model = Transformer(architecture, *self.tokenizer.sizes)
        shapes = {name: weight.shape for name, weight in model.named_parameters()}
        fits = shapes == {name: weight.shape for name, weight in weights.items()}
        if not fits or state.get("belongs_to", self._identity) != self._identity:
            raise RunError(
                f"{file} belongs to another model than the files beside it; restore the originals"
            )
        model.load_state_dict(weights, strict=False)  # tied weights are stored once
        return model.eval()

    def write_weights(self, model: "Transformer", step: int) -> None:
        from transformer_cli.storage.tensor_file import write_tensors

        state = {"step": step, "belongs_to": self._identity}
        write_tensors(self.weights_file, dict(model.named_parameters()), state)

    def conversion_folder(self, precision: str) -> Path:
        """Where the present weights belong as a CTranslate2 model. Other weights, another name."""
        with reading(self.weights_file) as file:
            return self.path / f"ctranslate2-{precision}-{crc32_of(file, self._identity):08x}"

    def conversions(self) -> list[Path]:
        return [f for f in self.path.glob("ctranslate2-*") if _CONVERSION.fullmatch(f.name)]

    @property
    def _identity(self) -> int:
        """Ties weights to the architecture and the vocabularies that they were trained with."""
        return _checksum([self.description["architecture"], self.description["crc32"]])

    def _describe(
        self,
        architecture: dict[str, Any],
        vocab: dict[str, Any],
        languages: Languages,
        source_noise: float,
    ) -> dict[str, Any]:
        description = {
            "format_version": FORMAT_VERSION,
            "checksum": None,
            "architecture": architecture,
            "vocab": vocab,
            "crc32": list(map(crc32_of, self.vocabulary_files)),
            "languages": languages.to_json(),
            "source_noise": source_noise,
        }
        return description | {"checksum": _checksum(description)}


def _checksum(value: Any) -> int:
    return zlib.crc32(json.dumps(value, sort_keys=True).encode())
