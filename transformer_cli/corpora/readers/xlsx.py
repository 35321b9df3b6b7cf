"""Excel workbooks. Needs python-calamine."""

import re
from collections.abc import Iterator
from zipfile import ZipFile

from transformer_cli.corpora.readers import archive, table
from transformer_cli.corpora.readers.columns import Sides, listed
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.text.normalize import Pair

MAX_CELLS = 20_000_000
_FAR_CORNER = re.compile(r'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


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
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise file.error(
            "reading xlsx needs python-calamine: pip install python-calamine"
        ) from None

    sheets: dict[str, list[table.Row]] = {}
    with file.open_seekable() as stream, archive.open_zip(stream, file) as parts:
        _check_sheet_sizes(parts, file)
        stream.seek(0)
        try:
            workbook = CalamineWorkbook.from_filelike(stream)
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                for number, row in enumerate(sheet.to_python(skip_empty_area=False), 1):
                    if any(cells := list(map(_as_typed, row))):
                        sheets.setdefault(name, []).append((number, cells))
        except CalamineError as error:
            raise file.error(f"damaged, or not really .xlsx ({error})") from None
    return sheets


def _check_sheet_sizes(parts: ZipFile, file: CorpusFile) -> None:
    """calamine holds a sheet as a full grid, so one stray cell far out can exhaust memory."""
    for name in parts.namelist():
        with parts.open(name) as part:
            if not (corner := _FAR_CORNER.search(part.read(4096).decode("latin-1"))):
                continue
        columns = sum(26**i * (ord(c) - ord("A") + 1) for i, c in enumerate(corner[1][::-1]))
        if columns * int(corner[2]) > MAX_CELLS:
            raise file.error(
                f"a sheet reaches to cell {corner[1]}{corner[2]}, past the limit of "
                f"{MAX_CELLS:,} cells; delete the stray cells, or save the sheet as CSV"
            )


def _as_typed(value: object) -> str:
    """Excel keeps a typed 12 as 12.0."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)
