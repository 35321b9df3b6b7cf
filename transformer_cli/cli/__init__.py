"""The `transformer` command. Only this package prints or exits, and it imports the rest late."""

import importlib
import logging
import os
import sys
from typing import Any

import click

from transformer_cli.cli.console import show_log
from transformer_cli.errors import TransformerError, UserError

COMMANDS = ["train", "translate", "evaluate", "corpus", "inspect", "report", "export"]


class _Commands(click.Group):
    """Each command is the function of its name in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> Any:
        if cmd_name in COMMANDS:
            return getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return None

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(1)
        except BrokenPipeError:
            raise  # click ends quietly
        except (TransformerError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            ctx.exit(2 if isinstance(error, UserError) else 1)


app = _Commands(
    help="Train a Transformer translation model, evaluate it and translate with it.",
    epilog="Start with: transformer train --config toy",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    # By default torch's threads spin for so long that one busy core slows training thirtyfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    show_log(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    app(prog_name="transformer")
