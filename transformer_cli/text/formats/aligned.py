"""Two files in which line n of one translates line n of the other."""

from collections.abc import Iterator
from itertools import zip_longest

from transformer_cli.errors import InputError
from transformer_cli.text.formats.columns import Sides
from transformer_cli.text.formats.document import Document
from transformer_cli.text.normalize import Pair


def read(source: Document, target: Document, sides: Sides) -> Iterator[Pair]:
    source_named, target_named = (
        sides.language_of_file(source.name),
        sides.language_of_file(target.name),
    )
    if source_named == sides.target or target_named == sides.source:
        raise InputError(
            f"by their names, {source.name} and {target.name} are not {sides.source} and "
            f"{sides.target} in that order; give the {sides.source} file first, then its translation"
        )
    pairs = zip_longest(source.lines(), target.lines())
    for aligned, pair in enumerate(pairs):
        if None in pair:
            longer = aligned + 1 + sum(1 for _ in pairs)
            source_count, target_count = (aligned if line is None else longer for line in pair)
            raise InputError(
                f"{source.name} has {source_count} lines but {target.name} has {target_count}; "
                "line-aligned files must have equally many, blank lines included"
            )
        yield pair
