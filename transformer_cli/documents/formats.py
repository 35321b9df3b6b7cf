"""Which formats there are, and which one a file has."""

import re
from pathlib import PurePath
from typing import Literal, get_args

from transformer_cli.errors import InputError, UserError

Format = Literal["auto", "text", "po", "xliff", "json", "android", "srt", "vtt", "html", "markdown"]

HEAD_BYTES = 1 << 16

SUFFIXES: dict[str, Format] = {
    ".po": "po",
    ".pot": "po",
    ".xlf": "xliff",
    ".xliff": "xliff",
    ".sdlxliff": "xliff",
    ".mqxliff": "xliff",
    ".mxliff": "xliff",
    ".json": "json",
    ".arb": "json",
    ".xml": "android",
    ".srt": "srt",
    ".vtt": "vtt",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".md": "markdown",
    ".markdown": "markdown",
}

# None of these is also a language's code, as `.pl` and `.cs` are: `news.pl` is Polish text.
_OTHER_SUFFIXES = re.compile(
    r"""\.(?: adoc|asciidoc|ass|cfg|conf|css|csv|docx?|epub|ftl|ini|ipynb|js|json[5cl]|jsx|lrc|mdx
        | mo|ndjson|odt|org|pdf|php|pptx?|properties|py|qmd|resx|rmd|rst|rtf|sbv|ssa|strings|sub
        | svg|tex|tmx|toml|tsv|tsx|vue|xcstrings|xlsx?|ya?ml )""",
    re.VERBOSE,
)
_STRUCTURED_START = re.compile(
    r"""PK\x03\x04 | %PDF- | \{\\rtf | <\?xml | <!doctype[ ] | <html[ >] | WEBVTT | \\documentclass
      | \{\s*"[^"\n]*"\s*: | \[\s*\{\s*" | \d+\s+\d\d:\d\d:\d\d,\d+[ ]--> | (?:\#.*\n\s*)*+msgid[ ]"
    """,
    re.VERBOSE | re.IGNORECASE,
)
_XML_ROOT = re.compile(r"(?:<!--.*?(?:-->|\Z)|<[?!][^<>]*+|[^<])*+<(?:\w+:)?([\w.-]+)", re.DOTALL)
_XML_FORMATS: dict[str, Format] = {"resources": "android", "xliff": "xliff", "html": "html"}


def format_of(name: str, head: bytes | str = b"", chosen: str = "auto") -> Format:
    """By the file's name and its first `HEAD_BYTES`. Other structured formats are refused."""
    known: tuple[Format, ...] = get_args(Format)
    if chosen not in known:
        raise UserError(f"unknown format '{chosen}'; choose among {', '.join(known)}")
    if chosen != "auto":
        return known[known.index(chosen)]
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    start = _as_ascii(head[:HEAD_BYTES])
    if suffix == ".xml":
        root = _XML_ROOT.match(start)
        found = _XML_FORMATS.get(root[1]) if root else SUFFIXES[suffix]
    elif suffix in SUFFIXES:
        found = SUFFIXES[suffix]
    else:
        found = (
            None if _OTHER_SUFFIXES.fullmatch(suffix) or _STRUCTURED_START.match(start) else "text"
        )
    if not found:
        raise InputError(
            f"{name} is a structured file, and not by its name one of {', '.join(known[2:])}; "
            "name its format with --format, or translate it line by line with --format text"
        )
    return found


def _as_ascii(head: bytes | str) -> str:
    """Enough to know a format by, in UTF-8 and UTF-16 alike."""
    data = head.encode(errors="ignore") if isinstance(head, str) else head
    return data.replace(b"\0", b"").decode("ascii", "ignore").lstrip()
