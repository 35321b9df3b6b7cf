"""The content of one Markdown paragraph, heading or table cell."""

import re
from collections import Counter
from collections.abc import Iterator

from markdown_it.token import Token as Parsed

from transformer_cli.documents import html
from transformer_cli.documents.draft import Draft
from transformer_cli.documents.job import Job
from transformer_cli.documents.markdown_parser import Definitions, parse_blocks, parse_inline
from transformer_cli.documents.tokens import BREAK, CLOSE, KEPT, OPEN, TEXT, Token, on_one_line

_MARKUP = re.compile(r"[\\`*_~\[<&${:=]|  \n")
_SYNTAX = re.compile(
    r"""[\\`*\[\]~] | (?<![^\W_])_ | _(?![^\W_]) | <(?![ ]) | &(?=\#?\w+;)
      | \{(?![^{%:\#.]) | \$(?![\d ])""",
    re.VERBOSE,
)
_ENTITIES = {"<": "&lt;", "&": "&amp;"}
_BLOCK_START = re.compile(
    r"^[ ]*+(?:\d{1,9}(?=[.)](?:[ ]|$)) | (?=[>|] | :[ :-] | [-+=\#]++(?:[ |:]|$) | !!! | \?\?\?))",
    re.VERBOSE | re.MULTILINE,
)
_HEADING_END = re.compile(r"(?<![^ ])(?=#++$)")
_UNUSUAL_LINE = re.compile(r"^(?![^\W\d_])", re.MULTILINE)
_ADDRESS = re.compile(r"""((?:https?://|www\.)[^\s<>]*[^\s<>.,;:!?'")\]*_~])""")
_TITLE = re.compile(r"""(?<=\s)(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')(?=\s*\)\Z)""")

# Whether `*` emphasises depends on its neighbours, so it is marked until they are known.
# Markdown holds no NUL.
_OPENING, _CLOSING, _LINK = "\0(", "\0)", "\0["
_TAGS = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "del"}
_DELIMITER = re.compile(r"\x00([()])([*_~]+)\x00")
_SPACE_INSIDE = re.compile(r"((?:\x00\([*_~]+\x00)++)(\s+)|(?<!\s)(\s++)((?:\x00\)[*_~]+\x00)+)")
_EMPHASIS = re.compile(r"(?:em|strong|s)_(?:open|close)|</?(?:em|strong|del)>")


def escape(text: str) -> str:
    return _SYNTAX.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), on_one_line(text))


