"""`transformer export`: write a model folder to share."""

import logging
from pathlib import Path
from typing import Annotated

from transformer_cli.cli import options
from transformer_cli.cli.options import option

log = logging.getLogger(__name__)


def export(
    output: Annotated[Path, option("--output DIR", "A new or empty folder.")],
    model: options.Model = None,
) -> None:
    """Write a model folder to share, which plain CTranslate2 can use too."""
    from transformer_cli.engines.export import export as write
    from transformer_cli.storage.run_folder import find_model

    write(find_model(options.one_model(model)), output)
    log.info(f"Exported. {output / 'README.md'} shows how to translate with it.")
