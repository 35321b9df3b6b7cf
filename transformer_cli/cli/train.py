import logging
import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from transformer_cli.cli.options import Columns, Encoding, corpora
from transformer_cli.errors import UserError

if TYPE_CHECKING:
    from transformer_cli.training.loop import Progress

log = logging.getLogger(__name__)


def train(
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="[CORPUS]...",
            help="Two line-aligned files, source first, or files of pairs. Paths or URLs.",
        ),
    ] = None,
    config: Annotated[
        str | None, Option(metavar="FILE|NAME", help="A YAML file, or toy, base or multi30k.")
    ] = None,
    source: Annotated[
        str | None, Option("--from", metavar="LANG", help="The source language.")
    ] = None,
    target: Annotated[
        str | None, Option("--to", metavar="LANG", help="The target language.")
    ] = None,
    minutes: Annotated[
        float | None, Option(metavar="N", help="How long the whole command may take.")
    ] = None,
    init: Annotated[
        Path | None, Option(metavar="MODEL", help="Fine-tune this run's model.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="Change a setting, as in data.both_directions=true."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The run folder. Default: runs/<config or corpus name>."),
    ] = None,
    restart: Annotated[bool, Option("--restart", help="Replace the run in that folder.")] = False,
    devices: Annotated[
        int, Option(metavar="N", min=1, help="Train on N of this machine's GPUs.")
    ] = 1,
    columns: Columns = None,
    encoding: Encoding = None,
) -> None:
    """Train a model, or continue a run that was stopped."""
    started = time.monotonic()
    if bool(files) == bool(config):
        raise UserError(
            "give either a corpus or a config: `transformer train train.en train.de --from en --to de` "
            "or `transformer train --config toy`"
        )
    if files and not (source and target):
        raise UserError("name the corpus's languages, as in --from en --to de")
    if config and (columns or encoding):
        raise UserError(
            "with --config, give columns and encoding in it: train: {files: ..., encoding: ...}"
        )

    import json

    data = {"train": [c.model_dump() for c in corpora(files or [], columns, encoding)]}
    flags = {
        "data.source": source,
        "data.target": target,
        "training.max_minutes": minutes,
        "training.init": init,
    }
    overrides = [
        f"{key}={json.dumps(str(value), ensure_ascii=False)}"
        for key, value in flags.items()
        if value is not None
    ]

    from transformer_cli.training import job, ranks

    bar = _Bar()
    try:
        with ranks.leading_copies(devices, sys.argv[1:]):
            run = job.train(
                config or {"data": data},
                out,
                overrides=overrides + (settings or []),
                restart=restart,
                on_progress=bar.show,
                started=started,
            )
    finally:
        bar.close()
    log.info(
        f'Translate with:\n  transformer translate --model {shlex.quote(str(run))} "Your text."'
    )


class _Bar:
    """Appears with the first step. In a log file it redraws seldom."""

    def __init__(self) -> None:
        self._bar: Any = None

    def show(self, progress: "Progress") -> None:
        from tqdm import tqdm

        status = (
            f"step {progress.step}, loss {progress.loss:.2f}, {progress.tokens_per_second:,.0f} tokens/s, "
            f"{tqdm.format_interval(progress.seconds_left)} left"
        )
        if self._bar is None:
            layout, interval = (
                "{percentage:3.0f}%|{bar}| {desc}",
                0.2 if sys.stderr.isatty() else 30,
            )
            self._bar = tqdm(
                desc=status,
                total=1.0,
                bar_format=layout,
                mininterval=interval,
                maxinterval=60,
                miniters=0,
                dynamic_ncols=True,
            )
        self._bar.set_description_str(status, refresh=False)
        self._bar.update(progress.done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
