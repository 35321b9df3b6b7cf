"""A segment: text to translate, with marked spans. A translation comes back in the same form."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

OBJECT = "\ufffc"  # Unicode's stand-in for something that has no text, such as an image


class Span(NamedTuple):
    """Characters that are kept as they are or, if the span `wraps` them, translated inside it."""

    start: int
    end: int  # a span is never empty
    wraps: bool = False
    payload: Any = None  # the caller's own; it comes back with the span


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def mover(edits: Sequence[Edit]) -> Callable[[int], int]:
    """From a place in a text to that place after these edits, which are in order."""
    ends = [edit.end for edit in edits]
    shifts = [0, *accumulate(len(edit.text) - (edit.end - edit.start) for edit in edits)]

    def moved(place: int) -> int:
        done = bisect_right(ends, place)
        if done < len(edits) and edits[done].start < place:
            place = min(place, edits[done].start + len(edits[done].text))
        return place + shifts[done]

    return moved


class Node(NamedTuple):
    span: Span
    children: "list[str | Node]"


class Segment(NamedTuple):
    text: str
    spans: tuple[Span, ...] = ()  # well nested; by start, and outer ones first

    @staticmethod
    def join(parts: Iterable["Segment | str"]) -> "Segment":
        texts, spans, offset = [], [], 0
        for part in parts:
            text, inside = (part, ()) if isinstance(part, str) else part
            texts.append(text)
            spans += [Span(s.start + offset, s.end + offset, s.wraps, s.payload) for s in inside]
            offset += len(text)
        return Segment("".join(texts), tuple(spans))

    @staticmethod
    def kept(text: str, payload: Any = None) -> "Segment":
        return Segment(text or OBJECT, (Span(0, len(text) or 1, False, payload),))

    def wrapped(self, payload: Any = None) -> "Segment":
        """The whole of this segment inside one more span."""
        text, spans = self if self.text else Segment.kept("")
        return Segment(text, (Span(0, len(text), True, payload), *spans))

    def with_spans(self, spans: Iterable[Span]) -> "Segment":
        """With further spans, which must nest among the present ones."""
        merged = sorted((*self.spans, *spans), key=lambda s: (s.start, -s.end, not s.wraps))
        return Segment(self.text, tuple(merged))

    def edited(self, edits: Sequence[Edit]) -> "Segment":
        """With these changes, given in order. The spans follow their text."""
        if not edits:
            return self
        ends = [0, *(edit.end for edit in edits)]
        text = "".join(
            self.text[end : e.start] + e.text for end, e in zip(ends, edits, strict=False)
        )
        moved = mover(edits)
        spans = (Span(moved(s.start), moved(s.end), s.wraps, s.payload) for s in self.spans)
        return Segment(text + self.text[ends[-1] :], tuple(spans))

    def split(self, cuts: Iterable[int]) -> list["Segment"]:
        """The parts between the cuts. A span that is cut overhangs each of its parts."""
        edges = sorted({0, len(self.text), *cuts})
        inside: list[list[Span]] = [[] for _ in edges[1:]]
        for start, end, wraps, payload in self.spans:
            first, last = bisect_right(edges, start) - 1, bisect_left(edges, end)
            for i in range(max(0, first), min(last, len(inside))):
                inside[i].append(Span(start - edges[i], end - edges[i], wraps, payload))
        return [
            Segment(self.text[start:end], tuple(spans))
            for (start, end), spans in zip(pairwise(edges), inside, strict=True)
        ]

    def tree(self) -> list[str | Node]:
        """The text and the spans in reading order, each span with what it holds."""
        root = Node(Span(0, len(self.text)), [])
        open_nodes, position = [root], 0

        def advance(to: int) -> None:
            nonlocal position
            if text := self.text[position:to].replace(OBJECT, ""):
                open_nodes[-1].children.append(text)
            position = to

        for span in (*self.spans, Span(len(self.text), len(self.text))):
            while len(open_nodes) > 1 and open_nodes[-1].span.end <= span.start:
                advance(open_nodes[-1].span.end)
                open_nodes.pop()
            advance(span.start)
            open_nodes[-1].children.append(node := Node(span, []))
            open_nodes.append(node)
        return root.children[:-1]

    def render(self, mark: Callable[[Span, str], str], escape: Callable[[str], str] = str) -> str:
        """As markup. `mark` gets each span with its rendered content, innermost first."""

        def rendered(nodes: list[str | Node]) -> str:
            return "".join(
                escape(node) if isinstance(node, str) else mark(node.span, rendered(node.children))
                for node in nodes
            )

        return rendered(self.tree())
