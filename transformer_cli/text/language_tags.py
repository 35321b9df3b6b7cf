"""How a pretrained model is told what to translate: the tokens that each of its languages adds."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from transformer_cli.errors import UserError
from transformer_cli.text.direction import Direction
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.language_names import language_code
from transformer_cli.text.languages import Languages

ANY = "mul"  # ISO 639 for "several languages": the model does not say which it knows
_FEW = 8
_USUAL_LENGTH_RATIO = 1.1
_LONGEST_SOURCE = 100  # tokens; these models learnt from single sentences

log = logging.getLogger(__name__)


class Tag(NamedTuple):
    code: str  # as `language_code` gives it
    before_source: list[int]
    after_source: list[int]
    before_target: list[int]


@dataclass(frozen=True)
class LanguageTags:
    """By the model's own names, such as `deu_Latn`. Any source goes with any target."""

    sources: dict[str, Tag]
    targets: dict[str, Tag]

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        sides = record["sources"], record["targets"]
        return cls(*({name: Tag(*tag) for name, tag in side.items()} for side in sides))

    @property
    def directions(self) -> list[Direction]:
        sources, targets = _labels(self.sources), _labels(self.targets)
        return [Direction(s, t) for s in sources for t in targets if s != t or s == ANY]

    def of(self, direction: Direction) -> tuple[Tag, Tag]:
        source, target = direction
        return _find(self.sources, source, "from"), _find(self.targets, target, "to")


@dataclass(frozen=True, kw_only=True)
class TaggedLanguages(Languages):
    """The languages of a model that we did not train, and so have no statistics for."""

    tags: LanguageTags

    @classmethod
    def of(cls, tags: LanguageTags, max_tokens: int) -> Self:
        ratios = defaultdict[Direction, float](lambda: _USUAL_LENGTH_RATIO)
        return cls(ratios, min(_LONGEST_SOURCE, max_tokens // 2), LanguageIdentifier({}), tags=tags)

    @property
    def directions(self) -> list[Direction]:
        return self.tags.directions

    def matching(self, source: str | None, to: str | None) -> list[Direction]:
        """A side may be left open only if the model offers little choice there."""
        sources = [source] if source else _choices(self.tags.sources, "from")
        targets = [to] if to else _choices(self.tags.targets, "to")
        self.tags.of(Direction(sources[0], targets[0]))
        return [Direction(source, target) for source in sources for target in targets]

    def direction(
        self, source: str | None = None, to: str | None = None, text: str = ""
    ) -> Direction:
        direction, *others = self.matching(source, to)
        if text and others:
            log.info(f"Translating {direction}; --from and --to override this.")
        return direction


def _labels(tags: Mapping[str, Tag]) -> list[str]:
    """Plain codes, but where one would stand for several of the model's languages."""
    codes = [tag.code for tag in tags.values()]
    return [code if codes.count(code) == 1 else n for n, code in zip(tags, codes, strict=True)]


def _choices(tags: Mapping[str, Tag], word: str) -> list[str]:
    if len(tags) > _FEW:
        raise UserError(
            f"this model translates {word} {len(tags)} languages; name one with --{word}"
        )
    return _labels(tags)


def _find(tags: Mapping[str, Tag], asked: str, word: str) -> Tag:
    if exact := [tag for name, tag in tags.items() if _parts(name) == _parts(asked)]:
        return exact[0]
    code = language_code(asked)
    names = [name for name, tag in tags.items() if _spoken(tag.code) == _spoken(code)]
    if len(names) > 1:
        wanted = _likely_variants(code, _parts(asked)[1:])
        names.sort(key=lambda name: sum(-1 if p in wanted else 1 for p in _parts(name)[1:]))
    if names or ANY in tags:
        return tags[names[0] if names else ANY]
    labels = _labels(tags)
    similar = labels if len(labels) <= _FEW else [x for x in labels if x[0] == code[:1]][:_FEW]
    others = f" and {len(labels) - len(similar)} other languages" if similar != labels else ""
    raise UserError(
        f"this model cannot translate {word} '{asked}': "
        f"it translates {word} {', '.join(similar or labels[:1])}{others}"
    )


def _parts(name: str) -> list[str]:
    return name.lower().replace("_", "-").split("-")


def _spoken(code: str) -> str:
    return "no" if code == "nb" else code  # models and users say either for Bokmål


def _likely_variants(code: str, given: list[str]) -> list[str]:
    """The script and region that were given or go without saying: `zh-TW` is written in Hant."""
    from babel.core import get_global

    if any(len(part) == 4 for part in given):
        return given
    likely = get_global("likely_subtags")
    in_region = likely.get("_".join([code, *map(str.upper, given)]))
    return given + _parts(in_region or likely.get(code, code))[1:2]
