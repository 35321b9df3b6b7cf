"""HTML, whole pages and fragments alike. Tags are copied as they are written, never rebuilt."""

import re
from collections.abc import Iterator
from html import unescape
from html.parser import HTMLParser
from itertools import accumulate, pairwise
from typing import NamedTuple

from transformer_cli.documents import templates
from transformer_cli.documents.draft import Draft, Edit, edited
from transformer_cli.documents.html_elements import (
    BREAKING,
    ENDED_BY,
    UNTRANSLATED_CLASS,
    VERBATIM,
    VOID,
    is_for_readers,
)
from transformer_cli.documents.job import Job
from transformer_cli.documents.tokens import BREAK, CLOSE, KEPT, OPEN, TEXT, Token, on_one_line

DECLARATION = re.compile(r"""<meta\s[^<>]{0,200}?charset\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)

_MAX_OPEN_ELEMENTS = 512  # as in browsers
_ATTRIBUTE = re.compile(
    r"""[\s/"']([^\s/>="']++)(?:\s*+=\s*+("[^"]*+(?=")|'[^']*+(?=')|[^\s>]*+))?"""
)
_SYNTAX = re.compile(r"[&<>]|\{(?![^{%#])")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "{": "&#123;"}


def draft(job: Job) -> Draft:
    front_matter, body = templates.split_front_matter(job.source.text)
    return Draft([front_matter, *job.prose(Reader(job).tokens(body), escape)])


def escape(text: str) -> str:
    return _SYNTAX.sub(lambda found: _ESCAPES[found[0]], on_one_line(text))


class _Event(NamedTuple):
    place: tuple[int, int]  # line and column
    kind: str
    name: str = ""
    attributes: dict[str, str] = {}  # noqa: RUF012


class _Parser(HTMLParser):
    """Notes where each tag and each stretch of text starts."""

    CDATA_CONTENT_ELEMENTS = ("script", "style", "textarea", "xmp", "iframe")  # type: ignore[misc]

    def __init__(self) -> None:
        super().__init__()
        self.events: list[_Event] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in reversed(attrs)}
        self.events.append(
            _Event(self.getpos(), "empty" if tag in VOID else "start", tag, attributes)
        )

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        self.events[-1] = self.events[-1]._replace(kind="empty")

    def handle_endtag(self, tag: str) -> None:
        self.events.append(_Event(self.getpos(), "end", tag))

    def handle_data(self, data: str) -> None:
        if not self.events or self.events[-1].kind != "text":
            self.events.append(_Event(self.getpos(), "text"))

    def handle_comment(self, data: str) -> None:
        self.events.append(_Event(self.getpos(), "other"))

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Browsers read `<![` as a comment; the base class raises unless a keyword follows."""
        return self.parse_bogus_comment(i)


class _Element(NamedTuple):
    name: str
    translate: bool = True  # by its `translate` attribute, or its parent's
    foreign: bool = False  # by its `lang`, in a third language or already translated
    verbatim: bool = False

    @property
    def is_translated(self) -> bool:
        return self.translate and not self.foreign


