"""`transformer report`: a page on how training went."""

import logging
from pathlib import Path
from typing import Annotated

from transformer_cli.cli.options import argument, option
from transformer_cli.errors import RunError, UserError
from transformer_cli.storage.atomic import replacing

log = logging.getLogger(__name__)


def report(
    folders: Annotated[list[Path] | None, argument("[DIR]...")] = None,
    output: Annotated[
        Path, option("--output FILE", "The page to write. Default: report.html.")
    ] = Path("report.html"),
    tensorboard: Annotated[
        Path | None, option("--tensorboard DIR", "Also write the curves as TensorBoard events.")
    ] = None,
) -> None:
    """Write a page on how one run or several went, or are going.

    Each DIR is a run folder. Default: $TRANSFORMER_MODEL, else the latest under ./runs.
    """
    from transformer_cli.reports.history import read_histories
    from transformer_cli.reports.tensorboard import write_events
    from transformer_cli.reports.training_page import training_page

    if output.suffix.lower() != ".html":
        raise UserError(f"--output {output}: end the name in .html")
    runs = read_histories(folders or [_default_run()])
    with replacing(output) as temporary:
        temporary.write_text(training_page(runs), encoding="utf-8", errors="replace")
    log.info(f"Wrote {output}.")
    if tensorboard:
        write_events(runs, tensorboard)
        log.info(f"Wrote {tensorboard}; see it with: tensorboard --logdir {tensorboard}")


def _default_run() -> Path:
    from transformer_cli.storage.run_folder import find_model

    try:
        return find_model().home
    except RunError:  # its advice is to use --model, which this command lacks
        raise RunError(
            "found no trained model; name a run's folder, as in: transformer report runs/toy"
        ) from None
