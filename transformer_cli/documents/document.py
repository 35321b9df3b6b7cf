"""A document of any format: its segments go out, and their translations come back in."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType

from transformer_cli.documents.draft import Draft
from transformer_cli.documents.formats import Format, format_of
from transformer_cli.documents.job import Job
from transformer_cli.documents.source import Source
from transformer_cli.text.direction import Direction
from transformer_cli.text.segment import Segment

# Imported on use, each with its parser. A module has `draft`, and perhaps a `DECLARATION`.
_MODULES = {"json": "i18n_json", "srt": "subtitles", "vtt": "subtitles", "text": "lines"}


@dataclass(frozen=True)
class TranslatedDocument:
    text: str  # to be saved as UTF-8, with its line ends as they are
    format: Format
    warnings: list[str]


class Document:
    def __init__(
        self,
        content: bytes | str,
        direction: Direction,
        *,
        name: str = "the document",
        format: str = "auto",
        encoding: str | None = None,
    ) -> None:
        self.format = format_of(name, content, format)
        module = _module(self.format)
        source = Source.read(content, name, encoding, getattr(module, "DECLARATION", None))
        self._job = Job(source, direction)
        self._draft: Draft = module.draft(self._job)
        self.segments = [passage.segment for passage in self._job.passages]
        self.names_languages = self._job.names_languages

    def translated(
        self, translations: Sequence[Segment], warnings: Sequence[Sequence[str]] = ()
    ) -> TranslatedDocument:
        """Call it once, with a translation for each segment, and any warnings about each."""
        job = self._job
        if not self.segments:
            job.warnings.append("found nothing left to translate")
        for segment, own in zip(self.segments, warnings, strict=False):
            for warning in own:
                job.warn(segment.text, warning)
        for passage, translation in zip(job.passages, translations, strict=True):
            if problem := passage.accept(translation):
                job.warn(passage.segment.text, problem)
        mark = "\ufeff" * (job.source.has_byte_order_mark and self.format != "po")  # gettext's rule
        text = mark + str(self._draft).replace("\n", job.source.line_end)
        return TranslatedDocument(text, self.format, list(dict.fromkeys(job.warnings)))


def reviewed_pairs(
    content: bytes | str, format: str, encoding: str | None = None, name: str = "the document"
) -> set[tuple[str, str]]:
    """Those of a PO or XLIFF file."""
    module = _module(format)
    source = Source.read(content, name, encoding, module.DECLARATION)
    return {pair for part in module.bilingual(source) for pair in part.pairs}


def _module(format: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{_MODULES.get(format, format)}")
