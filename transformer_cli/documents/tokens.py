"""The one form to which every format reduces its text and inline markup."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from transformer_cli.documents.draft import Draft
from transformer_cli.documents.source import MAX_DEPTH, Source

SPACE = " \t\n\f"
LETTER = re.compile(r"[^\W\d_]")
_SPACES = re.compile(f"[{SPACE}]+")


class Kind(Enum):
    TEXT = auto()
    KEPT = auto()  # stays as it is, and moves with the words around it: code, a placeholder
    OPEN = auto()  # with its CLOSE, wraps words that are translated inside it: a link
    CLOSE = auto()
    BREAK = auto()  # stays where it is, and no sentence crosses it: a table cell's tag


TEXT, KEPT, OPEN, CLOSE, BREAK = Kind


class Token(NamedTuple):
    kind: Kind
    markup: str | Draft  # as the file has it
    text: str = ""  # as a reader sees it
    name: str = ""  # what an OPEN shares with its CLOSE
    positional: bool = False  # holds an argument such as %s, which only its order identifies


def on_one_line(text: str) -> str:
    """With each run of white space as one space."""
    return _SPACES.sub(" ", text) if "  " in text or not text.isprintable() else text


def runs(tokens: Iterable[Token], source: Source) -> Iterator[list[Token] | str | Draft]:
    """Each run of prose as a list of well-nested tokens, and between them the markup that stays."""
    run: list[Token] = []
    for token in _paired(tokens, source):
        if token.kind is BREAK:
            yield from _unwrapped(run)
            yield token.markup
            run = []
        else:
            run.append(token)
    yield from _unwrapped(run)


def _unwrapped(tokens: Sequence[Token]) -> Iterator[list[Token] | str | Draft]:
    groups = list(outermost(tokens))
    if any(group[0].kind is TEXT and LETTER.search(group[0].text) for group in groups):
        yield from _trimmed(tokens)
        return
    for group in groups:  # with no words between them, as in a menu, each pair stands alone
        yield group[0].markup
        if group[0].kind is OPEN:
            yield from _unwrapped(group[1:-1])
            yield group[-1].markup


def _paired(tokens: Iterable[Token], source: Source) -> list[Token]:
    """Well nested: a tag without its partner becomes a BREAK, and a pair without words one KEPT."""
    result: list[Token] = []
    opened: list[int] = []
    last_words = -1

    def abandon_open_tags() -> None:
        while opened:
            index = opened.pop()
            result[index] = result[index]._replace(kind=BREAK)

    for token in tokens:
        if token.kind is TEXT:
            if token.text.strip():
                last_words = len(result)
        elif token.kind is OPEN:
            opened.append(len(result))
            if len(opened) > MAX_DEPTH:
                raise source.too_deep()
        elif token.kind is CLOSE and opened and result[opened[-1]].name == token.name:
            if (start := opened.pop()) > last_words:
                token = _as_one([*result[start:], token])
                del result[start:]
        elif token.kind is not KEPT:
            abandon_open_tags()
            token = token if token.kind is BREAK else token._replace(kind=BREAK)
        result.append(token)
    abandon_open_tags()
    return result


def _as_one(tokens: list[Token]) -> Token:
    markup = Draft([token.markup for token in tokens])
    text = "".join(token.text for token in tokens)
    return Token(KEPT, markup, text, positional=any(token.positional for token in tokens))


def outermost(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """Well-nested tokens in groups: a pair with all that it holds, or one other token."""
    start = depth = 0
    for end, token in enumerate(tokens, 1):
        depth += (token.kind is OPEN) - (token.kind is CLOSE)
        if not depth:
            yield tokens[start:end]
            start = end


def _trimmed(tokens: Sequence[Token]) -> tuple[str, list[Token], str]:
    """The white space in front, the tokens without it, and the white space behind."""
    before = after = ""
    start, end = 0, len(tokens)
    while start < end and _is_blank(tokens[start]):
        before, start = before + str(tokens[start].markup), start + 1
    while start < end and _is_blank(tokens[end - 1]):
        after, end = str(tokens[end - 1].markup) + after, end - 1
    inside = list(tokens[start:end])
    if inside and inside[0].kind is TEXT and inside[0].text[0] in SPACE:
        markup = str(inside[0].markup)
        inside[0] = Token(TEXT, rest := markup.lstrip(SPACE), inside[0].text.lstrip(SPACE))
        before += markup.removesuffix(rest)
    if inside and inside[-1].kind is TEXT and inside[-1].text[-1] in SPACE:
        markup = str(inside[-1].markup)
        inside[-1] = Token(TEXT, rest := markup.rstrip(SPACE), inside[-1].text.rstrip(SPACE))
        after = markup.removeprefix(rest) + after
    return before, inside, after


def _is_blank(token: Token) -> bool:
    return token.kind is TEXT and not token.text.strip(SPACE)
