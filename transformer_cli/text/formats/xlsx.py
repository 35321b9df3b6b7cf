"""Excel workbooks. Needs python-calamine."""

from collections.abc import Iterator

from transformer_cli.text.formats import archive, table
from transformer_cli.text.formats.columns import Sides, listed
from transformer_cli.text.formats.document import Document
from transformer_cli.text.normalize import Pair


def read(document: Document, sides: Sides) -> Iterator[Pair]:
    """Read every sheet whose header names both sides; failing that, the only sheet."""
    sheets = _sheets(document)
    chosen = [
        name
        for name, rows in sheets.items()
        if any(sides.are_named_in(cells) for _, cells in rows[: table.HEAD_ROWS])
    ]
    if not chosen and len(sheets) > 1:
        raise document.error(
            f"none of the sheets {listed(list(sheets))} has columns headed {sides.source} and "
            f"{sides.target}; add that header to each sheet of pairs"
        )
    for name in chosen or sheets:
        yield from table.read(sheets[name], document, sides)


def _sheets(document: Document) -> dict[str, list[table.Row]]:
    """The filled rows of each sheet that has any."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise document.error(
            "reading xlsx needs python-calamine: pip install python-calamine"
        ) from None

    sheets: dict[str, list[table.Row]] = {}
    with document.open_seekable() as stream, archive.open_zip(stream, document):
        stream.seek(0)
        try:
            workbook = CalamineWorkbook.from_filelike(stream)
            for name in workbook.sheet_names:
                rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for number, row in enumerate(rows, 1):
                    if any(cells := list(map(_as_typed, row))):
                        sheets.setdefault(name, []).append((number, cells))
        except CalamineError as error:
            raise document.error(f"damaged, or not an .xlsx file ({error})") from None
    return sheets


def _as_typed(value: object) -> str:
    """Excel keeps a typed 12 as 12.0."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)
