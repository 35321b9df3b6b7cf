"""XML as a tree that knows where each element is written, so that one can be edited in place."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from transformer_cli.documents import message
from transformer_cli.documents.draft import Draft
from transformer_cli.documents.source import MAX_DEPTH, Source
from transformer_cli.documents.tokens import CLOSE, KEPT, OPEN, Kind, Token

DECLARATION = re.compile(r"""\A\s*<\?xml[^<>]*?encoding\s*=\s*["']([\w.-]+)""")

_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = re.compile(r"""\s([^\s=]++)\s*=\s*("[^"]*"|'[^']*')""")


@dataclass(slots=True)
class Element:
    tag: str  # with its prefix
    attributes: dict[str, str]
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    has_cdata: bool = False
    children: "list[str | Element | Token]" = field(default_factory=list)  # Token: a comment, say

    @property
    def name(self) -> str:
        return self.tag.rpartition(":")[2]

    def elements(self, *names: str) -> "Iterator[Element]":
        return (c for c in self.children if isinstance(c, Element) and c.name in names)

    def find(self, name: str) -> "Element | None":
        return next(self.elements(name), None)

    def text(self) -> str:
        return "".join(
            child if isinstance(child, str) else child.text() if isinstance(child, Element) else ""
            for child in self.children
        )


def parse(source: Source) -> Element:
    """No entity of the file's own is expanded, and no other file is read."""
    text = source.text
    offset = len(text) - len(text.lstrip())  # a blank line before the declaration is forgiven
    data = text[offset:].encode(errors="replace")
    parser = expat.ParserCreate("UTF-8")
    parser.buffer_text = True
    opened = [Element("", {}, 0, 0)]
    byte = 0

    def position() -> int:
        nonlocal byte, offset
        offset += len(data[byte : (byte := parser.CurrentByteIndex)].decode())
        return offset

    def end_of_tag(start: int) -> int:
        return found.end() if (found := _TAG.match(text, start)) else start

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag, attributes, (place := position()), end_of_tag(place))
        opened[-1].children.append(element)
        opened.append(element)
        if len(opened) > MAX_DEPTH + 1:
            raise source.too_deep()

    def end(_: str) -> None:
        element = opened.pop()
        if text[element.inner_start - 2] == "/":
            element.inner_end = element.end = element.inner_start
        else:
            element.inner_end = position()
            element.end = end_of_tag(element.inner_end)

    def other(markup: str) -> None:
        if markup in ("<![CDATA[", "]]>"):
            opened[-1].has_cdata = True
        else:
            opened[-1].children.append(Token(KEPT, markup, markup if markup[0] == "&" else ""))

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = lambda text: opened[-1].children.append(text)
    parser.DefaultHandler = other  # setting it is what leaves entities unexpanded
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        line = error.lineno + text.count("\n", 0, len(text) - len(text.lstrip()))
        raise source.error(f"not valid XML ({expat.ErrorString(error.code)})", line) from None
    return next(child for child in opened[0].children if isinstance(child, Element))


def with_attributes(start_tag: str, attributes: dict[str, str]) -> str:
    """A start tag with these attributes set, each in its old place if it had one."""
    missing = dict(attributes)
    tag = _ATTRIBUTE.sub(
        lambda a: f'{a[0][0]}{a[1]}="{missing.pop(a[1])}"' if a[1] in missing else a[0], start_tag
    )
    end = len(tag.removesuffix(">").removesuffix("/").rstrip())
    return tag[:end] + "".join(f' {name}="{value}"' for name, value in missing.items()) + tag[end:]


# How a format treats an inline element: as one token of some kind and name, or (None) as a wrapper.
Classify = Callable[[Element], tuple[Kind, str] | None]


class Content:
    """An element's content as a message, in which stand-ins hold the places of its markup."""

    def __init__(self, element: Element, source: Source, classify: Classify) -> None:
        self.markup: list[Token] = []
        self._written: list[str] = []
        self._source = source
        self._classify = classify
        self._has_cdata = element.has_cdata
        self.text = "".join(self._flattened(element))
        self.original = source.text[element.inner_start : element.inner_end]

    def stand_in(self, token: Token) -> str:
        self._written.append(str(token.markup))
        return message.stand_in(token, self.markup)

    def _flattened(self, element: Element) -> Iterator[str]:
        xml = self._source.text
        for child in element.children:
            if isinstance(child, str):
                yield child
            elif isinstance(child, Token):
                yield self.stand_in(child)
            elif role := self._classify(child):
                text = child.text()
                shown = "" if text.startswith(("<", "{\\")) else text  # formatting shows nothing
                markup, positional = xml[child.start : child.end], message.is_positional(text)
                yield self.stand_in(Token(role[0], markup, shown, role[1], positional))
            else:
                yield self.stand_in(
                    Token(OPEN, xml[child.start : child.inner_start], "", child.tag)
                )
                yield from self._flattened(child)
                yield self.stand_in(Token(CLOSE, xml[child.inner_end : child.end], "", child.tag))

    def draft(self, translation: Draft) -> Draft:
        """The translated message as XML."""
        return Draft([translation], self._as_xml, self.original)

    def _as_xml(self, text: str) -> str:
        parts = message.STAND_IN.split(text)
        parts[1::2] = [self._written[int(index)] for index in parts[1::2]]
        parts[::2] = map(self._escaped, parts[::2])
        return "".join(parts)

    def _escaped(self, text: str) -> str:
        if self._has_cdata and (words := text.strip()):
            return text.replace(words, f"<![CDATA[{words.replace(']]>', ']]]]><![CDATA[>')}]]>", 1)
        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return text.replace("\r", "&#13;")
