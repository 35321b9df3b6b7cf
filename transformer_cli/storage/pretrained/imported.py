"""A model from the hub or from someone's Transformers folder.

What we derive from it goes to the user's cache, and its own files stay as and where they are.
"""

import logging
import os
import re
import shutil
import zlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from transformer_cli.errors import RunError
from transformer_cli.storage.atomic import replacing_folder
from transformer_cli.storage.pretrained.folder import LIBRARY_FILES, PretrainedFolder, require_extra
from transformer_cli.storage.stored_file import Record, writing

if TYPE_CHECKING:
    from transformer_cli.model.pretrained import PretrainedModel

_ORIGIN = "origin.json"
_WEIGHT_FILES = "model*.safetensors", "pytorch_model*.bin"
_BYTES_TO_CONVERT_A_WEIGHT = 7  # in float32, in int8, and some in between

log = logging.getLogger(__name__)


class ImportedFolder(PretrainedFolder):
    @cached_property
    def origin(self) -> dict[str, Any]:
        """The Transformers folder, and a fingerprint of it at the time."""
        return Record(self.path / _ORIGIN).read() or {}

    @property
    def files(self) -> list[Path]:
        return [*super().files, *_library_files(Path(self.origin["folder"]))]

    def read_model(self) -> "PretrainedModel":
        require_extra(self)
        from transformer_cli.storage.pretrained import library

        return library.read_model(Path(self.origin["folder"]), str(self))

    def copy_to(self, folder: Path) -> PretrainedFolder:
        copy = super().copy_to(folder)
        copy.write_weights(self.read_model().weights(), step=0)
        return copy

    def is_current(self) -> bool:
        try:
            self.verify()
            return self._weights_checksum() == _fingerprint(Path(self.origin["folder"]))
        except (RunError, KeyError):
            return False

    def _weights_checksum(self) -> int:
        return int(self.origin["fingerprint"])


def import_model(name: str, repository: str | None) -> ImportedFolder:
    """The hub's `repository`, or else the folder `name`. Only the first use needs Transformers."""
    key = str(Path(name).resolve()) if repository is None else name
    label = re.sub(r"[^\w.-]", "-", Path(key).name)[:60]
    root = os.environ.get("TRANSFORMER_CACHE") or platformdirs.user_cache_dir("transformer")
    cache = Path(root, "pretrained")
    path = cache / f"{label}-{zlib.crc32(key.encode()):08x}"
    if (model := ImportedFolder(path, home=Path(name))).is_current():
        return model
    import filelock

    require_extra(name)
    with writing(cache):
        cache.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{path}.lock"):
            if not ImportedFolder(path).is_current():  # another process may have been quicker
                shutil.rmtree(path, ignore_errors=True)
                with replacing_folder(path) as unfinished:
                    _import(name, repository, PretrainedFolder(unfinished))
    return ImportedFolder(path, home=Path(name))


def _import(name: str, repository: str | None, into: PretrainedFolder) -> None:
    log.info(f"Preparing {name}, which is done once.")
    from transformer_cli.memory import machine_memory, require_memory
    from transformer_cli.storage.pretrained import hub

    folder = Path(name).resolve() if repository is None else hub.download_description(repository)
    into.create(folder, name if repository else folder.name)
    n_weights = into.description["architecture"]["weights"]
    require_memory(_BYTES_TO_CONVERT_A_WEIGHT * n_weights, machine_memory(), name)
    if repository:
        hub.download_weights(repository, folder)
    Record(into.path / _ORIGIN).write({"folder": str(folder), "fingerprint": _fingerprint(folder)})


def _library_files(folder: Path) -> list[Path]:
    patterns = *LIBRARY_FILES, *_WEIGHT_FILES
    return sorted(file for pattern in patterns for file in folder.glob(pattern) if file.exists())


def _fingerprint(folder: Path) -> int:
    """By sizes and times, since reading gigabytes would delay each translation."""
    found = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in _library_files(folder)]
    return zlib.crc32(repr(found).encode())
