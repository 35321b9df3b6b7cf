"""`transformer inspect`: follow one sentence through a trained model."""

import logging
import shutil
from pathlib import Path
from typing import Annotated

from transformer_cli.cli import options
from transformer_cli.cli.options import argument, option
from transformer_cli.errors import UserError
from transformer_cli.storage.atomic import replacing

log = logging.getLogger(__name__)


def inspect(
    text: Annotated[str, argument("TEXT")],
    model: options.Model = None,
    output: Annotated[
        Path | None,
        option(
            "--output FILE",
            "Write a page to explore (.html) or a picture of the attention (.png, .svg).",
        ),
    ] = None,
    to: options.To = None,
) -> None:
    """Follow one sentence through a model, stage by stage."""
    file_format = output.suffix[1:].lower() if output else "text"
    if output and file_format not in ("html", "png", "svg"):
        raise UserError(f"--output {output}: end the name in .html, .png or .svg")

    from transformer_cli.storage.run_folder import find_model

    folder = find_model(options.one_model(model))

    from transformer_cli.reports import inspection

    found = inspection.inspect(folder, options.utf8(text), to)
    if output is None:
        from transformer_cli.reports.terminal import describe

        print(describe(found, shutil.get_terminal_size().columns))
        return
    with replacing(output) as temporary:
        if file_format == "html":
            from transformer_cli.reports.inspection_page import inspection_page

            temporary.write_text(inspection_page(found), encoding="utf-8")
        else:
            from transformer_cli.reports.figure import cross_attention_figure

            temporary.write_bytes(cross_attention_figure(found, file_format))
    log.info("\n".join([*found.notes, f"Wrote {output}."]))