class Reader:
    """Turns HTML into tokens. It remembers the open elements, so it can be fed in pieces."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._open = [_Element("")]

    @property
    def in_prose(self) -> bool:
        return self._open[-1].is_translated and not self._open[-1].verbatim

    def tokens(self, html: str) -> Iterator[Token]:
        parser = _Parser()
        # Never closed: an unfinished tag or comment takes the rest with it, as in a browser.
        parser.feed(templates.with_code_hidden(html) + "\n")
        parser.handle_comment("")
        lines = [0, 0, *accumulate(len(line) + 1 for line in html.split("\n"))]
        starts = [lines[event.place[0]] + event.place[1] for event in parser.events]
        yield Token(TEXT, html[: starts[0]])
        for event, (start, end) in zip(parser.events, pairwise(starts), strict=False):
            if event.kind == "text":
                yield from self._text(html[start:end])
            elif event.kind == "end":
                yield self._end_tag(event.name, html[start:end])
            elif event.kind == "other":
                yield Token(BREAK, html[start:end])
            else:
                yield self._start_tag(event, html[start:end])
        if rest := html[starts[-1] :]:
            self._job.warn(rest, "left as it is from here on, because this is never closed")
            yield Token(BREAK, rest)

    def _text(self, markup: str) -> Iterator[Token]:
        if markup and not self.in_prose:
            yield Token(KEPT, markup, unescape(markup))
            return
        for part in templates.text_and_code(markup):
            yield Token(TEXT, part, on_one_line(unescape(part))) if isinstance(part, str) else part

    def _start_tag(self, event: _Event, markup: str) -> Token:
        name = event.name
        self._end_implicitly(name)
        element = self._element(name, event.attributes)
        edits = (
            list(self._attribute_edits(event, markup))
            if event.attributes and element.is_translated
            else []
        )
        if event.kind == "start":
            self._open.append(element)
            if len(self._open) > _MAX_OPEN_ELEMENTS + 1:
                raise self._job.source.too_deep(_MAX_OPEN_ELEMENTS)
        kind = BREAK if name in BREAKING else OPEN if event.kind == "start" else KEPT
        return Token(kind, edited(markup, edits) if edits else markup, "", name)

    def _end_implicitly(self, starting: str) -> None:
        for index in range(len(self._open) - 1, 0, -1):
            name = self._open[index].name
            if starting in ENDED_BY.get(name, ()):
                del self._open[index:]
            elif name in BREAKING or starting not in BREAKING:
                return

    def _end_tag(self, name: str, markup: str) -> Token:
        for index in range(len(self._open) - 1, 0, -1):
            if self._open[index].name == name:
                del self._open[index:]
                break
        return Token(BREAK if name in BREAKING else CLOSE, markup, "", name)

    def _element(self, name: str, attributes: dict[str, str]) -> _Element:
        _, translate, foreign, verbatim = self._open[-1]
        if "translate" in attributes:
            translate = attributes["translate"].lower() != "no"
        elif UNTRANSLATED_CLASS.search(attributes.get("class", "")):
            translate = False
        # A page's own `lang` is often its template's, so it does not stop the translation.
        if (language := attributes.get("lang")) and name not in ("html", "body"):
            foreign = not self._job.locales.is_source(language)
        return _Element(name, translate, foreign, verbatim or name in VERBATIM)

    def _attribute_edits(self, event: _Event, markup: str) -> Iterator[Edit]:
        attributes = event.attributes
        values = {
            name: value
            for name in attributes
            if (value := self._new_value(name, event)) is not None
        }
        for found in _ATTRIBUTE.finditer(templates.with_code_hidden(markup)) if values else ():
            if found[2] and (value := values.pop(found[1].lower(), None)) is not None:
                quoted = found[2][0] in "\"'"
                quote = found[2][0] if quoted else '"'
                original = found[2] + quote * quoted
                kept = original if isinstance(value, Draft) else None
                draft = Draft([value], lambda text, quote=quote: _quoted(text, quote), kept)  # type: ignore[misc]
                yield Edit(found.start(2), found.start(2) + len(original), draft)
        if event.name == "html" and "dir" not in attributes and self._direction() == "rtl":
            yield Edit(len("<html"), len("<html"), ' dir="rtl"')

    def _new_value(self, name: str, event: _Event) -> str | Draft | None:
        value = event.attributes[name]
        if not value or templates.HIDDEN_CODE.search(value):
            return None
        if name in ("lang", "xml:lang"):
            locales = self._job.locales
            return None if locales.is_target(value) else locales.target_tag
        if name == "dir" and event.name == "html":
            return self._direction()
        if not is_for_readers(name, event.name, event.attributes):
            return None
        return Draft(self._job.prose([Token(TEXT, escape(value), on_one_line(value))], escape))

    def _direction(self) -> str | None:
        locale = self._job.locales.target_locale
        return locale.text_direction if locale else None


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, "&quot;" if quote == '"' else "&#39;") + quote
