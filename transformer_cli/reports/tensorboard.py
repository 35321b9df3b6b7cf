"""The course of runs as TensorBoard event files."""

from importlib.util import find_spec
from pathlib import Path

from transformer_cli.errors import UserError
from transformer_cli.reports.history import CURVES, History


def write_events(runs: list[History], folder: Path) -> None:
    if not find_spec("tensorboard"):
        raise UserError("--tensorboard needs another package: pip install tensorboard")
    from torch.utils.tensorboard import SummaryWriter

    for run in runs:
        try:
            (folder / run.name).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"{folder / run.name} cannot be written: {error.strerror}") from None
        # With purge_step, TensorBoard forgets what an earlier call wrote for this run.
        with SummaryWriter(folder / run.name, purge_step=0) as writer:
            for record in run.metrics:
                for key in CURVES.keys() & record.keys():
                    writer.add_scalar(key, record[key], record["step"], record["seconds"])
