"""A pretrained model's folder: a Transformers folder, with our description beside its files."""

import json
import shutil
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transformer_cli.errors import RunError
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.stored_file import Record, crc32_of, read_checked, write_bytes, writing
from transformer_cli.text.language_tags import TaggedLanguages
from transformer_cli.text.languages import Languages
from transformer_cli.text.pretrained_tokenizer import PretrainedTokenizer

if TYPE_CHECKING:
    from torch import Tensor

    from transformer_cli.model.pretrained import PretrainedModel

PIECES = "pieces.json"
_SEGMENTERS = ["source.model", "target.model"]
LIBRARY_FILES = [
    *(f"{name}.json" for name in ("config", "generation_config", "tokenizer_config", "tokenizer")),
    *(f"{name}.json" for name in ("special_tokens_map", "added_tokens", "vocab", "target_vocab")),
    *("source.spm", "target.spm", "spiece.model", "sentencepiece.bpe.model"),
]


def require_extra(model: object, package: str = "transformers") -> None:
    if not find_spec(package):
        raise RunError(f"{model} is a pretrained model: pip install 'transformer-cli[pretrained]'")


def is_pretrained_folder(path: Path) -> bool:
    """Told by two marks, so that it is still known for what it is when a file is lost."""
    marks = PIECES, "model.json", "tokenizer_config.json"
    has_pieces, *has_others = ((path / name).exists() for name in marks)
    return has_pieces or all(has_others)


class PretrainedFolder(ModelFolder):
    @property
    def vocabulary_files(self) -> list[Path]:
        files = (self.path / name for name in [PIECES, *_SEGMENTERS, *LIBRARY_FILES])
        return [file for file in files if file.exists()]

    @property
    def export_folder(self) -> Path:
        return self.path / "ctranslate2"  # both libraries want a config.json

    def create(self, source: Path, origin: str, characters: Sequence[str] = ()) -> None:
        """Write all but the weights, from a Transformers folder and with these tokens added."""
        require_extra(origin)
        from transformer_cli.storage.pretrained import library, vocabulary

        config, tokenizer = (
            library.read_config(source, origin),
            library.read_tokenizer(source, origin),
        )
        vocabulary.add_tokens(tokenizer, config, characters)
        with writing(self.home), library.quietly():
            self.path.mkdir(exist_ok=True)
            config.save_pretrained(self.path)
            tokenizer.save_pretrained(self.path)
            for file in source.glob("generation_config.json"):
                shutil.copyfile(file, self.path / file.name)
        Record(self.path / PIECES).write(vocabulary.describe_tokenizer(tokenizer, config, origin))
        for name, content in zip(_SEGMENTERS, vocabulary.segmenters(tokenizer), strict=False):
            write_bytes(self.path / name, content)
        self._describe(
            architecture={
                "type": config.model_type,
                "weights": library.count_weights(config, origin),
            },
            origin=origin,
            crc32={file.name: crc32_of(file) for file in self.vocabulary_files},
            languages=None,
        )

    def create_from(self, parent: "PretrainedFolder", characters: Sequence[str]) -> None:
        parent.verify()
        self.create(parent.path, parent.description["origin"], characters)

    def narrow_to(self, languages: Languages) -> None:
        """Offer only the directions that it is tuned for."""
        self._describe(**self.description | {"languages": languages.to_json()})

    def copy_to(self, folder: Path) -> "PretrainedFolder":
        for file in self.files:
            if file.parent == self.path and file.exists():
                shutil.copyfile(file, folder / file.name)
        return PretrainedFolder(folder)

    @property
    def is_tuned(self) -> bool:
        return self.description["languages"] is not None

    @cached_property
    def languages(self) -> Languages:
        if self.is_tuned:
            return super().languages
        return TaggedLanguages.of(self.tokenizer.tags, self.tokenizer.max_tokens)

    @cached_property
    def tokenizer(self) -> PretrainedTokenizer:
        require_extra(self, "tokenizers")
        segmenters = [name for name in _SEGMENTERS if name in self.description["crc32"]]
        pieces = json.loads(self._read(PIECES))
        return PretrainedTokenizer(pieces, list(map(self._read, segmenters)))

    def read_model(self) -> "PretrainedModel":
        return self.build_model(self.read_weights(self.weights_file))

    def build_model(self, weights: "dict[str, Tensor]", **settings: Any) -> "PretrainedModel":
        """`settings` change the library's config."""
        require_extra(self)
        from transformer_cli.storage.pretrained import library

        self.verify()
        return library.read_model(self.path, str(self), weights, **settings)

    def verify(self) -> None:
        for name in self.description["crc32"]:
            self._read(name)

    def _read(self, name: str) -> bytes:
        return read_checked(self.path / name, self.description["crc32"][name])

    def _describe(self, **entries: Any) -> None:
        self.description = self._sealed(**entries)
        Record(self.description_file).write(self.description)
