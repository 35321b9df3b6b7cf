"""Android's `strings.xml`: strings, string arrays and plurals."""

import re
from collections.abc import Iterator

from transformer_cli.documents import message, xml_tree
from transformer_cli.documents.bilingual import Message
from transformer_cli.documents.draft import Draft, Edit, edited
from transformer_cli.documents.job import Job
from transformer_cli.documents.source import Source
from transformer_cli.documents.tokens import BREAK, KEPT, SPACE, Kind, Token
from transformer_cli.documents.xml_tree import Content, Element

DECLARATION = xml_tree.DECLARATION

_SYNTAX = re.compile(r"""\\u[0-9a-fA-F]{4}|\\[^\x01]|"|[ \t\n]{2,}|[\t\n]""")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"', re.DOTALL)
_TO_ESCAPE = re.compile(r"""[\\'"\n\t\x03]|\A[@?]""")
_LOST_SPACE = re.compile(r"(?<![^ ]) | \Z")
_UNESCAPED_QUOTE = "\x03"  # shows nothing, but must stay: `<a href="x">` inside CDATA


def draft(job: Job) -> Draft:
    edits = []
    for _, element in _strings(job.source):
        string = _String(element, job.source)
        translation = message.draft(job, string.text, string.content.markup)
        xml = string.content.draft(Draft([translation], string.escaped))
        edits.append(Edit(element.inner_start, element.inner_end, xml))
    return edited(job.source.text, edits)


def messages(source: Source) -> dict[tuple[str, ...], Message]:
    strings = ((key, _String(element, source)) for key, element in _strings(source))
    return {
        key: (string.text.replace(_UNESCAPED_QUOTE, ""), string.content.markup)
        for key, string in strings
    }


def _strings(source: Source) -> Iterator[tuple[tuple[str, ...], Element]]:
    root = xml_tree.parse(source)
    if root.name != "resources":
        raise source.error(
            f"not Android strings: its root element is <{root.tag}>, not <resources>"
        )
    for resource in root.elements("string", "string-array", "plurals"):
        items = [resource] if resource.name == "string" else list(resource.elements("item"))
        for index, item in enumerate(items):
            is_fixed = "false" in (e.attributes.get("translatable") for e in (root, resource, item))
            if not is_fixed and not item.text().lstrip().startswith(("@", "?")):  # a reference
                # Items of arrays of different lengths cannot be told to belong together.
                which = item.attributes.get("quantity", f"{index} of {len(items)}")
                name, product = (resource.attributes.get(a, "") for a in ("name", "product"))
                yield (resource.name, name, product, which), item


class _String:
    """Inside XML's escapes lie Android's: backslashes, and quotes that preserve white space."""

    def __init__(self, element: Element, source: Source) -> None:
        self.content = Content(element, source, _role)
        written = self.content.text.strip(SPACE)
        self._before, _, self._after = self.content.text.partition(written or "\0")
        self._is_quoted = self._in_quotes = bool(_QUOTED.fullmatch(written))
        self.text = _SYNTAX.sub(self._unescaped, written[1:-1] if self._is_quoted else written)

    def _unescaped(self, found: re.Match[str]) -> str:
        written = found[0]
        if written == '"':
            self._in_quotes = not self._in_quotes
            return _UNESCAPED_QUOTE
        if written[0] != "\\":
            return written if self._in_quotes else " "
        if len(written) == 2:
            return {"n": "\n", "t": "\t"}.get(written[1], written[1])
        character = chr(int(written[2:], 16))
        is_text = character.isprintable() or character in "\n\t\u00a0\u202f"
        return character if is_text else self.content.stand_in(Token(KEPT, written))

    def escaped(self, text: str) -> str:
        escapes = {"\n": "\\n", "\t": "\\t", _UNESCAPED_QUOTE: '"'}
        text = _TO_ESCAPE.sub(lambda found: escapes.get(found[0], "\\" + found[0]), text)
        text = f'"{text}"' if self._is_quoted else _LOST_SPACE.sub(r"\\u0020", text)
        return self._before + text + self._after


def _role(element: Element) -> tuple[Kind, str] | None:
    if element.name == "br":
        return BREAK, ""
    return (KEPT, "") if element.name == "g" else None  # <xliff:g> marks what is not translated
