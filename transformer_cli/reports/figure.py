"""An inspection's cross-attention as a PNG or SVG picture."""

import io
import logging
import warnings
from contextlib import suppress

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from transformer_cli.reports.inspection import Inspection

_FONT = "DejaVu Sans"  # comes with matplotlib
_INCHES_A_CELL, _MAX_INCHES = 0.34, 30

log = logging.getLogger(__name__)


def cross_attention_figure(inspection: Inspection, file_format: str) -> bytes:
    source, target = inspection.source, inspection.target
    fonts, missing = _fonts_for("".join([*source.pieces, *target.pieces]))
    if missing and file_format == "png":
        log.warning(
            f"No installed font has {' '.join(sorted(missing)[:5])}; install one (such as Noto "
            "Sans CJK), or write .svg or .html, whose text the viewer draws."
        )
    style = {"font.family": fonts, "svg.fonttype": "none", "text.parse_math": False}
    picture = io.BytesIO()
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _draw(inspection).savefig(picture, format=file_format, dpi=130, bbox_inches="tight")
    return picture.getvalue()


def _draw(inspection: Inspection) -> Figure:
    source, target, weights = inspection.source, inspection.target, inspection.alignment
    n_rows, n_columns = weights.shape
    cell = min(_INCHES_A_CELL, _MAX_INCHES / max(n_rows, n_columns))
    label_size = min(10, 60 * cell)

    figure = Figure(figsize=(cell * n_columns, cell * n_rows))
    axes = figure.add_axes((0, 0, 1, 1))
    cells = axes.pcolormesh(weights, cmap="Blues", vmin=0, edgecolors="white", linewidth=cell)
    axes.invert_yaxis()
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=label_size)
    axes.set_xticks(
        [column + 0.5 for column in range(n_columns)],
        source.pieces,
        rotation=45,
        ha="left",
        rotation_mode="anchor",
    )
    axes.set_yticks([row + 0.5 for row in range(n_rows)], target.pieces)
    axes.xaxis.set_label_position("top")
    axes.set_xlabel(f"source ({source.language})", color="dimgray")
    axes.set_ylabel(f"translation ({target.language})", color="dimgray")
    axes.spines[:].set_visible(False)

    inch = 1 / figure.get_figwidth()
    scale = figure.colorbar(cells, axes.inset_axes((1 + 0.3 * inch, 0, 0.1 * inch, 1)))
    scale.set_label("cross-attention", color="dimgray")
    scale.ax.tick_params(length=0, labelsize=8, labelcolor="dimgray")
    scale.ax.spines[:].set_visible(False)
    return figure


def _fonts_for(text: str) -> tuple[list[str], set[str]]:
    """Installed fonts that together draw `text`, and the characters that none of them has."""
    fonts, missing = [], set(text)
    # The files themselves, since matplotlib's own list misses fonts installed after its first run.
    installed = sorted(font_manager.findSystemFonts(), key=lambda f: ("Regular" not in f, f))
    for file in font_manager.findfont(_FONT), *installed:
        with suppress(OSError, RuntimeError):  # a damaged font, or one made of bitmaps
            font = font_manager.get_font(file)
            if drawn := {c for c in missing if font.get_char_index(ord(c))}:
                font_manager.fontManager.addfont(file)
                fonts.append(font.family_name)
                missing -= drawn
        if not missing:
            break
    return [*fonts, "sans-serif"], missing
