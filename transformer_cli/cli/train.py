"""`transformer train`: train a model, with a progress bar."""

import json
import logging
import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from transformer_cli.cli import options
from transformer_cli.cli.devices import as_leader_of
from transformer_cli.errors import UserError

if TYPE_CHECKING:
    from transformer_cli.training.loop import Progress

log = logging.getLogger(__name__)


@click.command()
@click.argument("files", metavar="[CORPUS]...", nargs=-1)
@click.option("--from", "source", metavar="LANG", help="The source language.")
@click.option("--to", "target", metavar="LANG", help="The target language.")
@click.option("--minutes", type=float, metavar="N", help="How long the whole command may take.")
@click.option(
    "--config", metavar="FILE|NAME", help="A YAML file, or toy, base, multi30k or multi30k-best."
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change a setting, as in data.both_directions=true.",
)
@click.option("--init", type=options.PATH, metavar="MODEL", help="Fine-tune this run's model.")
@click.option(
    "--out",
    type=options.PATH,
    metavar="DIR",
    help="The run folder. Default: runs/<config or corpus name>.",
)
@click.option("--restart", is_flag=True, help="Replace the run in that folder.")
@click.option(
    "--devices",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Train on N of this machine's GPUs.",
)
@options.columns
@options.encoding
def train(
    files: tuple[str, ...],
    source: str | None,
    target: str | None,
    minutes: float | None,
    config: str | None,
    settings: tuple[str, ...],
    init: Path | None,
    out: Path | None,
    restart: bool,
    devices: int,
    columns: str | None,
    encoding: str | None,
) -> None:
    """Train a model, or continue a run that was stopped.

    A CORPUS is two line-aligned files, source first, or one file of pairs (TSV, CSV, JSON Lines,
    TMX, zip and more), by path or URL. The model and its settings are chosen for you.
    """
    started = time.monotonic()
    if bool(files) == bool(config):
        raise UserError(
            "give a corpus or a config, as in `transformer train a.en a.de --from en --to de` "
            "or `transformer train --config toy`"
        )
    if files and not (source and target):
        raise UserError("name the corpus's languages, as in --from en --to de")
    if config and (columns or encoding):
        raise UserError(
            "with --config, give columns and encoding in it: train: {files: ..., encoding: ...}"
        )

    data = {"train": [c.model_dump() for c in options.corpora(files, columns, encoding)]}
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

    from transformer_cli.training import job

    bar = _Bar()
    try:
        with as_leader_of(devices):
            run = job.train(
                config or {"data": data},
                out,
                overrides=[*overrides, *settings],
                restart=restart,
                on_progress=bar.show,
                started=started,
            )
    finally:
        bar.close()
    folder = shlex.quote(run.as_posix())
    log.info(f'Translate with:\n  transformer translate --model {folder} "Your text."')


class _Bar:
    """Appears with the first step. In a log file it redraws seldom."""

    def __init__(self) -> None:
        self._bar: Any = None

    def show(self, progress: "Progress") -> None:
        from tqdm import tqdm

        status = (
            f"step {progress.step}, loss {progress.loss:.2f}, "
            f"{progress.tokens_per_second:,.0f} tokens/s, "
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
        if progress.done == 1:
            self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
