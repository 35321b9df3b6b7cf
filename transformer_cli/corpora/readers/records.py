"""From records whose values have labels (JSON, Parquet, TMX) to pairs."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.text.normalize import Pair

Record = tuple[int | None, tuple[str, ...], Sequence[Any]]  # line number, labels and values

_LABELS_TO_REPORT = 100
_LONGEST_PATH = 200


def read(records: Iterable[Record], file: CorpusFile, sides: Sides) -> Iterator[Pair]:
    """Skip the records that lack a language, but complain if all do."""
    find = lru_cache(maxsize=4096)(lambda labels: sides.find(labels, file))
    other_labels: dict[str, None] = {}
    found_any = False
    for line, labels, values in records:
        if not (found := find(labels)):
            if len(other_labels) < _LABELS_TO_REPORT:
                other_labels |= dict.fromkeys(labels)
            continue
        found_any = True
        for position in found:
            if isinstance(values[position], list | dict | bytes):
                raise file.error(f"'{labels[position]}' must hold one text", line)
        yield str(values[found[0]]), str(values[found[1]])
    if other_labels and not found_any:
        raise file.error(sides.not_found(list(other_labels)))


def flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{"translation": {"en": x}}` becomes `{"translation.en": x}`; null counts as absent."""
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict) and len(prefix) < _LONGEST_PATH:
            flat.update(flatten(value, f"{prefix}{key}."))
        elif value is not None:
            flat[prefix + key] = value
    return flat
