"""`transformer export`: write a model that other programs can load."""

import logging
from pathlib import Path

import click

from transformer_cli.cli import options

log = logging.getLogger(__name__)


@click.command()
@options.model
@click.option(
    "--output", type=options.PATH, required=True, metavar="DIR", help="A new or empty folder."
)
def export(model: Path | None, output: Path) -> None:
    """Write a model that runs on CTranslate2 and SentencePiece alone."""
    from transformer_cli.engines.export import export as write
    from transformer_cli.storage.run_folder import RunFolder

    write(RunFolder.trained(model), output)
    log.info(f"Exported. {output / 'README.md'} shows how to translate with it.")
