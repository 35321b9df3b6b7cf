"""Markdown's blocks: CommonMark, GitHub's tables and footnotes, admonitions and front matter."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, pairwise
from urllib.parse import unquote

from markdown_it.token import Token as Block

from transformer_cli.documents import html, templates
from transformer_cli.documents.draft import Draft, Edit, edited
from transformer_cli.documents.job import Job
from transformer_cli.documents.markdown_inline import Inline
from transformer_cli.documents.markdown_parser import parse_blocks
from transformer_cli.documents.source import MAX_DEPTH
from transformer_cli.documents.tokens import BREAK, LETTER

_LINKED_ANCHOR = re.compile(r"""(?:\]\(|\]:[ ]*+|href=["'])#([^\s"')]++)""")
_NOT_IN_ANCHOR = re.compile(r"\]\([^()]*+\)|<[^<>]*+>|[^\w -]")
_NOT_INDENTATION = re.compile(r"[^>\s]")


def draft(job: Job) -> Draft:
    front_matter, body = templates.split_front_matter(job.source.text)
    body = body.replace("\0", "\ufffd")
    return Draft([front_matter, edited(body, _Blocks(job, body).edits())])


class _Blocks:
    """The parser says which lines a block has; its content is then found again in those lines."""

    def __init__(self, job: Job, text: str) -> None:
        self._job = job
        self._lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._blocks, self._definitions = parse_blocks(text)
        self._linked_anchors = set(map(unquote, _LINKED_ANCHOR.findall(text)))
        self._anchors: Counter[str] = Counter()
        self._html = html.Reader(job)  # one for all: `<div translate="no">` may hold paragraphs
        self._cell_end = 0

    def edits(self) -> Iterator[Edit]:
        for parent, block in pairwise([Block("", "", 0), *self._blocks]):
            if block.level > MAX_DEPTH:
                raise self._job.source.too_deep()
            if block.type == "tr_open":
                self._cell_end = 0
            elif not block.map:
                continue
            elif block.type == "html_block":
                yield self._html_block(block.content.rstrip("\n"), block.map[0])
            elif block.type == "inline" and self._html.in_prose:
                for edit in self._inline(block.content, block.map[0], parent):
                    is_heading = parent.type == "heading_open"
                    yield self._anchored(edit, block.content) if is_heading else edit

    def _anchored(self, edit: Edit, heading: str) -> Edit:
        """A heading's anchor is made from its words, so one that is linked to is spelt out."""
        words = _anchor(heading)
        anchor = f"{words}-{self._anchors[words]}" if self._anchors[words] else words
        self._anchors[words] += 1
        if anchor not in self._linked_anchors:
            return edit
        return edit._replace(text=Draft([edit.text], partial(_with_anchor, anchor, words)))

    def _inline(self, content: str, number: int, parent: Block) -> Iterator[Edit]:
        line = self._lines[number]
        is_cell = parent.tag in ("th", "td")
        if is_cell:
            column = line.find(written := content.replace("|", "\\|"), self._cell_end)
            self._cell_end = column + len(written)
        elif parent.type == "admonition_title_open":
            if not (column := line.find(f'"{(written := content)}"') + 1):
                return  # the title is the admonition's type
        elif parent.markup.startswith("#"):
            column = line.find(written := content, line.find(parent.markup) + len(parent.markup))
        else:
            if LETTER.search(content):
                inline = Inline(self._job, self._definitions, content, starts_line=True)
                yield self._whole_lines(content, number, inline.draft())
            return
        if LETTER.search(content):
            start = self._starts[number] + column
            inline = Inline(self._job, self._definitions, content, starts_line=False)
            finish = (lambda text: text.replace("|", "\\|")) if is_cell else str
            yield Edit(start, start + len(written), Draft([inline.draft()], finish, written))

    def _html_block(self, content: str, number: int) -> Edit:
        content = content.strip(" \t\n")
        tokens = [token for token in self._html.tokens(content) if token.markup != ""]
        tokens[0] = tokens[0]._replace(kind=BREAK)  # it is this tag that makes the block HTML
        return self._whole_lines(content, number, Draft(self._job.prose(tokens, html.escape)))

    def _whole_lines(self, content: str, number: int, draft: Draft) -> Edit:
        """Replace content that runs to the end of its lines, inside quotations and lists."""
        last = number + content.count("\n")
        first_line = self._lines[number]
        column = first_line.rfind(content.partition("\n")[0])
        start, end = self._starts[number] + column, len(self._lines[last].rstrip(" \t\f\v"))
        line_break = "\n" + _NOT_INDENTATION.sub(" ", first_line[:column])
        original = "\n".join([*self._lines[number:last], self._lines[last][:end]])[column:]
        indented = Draft([draft], lambda text: text.replace("\n", line_break), original)
        return Edit(start, start + len(original), indented)


def _anchor(heading: str) -> str:
    """As GitHub makes it."""
    return _NOT_IN_ANCHOR.sub("", heading.lower()).replace(" ", "-")


def _with_anchor(anchor: str, words: str, heading: str) -> str:
    return heading if _anchor(heading) == words else f'<a id="{anchor}"></a>{heading}'
