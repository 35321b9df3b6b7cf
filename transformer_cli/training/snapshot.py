"""The model in training, as it is now, on the fastest engine for its device."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from transformer_cli.engines import Engine
from transformer_cli.engines.choice import load_engine
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.stored_file import writing

if TYPE_CHECKING:
    from transformer_cli.model import Model


@contextmanager
def snapshot(folder: ModelFolder, model: "Model") -> Iterator[Engine]:
    """`folder` is the run's, whose own weights stay the best so far."""
    with tempfile.TemporaryDirectory() as elsewhere:
        with writing(Path(elsewhere)):
            copy = folder.copy_to(Path(elsewhere))
        copy.write_weights(model.weights(), step=0)
        yield load_engine(
            copy, "torch" if model.projection.weight.is_cuda else "ctranslate2", "auto"
        )
