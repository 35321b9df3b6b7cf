"""JSON Lines and JSON arrays, whichever the extension says."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from transformer_cli.corpora.readers import records, table
from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.document import Document
from transformer_cli.storage.streams import MAX_LINE_CHARACTERS, read_text
from transformer_cli.text.normalize import Pair

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
_ARRAY_START = re.compile(r"\s*\[(?=\s*[\[{\]])")  # `["a", "b"]` is one record
_BETWEEN_RECORDS = re.compile(r"[\s,]*")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def read(document: Document, sides: Sides) -> Iterator[Pair]:
    values = _values(document)
    try:
        if not (first := next(values, None)):
            return
        values = chain([first], values)
        if isinstance(first[1], list):
            yield from table.read((_row(*value, document) for value in values), document, sides)
        else:
            yield from records.read((_record(*v, document) for v in values), document, sides)
    except RecursionError:
        raise document.error("its JSON is nested too deeply to be a corpus") from None


def _row(line: int, value: Any, document: Document) -> table.Row:
    if not isinstance(value, list) or not all(isinstance(cell, str | None) for cell in value):
        raise document.error('expected a list of texts, such as ["Hello", "Hallo"]', line)
    return line, [cell or "" for cell in value]


def _record(line: int, value: Any, document: Document) -> records.Record:
    if not isinstance(value, dict):
        raise document.error('expected an object, such as {"en": "Hello", "de": "Hallo"}', line)
    flat = records.flatten(value)
    return line, tuple(flat), list(flat.values())


def _values(document: Document) -> Iterator[tuple[int, Any]]:
    """Each top-level value, or each item of a top-level array, with its line number."""
    with document.open() as stream:
        pieces = read_text(stream, document.name, document.encoding)
        text = _extended("", pieces)
        array = _ARRAY_START.match(text)
        line, start, end = 1, 0, array.end() if array else 0
        while True:
            if end > MAX_LINE_CHARACTERS:
                text, start, end = _extended(text[start:], pieces), 0, end - start
            previous, start = start, _BETWEEN_RECORDS.match(text, end).end()  # type: ignore[union-attr]
            line += text.count("\n", previous, start)
            if start > MAX_LINE_CHARACTERS:
                end = start
            elif array and text.startswith("]", start):
                array, end = None, start + 1
            elif start < len(text):
                value, end = _decode(text, start, document, line)
                yield line, value
            elif array:
                raise document.error("the array is never closed; is the file cut short?", line)
            else:
                return


def _extended(text: str, pieces: Iterator[str]) -> str:
    """Enough text that a record which starts in its first half is whole, if within the limit."""
    while len(text) <= 2 * MAX_LINE_CHARACTERS and (piece := next(pieces, None)) is not None:
        text += piece
    return text


def _decode(text: str, start: int, document: Document, line: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        cut_off = len(text) > 2 * MAX_LINE_CHARACTERS and error.msg.startswith("Unterminated")
        if not cut_off and error.pos - start < MAX_LINE_CHARACTERS:
            line += text.count("\n", start, error.pos)
            raise document.error(f"not valid JSON ({error.msg})", line) from None
        value, end = None, len(text)
    if end - start > MAX_LINE_CHARACTERS:
        raise document.error(
            f"a record is longer than the limit of {MAX_LINE_CHARACTERS:,} characters; "
            "write one pair a line, or one array of pairs",
            line,
        )
    written = text[start:end]
    escapes_surrogate = "\\ud" in written or "\\uD" in written
    if escapes_surrogate and _HALF_CHARACTER.search(json.dumps(value, ensure_ascii=False)):
        raise document.error("a \\u escape holds half of a character; mend or remove it", line)
    return value, end
