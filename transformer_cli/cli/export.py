from pathlib import Path
from typing import Annotated

from typer import Option

from transformer_cli.cli import options


def export(
    output: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    model: options.Model = None,
) -> None:
    """Write a model that runs on CTranslate2 and SentencePiece alone."""
