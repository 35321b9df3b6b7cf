"""From rows of cells to pairs: titles, the header and the choice of columns."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from statistics import multimode

from transformer_cli.corpora.readers import records
from transformer_cli.corpora.readers.columns import Positions, Sides
from transformer_cli.corpora.readers.contents import LABEL, SAMPLE_ROWS, Content, only_captions
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.text.normalize import Pair

Row = tuple[int, list[str]]  # line number and cells

HEAD_ROWS = 20  # a header is looked for in this many rows
_ROWS_TO_TELL_NUMBERING = 5


def read(
    rows: Iterable[Row], file: CorpusFile, sides: Sides, *, separator: str | None = None
) -> Iterator[Pair]:
    """Read a table. Where a `separator` parted the cells, one too many may be half a sentence."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    if not (sample := list(islice(rows, SAMPLE_ROWS))):
        return
    header_index = _find_header([cells for _, cells in sample], sides)
    if header_index is None:
        sample = _without_title(sample)
        line, header = sample[0][0], None
        labels = [""] * usual_width([cells for _, cells in sample])
    else:
        (line, header), *sample = sample[header_index:]
        labels = header
    if len(labels) < 2:
        raise file.error("found no two columns; each row needs a source and a target")
    columns = _columns([cells for _, cells in sample], len(labels))
    contents = list(map(sides.content_of, columns))
    strict = separator is not None and (separator != "\t" or header is not None)
    rows = _body(chain(sample, rows), header, len(labels), strict, file)

    if tagged := sides.find_tagged(labels, contents):
        labelled = ((line, *tagged.labelled(cells)) for line, cells in rows)
        yield from records.pick_sides(labelled, {}, file, sides)
        return
    found = sides.find(header, contents, file) if header else _unlabelled(columns, contents, sides)
    if not found:
        raise file.error(sides.not_found(header or sample[0][1]), line)
    source, target = found
    for _, cells in rows:
        yield cells[source], cells[target]


def usual_width(rows: list[list[str]]) -> int:
    return min(multimode(len(cells) for cells in rows if len(cells) > 1), default=1)


def _body(
    rows: Iterable[Row], header: list[str] | None, width: int, strict: bool, file: CorpusFile
) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        elif strict and len(cells) > width and _filled(cells[width:]):
            raise file.error(
                f"{len(cells)} cells in a table of {width} columns; "
                "put a cell that holds the separator in double quotes",
                line,
            )
        if cells != header:  # joined files repeat it
            yield line, cells


def _find_header(rows: list[list[str]], sides: Sides) -> int | None:
    """The header's index among a table's first rows. Whatever is above it is a title."""
    for index, cells in enumerate(rows[:-1][:HEAD_ROWS]):
        if sides.are_named_in(cells) and sides.are_named_in(_headings(rows[index:], sides)):
            return index
    width = usual_width(list(map(_filled, rows)))
    for index, cells in enumerate(rows[:HEAD_ROWS]):
        if len(filled := _filled(cells)) > 1 and (
            sides.resemble_header(_headings(rows[index:], sides)) or _heads_numbers(rows[index:])
        ):
            return index
        if len(filled) >= width:
            break
    return None


def _headings(rows: list[list[str]], sides: Sides) -> list[str]:
    """The first row, without the cells that only begin a column of languages, as `deu` may."""
    return [
        "" if len(column) > 1 and sides.content_of(column) is Content.LANGUAGES else column[0]
        for column in _columns(rows, len(rows[0]))
    ]


def _heads_numbers(rows: list[list[str]]) -> bool:
    """Whether the first row is all labels, with a word where the others have their number."""
    first, *below = (cells[0] for cells in rows)
    labels = all(map(LABEL.fullmatch, _filled(rows[0])[1:]))
    return labels and any(map(str.isalpha, first)) and _numbers_the_rows(below)


def _columns(rows: list[list[str]], width: int) -> list[list[str]]:
    columns: list[list[str]] = [[] for _ in range(width)]
    for cells in rows:
        for column, cell in zip(columns, cells, strict=False):
            column.append(cell)
    return columns


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _without_title(head: list[Row]) -> list[Row]:
    """A lone cell on top is a title if a blank row or no separator follows; else half a pair."""
    start = 0
    for index, ((line, cells), (next_line, _)) in enumerate(pairwise(head[:HEAD_ROWS]), 1):
        if len(_filled(cells)) > 1:
            break
        if len(cells) == 1 or next_line > line + 1:
            start = index
    return head[start:]


def _unlabelled(
    columns: list[list[str]], contents: list[Content], sides: Sides
) -> Positions | None:
    """The user's choice; else the first two columns of text; else the only two."""
    if sides.columns:
        chosen = sides.numbered
        return chosen if chosen and max(chosen) < len(columns) and len(set(chosen)) == 2 else None
    for kinds in [Content.TEXT], [Content.TEXT, Content.CATEGORIES]:
        if len(found := [i for i, content in enumerate(contents) if content in kinds]) >= 2:
            if len(found) > 2 and only_captions(*(columns[i] for i in found[:3])):
                del found[0]
            return found[0], found[1]
    return (0, 1) if len(columns) == 2 and not _numbers_the_rows(columns[0]) else None


def _numbers_the_rows(cells: list[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 20]
    rising = all(a < b for a, b in pairwise(numbers))
    return rising and len(numbers) == len(cells) >= _ROWS_TO_TELL_NUMBERING
