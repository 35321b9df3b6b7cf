"""Tables as text: TSV, CSV and Anki exports."""

import csv
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice, takewhile

from transformer_cli.corpora.readers import table
from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.contents import SAMPLE_ROWS
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.storage.streams import MAX_LINE_CHARACTERS
from transformer_cli.text.normalize import Pair

_SEPARATORS = "\t;,|"  # the earlier wins a tie, being rarer inside sentences
_SAMPLE_CHARACTERS = 2_000_000
_BATCH_ROWS = 100
_CSV_LIMIT_LOCK = threading.Lock()

# Excel's `sep=;`, and Anki's `#separator:tab` or `#deck column:1`.
_DIRECTIVE = re.compile(r"sep=.$|#(separator|html|tags|columns|deck|notetype|\w+ column):")
_ANKI_METADATA_COLUMN = re.compile(r"#\w+ column:(\d{1,4})")
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]++|"")*+)"(?![^\t\n])')


def read(file: CorpusFile, sides: Sides) -> Iterator[Pair]:
    lines = file.lines()
    sample = _take_sample(lines)
    directives = list(takewhile(_DIRECTIVE.match, sample))
    # Blanked and not removed, so that line numbers hold.
    sample[: len(directives)] = [_anki_header(line, sides) for line in directives]
    separator = _find_separator(sample, file, sides)
    if separator == "\t" and file.suffix != ".csv" and not _is_export(sample, bool(directives)):
        rows = _plain_rows(chain(sample, lines))
    else:
        rows = _quoted_rows(chain(sample, lines), separator, file)
    if metadata := set(map(int, _ANKI_METADATA_COLUMN.findall("\n".join(directives)))):
        rows = _without_columns(rows, set() if sides.columns else metadata)
    return table.read(rows, file, sides, separator=separator)


def _anki_header(directive: str, sides: Sides) -> str:
    """The headings in `#columns:German;English`. `Front` and `Back` say nothing of the order."""
    name, _, headings = directive.partition(":")
    labels = re.split(f"[{_SEPARATORS}]", headings)
    telling = sides.are_named_in(labels) or sides.languages_in(labels)
    return headings if name == "#columns" and telling else ""


def _take_sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in lines:
        sample.append(line)
        size += len(line) + 1
        if size > _SAMPLE_CHARACTERS:
            return sample
    return sample[0].split("\r") if len(sample) == 1 else sample  # Excel's "Macintosh" CSV


def _find_separator(sample: list[str], file: CorpusFile, sides: Sides) -> str:
    """The separator that reveals a header or, failing that, gives the most even table."""
    lines = list(islice(filter(str.strip, sample), SAMPLE_ROWS))
    if not lines:
        return "\t"
    tables = {separator: _rough_rows(lines, separator) for separator in _SEPARATORS}
    evenness = {separator: _evenness(rows, separator, file) for separator, rows in tables.items()}
    even = [separator for separator in _SEPARATORS if evenness[separator] >= 0.5]
    for separator, rows in tables.items():
        for cells in filter(sides.are_named_in, rows[: table.HEAD_ROWS]):
            # A row that another separator parts as it does the rest only mentions our languages.
            if not any(other in cell for cell in cells for other in even if other != separator):
                return separator
    if even:
        return max(even, key=evenness.__getitem__)
    if file.suffix in (".csv", ".tsv"):
        raise file.error("found no two columns; separate them by a tab, comma or semicolon")
    raise file.error(
        "this is not a table, so its other side is missing; "
        f"give two line-aligned files, {sides.source} first and then {sides.target}, "
        "or to train on text in one language, --mono LANG=FILE"
    )


def _rough_rows(lines: list[str], separator: str) -> list[list[str]]:
    """Rows that are good enough to compare separators by, however wrong this one is."""
    if separator == "\t":
        return [[cell.strip('"') for cell in line.split("\t")] for line in lines]
    try:
        with _long_cells():
            unbroken = (line.replace("\r", " ") for line in lines)
            return list(csv.reader(unbroken, delimiter=separator))
    except csv.Error:
        return [[line] for line in lines]


def _evenness(rows: list[list[str]], separator: str, file: CorpusFile) -> float:
    """The share of rows that have the usual number of cells. Tabs are never punctuation."""
    divided = [cells for cells in rows if len(cells) > 1]
    if separator == "\t":
        return float(2 * len(divided) >= len(rows))
    # Punctuation is followed by a space; a separator, as programs write it, is not.
    prose = 2 * sum(cells[1].startswith(" ") for cells in divided) >= len(divided)
    if file.suffix != ".csv" and (prose or file.suffix not in (".tsv", ".txt")):
        return 0
    width = table.usual_width(rows)
    return sum(len(cells) == width for cells in divided) / len(rows)


def _is_export(sample: list[str], has_directives: bool) -> bool:
    """Whether the quotes in tab-separated lines were added on saving, not typed as text."""
    text = "\n".join(sample)
    if len(text) >= _SAMPLE_CHARACTERS and text.count('"') % 2:
        text += '"'  # the sample may end inside a cell
    quoted, bare = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    if not quoted or '"' in bare:
        return False
    rows = [row for row in bare.split("\n") if "\t" in row]
    if multiline := [cell for cell in quoted if "\n" in cell]:
        # Two stray quotes also enclose line ends, but then take tabs in or widen a row.
        even = len({row.count("\t") for row in rows}) == 1
        return even and not any("\t" in cell for cell in multiline)
    quotes_are_escaped = any('""' in cell or "\t" in cell for cell in quoted)
    all_text_is_quoted = 10 * sum(any(map(str.isalpha, row)) for row in rows) < len(rows)
    marks_are_quoted = any(  # commas by Excel, the comment sign by Anki
        mark not in bare and all(mark in cell for cell in quoted) for mark in ",#"
    )
    return has_directives or quotes_are_escaped or all_text_is_quoted or marks_are_quoted


def _plain_rows(lines: Iterable[str]) -> Iterator[table.Row]:
    for number, line in enumerate(lines, 1):
        cells = line.split("\t")
        yield number, [_unescape(cell) for cell in cells] if '""' in line else cells


def _unescape(cell: str) -> str:
    """Doubled quotes inside a quoted cell give a spreadsheet away, even in a plain file."""
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted and '""' in quoted[1] else cell


def _quoted_rows(lines: Iterable[str], separator: str, file: CorpusFile) -> Iterator[table.Row]:
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, strict=True, skipinitialspace=True)
    number = 1
    while True:
        batch = []
        try:
            with _long_cells():
                for cells in islice(reader, _BATCH_ROWS):
                    batch.append((number, cells))
                    number = reader.line_num + 1
        except csv.Error as error:
            raise file.error(
                f"a quoted cell does not end properly ({error}); "
                "put the whole cell in double quotes and double each quote inside it",
                number,
            ) from None
        if not batch:
            return
        yield from batch


@contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module has one limit for the whole process, so we only borrow it."""
    with _CSV_LIMIT_LOCK:
        hosts_limit = csv.field_size_limit(MAX_LINE_CHARACTERS)
        try:
            yield
        finally:
            csv.field_size_limit(hosts_limit)


def _without_columns(rows: Iterable[table.Row], numbers: set[int]) -> Iterator[table.Row]:
    for line, cells in rows:
        yield line, [cell for number, cell in enumerate(cells, 1) if number not in numbers]
