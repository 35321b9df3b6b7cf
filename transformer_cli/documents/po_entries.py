"""The entries of a gettext file, each with the place of its flags and its translations."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from babel.messages import Catalog, Message
from babel.messages.pofile import PoFileError, PoFileParser, escape

from transformer_cli.documents.draft import Edit
from transformer_cli.documents.source import Source

MAX_FORMS = 10

_KEYWORD = r"msg(?:ctxt|id|id_plural|str(?:\[\d\])?)"
_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_STRINGS = rf"(?:\s*+{_STRING})++"
_BAD_LINE = re.compile(rf"^(?![ \t]*+(?:#.*|(?:{_KEYWORD} ++)?{_STRING}[ \t]*)?$)", re.MULTILINE)
_TRANSLATIONS = re.compile(
    rf"^[ \t]*msgstr(?:\[\d\])?{_STRINGS}(?:\s*+msgstr\[\d\]{_STRINGS})*", re.M
)
_ESCAPE = re.compile(r"\\(?:(0[0-3][0-7]|[0-7](?![0-7]))|x([01][0-9a-fA-F])|(a)|.)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_WIDTH = 79
_LINE = re.compile(rf"(?:.{{1,{_WIDTH - 2}}}\Z|.{{1,{_WIDTH - 3}}} |[^ ]+ ?)")


class Entry(NamedTuple):
    ids: Sequence[str]  # the singular and, if there is one, the plural
    translations: Sequence[str]
    flags: list[str]
    start: int  # of the msgstr lines
    end: int
    mark_fuzzy: Edit
    is_header: bool


class _Collector(Catalog):
    """Takes messages as they are written; a `Catalog` would merge them and rewrite the header."""

    num_plurals = MAX_FORMS

    def __init__(self) -> None:
        super().__init__()
        self.found: list[Message] = []

    def __setitem__(self, id: Any, message: Message) -> None:
        self.found.append(message)


def entries(source: Source) -> Iterator[Entry]:
    """All but the obsolete ones."""
    if bad := _BAD_LINE.search(source.text):
        raise source.error(
            "not valid PO: expected a comment, or a keyword and a quoted text",
            source.line_at(bad.start()),
        )
    lines = source.text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    catalog = _Collector()
    parser = PoFileParser(catalog, ignore_obsolete=True, abort_invalid=True)
    try:
        parser.parse(
            _ESCAPE.sub(_control_character, line) if "\\" in line else line for line in lines
        )
    except PoFileError as error:
        reason = str(error).rpartition(" on ")[0]
        raise source.error(f"not valid PO ({reason})", error.lineno + 1) from None
    for message in catalog.found:
        number = (message.lineno or 1) - 1
        if not lines[number].lstrip().startswith("msgid"):
            continue  # a file of comments alone
        if not (place := _TRANSLATIONS.search(source.text, starts[number])):
            raise source.error("not valid PO (a msgid has no msgstr)", number + 1)
        ids, texts = (
            [x] if isinstance(x, str) else list(x or ()) for x in (message.id, message.string)
        )
        flags, mark_fuzzy = _flags(lines, starts, number)
        is_header = ids == [""] and message.context is None
        yield Entry(ids, texts, flags, *place.span(), mark_fuzzy, is_header)


def _control_character(found: re.Match[str]) -> str:
    """Babel leaves `\\a` and numeric escapes unread."""
    if found[1] or found[2]:
        return chr(int(found[1], 8) if found[1] else int(found[2], 16))
    return "\a" if found[3] else found[0]


def _flags(lines: list[str], starts: list[int], number: int) -> tuple[list[str], Edit]:
    """Flags stand above the context and the previous msgid. Babel adds some of its own."""
    first = number
    while first and lines[first - 1].lstrip().startswith('"'):
        first -= 1
    first = first - 1 if first and lines[first - 1].lstrip().startswith("msgctxt") else number
    while first and lines[first - 1].startswith("#|"):
        first -= 1
    flags: list[str] = []
    edit = Edit(starts[first], starts[first], "#, fuzzy\n")
    for above in range(first - 1, -1, -1):
        if lines[above].startswith("#,"):
            flags += [flag.strip() for flag in lines[above][2:].split(",")]
            edit = Edit(starts[above], starts[above] + 2, "#, fuzzy,")
        elif lines[above].strip()[:1] not in ("#", "") or lines[above].startswith("#~"):
            break
    return flags, Edit(edit.start, edit.start, "") if "fuzzy" in flags else edit


def written(keyword: str, text: str, wrap: bool = True) -> str:
    """A keyword and its text, in lines as gettext's tools would break them."""
    lines = [
        _CONTROL.sub(lambda found: f"\\{ord(found[0]):03o}", escape(line)[1:-1])
        for line in re.findall(r".*\n|.+", text)
    ]
    if len(lines) <= 1 and (len(line := f'{keyword} "{"".join(lines)}"') <= _WIDTH or not wrap):
        return line
    if wrap:
        lines = [part for line in lines for part in _LINE.findall(line)]
    return "\n".join([f'{keyword} ""', *(f'"{line}"' for line in lines)])
