"""What site generators and template engines add to HTML and Markdown."""

import re
from collections.abc import Iterator

from transformer_cli.documents.tokens import BREAK, KEPT, Token

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(?!\n)(?:.*\n)*?(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
# None runs past the next of its kind, so that many unclosed ones cost no more than one.
_CODE = re.compile(
    r"""( <\?(?:php\b|[=\s]) (?:(?!\?>).)*+ (?:\?>)?
        | <%    (?:(?!<%).)*?       %>
        | \{\{  (?:(?!\{\{|</).)*?  \}\}+
        | \{%   (?:(?!\{%|</).)*?   %\}
        | \{\#  (?:(?!\{\#).)*?     \#\}
        | \$\{[^{}<>]*+\} | \*\|[\w:]++\|\* | </> )""",
    re.VERBOSE | re.DOTALL,
)
_CODE_THAT_PRINTS = ("{{", "${", "*|", "<%=", "<?=", "<?php echo")
_NO_HTML = str.maketrans("<>\"'", "{}__")

HIDDEN_CODE = re.compile(r"\{[{%#?]|\$\{|\*\||<[?%]")


def split_front_matter(text: str) -> tuple[str, str]:
    end = found.end() if (found := _FRONT_MATTER.match(text)) else 0
    return text[:end], text[end:]


def with_code_hidden(html: str) -> str:
    """Of equal length, but a parser cannot take the `>` in `$user->name` for the end of a tag."""
    return _CODE.sub(lambda code: code[0].translate(_NO_HTML), html)


def text_and_code(text: str) -> Iterator[str | Token]:
    for index, part in enumerate(_CODE.split(text)):
        if index % 2:
            yield Token(KEPT if part.startswith(_CODE_THAT_PRINTS) else BREAK, part, part)
        elif part:
            yield part
