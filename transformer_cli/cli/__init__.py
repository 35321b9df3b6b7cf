"""The `transformer` command. Only this package prints or exits, and it imports the rest late."""

import logging
import os
import sys
from typing import Annotated

import typer

from transformer_cli.cli import corpus, evaluate, export, inspect, report, serve, train, translate
from transformer_cli.cli.console import show_log
from transformer_cli.cli.process import tune_process
from transformer_cli.errors import TransformerError, UserError


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"transformer {version('transformer-cli')}")
        raise typer.Exit


def _transformer(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Train a Transformer translation model, evaluate it and translate with it."""


app = typer.Typer(
    callback=_transformer,
    epilog="Start with: transformer train --config toy",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(train.train)
app.command()(translate.translate)
app.command()(serve.serve)
app.command()(evaluate.evaluate)
app.command()(corpus.corpus)
app.command()(inspect.inspect)
app.command()(report.report)
app.command()(export.export)


def main() -> None:
    tune_process()
    show_log(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        app(prog_name="transformer")
    except SystemExit as end:
        sys.exit(1 if end.code == 130 else end.code)  # Typer's code for Ctrl-C
    except (TransformerError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
