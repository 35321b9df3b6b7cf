"""Texts and documents as segments for the batcher, and its results as texts and documents again."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import PureWindowsPath
from typing import NamedTuple

from starlette.exceptions import HTTPException

from transformer_cli.documents.document import Document
from transformer_cli.documents.formats import SUFFIXES, format_of
from transformer_cli.errors import InputError
from transformer_cli.server import limits
from transformer_cli.server.batcher import Batcher, Found
from transformer_cli.server.models import CHARACTERS_TO_DETECT, Detection, Models, Route
from transformer_cli.server.parameters import File, FileToTranslate, TextToTranslate
from transformer_cli.text.segment import Segment, Span

FILE_SUFFIXES = [".txt", *SUFFIXES]
_WEBLATE_PLACEHOLDER = re.compile(r"\[X\d+X\]")


class Answer(NamedTuple):
    text: str
    alternatives: Sequence[str] = ()
    warnings: Sequence[str] = ()


class Service:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._batcher = Batcher(models.n_workers)

    async def translate_texts(self, asked: TextToTranslate) -> tuple[list[Answer], Detection]:
        texts, target = asked.texts, self._models.code(asked.target)
        n_lines = len(texts) + sum(text.count("\n") for text in texts)
        _require_at_most(n_lines, limits.MAX_LINES, "lines")
        if asked.format == "html":
            pages, source = await self._translate_documents(
                "q", texts, "html", asked.source, target
            )
            return pages or [_unchanged(text, target) for text in texts], source

        source = self._source(asked.source, texts, target)
        if source.language == target:
            return [_unchanged(text, target) for text in texts], source
        route = self._models.route(source.language, target)
        if asked.alternatives:
            route = replace(route, n_best=asked.alternatives + 1)
        split = [text.split("\n") for text in texts]
        found = iter(await self._translate(route, list(map(_segment, chain(*split)))))
        return [_answer(lines, list(islice(found, len(lines)))) for lines in split], source

    async def translate_file(self, asked: FileToTranslate) -> tuple[File, Sequence[str]]:
        """The translated file, and warnings."""
        file, target = asked.file, self._models.code(asked.target)
        try:
            format = format_of(file.name, file.content)
        except InputError:  # its advice is for the command line
            known = ", ".join(FILE_SUFFIXES)
            raise InputError(
                f"Invalid request: file format not supported: {file.name} is none of {known}"
            ) from None
        path = PureWindowsPath(file.name)  # some browsers send the whole path
        name = f"{path.stem}.{target}{'.po' if path.suffix.lower() == '.pot' else path.suffix}"
        answers, _ = await self._translate_documents(
            file.name, [file.content], format, asked.source, target
        )
        if not answers:
            return File(name, file.content), _unchanged("", target).warnings
        return File(name, answers[0].text.encode()), answers[0].warnings

    async def _translate_documents(
        self,
        name: str,
        contents: Sequence[bytes | str],
        format: str,
        asked_source: str,
        target: str,
    ) -> tuple[list[Answer], Detection]:
        """There are no answers if the documents are in the target language already."""

        def read(route: Route) -> list[Document]:
            return [Document(c, route.direction, name=name, format=format) for c in contents]

        # Telling the language takes the text, and reading a document takes a language.
        models = self._models
        assumed = target if asked_source == "auto" else models.code(asked_source)
        route = models.route(models.sources(target)[0] if assumed == target else assumed, target)
        documents = await asyncio.to_thread(read, route)
        source = self._source(asked_source, [s.text for d in documents for s in d.segments], target)
        if source.language == target:
            return [], source
        if (detected := models.route(source.language, target)) is not route:
            route, documents = detected, await asyncio.to_thread(read, detected)
        found = iter(await self._translate(route, [s for d in documents for s in d.segments]))

        def write(document: Document) -> Answer:
            best = [best for best, *_ in islice(found, len(document.segments))]
            done = document.translated([t.segment for t in best], [t.warnings for t in best])
            return Answer(done.text, (), done.warnings)

        return await asyncio.to_thread(lambda: list(map(write, documents))), source

    def _source(self, asked: str, texts: list[str], target: str) -> Detection:
        if asked != "auto":
            return Detection(self._models.code(asked), 100.0)
        return self._models.detect_source(" ".join(texts[:CHARACTERS_TO_DETECT]), target)

    async def _translate(self, route: Route, segments: list[Segment]) -> list[Found]:
        longest = max((len(segment.text) for segment in segments), default=0)
        _require_at_most(longest, limits.MAX_LINE_LENGTH, "characters in a paragraph")
        return await self._batcher.translate(route, segments)


def _require_at_most(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise HTTPException(
            413, f"Invalid request: request ({size}) exceeds text limit ({limit} {unit})"
        )


def _unchanged(text: str, language: str) -> Answer:
    return Answer(text, (), [f"already in {language}"])


def _segment(line: str) -> Segment:
    text = line.strip()
    return Segment(text, tuple(Span(*kept.span()) for kept in _WEBLATE_PLACEHOLDER.finditer(text)))


def _answer(lines: list[str], found: list[Found]) -> Answer:
    """Each line keeps its indentation and its end. One with few alternatives repeats its last."""

    def text(rank: int) -> str:
        return "\n".join(
            line.replace(line.strip(), options[min(rank, len(options) - 1)].text, 1)
            for line, options in zip(lines, found, strict=True)
        )

    best, *others = dict.fromkeys(map(text, range(max(map(len, found)))))
    return Answer(best, others, [*dict.fromkeys(w for first, *_ in found for w in first.warnings)])
