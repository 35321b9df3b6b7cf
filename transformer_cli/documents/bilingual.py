"""What the formats share that hold, or in twos make, pairs of messages."""

from collections.abc import Sequence
from typing import NamedTuple

from transformer_cli.documents import icu, message
from transformer_cli.documents.job import Job
from transformer_cli.documents.locales import OtherLanguagesError
from transformer_cli.documents.source import Source
from transformer_cli.documents.tokens import Token

Message = tuple[str, Sequence[Token]]  # a text, and the markup that stands in it


class Bilingual(NamedTuple):
    source_language: str  # empty if the file does not say
    target_language: str
    pairs: list[tuple[str, str]]


def message_pairs(file: Source, source: Message, target: Message) -> list[tuple[str, str]]:
    """As plain text. Two ICU messages give a pair for each branch that both have."""
    sources, targets = (_readings(file, *side) for side in (source, target))
    return [(text, targets[selector]) for selector, text in sources.items() if selector in targets]


def _readings(file: Source, text: str, markup: Sequence[Token]) -> dict[str, str]:
    readings = icu.readings(parsed) if (parsed := icu.parse(text, file)) else {"other": text}
    return {selector: message.plain(reading, markup) for selector, reading in readings.items()}


def needs_target_language(job: Job, source: str, target: str, is_started: bool) -> bool:
    """Whether a file that names these languages is a template. One for others is refused."""
    locales = job.locales
    if not source or locales.is_source(source):
        job.names_languages = bool(source or target)
        if target and locales.is_target(target):
            return False
        if not target or (locales.is_source(target) and not is_started):
            return True
    direction = f"from {source} " * bool(source) + f"into {target}" * bool(target)
    raise OtherLanguagesError(
        f"{job.source.name} is to be translated {direction.strip()}, but the model translates "
        f"from {locales.source} into {locales.target}; choose with --model, --from and --to, "
        "or start from the template"
    )
