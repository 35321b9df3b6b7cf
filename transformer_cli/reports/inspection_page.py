"""An inspection as a page to explore."""

import base64
import zlib
from typing import Any

import numpy as np

from transformer_cli.reports.inspection import Floats, Inspection
from transformer_cli.reports.pages import render


def inspection_page(inspection: Inspection) -> str:
    data = {
        "source": inspection.source.pieces,
        "target": inspection.target.pieces,
        "decoderInput": inspection.decoder_input,
        "steps": [[candidate._asdict() for candidate in step] for step in inspection.steps],
        "arrays": {
            "encoder": _packed(inspection.attention["encoder"]),
            "decoder": _packed(inspection.attention["decoder"]),
            "cross": _packed(inspection.attention["cross"]),
            "alignment": _packed(inspection.alignment),
            "positions": _packed(inspection.positions),
            "lookAhead": _packed(inspection.look_ahead_mask.astype(np.float32)),
        },
    }
    return render("inspection.html", inspection=inspection, batch=_batch(inspection), data=data)


def _batch(inspection: Inspection) -> dict[str, list[tuple[str, bool]]]:
    """The rows of the padding mask, each with the pieces that it shows or hides."""
    *words, end = inspection.source.pieces
    rows = {}
    for title, mask in zip(
        ["This sentence", "A shorter one"], inspection.padding_mask, strict=True
    ):
        pieces = [*words[: mask.sum() - 1], end, *["<pad>"] * (~mask).sum()]
        rows[title] = list(zip(pieces, mask.tolist(), strict=True))
    return rows


def _packed(values: Floats) -> dict[str, Any]:
    """Values from -1 to 1 as a byte each, which keeps the page of a large model small.

    The byte holds the square root, so that the many small weights stay distinct.
    """
    roots = np.rint(127 * np.sign(values) * np.sqrt(np.abs(values))).astype(np.int8)
    compressed = zlib.compress(roots.tobytes())
    return {"shape": values.shape, "bytes": base64.b64encode(compressed).decode()}
