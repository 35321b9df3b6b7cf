"""XLIFF 1.2 and 2: units without a translation get one, marked as needing review."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from transformer_cli.documents import message, xml_tree
from transformer_cli.documents.bilingual import Bilingual, message_pairs, needs_target_language
from transformer_cli.documents.draft import Draft, Edit, edited
from transformer_cli.documents.job import Job
from transformer_cli.documents.source import Source
from transformer_cli.documents.tokens import CLOSE, KEPT, OPEN, Kind
from transformer_cli.documents.xliff_units import Unit, units_in
from transformer_cli.documents.xml_tree import Content, Element, with_attributes

DECLARATION = xml_tree.DECLARATION

_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_REVIEW_2 = {"state": "initial", "subState": "transformer:needs-review"}
_REVIEW_IN_TRADOS = {"conf": "Draft", "origin": "mt"}
_ANGULAR_TAG = re.compile(r"(START|CLOSE)_(.+?)(?:_\d+)?")


class _Scope(NamedTuple):
    """What names the languages: each `file` in XLIFF 1, the root in XLIFF 2."""

    element: Element
    source_attribute: str
    target_attribute: str

    @property
    def languages(self) -> tuple[str, str]:
        attributes = self.element.attributes
        return attributes.get(self.source_attribute, ""), attributes.get(self.target_attribute, "")


def draft(job: Job) -> Draft:
    return edited(job.source.text, (e for scope in _scopes(job.source) for e in _edits(job, scope)))


def bilingual(source: Source) -> Iterator[Bilingual]:
    for scope in _scopes(source):
        pairs = []
        for part in (part for unit in units_in(scope.element) for part in unit.parts()):
            if part.target and part.is_reviewed:
                a, b = (Content(side, source, _role) for side in (part.source, part.target))
                pairs += message_pairs(source, (a.text, a.markup), (b.text, b.markup))
        yield Bilingual(*scope.languages, pairs)


def _scopes(source: Source) -> list[_Scope]:
    root = xml_tree.parse(source)
    if root.name != "xliff":
        raise source.error(f"not XLIFF: its root element is <{root.tag}>, not <xliff>")
    if root.attributes.get("version", "1").startswith("1"):
        return [
            _Scope(file, "source-language", "target-language") for file in root.elements("file")
        ]
    return [_Scope(root, "srcLang", "trgLang")]


def _edits(job: Job, scope: _Scope) -> Iterator[Edit]:
    units = list(units_in(scope.element))
    is_started = any(
        unit.target and unit.target.text() not in ("", unit.source.text()) for unit in units
    )
    language = scope.languages[1]
    if needs_target_language(job, *scope.languages, is_started):
        language = job.locales.target_tag
        yield _retagged(job, scope.element, {scope.target_attribute: language})
    for unit in units:
        if parts := [part for part in unit.parts() if part.needs_translation]:
            yield from _filled(job, unit, parts, language)


def _filled(job: Job, unit: Unit, parts: list[Unit], language: str) -> Iterator[Edit]:
    xml, source, target = job.source.text, unit.source, unit.target
    attributes = {"xml:lang": language} if target and "xml:lang" in target.attributes else {}
    if "xml:space" in source.attributes:
        attributes["xml:space"] = source.attributes["xml:space"]
    if unit.element.name == "segment":
        yield _retagged(job, unit.element, _REVIEW_2)
    else:
        attributes |= _REVIEW_1
    if target and parts[0] is not unit:
        yield _retagged(job, target, attributes)
        attributes = {}
    for part in parts:
        content = Content(part.source, job.source, _role)
        translation = content.draft(message.draft(job, content.text, content.markup))
        if old := part.target:
            tag, start, end, indentation = old.tag, old.start, old.end, ""
            start_tag = re.sub(r"\s*/>\Z", ">", xml[old.start : old.inner_start])
        else:
            tag, start, end = (
                source.tag.removesuffix(source.name) + "target",
                source.end,
                source.end,
            )
            before = xml[unit.element.inner_start : source.start]
            start_tag, indentation = f"<{tag}>", before[len(before.rstrip()) :]
        start_tag = with_attributes(start_tag, attributes)
        yield Edit(start, end, Draft([indentation, start_tag, translation, f"</{tag}>"]))
        if part.trados_status:
            yield _retagged(job, part.trados_status, _REVIEW_IN_TRADOS)


def _retagged(job: Job, element: Element, attributes: dict[str, str]) -> Edit:
    start, end = element.start, element.inner_start
    return Edit(start, end, with_attributes(job.source.text[start:end], attributes))


def _role(element: Element) -> tuple[Kind, str] | None:
    name, attributes = element.name, element.attributes
    if name in ("g", "pc", "mrk"):
        is_protected = attributes.get("mtype") == "protected" or attributes.get("translate") == "no"
        return (KEPT, "") if is_protected else None
    partner = attributes.get("rid") or attributes.get("startRef") or attributes.get("id", "")
    if name in ("bpt", "bx", "sc", "sm") or attributes.get("pos") == "open":
        return OPEN, partner
    if name in ("ept", "ex", "ec", "em") or attributes.get("pos") == "close":
        return CLOSE, partner
    if tag := _ANGULAR_TAG.fullmatch(partner):
        return OPEN if tag[1] == "START" else CLOSE, tag[2]
    return KEPT, ""
