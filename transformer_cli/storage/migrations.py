"""Version 1 of the run folder, which kept the model's files among the run's.

Such a model is read where it lies. Only training, which has to write, moves it.
"""

import json
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

from transformer_cli.storage.native_folder import NativeFolder
from transformer_cli.storage.stored_file import reading
from transformer_cli.text.direction import Direction
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.languages import Languages

_LEFT_OUT_IF_UNSET = [
    "model.n_decoder_layers",
    *(f"training.max_{unit}" for unit in ("steps", "epochs", "minutes")),
    *(f"training.{key}" for key in ("init", "learning_rate", "validate_every")),
]


class Version1Model(NativeFolder):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.description_file = path / "languages.json"
        source, target = path / "vocab.model", path / "vocab.target.model"
        self._vocabulary_files = [source, target if target.exists() else source]

    @property
    def vocabulary_files(self) -> list[Path]:
        return self._vocabulary_files

    @cached_property
    def description(self) -> dict[str, Any]:
        import yaml

        with reading(self.description_file) as file:
            old = json.loads(file.read_bytes())
            forward = Direction(old["source"], old["target"])
            ratios = {forward: old["length_ratio"]}
            if old["both_directions"]:
                ratios[forward.reversed()] = 1 / old["length_ratio"]
            identifier = LanguageIdentifier({forward.source: {}, forward.target: old["clues"]})
            languages = Languages(ratios, old["longest_source"], identifier)
        with reading(self.path / "config.yaml") as file:
            try:
                plan = yaml.safe_load(file.read_bytes())
            except yaml.YAMLError as error:
                raise ValueError(error) from error
            architecture, vocab = plan["model"], plan["vocab"]
            source_noise = plan["data"]["source_noise"]
        with reading(self.vocabulary_files[0]):
            return self._describe(architecture, vocab, languages, source_noise)

    def is_copied_in(self, folder: NativeFolder) -> bool:
        """Whether that folder holds a copy of this model and nothing else."""
        if not folder.description_file.exists() or set(folder.path.iterdir()) - set(folder.files):
            return False
        return folder.description == self.description

    def remove(self) -> None:
        for folder in self.conversions():
            shutil.rmtree(folder)
        for file in self.files:
            file.unlink(missing_ok=True)


def complete_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """A request's settings with the unset ones too, as version 2 records them."""
    if "model" in settings:
        return settings
    model = "given" if "model.d_model" in settings else None
    return {"model": model} | dict.fromkeys(_LEFT_OUT_IF_UNSET) | settings
