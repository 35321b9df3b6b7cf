"""Two files in which line n of one translates line n of the other."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.errors import InputError
from transformer_cli.text.normalize import Pair


def read(source: CorpusFile, target: CorpusFile, sides: Sides) -> Iterator[Pair]:
    source_named, target_named = (
        sides.language_of_file(source.name),
        sides.language_of_file(target.name),
    )
    if source_named == sides.target or target_named == sides.source:
        raise InputError(
            f"by their names, {source.name} and {target.name} are not {sides.source} and "
            f"{sides.target} in that order; give the {sides.source} file first"
        )
    pairs = zip_longest(_lines(source), _lines(target))
    for count, pair in enumerate(pairs):
        if None not in pair:
            yield pair
            continue
        # Blank lines at the end of one file shift nothing.
        surplus = Counter(bool((a or b or "").strip()) for a, b in chain([pair], pairs))
        if surplus[True]:
            counts = [count if line is None else count + surplus.total() for line in pair]
            raise InputError(
                f"{source.name} has {counts[0]} lines but {target.name} has {counts[1]}; "
                "line-aligned files must have equally many, blank lines included"
            )


def _lines(file: CorpusFile) -> Iterator[str]:
    lines = file.lines()
    first = list(islice(lines, 2))
    if len(first) == 1 and first[0].count("\r") > 1:
        raise file.error("its lines end in CR alone; save it with LF or CRLF line ends")
    return chain(first, lines)
