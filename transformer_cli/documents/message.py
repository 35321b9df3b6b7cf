"""A program's message: text with placeholders, tags and perhaps ICU's plural or select."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from transformer_cli.documents import icu
from transformer_cli.documents.draft import Draft
from transformer_cli.documents.html_elements import BREAKING
from transformer_cli.documents.job import Job
from transformer_cli.documents.passage import UNWRITABLE
from transformer_cli.documents.tokens import BREAK, CLOSE, KEPT, OPEN, SPACE, TEXT, Token

# Markup of the file's own, such as an XML element, waits in a list while its index stands in.
STAND_IN = re.compile("\x01([0-9]{1,9})\x02")

_LENGTH = r"(?:hh?|ll?|[Ljqz])(?=[diouxXfgeEGsc])|[tT](?=[A-Za-z]\b)"  # or Java's times: %tB
_CONVERSION = rf"(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:{_LENGTH})?[A-Za-z@]"
_NUMBERS = r"(?:\{\d[\d,]{0,40}\}|[ ]?[\[\]]-?\w{1,9},[ ]?[\w*+]{1,9}[\[\]])"  # {0} or [2,*]
_LINK_END = r"\]\([^()\s]{1,500}+\)"
_CODES = rf"""
    (?P<stand_in> \x01[0-9]{{1,9}}\x02 )
  | <(?P<verbatim>code|kbd|samp|tt|var)> [^<>]*+ </(?P=verbatim)> | &lt;/?[A-Za-z][^&<>]*+&gt;
  | (?P<tag> <(?P<end>/)? (?P<name>[A-Za-z][\w:.-]*+|\d++) (?:\s[^<>]*+|/)? > )
  | (?P<link> \[(?=[^\[\]]{{1,200}}+{_LINK_END}) | {_LINK_END} )
  | (?P<alternative> \|{_NUMBERS}? | \A{_NUMBERS}(?=[^|]*+\|{_NUMBERS}) )  # vue-i18n; Symfony
  | \[\[[\w.]{{1,40}}\]\] | (?<!\w)\^[1-9]                          # Polymer; Android
  | (?P<percent> %% )
  | %[A-Za-z_][\w.]{{2,40}}%(?![a-z\d(]) | %\#@\w+@                # Symfony; Apple
  | (?P<printf> %(?P<key>\d+\$|\([^()]{{1,99}}\)|<\w+>)? [-+\#0',FLAG]{{0,5}} {_CONVERSION} )
  | %L?\d+ | %<\w+>                                             # Qt; C's <inttypes.h>
  | [%$\#]? \{{ (?: [^{{}}] | \{{[^{{}}]{{0,200}}+\}} ){{0,200}}+ \}}
  | \$t\([^()]{{1,200}}\) | \$\w+\$? | @(?:\.\w+)?:[\w.]*\w         # i18next; shells; vue-i18n
  | (?<![^\s("']):[a-z]\w+                                       # Laravel
  | &\#?\w{{1,30}}; | \x1b\[[\d;]{{0,20}}m | [{UNWRITABLE}]
"""
_HINT = re.compile(rf"[<|%{{$@:&\]^{UNWRITABLE}]")
# A pattern for dates, such as `MMM d, yyyy` or `F j, Y`, and words that programs look for.
_NO_PROSE = re.compile(r"(?=...)(?:(?:Do|jS|([A-Za-z])\1*+)\b|\W)++|ltr|rtl|translator[-_]credits")
_CODE = re.compile(_CODES.replace("FLAG", ""), re.VERBOSE)
_CODE_IN_FORMAT = re.compile(_CODES.replace("FLAG", " "), re.VERBOSE)  # elsewhere: `5% of`
_OPENERS = re.compile(r"(?<!%)<|&lt;")
_END_TAG = re.compile(r"</([\w:.-]+)")
_HARD_WRAP = re.compile(r"(\n(?<=[^\n]{50}[\w,]\n) *+(?=[a-z]))")
_SYNTAX = re.compile(r"[{}<>|@%]")
_APOSTROPHE = re.compile(r"(?<=\w)'(?=\w)")


def stand_in(token: Token, markup: list[Token]) -> str:
    markup.append(token._replace(markup=(text := f"\x01{len(markup)}\x02")))
    return text


def placeholders(text: str, is_format: bool = False) -> list[str]:
    codes = (_CODE_IN_FORMAT if is_format else _CODE).finditer(text) if _HINT.search(text) else ()
    return sorted(code[0] for code in codes if not code["percent"])


def is_positional(text: str) -> bool:
    return "%" in text and any(
        code["printf"] and not code["key"] for code in _CODE.finditer(_OPENERS.sub(" ", text))
    )


def draft(job: Job, text: str, markup: Sequence[Token] = (), is_format: bool = False) -> Draft:
    """`is_format` says that printf will read the message, even if it has no arguments."""
    if _NO_PROSE.fullmatch(text):
        return Draft([text])
    if branches := icu.parse(text, job.source):
        tokenize = partial(_tokens, markup=markup, is_format=False)
        escape = partial(_escape, own="@", has_tags=False, is_format=False)
        return icu.draft(job, branches, tokenize, escape, original=text)
    tokens = list(_tokens(text, markup, is_format))
    codes = [str(token.markup) + token.text for token in tokens if token.kind is not TEXT]
    escape = partial(
        _escape,
        own="".join(token.text for token in tokens if token.kind is TEXT),
        has_tags=any(code.startswith("<") for code in codes),
        is_format=is_format or _has_printf(text),
    )

    def checked(translation: str) -> str:
        translation = text.replace(text.strip(SPACE), translation.strip(SPACE), 1)
        if "{" in text and "'" not in text:  # to ICU and Java, an apostrophe starts a quotation
            translation = _APOSTROPHE.sub("’", translation.replace("'{", "’{"))
        if placeholders(translation, is_format) == placeholders(text, is_format):
            return translation
        job.warn(plain(text, markup), "left as it is, because the model added a placeholder")
        return text

    return Draft(job.prose(tokens, escape), checked, original=text)


def plain(text: str, markup: Sequence[Token] = ()) -> str:
    """What a reader sees of a message; placeholders stay, and tags go."""
    return "".join(
        " " if token.kind is BREAK else token.text for token in _tokens(text, markup, False)
    )


def _has_printf(text: str) -> bool:
    """Whether every percent sign is printf's; `5% of %s` is filled in some other way."""
    if "%" not in text:
        return False
    return "%" not in _CODE.sub(lambda c: "" if c["printf"] or c["percent"] else c[0], text)


def _tokens(text: str, markup: Sequence[Token], is_format: bool) -> Iterator[Token]:
    position = 0
    if _HINT.search(text):
        closed = set(_END_TAG.findall(text))
        is_printf = is_format or _has_printf(text)
        for code in (_CODE_IN_FORMAT if is_format else _CODE).finditer(text):
            yield from _words(text[position : code.start()])
            position = code.end()
            if code["stand_in"] and (index := int(code[0][1:-1])) < len(markup):
                yield markup[index]
            elif code["tag"]:
                yield _tag(code, closed)
            elif code["link"]:
                kind = OPEN if code[0] == "[" else CLOSE
                yield Token(kind, code[0], "", "link", is_positional(code[0].lstrip("]")))
            elif code["percent"]:
                yield Token(TEXT, "%%", "%" if is_printf else "%%")
            elif code["alternative"]:
                yield Token(BREAK, code[0])
            else:
                shown = (
                    code[0][code[0].index(">") + 1 : code[0].rindex("<")]
                    if code["verbatim"]
                    else code[0]
                )
                yield Token(KEPT, code[0], shown, positional=is_positional(shown))
    yield from _words(text[position:])


def _words(text: str) -> Iterator[Token]:
    for index, part in enumerate(_HARD_WRAP.split(text) if "\n" in text else [text]):
        if part:
            yield Token(TEXT, part, " " if index % 2 else part)


def _tag(code: re.Match[str], closed: set[str]) -> Token:
    tag, name = code[0], code["name"]
    if name.lower() in BREAKING:
        return Token(BREAK, tag)
    if name not in closed or tag.endswith("/>"):  # as in `cp <source> <target>`
        return Token(KEPT, tag, tag, positional=is_positional(tag))
    return Token(CLOSE if code["end"] else OPEN, tag, "", name, is_positional(tag))


def _escape(text: str, own: str, has_tags: bool, is_format: bool) -> str:
    """Programs agree on no way to escape their syntax, so what the model adds of it is dropped."""

    def safe(found: re.Match[str]) -> str:
        if found[0] == "%":
            return "%%" if is_format else "%"
        if found[0] == "<" and has_tags:
            return "&lt;"
        return found[0] if found[0] in own else ""

    return _SYNTAX.sub(safe, text)
