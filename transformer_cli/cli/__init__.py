"""The `transformer` command. Only this package prints or exits, and it imports the rest late."""

import logging
import os
import sys

import typer

from transformer_cli.cli import corpus, evaluate, export, inspect, report, train, translate
from transformer_cli.cli.console import show_log
from transformer_cli.errors import TransformerError, UserError

app = typer.Typer(
    help="Train a Transformer translation model, evaluate it and translate with it.",
    epilog="Start with: transformer train --config toy",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in train.train, translate.translate, evaluate.evaluate, corpus.corpus, export.export:
    app.command()(command)
app.command()(inspect.inspect)
app.command()(report.report)


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    show_log(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        app(prog_name="transformer")
    except TransformerError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
    except OSError as error:  # a full disk, for one
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
