"""Whether a file belongs to a run or a model, so that no output takes its place."""

from pathlib import Path

from transformer_cli.storage.model_folder import WEIGHTS
from transformer_cli.storage.run_folder import RunFolder

# Ours, CTranslate2's and Transformers'. Their other files have many names, but few kinds.
_WEIGHTS = [WEIGHTS, f"{WEIGHTS}.index.json", "model.bin", "pytorch_model.bin"]
_MODEL_SUFFIXES = {".bin", ".json", ".model", ".safetensors", ".spm"}


def owner(path: Path) -> Path | None:
    """The run or model folder that needs this file."""
    file = path.resolve()
    for run in map(RunFolder, file.parents[:2]):
        if run.exists():
            from transformer_cli.storage import run_life  # its lock is slow to import

            if file in run_life.files(run):
                return run.path
    is_in_a_model = any((file.parent / name).is_file() for name in _WEIGHTS)
    return (
        file.parent if is_in_a_model and file.suffix in _MODEL_SUFFIXES and file.exists() else None
    )
