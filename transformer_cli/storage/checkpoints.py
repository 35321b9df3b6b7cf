"""A run's two latest training states."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transformer_cli.errors import RunError
from transformer_cli.storage.stored_file import reading

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    @property
    def files(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob(f"checkpoint-{'[0-9]' * 9}.safetensors"))

    def read(self) -> "tuple[dict[str, Tensor], dict[str, Any]] | None":
        """The newest that is intact, or None if the run must begin at step 0."""
        from transformer_cli.storage.tensor_file import read_tensors

        files = self.files
        for file in reversed(files):
            try:
                with reading(file):
                    return read_tensors(file)
            except RunError:
                if len(files) > 1 and file == files[0]:
                    raise RunError(
                        f"every checkpoint in {self.folder} is damaged; start over with --restart, "
                        f"or train on from its best weights with --init {self.folder} and another "
                        "--out"
                    ) from None
                log.warning(f"{file} is damaged; going back to the state before it.")
        return None

    def write(self, tensors: "dict[str, Tensor]", state: dict[str, Any]) -> None:
        from transformer_cli.storage.tensor_file import write_tensors

        path = self.folder / f"checkpoint-{state['step']:09d}.safetensors"
        write_tensors(path, tensors, state)
        files = self.files
        newest = files.index(path)
        for file in files[: max(0, newest - 1)] + files[newest + 1 :]:  # later ones were damaged
            file.unlink()
