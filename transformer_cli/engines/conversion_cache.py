"""A model's CTranslate2 conversion, which is kept in its folder and made again when in doubt."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from transformer_cli.storage.atomic import replacing_folder
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.stored_file import crc32_of

_RECEIPT = "conversion.json"  # what was converted, and the checksum of each file that came of it


@contextmanager
def converted(model: ModelFolder, precision: str) -> Iterator[Path]:
    """A folder with an intact conversion of the present weights."""
    cached = model.conversion_folder(precision)
    for folder in model.export_folder, cached:
        if _is_intact(folder, cached.name):
            yield folder
            return
    with suppress(OSError):  # the folder is read-only, or another process was quicker
        _store(model, precision, cached)
    if _is_intact(cached, cached.name):
        yield cached
        return
    with tempfile.TemporaryDirectory() as elsewhere:
        write_conversion(model, precision, Path(elsewhere))
        yield Path(elsewhere)


def write_conversion(model: ModelFolder, precision: str, folder: Path) -> None:
    from transformer_cli.engines.conversion import convert  # imports torch

    name, before = model.conversion_folder(precision).name, set(folder.iterdir())
    convert(model.read_model(), model.tokenizer, precision, folder)
    files = {file.name: crc32_of(file) for file in sorted(set(folder.iterdir()) - before)}
    (folder / _RECEIPT).write_text(json.dumps({"name": name, "crc32": files}))


def _store(model: ModelFolder, precision: str, cached: Path) -> None:
    with replacing_folder(cached) as unfinished:
        write_conversion(model, precision, unfinished)
        if cached.exists() and not _is_intact(cached, cached.name):
            shutil.rmtree(cached)
    for folder in model.conversions():
        if folder.name[-8:] != cached.name[-8:]:  # of other weights
            shutil.rmtree(folder, ignore_errors=True)


def _is_intact(folder: Path, name: str) -> bool:
    try:
        receipt = json.loads((folder / _RECEIPT).read_bytes())
        found = {file: crc32_of(folder / file) for file in receipt["crc32"]}
    except (OSError, ValueError, TypeError, KeyError):
        return False
    return bool(receipt == {"name": name, "crc32": found})
