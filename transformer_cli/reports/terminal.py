"""An inspection as plain text."""

from collections.abc import Iterable, Sequence

import wcwidth

from transformer_cli.reports.inspection import Inspection, Side

_SHADES = "·░▒▓█"
_CANDIDATES_SHOWN = 3
_MASK_ROWS_SHOWN = 10


def describe(inspection: Inspection, width: int) -> str:
    source, target = inspection.source, inspection.target
    sections = {
        "Source pieces and ids (▁ starts a word)": _tokens(source, width),
        "Shape after each stage (attention weights are heads, queries, keys)": _table(
            [stage, str(shape)] for stage, shape in inspection.shapes.items()
        ),
        "Padding mask (1 is a token, 0 is padding that attention must ignore)": _table(
            zip(
                ["this sentence", "a shorter one beside it"],
                map(_bits, inspection.padding_mask),
                strict=True,
            )
        ),
        "Look-ahead mask (a row for each token read; 1 marks the tokens that it may see)": (
            _look_ahead(inspection)
        ),
        "Decoding (* is the piece written)": _steps(inspection),
        f"Cross-attention, mean of all layers and heads ({_SHADES} is 0 to a row's highest)": (
            _heat_map(inspection, width)
        ),
    }
    paragraphs = [
        f"{source.language}: {source.text}\n{target.language}: {target.text}",
        "\n".join([f"Model: {inspection.model}", *inspection.notes]),
        *("\n  ".join([title, *lines]) for title, lines in sections.items()),
    ]
    return "\n\n".join(paragraphs)


def _tokens(side: Side, width: int) -> list[str]:
    ids = list(map(str, side.ids))
    per_line = max(1, (width - 2) // (2 + max(map(wcwidth.width, side.pieces + ids))))
    lines = _table([side.pieces, ids])
    if max(map(wcwidth.width, lines)) + 2 <= width:
        return lines
    starts = range(0, len(ids), per_line)
    return _table(row[start : start + per_line] for start in starts for row in (side.pieces, ids))


def _look_ahead(inspection: Inspection) -> list[str]:
    corner = inspection.look_ahead_mask[:_MASK_ROWS_SHOWN, :_MASK_ROWS_SHOWN]
    lines = _table(zip(inspection.decoder_input, map(_bits, corner), strict=False))
    n_rows = len(inspection.look_ahead_mask)
    return lines if n_rows == len(corner) else [*lines, f"and so on, to {n_rows} by {n_rows}"]


def _steps(inspection: Inspection) -> list[str]:
    rows = []
    for number, candidates in enumerate(inspection.steps, 1):
        shown = [c for rank, c in enumerate(candidates) if rank < _CANDIDATES_SHOWN or c.chosen]
        cells = (f"{'*' if c.chosen else ' '}{c.probability:6.1%} {c.piece}" for c in shown)
        rows.append([str(number), *cells])
    return _table(rows)


def _heat_map(inspection: Inspection, width: int) -> list[str]:
    """A column under each source piece or, if those do not fit, a character for each."""
    source, weights = inspection.source.pieces, inspection.alignment
    levels = (weights / weights.max(1, keepdims=True) * (len(_SHADES) - 1)).round().astype(int)
    shades = [[_SHADES[level] for level in row] for row in levels]
    rows = list(zip(inspection.target.pieces, shades, weights.argmax(1), strict=True))

    columns = [max(1, wcwidth.width(piece)) for piece in source]
    wide = [[piece, *map(str.__mul__, row, columns)] for piece, row, _ in rows]
    lines = _table([["", *source], *wide], gap=1)
    if max(map(wcwidth.width, lines)) + 2 <= width:
        return lines
    return _table([piece, "".join(row), f"most: {source[most]}"] for piece, row, most in rows)


def _bits(mask: Iterable[bool]) -> str:
    return "".join("1" if visible else "0" for visible in mask)


def _table(rows: Iterable[Sequence[str]], gap: int = 2) -> list[str]:
    rows = list(rows)
    widths = [
        gap + max(wcwidth.width(row[column]) for row in rows if column < len(row))
        for column in range(max(map(len, rows)))
    ]
    return [
        "".join(
            cell + " " * (width - wcwidth.width(cell))
            for cell, width in zip(row, widths, strict=False)
        ).rstrip()
        for row in rows
    ]
