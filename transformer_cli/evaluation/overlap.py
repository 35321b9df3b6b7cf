"""Which test pairs a model has trained on, told from the encoded examples in its run folder.

Augmentation changed the case and punctuation of some examples, so sentences are compared by their
letters and digits alone. It also put placeholders for text that both sides share, so an example
with placeholders is compared without any shared words.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from transformer_cli.corpora.dataset import Dataset, Indices
from transformer_cli.corpora.monolingual import sentences_of
from transformer_cli.errors import RunError
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.direction import Direction
from transformer_cli.text.normalize import Pair, as_input
from transformer_cli.text.placeholders import PLACEHOLDER, PLACEHOLDERS
from transformer_cli.text.scripts import UNSPACED

_EXAMPLES_AT_ONCE = 20_000
_BYTE = regex.compile("<0x([0-9A-F]{2})>")
_PUNCTUATION = regex.compile(rf"[^\w \n{PLACEHOLDERS}]")
_WORD = regex.compile(rf"\d+|[{UNSPACED}]|[^\W\d{UNSPACED}]+")


class Overlap(NamedTuple):
    rows: set[int]  # the pairs whose source or target was trained on
    is_complete: bool  # False if some of the model's training examples are not at hand


def find_overlap(model: Path, pairs: Sequence[Pair], direction: Direction) -> Overlap:
    """Looks in the model's run, and in each run that it was fine-tuned from."""
    rows: set[int] = set()
    visited: set[Path] = set()
    while (run := RunFolder(model)).exists() and model.resolve() not in visited:
        visited.add(model.resolve())
        try:
            rows.update(_trained_on(run, pairs, direction))
        except RunError:  # a finished run works without its examples, so people delete them
            break
        if not (parent := run.read_config().training.init):
            return Overlap(rows, is_complete=True)
        model = Path(parent)
    return Overlap(rows, is_complete=False)


def _trained_on(run: RunFolder, pairs: Sequence[Pair], direction: Direction) -> Iterator[int]:
    model = run.model
    tokenizer, directions = model.tokenizer, model.languages.directions
    if direction not in directions:  # a parent that learnt the other way, or by other names
        if direction.reversed() in directions:
            pairs = [(target, source) for source, target in pairs]
        direction = directions[0]
    dataset = Dataset(run, tokenizer)
    spellings = _spellings(tokenizer.source_pieces), _spellings(tokenizer.target_pieces)

    def spelt(sides: Iterable[tuple[Indices, Indices]]) -> list[list[str]]:
        return [_spelt(table, *side) for table, side in zip(spellings, sides, strict=True)]

    encoded = (
        tokenizer.encode_sources([as_input(source) for source, _ in pairs], direction),
        tokenizer.encode_targets([target for _, target in pairs], direction),
    )
    tested = list(zip(*spelt(map(_end_to_end, encoded)), strict=True))
    keys = [{source, target, _unshared(source, target)} for source, target in tested]
    wanted, found = set().union(*keys), set()
    for start in range(0, len(dataset.lengths), _EXAMPLES_AT_ONCE):
        examples = np.arange(start, min(start + _EXAMPLES_AT_ONCE, len(dataset.lengths)))
        sources, targets = spelt(dataset.side(examples, side) for side in (0, 1))
        masked = (
            _unshared(source, target)
            for source, target in zip(sources, targets, strict=True)
            if PLACEHOLDER.search(target)
        )
        found |= wanted.intersection(chain(sources, targets, masked))
    mono = set((run.mono.read() or {}).get(direction.target, ()))
    return (
        row
        for row, (row_keys, (_, target)) in enumerate(zip(keys, pairs, strict=True))
        if row_keys & found or (mono and mono.intersection(sentences_of(target, direction.target)))
    )


def _spellings(pieces: list[str]) -> NDArray[np.object_]:
    def spelling(piece: str) -> bytes:
        byte = _BYTE.fullmatch(piece)
        return bytes.fromhex(byte[1]) if byte else piece.replace("▁", " ").encode()

    return np.array([spelling(piece).replace(b"\n", b"") for piece in pieces], dtype=object)


def _spelt(spellings: NDArray[np.object_], ids: Indices, lengths: Indices) -> list[str]:
    """Sentences that lie end to end, as bare text. This is far quicker than decoding each."""
    pieces = spellings[ids]
    pieces[lengths.cumsum() - 1] = b"\n"  # in place of each end token
    text = b"".join(pieces.tolist()).decode(errors="replace")
    return _PUNCTUATION.sub("", text.casefold()).split("\n")[:-1]


def _end_to_end(sentences: list[list[int]]) -> tuple[Indices, Indices]:
    return np.concatenate(sentences), np.array(list(map(len, sentences)))


def _unshared(source: str, target: str) -> str:
    sides = _WORD.findall(source), _WORD.findall(target)
    shared = set(sides[0]).intersection(sides[1])
    return "\t".join(" ".join(word for word in side if word not in shared) for side in sides)
