"""Which word translates which, guessed from how often two words meet in a pair."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, product

from transformer_cli.text.normalize import Pair
from transformer_cli.text.spans import UNSPACED, Span

# Where a script has no spaces, any two neighbouring characters might be a word.
_WORD = re.compile(
    rf"(?=((?:(?=\w)[{UNSPACED}]){{2}}))|((?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963])+)"
)
_MIN_MEETINGS = 3
_MIN_DICE = 0.4
_MAX_SHARE = 0.08  # a word in more sentences than this is grammar, not content


def words(sentence: str) -> list[Span]:
    return [Span(*m.span(m.lastindex or 0), m[m.lastindex or 0]) for m in _WORD.finditer(sentence)]


def build_lexicon(pairs: Sequence[Pair]) -> dict[str, str]:
    """Source word -> target word, for those that are each other's best match by Dice's measure."""
    sides = [
        [list(dict.fromkeys(w.output for w in words(s))) for s in side]
        for side in zip(*pairs, strict=True)
    ]
    counts = [Counter(chain.from_iterable(side)) for side in sides]
    source_counts, target_counts = counts
    content = [
        [
            [w for w in sentence if _MIN_MEETINGS <= count[w] <= _MAX_SHARE * len(pairs)]
            for sentence in side
        ]
        for side, count in zip(sides, counts, strict=True)
    ]
    meetings = Counter(chain.from_iterable(map(product, *content)))
    dice = {
        (source, target): 2 * n / (source_counts[source] + target_counts[target])
        for (source, target), n in meetings.items()
        if n >= _MIN_MEETINGS
    }
    lexicon: dict[str, str] = {}
    taken = set()
    for source, target in sorted(dice, key=dice.__getitem__, reverse=True):
        if dice[source, target] >= _MIN_DICE and source not in lexicon and target not in taken:
            lexicon[source] = target
            taken.add(target)
    return lexicon
