"""Two subtitle files of one film, paired by time: their cues seldom correspond one to one."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.documents.cue_sentences import divided_cues, sentences
from transformer_cli.documents.cues import nearest
from transformer_cli.errors import InputError
from transformer_cli.text.normalize import Pair

_MAX_OFFSET = 2.0  # seconds by which two files may differ on where a sentence starts or ends
_MIN_OVERLAP = 0.65  # of the time in which either side of a pair is shown
_MAX_SENTENCES = 3  # on one side of a pair
_MIN_SHARE = 0.5  # of the sentences; fewer meet by chance, in files timed for different cuts


class _Sentence(NamedTuple):
    start: float
    end: float
    text: str


def read(source: CorpusFile, target: CorpusFile, sides: Sides) -> Iterator[Pair]:
    """A pair is the fewest sentences that start together and end together."""
    sources, targets = _sentences(source, sides.source), _sentences(target, sides.target)
    starts = _meetings([s.start for s in sources], [s.start for s in targets])
    pairs: list[tuple[list[_Sentence], list[_Sentence]]] = []
    for (i, j), (next_i, next_j) in pairwise([*starts, (len(sources), len(targets))]):
        groups = (
            (sources[i : i + m], targets[j : j + n])
            for m in range(min(next_i - i, _MAX_SENTENCES), 0, -1)
            for n in range(min(next_j - j, _MAX_SENTENCES), 0, -1)
        )
        pairs += islice((group for group in groups if _coincide(*group)), 1)
    in_step = sum(abs(a[0].start - b[0].start) <= _MAX_OFFSET / 2 for a, b in pairs)
    if in_step < _MIN_SHARE * (fewer := min(len(sources), len(targets))):
        raise InputError(
            f"{source.name} and {target.name} are not in step: only {in_step:,} of {fewer:,} "
            "sentences start together; synchronise the files first"
        )
    return ((_text(a), _text(b)) for a, b in pairs)


def _sentences(file: CorpusFile, language: str) -> list[_Sentence]:
    cues = sorted(divided_cues(file.document(), language), key=lambda found: found[0].start_time)
    return sorted(
        _Sentence(parts[0].start_time, parts[-1].end_time, " ".join(p.text for p in parts))
        for parts in sentences((part for _, parts in cues for part in parts), language)
    )


def _meetings(a: list[float], b: list[float]) -> list[tuple[int, int]]:
    """The indices of times that are near, and each the other's nearest."""
    found = ((i, nearest(b, time)) for i, time in enumerate(a) if b)
    return [(i, j) for i, j in found if nearest(a, b[j]) == i and abs(a[i] - b[j]) <= _MAX_OFFSET]


def _coincide(a: list[_Sentence], b: list[_Sentence]) -> bool:
    starts, ends = (a[0].start, b[0].start), (a[-1].end, b[-1].end)
    overlaps = min(ends) - max(starts) >= _MIN_OVERLAP * (max(ends) - min(starts))
    return overlaps and max(ends) - min(ends) <= _MAX_OFFSET


def _text(group: list[_Sentence]) -> str:
    return " ".join(sentence.text for sentence in group)
