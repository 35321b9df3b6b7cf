"""`transformer inspect`: follow one sentence through a trained model."""

import logging
import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from transformer_cli.cli import options
from transformer_cli.cli.translate import _decoded
from transformer_cli.errors import UserError
from transformer_cli.text.files import replacing

log = logging.getLogger(__name__)


def inspect(
    text: Annotated[str, Argument(metavar="TEXT", help="One sentence, in quotes.")],
    model: options.Model = None,
    output: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write a page to explore (.html) or a picture of the attention (.png, .svg).",
        ),
    ] = None,
    to: Annotated[
        str | None,
        Option(metavar="LANG", help="The language wanted. Default: told from the text."),
    ] = None,
) -> None:
    """Follow one sentence through a model: tokens, masks, attention, decoding."""
    file_format = output.suffix[1:].lower() if output else "text"
    if output and file_format not in ("html", "png", "svg"):
        raise UserError(f"--output {output}: end the name in .html, .png or .svg")
    [text] = _decoded([text])

    from transformer_cli.run_folder import RunFolder

    run = RunFolder.trained(model)

    from transformer_cli import inspection

    found = inspection.inspect(run, text, to)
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
    log.info(f"Wrote {output}.")
