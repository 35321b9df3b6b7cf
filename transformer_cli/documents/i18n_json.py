"""JSON files of messages, flat or nested: i18next, vue-i18n, FormatJS, ARB, browser extensions."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from transformer_cli.documents import message
from transformer_cli.documents.bilingual import Message
from transformer_cli.documents.draft import Draft, Edit, edited
from transformer_cli.documents.job import Job
from transformer_cli.documents.source import MAX_DEPTH, Source

Key = tuple[str, ...]

_LEXEME = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|[{}\[\],]')
_ESCAPED_LETTER = re.compile(r"\\u(?!00[0-7])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MESSAGE_FIELDS = {"message", "defaultMessage"}
_OTHER_FIELDS = {"description", "placeholders", "id", "meaning", "file", "start", "end"}


def draft(job: Job) -> Draft:
    text = job.source.text
    write = partial(_written, ascii_only=text.isascii() and bool(_ESCAPED_LETTER.search(text)))
    edits = []
    for key, string in _strings(job.source):
        if key == ("@@locale",):
            locale = write(job.locales.target_tag.replace("-", "_"))
            edits.append(Edit(*string.span(), locale))
        else:
            translation = message.draft(job, _value(string[0]))
            edits.append(Edit(*string.span(), Draft([translation], write, string[0])))
    return edited(text, edits)


def messages(source: Source) -> dict[Key, Message]:
    return {key: (_value(s[0]), ()) for key, s in _strings(source) if key != ("@@locale",)}


def _strings(source: Source) -> Iterator[tuple[Key, re.Match[str]]]:
    """Each string that readers see, and ARB's locale."""
    is_described = _has_described_messages(_parsed(source))
    path: list[str | int] = []
    for lexeme in _LEXEME.finditer(source.text):
        if lexeme[2]:
            path[-1] = _value(lexeme[1])
        elif lexeme[1]:
            key = tuple(map(str, path))
            is_metadata = key[0].startswith(("@", "$schema")) and key != ("@@locale",)
            if not is_metadata and (
                not is_described or (len(key) == 2 and key[1] in _MESSAGE_FIELDS)
            ):
                yield key, lexeme
        elif lexeme[0] in "{[":
            path.append(0)
            if len(path) > MAX_DEPTH:
                raise source.too_deep()
        elif lexeme[0] != ",":
            path.pop()
        elif isinstance(path[-1], int):
            path[-1] += 1


def _parsed(source: Source) -> Any:
    try:
        parsed = json.loads(source.text, parse_int=float)
    except json.JSONDecodeError as error:
        raise source.error(f"not valid JSON ({error.msg})", error.lineno) from None
    except RecursionError:
        raise source.too_deep() from None
    if not isinstance(parsed, dict | list):
        raise source.error('expected an object of messages, such as {"greeting": "Hello"}')
    return parsed


def _has_described_messages(parsed: Any) -> bool:
    """Whether every entry is like {"message": "Hello", "description": "for translators"}."""
    return all(
        isinstance(entry, dict)
        and len(entry.keys() & _MESSAGE_FIELDS) == 1
        and entry.keys() <= _MESSAGE_FIELDS | _OTHER_FIELDS
        for entry in (parsed.values() if isinstance(parsed, dict) else parsed)
    )


def _value(written: str) -> str:
    return str(json.loads(written)) if "\\" in written else written[1:-1]


def _written(text: str, ascii_only: bool) -> str:
    return json.dumps(text, ensure_ascii=ascii_only or bool(_SURROGATE.search(text)))
