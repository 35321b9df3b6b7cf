"""A segment: text to translate, with marked spans. A translation comes back in the same form."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

OBJECT = "\ufffc"  # Unicode's stand-in for something that has no text, such as an image


class Span(NamedTuple):
    """Characters that are kept as they are or, if the span `wraps` them, translated inside it."""

    start: int
    end: int  # a span is never empty
    wraps: bool = False
    payload: Any = None  # the caller's own; it comes back with the span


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
