"""What a format needs while it drafts its output: the file, the languages and the passages."""

from collections.abc import Iterable
from functools import cached_property

from transformer_cli.documents.draft import Draft
from transformer_cli.documents.locales import Locales
from transformer_cli.documents.passage import Escape, Passage
from transformer_cli.documents.source import Source
from transformer_cli.documents.tokens import Token, runs
from transformer_cli.text.direction import Direction
from transformer_cli.text.segment import OBJECT

_QUOTED_CHARACTERS = 50


class Job:
    def __init__(self, source: Source, direction: Direction) -> None:
        self.source = source
        self.direction = direction
        self.passages: list[Passage] = []
        self.warnings: list[str] = []
        self.names_languages = False  # whether the file says that it goes in this direction

    @cached_property
    def locales(self) -> Locales:
        return Locales(*self.direction)

    def prose(self, tokens: Iterable[Token], escape: Escape) -> list[str | Draft]:
        """The tokens, translated. `escape` makes the model's words safe to write among them."""
        parts = runs(tokens, self.source)
        return [self.passage(part, escape) if isinstance(part, list) else part for part in parts]

    def passage(self, tokens: list[Token], escape: Escape) -> Passage:
        self.passages.append(passage := Passage(tokens, escape))
        return passage

    def warn(self, text: str, warning: str) -> None:
        """The warning follows enough of the text to find it by, unless it quotes that itself."""
        words = " ".join(text.replace(OBJECT, " ").split())
        excerpt = words[:_QUOTED_CHARACTERS] + "…" * (len(words) > _QUOTED_CHARACTERS)
        quoted = warning.partition(": ")[2]
        is_findable = quoted == words or len(quoted) > _QUOTED_CHARACTERS / 2
        self.warnings.append(warning if is_findable else f"'{excerpt}': {warning}")
