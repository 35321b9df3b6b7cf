"""From records whose values have labels (JSON, Parquet, TMX) to pairs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from transformer_cli.corpora.readers.columns import Positions, Sides, Tagged
from transformer_cli.corpora.readers.contents import SAMPLE_ROWS, Content
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.text.normalize import Pair

Record = tuple[int | None, tuple[str, ...], Sequence[Any]]  # line number, labels and values

_LABELS_TO_REPORT = 100
_LONGEST_PATH = 200
_NO_TEXT = list, dict, bytes


def read(records: Iterable[Record], file: CorpusFile, sides: Sides) -> Iterator[Pair]:
    records = iter(records)
    sample = list(islice(records, SAMPLE_ROWS))
    columns = defaultdict(list)
    for _, labels, values in sample:
        for label, value in zip(labels, values, strict=True):
            columns[label].append("" if isinstance(value, _NO_TEXT) else str(value))
    contents = {label: sides.content_of(cells) for label, cells in columns.items()}
    records, names = chain(sample, records), list(contents)
    if tagged := sides.find_tagged(names, list(contents.values())):
        records, contents = _labelled_by(tagged, names, records), {}
    yield from pick_sides(records, contents, file, sides)


def pick_sides(
    records: Iterable[Record], contents: dict[str, Content], file: CorpusFile, sides: Sides
) -> Iterator[Pair]:
    """Skip the records that lack a language, but complain if all do."""

    @lru_cache(maxsize=4096)
    def find(labels: tuple[str, ...]) -> Positions | None:
        return sides.find(labels, [contents.get(label, Content.TEXT) for label in labels], file)

    other_labels: dict[str, None] = {}
    found_any = False
    for line, labels, values in records:
        if not (found := find(labels)):
            if len(other_labels) < _LABELS_TO_REPORT:
                other_labels |= dict.fromkeys(labels)
            continue
        found_any = True
        for position in found:
            if isinstance(values[position], _NO_TEXT):
                raise file.error(f"'{labels[position]}' must hold one text", line)
        yield str(values[found[0]]), str(values[found[1]])
    if other_labels and not found_any:
        raise file.error(sides.not_found(list(other_labels)))


def _labelled_by(tagged: Tagged, names: list[str], records: Iterable[Record]) -> Iterator[Record]:
    for line, labels, values in records:
        record = dict(zip(labels, values, strict=True))
        row = [record.get(name) for name in names]
        languages, texts = tagged.labelled(row)
        if None not in texts:
            yield line, languages, texts


def flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{"translation": {"en": x}}` becomes `{"translation.en": x}`; null counts as absent."""
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict) and len(prefix) < _LONGEST_PATH:
            flat.update(flatten(value, f"{prefix}{key}."))
        elif value is not None:
            flat[prefix + key] = value
    return flat
