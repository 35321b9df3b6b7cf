"""Corpora in the formats of documents. Their parsers are imported only for such a file."""

import re
from collections.abc import Iterator

from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.documents.formats import SUFFIXES
from transformer_cli.errors import InputError
from transformer_cli.text.normalize import Pair

_BILINGUAL = "po", "xliff"
_BY_TIME = "srt", "vtt"
_BY_KEY = "json", "android"
_BETWEEN_WORDS = re.compile(r"[/\\.]|values-|(?:app|intl|messages)[_-]")


def can_read(files: list[CorpusFile]) -> bool:
    """A lone JSON file is a table of records."""
    formats = [SUFFIXES.get(file.suffix) for file in files]
    return formats != ["json"] and any(f in _BILINGUAL + _BY_TIME + _BY_KEY for f in formats)


def read(files: list[CorpusFile], sides: Sides) -> Iterator[Pair]:
    from transformer_cli.corpora.readers import catalogs, subtitles

    first, *others = (SUFFIXES.get(file.suffix) for file in files)
    if not others and first in _BILINGUAL:
        return catalogs.read_bilingual(files[0], sides)
    if not others:
        raise files[0].error(
            f"holds one language; give it with its translation, {sides.source} first"
        )
    _check_order(files[0], files[1], sides)
    if first in _BY_TIME and others[0] in _BY_TIME:
        return subtitles.read(files[0], files[1], sides)
    if first in _BY_KEY and first == others[0]:
        return catalogs.read_by_key(files[0], files[1], sides)
    raise InputError(
        f"{files[0].name} and {files[1].name} do not make a corpus; give a PO or XLIFF file alone, "
        "or two subtitle, JSON or Android files"
    )


def _check_order(source: CorpusFile, target: CorpusFile, sides: Sides) -> None:
    """Where their paths differ, as in `values-de/` or `film.de.srt`, they may name a language."""
    first, second = (set(_BETWEEN_WORDS.split(file.name)) for file in (source, target))
    named = [
        {sides.language_of_file(word) for word in words}
        for words in (first - second, second - first)
    ]
    if sides.target in named[0] or sides.source in named[1]:
        raise InputError(
            f"by their names, {source.name} and {target.name} are not {sides.source} and "
            f"{sides.target} in that order; give the {sides.source} file first"
        )
