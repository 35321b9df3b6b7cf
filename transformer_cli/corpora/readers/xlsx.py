"""Excel workbooks. Needs openpyxl, which reads row by row and so pays nothing for empty cells."""

import warnings
from collections.abc import Iterator
from typing import Any

from transformer_cli.corpora.readers import archive, table
from transformer_cli.corpora.readers.columns import Sides, listed
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.text.normalize import Pair

MAX_CELLS = 20_000_000


def read(file: CorpusFile, sides: Sides) -> Iterator[Pair]:
    """Read every sheet whose header names both sides; failing that, the only sheet."""
    sheets = _sheets(file)
    chosen = [
        name
        for name, rows in sheets.items()
        if any(sides.are_named_in(cells) for _, cells in rows[: table.HEAD_ROWS])
    ]
    if not chosen and len(sheets) > 1:
        raise file.error(
            f"none of the sheets {listed(list(sheets))} has columns headed {sides.source} and "
            f"{sides.target}; add that header to each sheet of pairs"
        )
    for name in chosen or sheets:
        yield from table.read(sheets[name], file, sides)


def _sheets(file: CorpusFile) -> dict[str, list[table.Row]]:
    """The filled rows of each sheet that has any."""
    try:
        from openpyxl import load_workbook  # type: ignore[import-untyped]
    except ImportError:
        raise file.error("reading xlsx needs openpyxl: pip install openpyxl") from None

    with file.open_seekable() as stream, archive.open_zip(stream, file), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
        try:
            workbook = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            sheets = {sheet.title: list(_rows(sheet, file)) for sheet in workbook.worksheets}
        except (LookupError, SyntaxError, TypeError, ValueError) as error:
            raise file.error(f"damaged, or not really .xlsx ({error})") from None
    return {name: rows for name, rows in sheets.items() if rows}


def _rows(sheet: Any, file: CorpusFile) -> Iterator[table.Row]:
    sheet.reset_dimensions()  # or each row would be as wide as the widest
    n_cells = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        if (n_cells := n_cells + len(row) + 1) > MAX_CELLS:
            raise file.error(
                f"sheet '{sheet.title}' is past the limit of {MAX_CELLS:,} cells; save it as CSV"
            )
        if row and any(cells := list(map(_as_typed, row))):
            yield number, cells


def _as_typed(cell: Any) -> str:
    if cell.value is None or cell.data_type == "e":  # an error, such as #N/A
        return ""
    if isinstance(cell.value, float):
        return f"{cell.value:.15g}"
    text = str(cell.value).removesuffix(" 00:00:00" if cell.data_type == "d" else "")
    return text.replace("_x000D_", "\r")  # openpyxl leaves Excel's escape in place
