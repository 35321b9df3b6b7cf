"""A document through a translator."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, Unpack

from transformer_cli.documents.document import Document, TranslatedDocument, reviewed_pairs
from transformer_cli.documents.formats import format_of
from transformer_cli.documents.locales import OtherLanguagesError
from transformer_cli.documents.source import read_limited
from transformer_cli.engines import SearchOptions
from transformer_cli.errors import InputError, UserError
from transformer_cli.storage.atomic import writing_text
from transformer_cli.storage.streams import open_input
from transformer_cli.text.direction import Direction
from transformer_cli.text.languages import Languages
from transformer_cli.translation.translator import Terms, Translator

_SEGMENTS_TO_TELL_LANGUAGE = 200


def translate_document(
    translator: Translator,
    content: bytes | str,
    *,
    name: str = "the document",
    format: str = "auto",
    encoding: str | None = None,
    source: str | None = None,
    to: str | None = None,
    glossary: Terms = None,
    **search: Unpack[SearchOptions],
) -> TranslatedDocument:
    """Translate a file's content. Its `name` tells the format, unless `format` does."""

    @cache
    def read(direction: Direction) -> Document:
        return Document(content, direction, name=name, format=format, encoding=encoding)

    direction = _direction(translator.languages, source, to, read)
    document = read(direction)
    translations = translator.translate_segments(
        document.segments,
        source=direction.source,
        to=direction.target,
        glossary=glossary,
        scored=False,
        **search,
    )
    return document.translated(
        [translation.segment for translation in translations],
        [translation.warnings for translation in translations],
    )


def translate_file(
    translator: Translator, path: str | Path, output: str | Path, **options: Any
) -> TranslatedDocument:
    """As `translate_document`, from one file to another, which appears whole or not at all."""
    with open_input(path) as stream, writing_text(Path(output)) as file:
        result = translate_stream(translator, stream, Path(output), name=str(path), **options)
        file.write(result.text)
    return result


def translate_stream(
    translator: Translator, stream: BinaryIO, output: Path | None, name: str, **options: Any
) -> TranslatedDocument:
    """As `translate_document`, for a caller that will write the result to `output`."""
    content = read_limited(stream)
    if output and output.is_file():
        format = format_of(name, content, options.get("format", "auto"))
        if format in ("po", "xliff"):
            _refuse_to_lose_translations(output, name, content, format, options.get("encoding"))
        elif Path(name).is_file() and output.samefile(name):  # only a catalog keeps its source
            raise UserError(f"{output} is also the input; write to another file")
    return translate_document(translator, content, name=name, **options)


def _direction(
    languages: Languages, source: str | None, to: str | None, read: Callable[[Direction], Document]
) -> Direction:
    """A PO or XLIFF file may name its languages. If it does not, its text tells them."""
    refusals = []
    for direction in languages.matching(source, to):
        try:
            document = read(direction)
        except OtherLanguagesError as error:
            refusals.append(error)
            continue
        if document.names_languages:
            return direction
        texts = (segment.text for segment in document.segments[:_SEGMENTS_TO_TELL_LANGUAGE])
        return languages.direction(source, to, " ".join(texts))
    raise refusals[0]


def _refuse_to_lose_translations(
    output: Path, name: str, content: bytes, format: str, encoding: str | None
) -> None:
    """A template's translation must not replace a catalog that people have worked on."""
    with open_input(output) as stream:
        existing = read_limited(stream)
    if not existing.strip():
        return
    try:
        reviewed = reviewed_pairs(existing, format, None, output.name)
    except InputError as error:  # it may only be in the middle of a merge
        raise UserError(
            f"{output} may hold translations, and cannot be read ({error}); "
            "mend or delete it, or write to another file"
        ) from None
    lost = reviewed and reviewed - reviewed_pairs(content, format, encoding, name)
    if lost:
        raise UserError(
            f"{output} holds {len(lost):,} reviewed translations that the input lacks; "
            "merge the template into it (msgmerge) and translate that, or write to another file"
        )
