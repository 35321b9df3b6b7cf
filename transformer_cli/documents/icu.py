"""ICU MessageFormat: `{n, plural, one {# file} other {# files}}`. Each branch is translated."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from pyicumessageformat import Parser

from transformer_cli.documents.draft import Draft
from transformer_cli.documents.job import Job
from transformer_cli.documents.passage import Escape
from transformer_cli.documents.source import Source
from transformer_cli.documents.tokens import KEPT, TEXT, Token

_CHOICE = re.compile(r"\{\s*+[^\s{},]++\s*+,\s*+(?:plural|select|selectordinal)\s*,")
_QUOTATION = re.compile(r"(''|'[{}](?:[^']|'')*+'?)")
_QUOTATION_IN_PLURAL = re.compile(r"(''|'[{}#](?:[^']|'')*+'?)")
_MAX_DEPTH = 20
_PARSER = Parser({"require_other": False, "maximum_depth": _MAX_DEPTH + 1})


class Argument(NamedTuple):
    """`{name}`, `#` or a choice; `syntax` is what stands before, between and after branches."""

    syntax: list[str]
    branches: list[tuple[str, "Message"]]  # each with its selector
    is_plural: bool = False


Message = list[str | Argument]


def parse(text: str, source: Source) -> Message | None:
    """None unless the text holds a plural or a select."""
    if "," not in text or not _CHOICE.search(text):
        return None
    lexemes: list[dict[str, str]] = []
    try:
        _PARSER.parse(text, lexemes)
    except SyntaxError as error:
        if "recursion" in str(error):
            raise source.too_deep(_MAX_DEPTH) from None
        raise source.error(f"'{text[:50]}' is not a valid ICU message ({error})") from None
    return _message((lexeme["type"], lexeme["text"]) for lexeme in lexemes)


def _message(lexemes: Iterator[tuple[str, str]]) -> Message:
    message: Message = []
    for kind, text in lexemes:
        if kind == "text":
            message.append(text)
        elif text == "}":
            break
        else:
            message.append(Argument([text], []) if kind == "hash" else _argument(lexemes))
    return message


def _argument(lexemes: Iterator[tuple[str, str]]) -> Argument:
    syntax, branches, selector, is_plural = ["{"], [], "", False
    for kind, text in lexemes:
        syntax[-1] += text
        if kind == "type":
            is_plural = text != "select"
        elif kind == "selector":
            selector = text
        elif (kind, text) == ("syntax", "{"):
            branches.append((selector, _message(lexemes)))
            syntax.append("}")
        elif (kind, text) == ("syntax", "}"):
            break
    return Argument(syntax, branches, is_plural)


def draft(
    job: Job,
    message: Message,
    tokenize: Callable[[str], Iterable[Token]],
    escape: Escape,
    original: str | None = None,
    in_plural: bool = False,
) -> Draft:
    tokens: list[Token] = []
    for item in message:
        if isinstance(item, str):
            tokens += _text(item, tokenize, in_plural)
            continue
        parts: list[str | Draft] = [item.syntax[0]]
        for (_, branch), syntax in zip(item.branches, item.syntax[1:], strict=True):
            parts += draft(job, branch, tokenize, escape, in_plural=item.is_plural), syntax
        tokens.append(Token(KEPT, Draft(parts), "" if item.branches else item.syntax[0]))
    return Draft(job.prose(tokens, partial(_escape, escape, in_plural)), original=original)


def _text(
    text: str, tokenize: Callable[[str], Iterable[Token]], in_plural: bool
) -> Iterator[Token]:
    for index, part in enumerate((_QUOTATION_IN_PLURAL if in_plural else _QUOTATION).split(text)):
        if index % 2:
            yield Token(TEXT, part, "'") if part == "''" else Token(KEPT, part, part.strip("'"))
        else:
            yield from tokenize(part)


def _escape(escape: Escape, in_plural: bool, text: str) -> str:
    """The typographic apostrophe, which ICU recommends, never starts a quotation."""
    text = re.sub(r"%(?=[\w(-])", "% ", escape(text)).replace("'", "’")
    return text.replace("#", "＃") if in_plural else text


def readings(message: Message) -> dict[str, str]:
    """The whole message as it reads for each selector."""

    def selectors(message: Message) -> Iterator[str]:
        for item in message:
            for selector, branch in [] if isinstance(item, str) else item.branches:
                yield selector
                yield from selectors(branch)

    def reading(message: Message, selector: str) -> Iterator[str]:
        for item in message:
            if isinstance(item, str):
                yield item.replace("''", "'")
            elif branches := dict(item.branches):
                yield from reading(branches.get(selector, branches.get("other", [])), selector)
            else:
                yield item.syntax[0].replace("#", "{n}")

    first = list(dict.fromkeys(selectors(message)))[:_MAX_DEPTH]
    return {selector: "".join(reading(message, selector)) for selector in first}
