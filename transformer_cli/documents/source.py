"""A document's text, and the limits that every format keeps."""

import codecs
import io
import re
from dataclasses import dataclass
from typing import BinaryIO

from transformer_cli.errors import InputError
from transformer_cli.storage.streams import read_text

MAX_BYTES = 50_000_000
MAX_DEPTH = 100

_DECLARATION_BYTES = 1 << 16
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
# What files mean by these labels. One that can be read as ASCII is not UTF-16, whatever it says.
_MEANT = {"iso-8859-1": "cp1252", "charset": "UTF-8", "utf-16": "UTF-8", "utf8": "UTF-8"}


@dataclass(frozen=True)
class Source:
    name: str
    text: str  # lines end in LF, and there is no byte-order mark
    line_end: str = "\n"  # the file's commonest
    has_byte_order_mark: bool = False

    @staticmethod
    def read(
        content: bytes | str,
        name: str,
        encoding: str | None = None,
        declaration: re.Pattern[str] | None = None,
    ) -> "Source":
        """`declaration` finds where the format names its encoding, which then says UTF-8."""
        if len(content) > MAX_BYTES:
            raise InputError(
                f"{name} is larger than the limit of {MAX_BYTES // 10**6} MB for a document; "
                "divide it"
            )
        if isinstance(content, str):
            text, marked = content.removeprefix("\ufeff"), content.startswith("\ufeff")
        else:
            text = _decoded(content, name, encoding, declaration)
            marked = content.startswith(tuple(_BYTE_ORDER_MARKS))
        crlf = text.count("\r\n")
        ends = {"\n": text.count("\n") - crlf, "\r\n": crlf, "\r": text.count("\r") - crlf}
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        return Source(name, text, max(ends, key=ends.__getitem__), marked)

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}{f', line {line}' if line else ''}: {problem}")

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def too_deep(self, limit: int = MAX_DEPTH) -> InputError:
        return self.error(f"nested deeper than the limit of {limit} levels; flatten it")


def read_limited(stream: BinaryIO) -> bytes:
    """All of a document, or enough to know that it is too large."""
    content = bytearray()
    while len(content) <= MAX_BYTES and (chunk := stream.read(1 << 20)):  # a pipe gives a part
        content += chunk
    return bytes(content)


def _decoded(
    content: bytes, name: str, encoding: str | None, declaration: re.Pattern[str] | None
) -> str:
    marked = _BYTE_ORDER_MARKS.get(content[:3]) or _BYTE_ORDER_MARKS.get(content[:2])
    found = declaration and declaration.search(content[:_DECLARATION_BYTES].decode("latin-1"))
    declared = _MEANT.get(found[1].lower(), found[1]) if found else None
    text = "".join(read_text(io.BytesIO(content), name, marked or encoding or declared))
    found = declaration and declaration.search(text, 0, _DECLARATION_BYTES)
    if found and found[1].lower() != "utf-8":
        return f"{text[: found.start(1)]}UTF-8{text[found.end(1) :]}"
    return text
