"""markdown-it, set up to remember how each piece of inline markup was written."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from transformer_cli.documents.source import MAX_DEPTH

Definitions = dict[str, Any]  # of reference links
_Rule = Callable[[StateInline, bool], bool]

# The syntax of other dialects and of site generators, which CommonMark reads as text.
_EXTENSION = re.compile(
    r"""(?P<fixed> \A\[(?:[ xX]|![A-Za-z]+)\](?=\s|\Z)          # a task; an alert
                 | ^(?::::|===[ ]).* | ^:(?=[ ])                 # a container; a tab; a definition
                 | \{%[^{}]*+\} | \{\{[<%][^{}]*+\}\}            # a template's statements
                 | \{[:\#.][^{}]*+\} )                           # attributes
      | \{\{[^{}]*+\}\} | \$\$[^$]++\$\$ | \$(?!\s)[^$\n`]++(?<!\s)\$(?!\d)
      | \[\[[^\[\]]++\]\] | \[[\^@][^\[\]\s]++\] | \[TOC\]
      | \[[^\[\]]++\]\[[^\[\]\s]*+\](?![\[(])                    # a reference defined elsewhere
      | (?<!\w):[a-z][a-z\d_+-]*+:(?!\w)                         # an emoji
    """,
    re.VERBOSE | re.MULTILINE,
)
_TEMPLATE = r"\{[{%][-<% ]*+"
_CODE_LINES = re.compile(
    rf"""{_TEMPLATE}highlight\b (?:(?!{_TEMPLATE}(?:end|/)?highlight\b)[\s\S])*+
         {_TEMPLATE}(?:end|/)highlight\b                         # Jekyll; Hugo
      | --8<--[ ] | :::[ ]\w++\.[\w.]++(?:\n[ ]++\S.*)*+$        # MkDocs
      | import[ ].*[ ]from[ ]["'][^"'\n]++["'];?$                # Docusaurus
    """,
    re.VERBOSE | re.MULTILINE,
)


def parse_blocks(
    text: str, definitions: Definitions | None = None
) -> tuple[list[Token], Definitions]:
    blocks: list[Token] = []
    definitions = {} if definitions is None else definitions
    _parser().block.parse(text, _parser(), definitions, blocks)
    return blocks, definitions


def parse_inline(text: str, definitions: Definitions) -> list[Token]:
    """Tokens other than text and emphasis have their source in `meta["written"]`."""
    return _parser().inline.parse(text, _parser(), definitions, [])


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH + 3})
    parser.enable(["table", "strikethrough"]).use(admon_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.use(dollarmath_plugin, allow_blank_lines=False)
    parser.disable(["footnote_ref", "math_inline"])  # `_extension` keeps both
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    parser.block.ruler.after("code", "code_lines", _code_lines, {"alt": ["paragraph"]})
    ruler = parser.inline.ruler
    rules = dict(zip(ruler.get_active_rules(), ruler.getRules(""), strict=True))
    for name, first in ("backticks", "`"), ("link", "["), ("image", "!"), ("autolink", "<"):
        ruler.at(name, _remembering(rules[name], first))
    ruler.push("extension", _extension)
    return parser


def _remembering(rule: _Rule, first_character: str) -> _Rule:
    def remembering(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if state.src[start] != first_character or not rule(state, silent):
            return False
        if len(state.tokens) > count:
            meta = state.tokens[-1].meta
            meta["written"] = state.src[start : state.pos]
            if first_character == "[":
                meta["label_end"] = state.md.helpers.parseLinkLabel(state, start) - start
        return True

    return remembering


def _code_lines(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    found = _CODE_LINES.match(state.src, state.bMarks[line] + state.tShift[line], state.bMarks[end])
    if found and not silent:
        state.line = line + found[0].count("\n") + 1
    return bool(found)


def _extension(state: StateInline, silent: bool) -> bool:
    found = not silent and _EXTENSION.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    state.push("fixed" if found["fixed"] else "extension", "", 0).content = found[0]
    state.pos = found.end()
    return True
