"""A model folder: all that translating needs, with no corpus text and no path.

torch is imported only for the weights, so that `translate` starts without it.
"""

import json
import re
import zlib
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transformer_cli.errors import RunError
from transformer_cli.storage.stored_file import (
    FORMAT_VERSION,
    crc32_of,
    reading,
    require_known_format,
)
from transformer_cli.text.languages import Languages
from transformer_cli.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from torch import Tensor

    from transformer_cli.model import Model

WEIGHTS = "model.safetensors"
_CONVERSION = re.compile(r"ctranslate2-(int8|float32)-[0-9a-f]{8}")


class ModelFolder(ABC):
    """`NativeFolder` holds one of our own Transformers, `PretrainedFolder` a library's model."""

    def __init__(self, path: Path, home: Path | None = None) -> None:
        self.path = path
        self.home = home or path  # the run folder, if it lies in one
        self.description_file = path / "model.json"
        self.weights_file = path / WEIGHTS

    def __str__(self) -> str:
        return str(self.home)

    @property
    def fits_float16(self) -> bool:
        """T5's activations outgrow that type."""
        return self.description["architecture"].get("type") not in ("t5", "mt5")

    @property
    def files(self) -> list[Path]:
        return [self.description_file, *self.vocabulary_files, self.weights_file]

    @property
    @abstractmethod
    def vocabulary_files(self) -> list[Path]: ...

    @property
    @abstractmethod
    def export_folder(self) -> Path:
        """Where an exported model has its CTranslate2 conversion."""

    @property
    @abstractmethod
    def tokenizer(self) -> Tokenizer: ...

    @abstractmethod
    def read_model(self) -> "Model":
        """On the CPU, and in eval mode."""

    @abstractmethod
    def copy_to(self, folder: Path) -> "ModelFolder":
        """In the present format, into a folder that exists."""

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

    def read_weights(self, file: Path) -> "dict[str, Tensor]":
        from transformer_cli.storage.tensor_file import read_tensors

        with reading(file):
            weights, state = read_tensors(file)
        if state.get("belongs_to", self._identity) != self._identity:
            raise self._foreign_weights()
        return weights

    def write_weights(
        self, weights: "dict[str, Tensor]", step: int, file: Path | None = None
    ) -> None:
        from transformer_cli.storage.tensor_file import write_tensors

        write_tensors(
            file or self.weights_file, weights, {"step": step, "belongs_to": self._identity}
        )

    def conversion_folder(self, precision: str) -> Path:
        """Where the present weights belong as a CTranslate2 model. Other weights, another name."""
        return self.path / f"ctranslate2-{precision}-{self._weights_checksum():08x}"

    def conversions(self) -> list[Path]:
        return [f for f in self.path.glob("ctranslate2-*") if _CONVERSION.fullmatch(f.name)]

    @property
    def _identity(self) -> int:
        """Ties weights to the architecture and the vocabularies that they were trained with."""
        return _checksum([self.description["architecture"], self.description["crc32"]])

    def _weights_checksum(self) -> int:
        with reading(self.weights_file) as file:
            return crc32_of(file, self._identity)

    def _foreign_weights(self) -> RunError:
        return RunError(
            f"{self.weights_file} belongs to another model than the files beside it; "
            "restore the originals"
        )

    @staticmethod
    def _sealed(**entries: Any) -> dict[str, Any]:
        """A description with its version and checksum."""
        description = {"format_version": FORMAT_VERSION} | entries | {"checksum": None}
        return description | {"checksum": _checksum(description)}


def _checksum(value: Any) -> int:
    return zlib.crc32(json.dumps(value, sort_keys=True).encode())
