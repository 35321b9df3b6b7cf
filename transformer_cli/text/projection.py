"""Tag projection: which words of a translation each wrap goes around, told from cross-attention."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from transformer_cli.text.marks import Kept
from transformer_cli.text.placeholders import PLACEHOLDERS
from transformer_cli.text.preprocessing import Sentence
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
    places = {span.payload: span.start for span in source.spans if not span.wraps}
    origins = [places.get(unit.kept) for unit in units]

    def place_all(wraps: Sequence[Span], low: int, high: int) -> list[Span]:
        families: list[list[Span]] = []  # each outermost wrap, and those inside it
        for wrap in wraps:
            if families and wrap.end <= families[-1][0].end and wrap.start < families[-1][0].end:
                families[-1].append(wrap)
            else:
                families.append([wrap])
        free, placed = set(range(low, high)), []
        for wrap, *inner in sorted(families, key=lambda family: not _overhangs(family[0], source)):
            start, end = _place(wrap, source, units, origins, free, (low, high))
            free -= set(range(start, end))
            placed.append([wrap._replace(start=start, end=end), *place_all(inner, start, end)])
        return [span for family in sorted(placed, key=lambda f: f[0].start) for span in family]

    return place_all(wraps, 0, len(units))


def _overhangs(wrap: Span, source: Sentence) -> bool:
    return wrap.start < 0 or wrap.end > len(source.text)


def _place(
    wrap: Span,
    source: Sentence,
    units: list[Unit],
    origins: list[int | None],
    free: set[int],
    room: tuple[int, int],
) -> tuple[int, int]:
    text = source.text
    if wrap.start <= 0 and wrap.end >= len(text):
        return room
    shares = [_share(wrap, unit, origin) for unit, origin in zip(units, origins, strict=True)]
    is_fixed = [bool(unit.kept and unit.kept.stays_in_parent) for unit in units]
    free = {i for i in free if shares[i] or not is_fixed[i]}
    needed = [i for i, share in enumerate(shares) if share and is_fixed[i]]
    needed += [0] * (wrap.start < 0) + [len(units) - 1] * (wrap.end > len(text))
    words = [i for i in sorted(free) if units[i].is_word]
    held = text[max(0, wrap.start) : wrap.end].strip()
    if words and not any(map(_is_content, text[: max(0, wrap.start)] + text[wrap.end :])):
        needed += words[0], words[-1]
    elif (
        words and any(map(_is_content, held)) and not any(shares[i] > _LEAST_SHARE for i in needed)
    ):
        best = max(words, key=lambda i: (shares[i] == 1, shares[i]))
        needed += (
            [best]
            if not needed or free >= set(range(min(*needed, best), max(*needed, best)))
            else []
        )
    if not needed or not free >= set(range(min(needed), max(needed) + 1)):
        raise NoRoomError
    gains = [
        share - _LEAST_SHARE if unit.is_word else 0
        for unit, share in zip(units, shares, strict=True)
    ]
    first = _grown(min(needed), -1, gains, free)
    last = _grown(max(needed), 1, gains, free)
    # Punctuation at its edge is taken in if the source's was.
    while (
        not _is_content(held[:1])
        and first - 1 in free
        and not units[first - 1].is_word
        and not units[first].space
    ):
        first -= 1
    while (
        not _is_content(held[-1:])
        and last + 1 in free
        and not units[last + 1].is_word
        and not units[last + 1].space
    ):
        last += 1
    return first, last + 1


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


def _is_content(character: str) -> bool:
    return character.isalnum() or character in PLACEHOLDERS
