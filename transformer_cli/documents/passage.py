"""A run of tokens as a segment for the translator, and its translation as tokens again."""

import re
from collections.abc import Callable, Iterator

from transformer_cli.documents.draft import Draft
from transformer_cli.documents.tokens import CLOSE, KEPT, OPEN, SPACE, TEXT, Token
from transformer_cli.text.segment import OBJECT, Node, Segment, Span

Escape = Callable[[str], str]

# No format can hold all of these as text, and some use them as markers while they write.
UNWRITABLE = r"\x00-\x08\x0b-\x1f\x7f\x85\u2028\u2029\ud800-\udfff\ufffc\ufffe\uffff"
_UNWRITABLE = re.compile(f"[{UNWRITABLE}]")
_LINE_BREAK = re.compile(r"\n[ \t]*")
_PLACE_TO_WRAP = re.compile(r"(?<=[^ \\]) (?=[^\W\d_])")  # no syntax starts with a letter
_MIN_WIDTH = 40


class Passage(Draft):
    def __init__(self, tokens: list[Token], escape: Escape) -> None:
        super().__init__([token.markup for token in tokens])
        self._tokens = tokens
        self._escape = escape
        self._closing: dict[int, Token] = {}
        self.segment = self._segment()
        self.translated = tokens

    def _segment(self) -> Segment:
        """Each span's payload is the index of its token."""
        texts: list[str] = []
        spans: list[Span] = []
        opened: list[int] = []
        length = 0
        for index, token in enumerate(self._tokens):
            if token.kind is OPEN:
                opened.append(len(spans))
                spans.append(Span(length, length, True, index))
            elif token.kind is CLOSE:
                span = spans[place := opened.pop()]
                spans[place] = span._replace(end=length)
                self._closing[span.payload] = token
            else:
                text = token.text
                if token.kind is KEPT:
                    text = " ".join(_UNWRITABLE.sub("", text).split()) or OBJECT
                    spans.append(Span(length, length + len(text), False, index))
                texts.append(text)
                length += len(text)
        return Segment("".join(texts), tuple(spans))

    def accept(self, translation: Segment) -> str | None:
        """Take the translation as far as it can be used. Returns a warning, if one is due."""
        if translation == self.segment:
            return None
        nodes: list[str | Node] = translation.tree() if translation.spans else [translation.text]
        tokens = list(self._flattened(nodes))
        if not any(token.kind is TEXT and str(token.markup).strip() for token in tokens):
            return "left as it is, because the model wrote nothing for it"
        for edge, strip in (0, str.lstrip), (-1, str.rstrip):
            if (
                tokens[edge].kind is TEXT
                and (text := strip(tokens[edge].text, SPACE)) != tokens[edge].text
            ):
                tokens[edge] = Token(TEXT, self._escape(text), text)
        return self._accept_in_order(tokens)

    def _accept_in_order(self, tokens: list[Token]) -> str | None:
        """A program fills arguments such as %s in order, wherever the translation puts them."""
        wanted = [token for token in self._tokens if token.positional]
        found = [token for token in tokens if token.positional]
        if all(a is b for a, b in zip(wanted, found, strict=True)):
            self.translated = tokens
            return None
        if any(token.kind is not KEPT for token in wanted):
            return "left as it is, because the translation reorders unnumbered arguments"
        in_order = iter(wanted)
        self.translated = [next(in_order) if token.positional else token for token in tokens]
        return "the translation reorders unnumbered arguments; number them, as in %1$s"

    def _flattened(self, nodes: list[str | Node]) -> Iterator[Token]:
        for node in nodes:
            if isinstance(node, str):
                text = _UNWRITABLE.sub(lambda found: " " * found[0].isspace(), node)
                yield Token(TEXT, self._escape(text), text)
            elif (index := node.span.payload) is not None:
                yield self._tokens[index]
                if node.span.wraps:
                    yield from self._flattened(node.children)
                    yield self._closing[index]

    def changed(self) -> bool:
        return self.translated is not self._tokens or super().changed()

    def __str__(self) -> str:
        if self.translated is self._tokens:
            return super().__str__()
        if any(
            t.kind is TEXT and "\n" in str(t.markup) and "\n" not in t.text for t in self._tokens
        ):
            return self._wrapped()
        return "".join([str(token.markup) for token in self.translated])

    def _wrapped(self) -> str:
        """The translation of hard-wrapped prose, in lines as long and as indented as before."""
        before = super().__str__()
        width = max(_MIN_WIDTH, *map(len, _LINE_BREAK.split(before)))
        line_break = _LINE_BREAK.findall(before)[-1]
        words = [""]
        for token in self.translated:
            markup = str(token.markup)
            first, *others = _PLACE_TO_WRAP.split(markup) if token.kind is TEXT else [markup]
            words[-1] += first
            words += others
        parts, column = [words[0]], len(words[0].rpartition("\n")[2])
        for word in words[1:]:
            fits = column + 1 + len(word.partition("\n")[0]) <= width
            parts += " " if fits else line_break, word
            column = column + 1 + len(word) if fits else len(word)
            if "\n" in word:
                column = len(word.rpartition("\n")[2])
        return "".join(parts)
