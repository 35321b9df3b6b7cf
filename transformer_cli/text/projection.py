"""Tag projection: which words of a translation each wrap goes around, told from cross-attention."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from transformer_cli.text.marks import Kept
from transformer_cli.text.model_input import Sentence
from transformer_cli.text.placeholders import PLACEHOLDERS
from transformer_cli.text.segment import Span

_LEAST_SHARE = 0.6  # of a further word's attention, for the wrap to grow over it


@dataclass(slots=True)
class Unit:
    """A word, a mark or a placeholder of the translation."""

    space: str  # what precedes it
    text: str
    kept: Kept | None = None
    # How much it attends to each source token, given by that token's first and last character.
    attention: dict[tuple[int, int], float] = field(default_factory=dict)

    @property
    def is_word(self) -> bool:
        return self.kept is not None or self.text[0].isalnum()


class NoRoomError(Exception):
    """The model's word order leaves no well-nested place for the wraps."""


def project(source: Sentence, wraps: Sequence[Span], units: list[Unit]) -> list[Span]:
    """The wraps as ranges of units, outer ones first. Each stays in its parent."""
    return _Projection(source, units).place_all(wraps, range(len(units)))


class _Projection:
    def __init__(self, source: Sentence, units: list[Unit]) -> None:
        self._text, self._units = source.text, units
        places = {span.payload: span.start for span in source.spans if not span.wraps}
        self._origins = [places.get(unit.kept) for unit in units]
        self._fixed = {i for i, unit in enumerate(units) if unit.kept and unit.kept.stays_in_parent}

    def place_all(self, wraps: Sequence[Span], room: range) -> list[Span]:
        families: list[list[Span]] = []  # each outermost wrap, and those inside it
        for wrap in wraps:
            if families and wrap.start < families[-1][0].end >= wrap.end:
                families[-1].append(wrap)
            else:
                families.append([wrap])
        families.sort(key=lambda family: not self._edges(family[0]))  # those have no choice
        free, placed = set(room), []
        for wrap, *inner in families:
            holds_all = wrap.start <= 0 and wrap.end >= len(self._text)
            taken = room if holds_all else self._place(wrap, free)
            free.difference_update(taken)
            outer = wrap._replace(start=taken.start, end=taken.stop)
            placed.append([outer, *self.place_all(inner, taken)])
        return [span for family in sorted(placed, key=lambda f: f[0].start) for span in family]

    def _place(self, wrap: Span, free: set[int]) -> range:
        """From the units that it must hold, it grows over those that attend to its words."""
        shares = [_share(wrap, *unit) for unit in zip(self._units, self._origins, strict=True)]
        free = free - {i for i in self._fixed if not shares[i]}
        core = self._core(wrap, shares, free)
        if not core or not free.issuperset(range(min(core), max(core) + 1)):
            raise NoRoomError
        gains = [u.is_word * (s - _LEAST_SHARE) for u, s in zip(self._units, shares, strict=True)]
        first, last = _grown(min(core), -1, gains, free), _grown(max(core), 1, gains, free)
        # Punctuation at its edge is taken in if the source's was.
        held = self._held(wrap)
        while not _has_content(held[:1]) and self._clings(first - 1, first, free):
            first -= 1
        while not _has_content(held[-1:]) and self._clings(last + 1, last, free):
            last += 1
        return range(first, last + 1)

    def _core(self, wrap: Span, shares: list[float], free: set[int]) -> list[int]:
        core = self._edges(wrap) + [i for i in self._fixed if shares[i]]
        words = [i for i in sorted(free) if self._units[i].is_word]
        if not words or not _has_content(self._held(wrap)):
            return core
        if not _has_content(self._text[: max(0, wrap.start)] + self._text[wrap.end :]):
            return [*core, words[0], words[-1]]
        widened = [*core, max(words, key=shares.__getitem__)]
        is_found = any(shares[i] > _LEAST_SHARE for i in core)
        return (
            core if is_found or not free.issuperset(range(min(widened), max(widened))) else widened
        )

    def _edges(self, wrap: Span) -> list[int]:
        """A wrap that goes on in a neighbouring sentence must reach that end of this one."""
        return [0] * (wrap.start < 0) + [len(self._units) - 1] * (wrap.end > len(self._text))

    def _held(self, wrap: Span) -> str:
        return self._text[max(0, wrap.start) : wrap.end].strip()

    def _clings(self, mark: int, to: int, free: set[int]) -> bool:
        return (
            mark in free and not self._units[mark].is_word and not self._units[max(mark, to)].space
        )


def _share(wrap: Span, unit: Unit, origin: int | None) -> float:
    """How much of the unit's attention falls inside the wrap."""
    if origin is not None:
        return float(wrap.start <= origin < wrap.end)
    inside = (
        w for (start, end), w in unit.attention.items() if start < wrap.end and end > wrap.start
    )
    return sum(inside) / (sum(unit.attention.values()) + 1e-9)


def _grown(edge: int, step: int, gains: list[float], free: set[int]) -> int:
    """How far from `edge` the sum of the gains is highest."""
    best, best_total, total = edge, 0.0, 0.0
    while (edge := edge + step) in free:
        total += gains[edge]
        if total > best_total:
            best, best_total = edge, total
    return best


def _has_content(text: str) -> bool:
    return any(character.isalnum() or character in PLACEHOLDERS for character in text)