class Inline:
    def __init__(self, job: Job, definitions: Definitions, content: str, starts_line: bool) -> None:
        self._job = job
        self._definitions = definitions
        self._content = content
        self._starts_line = starts_line
        self._parsed = parse_inline(content, definitions)
        self._html = html.Reader(job)
        self._hard_break = "\\\n" if "\\\n" in content else "  \n"

    def draft(self) -> Draft:
        parts = self._job.prose(self._tokens(self._parsed), escape)
        return Draft(parts, self._finish, original=self._content)

    def _tokens(self, parsed: list[Parsed]) -> Iterator[Token]:
        in_autolink = False
        link = None
        for token in parsed:
            kind, written = token.type, token.meta.get("written", token.content).replace("\n", " ")
            if token.markup == "autolink":
                if not (in_autolink := kind == "link_open"):
                    yield Token(KEPT, written, written[1:-1])
            elif in_autolink:
                continue
            elif kind in ("text", "text_special", "softbreak"):
                yield from self._text(token)
            elif kind == "hardbreak":
                yield Token(BREAK, self._hard_break)
            elif kind == "html_inline":
                yield from self._html.tokens(token.content if written[1] in "!?" else written)
            elif kind == "link_open":
                link = token
                yield Token(OPEN, _LINK, "", "link")
            elif kind == "link_close" and link:
                end = token.meta["label_end"]
                yield Token(
                    CLOSE, self._target(link, written[1:end], written[end + 1 :]), "", "link"
                )
            elif kind == "image":
                end = len(token.content) + 2
                description = self._job.prose(self._tokens(token.children or []), escape)
                target = self._target(token, written[2:end], written[end + 1 :])
                yield Token(KEPT, Draft(["![", *description, target]))
            elif token.nesting:
                side, mark = (OPEN, _OPENING) if token.nesting > 0 else (CLOSE, _CLOSING)
                yield Token(side, f"{mark}{token.markup}\0", "", token.markup)
            else:
                yield Token(BREAK if kind == "fixed" else KEPT, written, token.content)

    def _text(self, token: Parsed) -> Iterator[Token]:
        text = token.content
        if token.type == "softbreak":
            yield Token(TEXT, "\n", " ")
        elif token.type == "text_special":  # an escape or an entity
            is_prose = self._html.in_prose and text.isprintable() and text != " "
            yield Token(TEXT if is_prose else KEPT, token.markup, text)
        elif not self._html.in_prose:
            yield from [Token(KEPT, text, text)] if text else []
        else:
            for index, part in enumerate(_ADDRESS.split(text)):
                if part:
                    yield Token(KEPT, part, part) if index % 2 else Token(TEXT, escape(part), part)

    def _target(self, token: Parsed, label: str, target: str) -> str | Draft:
        """What follows a link's text. Where the text was the reference too, that is spelt out."""
        if target in ("", "[]"):
            return f"][{label}]"
        title = str(token.attrs.get("title", ""))
        if not (title and self._html.in_prose and (found := _TITLE.search(target))):
            return f"]{target}"
        translation = self._job.prose(
            [Token(TEXT, escape(title), title.replace("\n", " "))], escape
        )
        quoted = Draft(translation, lambda text: '"' + text.replace('"', '\\"') + '"', found[0])
        return Draft([f"]{target[: found.start()]}", quoted, target[found.end() :]])

    def _finish(self, marked: str) -> str:
        """Write emphasis with its delimiters if it is then read as before, or else with tags."""
        if "\0" not in marked and not _MARKUP.search(self._content):
            return self._with_safe_edges(marked)
        marked = _SPACE_INSIDE.sub(r"\2\1\4\3", marked).replace("!" + _LINK, "\\![")
        marked = marked.replace(_LINK, "[")
        text = self._with_safe_edges(_DELIMITER.sub(r"\2", marked))
        if self._reads_as_before(text, with_emphasis=True):
            return text
        tagged = _DELIMITER.sub(lambda d: f"<{'/' * (d[1] == ')')}{_TAGS[d[2]]}>", marked)
        if self._reads_as_before(text := self._with_safe_edges(tagged), with_emphasis=False):
            return text
        self._job.warn(self._content, "left as it is, because the translation breaks its markup")
        return self._content

    def _with_safe_edges(self, text: str) -> str:
        if "|" not in self._content:  # even an escaped one can make a table of the next line
            text = text.replace("|", "&#124;")
        if not self._starts_line:
            return _HEADING_END.sub(r"\\", text.strip(" "))
        fixed = tuple({token.content[:3] for token in self._parsed if token.type == "fixed"})
        return _BLOCK_START.sub(
            lambda found: found[0] + "\\" * (not text.startswith(fixed, found.end())),
            text.strip(" "),
        )

    def _reads_as_before(self, text: str, with_emphasis: bool) -> bool:
        if self._starts_line and _UNUSUAL_LINE.search(text):
            blocks, _ = parse_blocks(text)
            if [block.content for block in blocks] != ["", text, ""] or blocks[0].tag != "p":
                return False
        parsed = parse_inline(text, self._definitions)
        return _markup(parsed, with_emphasis) == _markup(self._parsed, with_emphasis)


def _markup(parsed: list[Parsed], with_emphasis: bool) -> Counter[tuple[object, ...]]:
    """All that a translation must leave as it is, in any order."""
    found: Counter[tuple[object, ...]] = Counter()
    for token in parsed:
        if token.type in ("text", "text_special", "softbreak", "extension"):
            continue
        is_emphasis = _EMPHASIS.fullmatch(token.type) or _EMPHASIS.fullmatch(token.content)
        if with_emphasis or not is_emphasis:
            content = token.content.split() if token.type not in ("image", "html_inline") else ()
            address = token.attrs.get("href") or token.attrs.get("src")
            found[token.type, token.level * with_emphasis, address, *content] += 1
        if token.children:
            found.update(_markup(token.children, with_emphasis))
    return found
