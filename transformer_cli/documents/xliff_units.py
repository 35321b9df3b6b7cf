"""The units of an XLIFF file, and how far their translations have come."""

from collections.abc import Iterator
from typing import NamedTuple

from transformer_cli.documents.xml_tree import Element

_UNTRANSLATED = "new", "needs-translation", "initial"
_TRANSLATED = "translated", "reviewed"
_FINAL = "final", "signed-off"
_SYMFONY_PREFIX = "__"  # before a copy of the source


class Unit(NamedTuple):
    """A `trans-unit` in XLIFF 1 or one of its marked segments; a `segment` in XLIFF 2."""

    element: Element
    source: Element
    target: Element | None
    state: str
    trados_status: Element | None = None

    def parts(self) -> list["Unit"]:
        """Its segments if both sides mark them, since each has a fate of its own; else itself."""
        sources, targets = (dict(_segments(side)) for side in (self.source, self.target))
        if not sources or sources.keys() != targets.keys():
            return [self]
        statuses = {
            status.attributes.get("id"): status
            for definitions in self.element.elements("seg-defs")
            for status in definitions.elements("seg")
        }
        return [
            Unit(self.element, source, targets[id], self.state, statuses.get(id))
            for id, source in sources.items()
        ]

    @property
    def needs_translation(self) -> bool:
        if self.element.attributes.get("approved") == "yes" or self.state in _FINAL:
            return False
        if self._is_locked or not (self.source.text().strip() or self.source.find("x")):
            return False
        # A translator may mean a target to be empty, or to hold only codes.
        return not self.target or (self._is_blank and self.state not in _TRANSLATED)

    @property
    def is_reviewed(self) -> bool:
        """Trados, memoQ and Phrase keep their own states, and leave XLIFF's as they were."""
        own = self.element.attributes
        if self._is_blank:
            return False
        if self.trados_status:
            return self.trados_status.attributes.get("conf", "").startswith(("Transl", "Approved"))
        if "mq:status" in own:
            return "Confirmed" in own["mq:status"] or own["mq:status"] == "Proofread"
        if "m:confirmed" in own:
            return own["m:confirmed"] != "0"
        if "approved" in own:
            return own["approved"] == "yes"
        return self.state not in _UNTRANSLATED and not self.state.startswith("needs-")

    @property
    def _is_blank(self) -> bool:
        """Many tools copy the source into a new unit's target."""
        source, target = (
            side.text().strip() if side else "" for side in (self.source, self.target)
        )
        is_copy = self.state in _UNTRANSLATED and target == source
        return is_copy or target in ("", _SYMFONY_PREFIX + source)

    @property
    def _is_locked(self) -> bool:
        """In Trados, memoQ or Phrase."""
        own = (self.trados_status or self.element).attributes
        return any(
            own.get(name) in ("true", "locked") for name in ("locked", "mq:locked", "m:locked")
        )


def units_in(parent: Element, translate: str = "yes") -> Iterator[Unit]:
    for child in parent.elements("file", "body", "group", "unit", "trans-unit", "segment"):
        own = child.attributes.get("translate", translate)
        if child.name not in ("trans-unit", "segment"):
            yield from units_in(child, own)
        elif own != "no" and (source := child.find("seg-source") or child.find("source")):
            target = child.find("target")
            state = (target and target.attributes.get("state")) or child.attributes.get("state", "")
            yield Unit(child, source, target, state)


def _segments(side: Element | None) -> Iterator[tuple[str, Element]]:
    for child in side.elements("g", "mrk") if side else ():
        if child.attributes.get("mtype") == "seg":
            yield child.attributes.get("mid", str(child.start)), child
        else:
            yield from _segments(child)
