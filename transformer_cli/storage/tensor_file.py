"""safetensors with a checksum, since the format alone loads a flipped bit without a word."""

import json
import zlib
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from transformer_cli.storage.atomic import replacing
from transformer_cli.storage.stored_file import writing


def write_tensors(path: Path, tensors: dict[str, Tensor], state: dict[str, Any]) -> None:
    # safetensors refuses views of one buffer, and writes several metadata keys in random order.
    owned = {
        name: t.detach().to("cpu", copy=t._base is not None or t.requires_grad)
        for name, t in tensors.items()
    }
    metadata = {"transformer": json.dumps({"state": state, "crc32": _checksum(owned, state)})}
    with writing(path.parent), replacing(path) as temporary:
        try:
            safetensors.torch.save_file(owned, temporary, metadata)
        except SafetensorError as error:
            raise OSError(str(error)) from error


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Raises ValueError if the file is damaged."""
    try:
        with safe_open(path, framework="pt") as file:
            names, metadata = file.keys(), file.metadata()
            tensors = {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise ValueError(str(error)) from error
    record = json.loads(metadata["transformer"])
    if record["crc32"] != _checksum(tensors, record["state"]):
        raise ValueError("wrong checksum")
    return tensors, record["state"]


def _checksum(tensors: dict[str, Tensor], state: dict[str, Any]) -> int:
    checksum = zlib.crc32(json.dumps([state, sorted(tensors)]).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy().data, checksum)
    return checksum
