"""JSON Lines and JSON arrays, whichever the extension says."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from transformer_cli.corpora.readers import records, table
from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.storage.streams import MAX_LINE_CHARACTERS, read_text
from transformer_cli.text.normalize import Pair

_ARRAY_START = re.compile(r"\s*\[\s*[\[{\]]")  # `["a", "b"]` is one record
_PIECE = re.compile(r".{1,2000}\n?|\n")  # ijson knows no positions, so we feed it line by line
_MAX_DEPTH = 2000  # ijson's memory grows with the square of the depth
_NAN = re.compile(r'NaN(?<=[^\\]": NaN)')  # how Python writes a data frame's empty cell
_HALF_CHARACTER = re.compile(r"\\u(?<!\\\\u)[dD][89abAB]..[^\\]")  # ijson would make it "?"


def read(file: CorpusFile, sides: Sides) -> Iterator[Pair]:
    values = _values(file)
    if not (first := next(values, None)):
        return iter(())
    if isinstance(first[1], list):
        return table.read((_row(*value, file) for value in chain([first], values)), file, sides)
    return records.read((_record(*value, file) for value in chain([first], values)), file, sides)


def _row(line: int, value: Any, file: CorpusFile) -> table.Row:
    if not isinstance(value, list) or any(isinstance(cell, list | dict) for cell in value):
        raise file.error('expected a list of texts, such as ["Hello", "Hallo"]', line)
    return line, ["" if cell is None else str(cell) for cell in value]


def _record(line: int, value: Any, file: CorpusFile) -> records.Record:
    if not isinstance(value, dict):
        raise file.error('expected an object, such as {"en": "Hello", "de": "Hallo"}', line)
    flat = records.flatten(value)
    return line, tuple(flat), list(flat.values())


def _values(file: CorpusFile) -> Iterator[tuple[int, Any]]:
    """Each top-level value, or each item of a top-level array, with the line that it ends on."""
    import ijson  # type: ignore[import-untyped]

    with file.open() as stream:
        texts = read_text(stream, file.name, file.encoding)
        if not (start := "".join(islice(texts, 2))).strip():
            return
        values, prefix = ijson.sendable_list(), "item" if _ARRAY_START.match(start) else ""
        parser = ijson.items_coro(values, prefix, multiple_values=True)
        line, size, depth = 1, 0, 0
        try:
            for text in chain([start], texts, [" "]):
                for piece in _PIECE.findall(_NAN.sub("null", text)):
                    if _HALF_CHARACTER.search(piece):
                        raise UnicodeError
                    parser.send(piece.encode())
                    if values:
                        yield from ((line, value) for value in values)
                        size, depth, values[:] = 0, 0, []
                    else:
                        size += len(piece)
                        depth += sum(map(piece.count, "[{")) - sum(map(piece.count, "]}"))
                        _check_limits(size, depth, file, line)
                    line += piece.endswith("\n")
            parser.close()
        except UnicodeError:
            raise file.error("a \\u escape holds half of a character; mend it", line) from None
        except (ijson.JSONError, ValueError) as error:
            reason = str(error).splitlines()[0].replace("premature EOF", "the file is cut short")
            raise file.error(f"not valid JSON ({reason})", line) from None


def _check_limits(size: int, depth: int, file: CorpusFile, line: int) -> None:
    if size > MAX_LINE_CHARACTERS or depth > _MAX_DEPTH:
        raise file.error(
            f"a record is longer than the limit of {MAX_LINE_CHARACTERS:,} characters, or nested "
            "too deeply; write one pair a line, or one array of pairs",
            line,
        )
