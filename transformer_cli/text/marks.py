"""What the spans of a segment stand for on its way through the model, and back to the caller's."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from transformer_cli.text.placeholders import MASK, PLACEHOLDER, Kind, Protected
from transformer_cli.text.segment import Edit, Node, Segment, Span
from transformer_cli.text.verbatim import UNNUMBERED_ARGUMENT


@dataclass(eq=False, slots=True)
class Kept:
    """What takes a placeholder's place in the translation."""

    output: Segment
    kind: Kind = "verbatim"
    glued: tuple[bool, bool] = (False, False)  # a symbol that touched its left or right neighbour

    @property
    def stays_in_parent(self) -> bool:
        """Whether it must remain inside the very wraps that held it."""
        return self.kind == "tag" or bool(self.output.spans)

    @property
    def keeps_order(self) -> bool:
        """A lone tag may have its partner in another line, and a program fills %s in turn."""
        return self.kind == "tag" or bool(UNNUMBERED_ARGUMENT.fullmatch(self.output.text))


@dataclass(eq=False, slots=True)
class Wrap:
    """What goes around the words that translate a span's words."""

    kind: Literal["callers", "tag", "quote", "bracket", "capitals"]
    opening: str = ""
    closing: str = ""
    payload: Any = None  # the caller's


def marked(segment: Segment) -> Segment:
    """A caller's segment, with what is to be kept already masked."""
    text, spans, kept_until = segment.text, [], 0
    for span in segment.spans:
        if not span.wraps:
            output, kept_until = Segment.kept(text[span.start : span.end], span.payload), span.end
            spans.append(span._replace(payload=Kept(output)))
        elif span.start >= kept_until:
            spans.append(span._replace(payload=Wrap("callers", payload=span.payload)))
    # Text that looks like one of our placeholders must not be taken for one.
    kept = [span for span in spans if not span.wraps]
    free = zip([0, *(s.end for s in kept)], [*(s.start for s in kept), len(text)], strict=True)
    lookalikes = [m for start, end in free for m in PLACEHOLDER.finditer(text, start, end)]
    result = Segment(text, tuple(spans)).with_spans(
        Span(*match.span(), False, Kept(Segment(match[0]))) for match in lookalikes
    )
    return result.edited([Edit(s.start, s.end, MASK) for s in result.spans if not s.wraps])


def masked(segment: Segment, protected: Sequence[Protected]) -> Segment:
    """With a placeholder for each protected stretch. These are in order and hold no placeholder."""
    if not protected:
        return segment
    text, spans = segment.text, list(segment.spans)
    starts, inner, added = [span.start for span in spans], set(), []
    edges = sorted((place, i) for i, s in enumerate(spans) for place in (s.start, s.end))
    for start, end, output, kind in protected:
        # A wrap that lies within the stretch moves into its output; one that crosses it cuts it.
        nearby = range(bisect_left(starts, start), bisect_left(starts, end))
        within = [i for i in nearby if spans[i].end <= end and spans[i][:2] != (start, end)]
        crossing = edges[bisect_left(edges, (start + 1,)) : bisect_left(edges, (end,))]
        if len(output) == end - start and {i for _, i in crossing} <= set(within):
            inner.update(within)
            wraps = (
                spans[i]._replace(start=spans[i].start - start, end=spans[i].end - start)
                for i in within
            )
            added.append(Span(start, end, False, Kept(Segment(output, tuple(wraps)), kind)))
            continue
        cuts = sorted({start, end, *(place for place, _ in crossing)})
        for a, b in pairwise(cuts):
            added.append(Span(a, b, False, Kept(Segment(text[a:b] if crossing else output), kind)))
    outer = tuple(span for i, span in enumerate(spans) if i not in inner)
    return (
        Segment(text, outer).with_spans(added).edited([Edit(s.start, s.end, MASK) for s in added])
    )


def nesting(segment: Segment, wraps: Iterable[Span]) -> list[Span]:
    """Those of `wraps` that cross none of the segment's own."""
    if not segment.spans:
        return list(wraps)
    innermost = [-1] * len(segment.text)
    for i, span in enumerate(segment.spans):
        if span.wraps:
            innermost[span.start : span.end] = [i] * (span.end - span.start)
    return [wrap for wrap in wraps if innermost[wrap.start] == innermost[wrap.end - 1]]


def without_marks(segment: Segment, wraps: Iterable[Span]) -> Segment:
    """Take the opening and closing that these wraps still include out of the text."""
    places = [
        place
        for start, end, _, wrap in wraps
        for place in ((start, start + len(wrap.opening)), (end - len(wrap.closing), end))
        if place[0] >= 0 and place[1] <= len(segment.text)
    ]
    return segment.edited([Edit(*place, "") for place in sorted(places)])


def unmarked(segment: Segment) -> Segment:
    """As the caller gets it: placeholders filled, wraps written, only the caller's spans left."""

    def written(node: str | Node, capitals: bool) -> Segment:
        if isinstance(node, str):
            return Segment(node.upper() if capitals else node)
        mark = node.span.payload
        if isinstance(mark, Kept):
            holds_wraps = any(span.wraps for span in mark.output.spans)
            return unmarked(mark.output) if holds_wraps else mark.output
        capitals |= mark.kind == "capitals"
        inside = Segment.join(written(child, capitals) for child in node.children)
        if mark.kind == "callers":
            return inside.wrapped(mark.payload)
        return Segment.join([mark.opening, inside, mark.closing])

    return Segment.join(written(node, False) for node in segment.tree())
