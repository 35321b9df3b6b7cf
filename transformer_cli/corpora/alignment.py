"""Which word translates which, guessed from how often two words occur in one pair."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, product

import regex

from transformer_cli.text.normalize import Pair
from transformer_cli.text.scripts import UNSPACED

# Where a script has no spaces, any two neighbouring characters might be a word.
_WORD = regex.compile(rf"(?=((?:(?=\w)[{UNSPACED}]){{2}}))|([^\W\d_{UNSPACED}]+)")
_MIN_COOCCURRENCES = 3
_MIN_DICE = 0.4
_MAX_SHARE = 0.08  # a word in more sentences than this is grammar, not content


def words(sentence: str) -> list[str]:
    """The distinct ones, in order."""
    return list(dict.fromkeys(pair or word for pair, word in _WORD.findall(sentence)))


def build_lexicon(pairs: Sequence[Pair]) -> dict[str, str]:
    """Source word -> target word, for those that are each other's best match by Dice's measure."""
    sources, source_counts = _content_words([source for source, _ in pairs])
    targets, target_counts = _content_words([target for _, target in pairs])
    cooccurrences = Counter(chain.from_iterable(map(product, sources, targets)))
    dice = {
        (source, target): 2 * n / (source_counts[source] + target_counts[target])
        for (source, target), n in cooccurrences.items()
        if n >= _MIN_COOCCURRENCES
    }
    lexicon: dict[str, str] = {}
    taken = set()
    for source, target in sorted(dice, key=dice.__getitem__, reverse=True):
        if dice[source, target] >= _MIN_DICE and source not in lexicon and target not in taken:
            lexicon[source] = target
            taken.add(target)
    return lexicon


def _content_words(sentences: list[str]) -> tuple[list[list[str]], Counter[str]]:
    """Each sentence's words that are neither rare nor everywhere, and all words' counts."""
    distinct = list(map(words, sentences))
    counts = Counter(chain.from_iterable(distinct))
    most = _MAX_SHARE * len(sentences)
    return [
        [w for w in found if _MIN_COOCCURRENCES <= counts[w] <= most] for found in distinct
    ], counts
