"""How a config names its text: files by path or address, or pairs in memory."""

import os
import re
from pathlib import Path, PurePath
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from transformer_cli.config.section import Checksum, File, Language, Section

_BILINGUAL_SUFFIXES = {".po", ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff", ".tmx"}
_TABLE_SUFFIXES = {".tsv", ".csv", ".json", ".jsonl", ".parquet", ".xlsx"}
SELF_CONTAINED_SUFFIXES = _BILINGUAL_SUFFIXES | _TABLE_SUFFIXES | {".zip"}


def format_suffix(file: str) -> str:
    """The extension that decides a file's format: `.tsv` for `Pairs.TSV.gz`."""
    return PurePath(file_name(file).lower().removesuffix(".gz")).suffix


def file_name(file: str) -> str:
    return PurePath(file.partition("?")[0] if is_url(file) else file).name


def is_url(file: str) -> bool:
    return file.startswith(("http://", "https://"))


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict | PurePath) else value


def holds_pairs(value: Any) -> bool:
    """Whether this is a list of (sentence, translation) tuples, rather than of file names."""
    first = value[0] if isinstance(value, list) and value else None
    if not isinstance(first, tuple) or len(first) != 2 or not isinstance(first[0], str):
        return False
    return not (is_url(first[0]) or os.path.isfile(first[0]))  # noqa: PTH113


def _holds_messages(file: str) -> bool:
    """Whether a JSON file is one object, as a program's messages are, rather than records."""
    if not (file.lower().endswith(".json") and os.access(file, os.R_OK) and Path(file).is_file()):
        return False
    with Path(file).open("rb") as stream:
        start = stream.read(1 << 16).replace(b"\0", b"").decode("ascii", "ignore").lstrip()
    return not start.startswith("[") and not re.search(r"\}[ \t\r]*\n\s*\{", start)


def _as_corpora(value: Any) -> Any:
    """Group bare file names: a table is a corpus by itself, and any other two files are one."""
    if holds_pairs(value):
        return [{"pairs": value}]
    if not isinstance(entries := as_list(value), list | tuple):
        return [] if value is None else value
    corpora: list[Any] = []
    unpaired: list[str] = []
    for entry in entries:
        if not isinstance(entry, str | PurePath):
            corpora.append({"files": entry} if isinstance(entry, list | tuple) else entry)
        elif format_suffix(str(entry)) in SELF_CONTAINED_SUFFIXES and not _holds_messages(
            str(entry)
        ):
            corpora.append({"files": [entry]})
        elif len(unpaired) == 1 and _holds_messages(unpaired[0]) == _holds_messages(str(entry)):
            unpaired.append(str(entry))
        else:
            unpaired = [str(entry)]
            corpora.append({"files": unpaired})
    return corpora


class Corpus(Section):
    """One file of pairs, two line-aligned files with the source first, or pairs in memory."""

    files: Annotated[list[File], BeforeValidator(as_list), Field(max_length=2)] = []
    pairs: list[tuple[str, str]] | None = Field(default=None, exclude=True, repr=False)
    sha256: Annotated[list[Checksum], BeforeValidator(as_list)] = []
    columns: Annotated[list[str], Field(min_length=2, max_length=2)] | None = Field(default=None)
    encoding: str | None = None
    weight: Annotated[float, Field(gt=0, le=1000)] = 1.0
    source: Language | None = None  # by default those of `data`
    target: Language | None = None

    @property
    def name(self) -> str:
        return " and ".join(self.files) or "the pairs in memory"

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.files and self.pairs is not None:
            raise ValueError("give files or pairs, not both")
        if self.sha256 and len(self.sha256) != len(self.files):
            raise ValueError("give one sha256 for each file")
        return self


Corpora = Annotated[list[Corpus], BeforeValidator(_as_corpora)]


def _as_texts(value: Any) -> Any:
    """Each file stands alone."""
    if not isinstance(entries := as_list(value), list):
        return value
    return [{"files": entry} if isinstance(entry, str | PurePath) else entry for entry in entries]


def _plain_text(text: Corpus) -> Corpus:
    if len(text.files) != 1 or format_suffix(text.files[0]) in SELF_CONTAINED_SUFFIXES:
        raise ValueError(f"{text.name} is not one file of plain text; save the sentences as lines")
    return text


Texts = Annotated[
    list[Annotated[Corpus, AfterValidator(_plain_text)]],
    BeforeValidator(_as_texts),
    Field(min_length=1),
]
