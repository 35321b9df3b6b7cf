"""The folder of one of our own Transformers."""

import shutil
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.stored_file import (
    Record,
    crc32_of,
    read_checked,
    reading,
    write_bytes,
    writing,
)
from transformer_cli.text.languages import Languages
from transformer_cli.text.tokenizer import SentencePieceTokenizer, first_tags
from transformer_cli.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from transformer_cli.config import ModelConfig, VocabConfig
    from transformer_cli.model.transformer import Transformer


class NativeFolder(ModelFolder):
    @property
    def vocabulary_files(self) -> list[Path]:
        return [self.path / "source.model", self.path / "target.model"]

    @property
    def export_folder(self) -> Path:
        return self.path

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
        sections = architecture.model_dump(), vocab.model_dump()
        Record(self.description_file).write(
            self._describe(*sections, languages, source_noise, tags=tokenizer.tags)
        )

    def copy_to(self, folder: Path) -> "NativeFolder":
        copy = NativeFolder(folder)
        Record(copy.description_file).write(self.description)
        for ours, theirs in zip(self.files[1:], copy.files[1:], strict=True):
            if ours.exists():  # a run has no weights until it first saves
                shutil.copyfile(ours, theirs)
        return copy

    @cached_property
    def tokenizer(self) -> SentencePieceTokenizer:
        source, target = map(read_checked, self.vocabulary_files, self.description["crc32"])
        sides = [source] if self.description["vocab"]["shared"] else [source, target]
        vocabularies = []
        for file, serialized in zip(self.vocabulary_files, sides, strict=False):
            with reading(file):
                vocabularies.append(Vocabulary(serialized))
        tags = self.description.get("tags") or first_tags(self.languages.directions[0])
        return SentencePieceTokenizer(vocabularies[0], vocabularies[-1], tags)

    def read_model(self) -> "Transformer":
        import torch

        from transformer_cli.config import ModelConfig
        from transformer_cli.model.transformer import Transformer

        architecture = ModelConfig(**self.description["architecture"])
        with torch.random.fork_rng(devices=[]):  # building draws weights
            model = Transformer(architecture, *self.tokenizer.sizes)
        weights = self.read_weights(self.weights_file)
        shapes = {name: weight.shape for name, weight in model.named_parameters()}
        if shapes != {name: weight.shape for name, weight in weights.items()}:
            raise self._foreign_weights()
        model.load_state_dict(weights, strict=False)  # tied weights are stored once
        return model.eval()

    def _describe(
        self,
        architecture: dict[str, Any],
        vocab: dict[str, Any],
        languages: Languages,
        source_noise: float,
        **more: Any,
    ) -> dict[str, Any]:
        return self._sealed(
            architecture=architecture,
            vocab=vocab,
            crc32=list(map(crc32_of, self.vocabulary_files)),
            languages=languages.to_json(),
            source_noise=source_noise,
            **more,
        )
