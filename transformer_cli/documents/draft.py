"""Text that can be written once the translations are in."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple


class Draft:
    """`str()` joins the parts and `finish`es them, or gives `original` if nothing was changed."""

    def __init__(
        self,
        parts: Sequence["str | Draft"],
        finish: Callable[[str], str] = str,
        original: str | None = None,
    ) -> None:
        self.parts = parts
        self._finish = finish
        self._original = original

    def changed(self) -> bool:
        return any(isinstance(part, Draft) and part.changed() for part in self.parts)

    def __str__(self) -> str:
        if self._original is not None and not self.changed():
            return self._original
        return self._finish("".join(map(str, self.parts)))


class Edit(NamedTuple):
    start: int
    end: int
    text: str | Draft


def edited(text: str, edits: Iterable[Edit]) -> Draft:
    """`text` with some stretches replaced, and all else as it is."""
    parts: list[str | Draft] = []
    position = 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit.start):
        parts += text[position:start], replacement
        position = end
    return Draft([*parts, text[position:]])
