"""The only code that reaches the Hugging Face hub. It fetches data files and never code."""

from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from transformer_cli.errors import RunError
from transformer_cli.storage.pretrained.folder import LIBRARY_FILES

_WEIGHTS = [  # in order of preference
    ["model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json"],
    ["pytorch_model.bin", "pytorch_model-*-of-*.bin", "pytorch_model.bin.index.json"],
]


def download_description(repository: str) -> Path:
    """The small files, which tell whether the weights are worth fetching."""
    return _download(repository, LIBRARY_FILES)


def download_weights(repository: str, snapshot: Path) -> None:
    for patterns in _WEIGHTS:
        _download(repository, patterns, revision=snapshot.name)
        if any(any(snapshot.glob(pattern)) for pattern in patterns):
            return
    raise RunError(f"hf:{repository} has no PyTorch weights; name another model")


def _download(repository: str, patterns: list[str], revision: str | None = None) -> Path:
    try:
        return Path(
            huggingface_hub.snapshot_download(
                repository, revision=revision, allow_patterns=patterns
            )
        )
    except HFValidationError:
        raise RunError(
            f"hf:{repository} is no model's name; write it as in hf:Helsinki-NLP/opus-mt-en-de"
        ) from None
    except Exception as error:  # its own errors, its HTTP client's and the disk's
        raise RunError(f"hf:{repository} cannot be downloaded: {_explain(error)}") from error


def _explain(error: BaseException) -> str:
    for cause in error, error.__cause__:
        if isinstance(cause, HfHubHTTPError) and cause.response.status_code in (401, 403, 404):
            return (
                "the hub has no such model, or none open to you. Check the name; "
                "for a private or gated model, log in with `hf auth login`"
            )
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return "the hub cannot be reached. Check the connection, or name a folder that holds the model"
