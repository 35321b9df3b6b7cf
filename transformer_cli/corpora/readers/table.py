"""From rows of cells to pairs: titles, the header and the choice of columns."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from statistics import multimode

from transformer_cli.corpora.readers.columns import Positions, Sides
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.text.normalize import Pair

Row = tuple[int, list[str]]  # line number and cells

HEAD_ROWS = 20  # a header is looked for in this many rows
_NUMBER = re.compile(r"[-+]?[\d.,]*")


def read(
    rows: Iterable[Row], file: CorpusFile, sides: Sides, *, ragged: bool = False
) -> Iterator[Pair]:
    """Read a table. `ragged` lets rows have surplus cells, as long as there is no header."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        return
    header_index = _find_header([cells for _, cells in head], sides)
    if header_index is None:
        header = None
        head = _without_title(head)
        width = usual_width([cells for _, cells in head])
        source, target = _headerless_columns(head, width, file, sides)
    else:
        (line, header), *head = head[header_index:]
        width, ragged = len(header), False
        if not (found := sides.find(header, file)):
            raise file.error(sides.not_found(header), line)
        source, target = found

    for line, cells in chain(head, rows):
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        elif len(cells) > width and not ragged and any(map(str.strip, cells[width:])):
            raise file.error(
                f"{len(cells)} cells in a table of {width} columns; "
                "put a cell that holds the separator in double quotes",
                line,
            )
        if cells != header:  # joined files repeat it
            yield cells[source], cells[target]


def _find_header(rows: list[list[str]], sides: Sides) -> int | None:
    """The header's index among a table's first rows. Whatever is above it is a title."""
    for index, cells in enumerate(rows):
        if sides.are_named_in(cells):
            return index
    filled_rows = list(map(_filled, rows))
    width = usual_width(filled_rows)
    for index, cells in enumerate(filled_rows):
        if len(cells) > 1 and sides.resemble_header(cells):
            return index
        if len(cells) >= width:
            break
    return None


def usual_width(rows: list[list[str]]) -> int:
    return min(multimode(len(cells) for cells in rows if len(cells) > 1), default=1)


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _without_title(head: list[Row]) -> list[Row]:
    """A lone cell on top is a title if a blank row or no separator follows; else half a pair."""
    start = 0
    for index, ((line, cells), (next_line, _)) in enumerate(pairwise(head), 1):
        if len(_filled(cells)) > 1:
            break
        if len(cells) == 1 or next_line > line + 1:
            start = index
    return head[start:]


def _headerless_columns(head: list[Row], width: int, file: CorpusFile, sides: Sides) -> Positions:
    line, first_row = head[0]
    columns = sides.numbered if sides.columns else (0, 1)
    if not columns or max(columns) >= width or columns[0] == columns[1]:
        raise file.error(sides.not_found(first_row), line)
    if not sides.columns and width > 2:
        for column in columns:
            cells = [cells[column] for _, cells in head[1:] or head if column < len(cells)]
            if all(_NUMBER.fullmatch(cell.strip()) for cell in cells):
                raise file.error(
                    f"column {column + 1} holds no text: {sides.not_found(first_row)}", line
                )
    return columns
