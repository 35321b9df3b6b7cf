"""`transformer train`: train a model, with a progress bar."""

import logging
import os
import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from transformer_cli.cli import options
from transformer_cli.cli.launcher import launch_ranks
from transformer_cli.cli.options import argument, option
from transformer_cli.cli.process import limit_kernel_caches, share_one_heap
from transformer_cli.errors import UserError

if TYPE_CHECKING:
    from transformer_cli.training.loop import Progress

log = logging.getLogger(__name__)


def train(
    files: Annotated[list[str] | None, argument("[CORPUS]...")] = None,
    source: Annotated[str | None, option("--from LANG", "The source language.")] = None,
    target: Annotated[str | None, option("--to LANG", "The target language.")] = None,
    minutes: Annotated[
        float | None, option("--minutes N", "How long the whole command may take.")
    ] = None,
    valid: Annotated[
        list[str] | None,
        option("--valid FILE", "Validate on this table, or twice: on aligned files."),
    ] = None,
    test: Annotated[
        list[str] | None, option("--test FILE", "The set for `evaluate`, given as for --valid.")
    ] = None,
    config: Annotated[
        str | None,
        option("--config FILE|NAME", "A YAML file, or toy, base, multi30k or multi30k-best."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        option("--set KEY=VALUE", "Change a setting, as in data.both_directions=true."),
    ] = None,
    init: Annotated[
        str | None,
        option(
            "--init MODEL", "Fine-tune this model: a folder, or hf:NAME on the Hugging Face hub."
        ),
    ] = None,
    mono: Annotated[
        list[str] | None,
        option("--mono LANG=FILE", "Learn from plain text in one language too; may be repeated."),
    ] = None,
    teacher: Annotated[
        str | None,
        option("--teacher MODEL", "Learn from this model's translations of the sources."),
    ] = None,
    out: Annotated[
        Path | None, option("--out DIR", "The run folder. Default: runs/<config or corpus name>.")
    ] = None,
    restart: Annotated[bool, option("--restart", "Replace the run in that folder.")] = False,
    devices: Annotated[int, option("--devices N", "Train on N of this machine's GPUs.", min=1)] = 1,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a model, or continue a run that was stopped.

    A CORPUS is two line-aligned files, source first, or one file of pairs (TSV, CSV, JSON Lines,
    TMX, zip and more), by path or URL. The model and its settings are chosen for you.
    """
    started = time.monotonic()
    if (files and config) or not (files or config or mono):
        raise UserError(
            "give a corpus or a config, as in `transformer train a.en a.de --from en --to de` "
            "or `transformer train --config toy`"
        )
    if not config and not (source and target):
        raise UserError("name the corpus's languages, as in --from en --to de")
    if config and (columns or encoding):
        raise UserError(
            "with --config, give columns and encoding in it: train: {files: ..., encoding: ...}"
        )

    if devices > 1 and "WORLD_SIZE" not in os.environ:
        raise typer.Exit(launch_ranks(devices))

    def corpora(names: list[str] | None) -> list[dict[str, Any]] | None:
        found = options.corpora(names, columns, encoding)
        return [corpus.model_dump(exclude_none=True) for corpus in found] or None

    from transformer_cli.config_file import Override, load_config
    from transformer_cli.storage.run_folder import is_own_model
    from transformer_cli.training import job

    flags = [
        Override("--from", "data.source", source),
        Override("--to", "data.target", target),
        Override("--valid", "data.valid", corpora(valid)),
        Override("--test", "data.test", corpora(test)),
        Override("--minutes", "training.max_minutes", minutes),
        Override("--init", "training.init", init),
        Override("--mono", "data.mono", _by_language(mono, encoding) if mono else None),
        Override("--teacher", "training.teacher", teacher),
    ]
    request = config or {"data": {"train": corpora(files) or []}}
    overrides = [*(flag for flag in flags if flag.value is not None), *(settings or ())]
    if (parent := load_config(request, overrides).training.init) and not is_own_model(parent):
        limit_kernel_caches()
    else:
        share_one_heap()
    bar = _Bar()
    try:
        run = job.train(
            request,
            out,
            overrides=overrides,
            restart=restart,
            on_progress=bar.show,
            started=started,
        )
    finally:
        bar.close()
    folder = shlex.quote(run.as_posix())
    log.info(f'Translate with:\n  transformer translate --model {folder} "Your text."')


def _by_language(texts: list[str], encoding: str | None) -> dict[str, list[dict[str, Any]]]:
    found: dict[str, list[dict[str, Any]]] = {}
    for text in texts:
        language, _, file = text.partition("=")
        if not (language and file):
            raise UserError(f"--mono {text}: name the language too, as in --mono de=text.txt")
        found.setdefault(language.lower(), []).append({"files": file, "encoding": encoding})
    return found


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
            self._bar = tqdm(
                desc=status,
                total=1.0,
                bar_format="{percentage:3.0f}%|{bar}| {desc}",
                mininterval=0.2 if sys.stderr.isatty() else 30,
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
