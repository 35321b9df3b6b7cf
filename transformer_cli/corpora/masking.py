"""A pair as a model learns and scores it: with placeholders for what both sides share."""

import re
from collections import defaultdict, deque
from collections.abc import Callable

from transformer_cli.text.direction import Direction
from transformer_cli.text.normalize import Pair
from transformer_cli.text.numbers import find_numbers, values
from transformer_cli.text.placeholders import Protected, with_placeholders, without_overlaps
from transformer_cli.text.verbatim import find_verbatim

_UNIT = re.compile("[$€£¥%]|(?<![a-z])(?!(?:st|nd|rd|th)$)[a-z]+")


def mask_pair(
    source: str, target: str, direction: Direction, is_known: Callable[[str], bool]
) -> Pair:
    """Numbers that the model knows stay in sight, as they do in translating."""
    if not (candidates := _protected(source, direction)):
        return source, target
    unmatched: dict[str, deque[Protected]] = defaultdict(deque)
    for span in _protected(target, Direction(direction.target, direction.target)):
        unmatched[_key(span)].append(span)
    in_source, in_target = [], []
    for span in candidates:
        is_shown = span.kind == "number" and is_known(source[span.start : span.end])
        if not is_shown and (counterparts := unmatched[_key(span)]):
            in_source.append(span)
            in_target.append(counterparts.popleft())
    return with_placeholders(source, in_source), with_placeholders(target, in_target)


def _protected(text: str, direction: Direction) -> list[Protected]:
    found = find_verbatim(text) + find_numbers(text, direction)
    return without_overlaps(found) if found else found


def _key(span: Protected) -> str:
    """1,000.5 equals 1.000,5, 2nd equals 2, and digits of any script are equal."""
    if span.kind != "number":
        return span.output
    return "".join(values(span.output) + _UNIT.findall(span.output)) or span.output
