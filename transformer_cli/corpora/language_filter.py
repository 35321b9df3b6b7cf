"""Find the pairs that are in the wrong languages, by the statistics of the corpus itself.

This is the naive Bayes of `LanguageIdentifier`, learnt from the very pairs that it judges. Where
they are few, or the two languages alike, the odds stay low and nothing is found.
"""

from collections.abc import Sequence

import numpy as np

from transformer_cli.corpora.word_table import Floats, Mask, Occurrences, WordTable
from transformer_cli.text.normalize import Pair

# All in nats.
_MOST_ODDS_A_WORD = 2.0  # so that no single word decides
_LEAST_ODDS_A_WORD = 0.4
_LEAST_ODDS = 2.5
_LEAST_ODDS_FOR_A_COPY = 1.0
# Between two languages. Two subjects in one language seldom reach either figure.
_LEAST_DIVERGENCE = 1.3
_LEAST_GAP_IN_FAMILIARITY = 2.0

_SMOOTHING = 0.3
_SEED_SHARE, _SUSPECT_SHARE = 0.04, 0.25  # of a side, from its least familiar sentence on
_ROUNDS, _FOLDS = 4, 4
_SETTLED_SHARE = 0.002


def wrong_languages(pairs: Sequence[Pair]) -> list[str]:
    """For each pair `copied`, `swapped`, `wrong_language`, or nothing. No side may be blank."""
    table = WordTable(pairs)
    is_target = np.arange(2 * len(pairs)) % 2 == 1
    sides = table.prose.within(~is_target), table.prose.within(is_target)
    is_copy = table.is_copy

    least = np.where(is_copy.repeat(2), _LEAST_ODDS_FOR_A_COPY, _LEAST_ODDS)
    trusted = np.ones_like(is_copy)  # copies too: where they are usual, they get low odds
    for _ in range(_ROUNDS):
        source, target = (table.count_sequences(side.within(trusted.repeat(2))) for side in sides)
        odds = table.sums(_log_odds(table, target, source), table.telling)
        odds[is_target] *= -1  # now the odds that a sentence belongs on the other side
        misplaced = _either(table.is_sentence & _convince(odds, table.lengths, least))
        trusted, previous = ~misplaced & (is_copy | (_together(odds) <= 0)), trusted
        if np.mean(trusted != previous) < _SETTLED_SHARE:
            break
    swapped = (
        _either(table.is_sentence)
        & ~_either(odds < 0)
        & _convince(_together(odds), _together(table.lengths))
    )

    in_order = ~(is_copy | swapped).repeat(2)
    foreign = _foreign(table, sides[0], in_order & ~is_target)
    foreign |= _foreign(table, sides[1], in_order & is_target)
    wrong = misplaced | _either(foreign & table.is_sentence)
    reasons = np.select([wrong & is_copy, swapped, wrong], [1, 2, 3])
    return list(np.array(["", "copied", "swapped", "wrong_language"], object)[reasons])


def _foreign(table: WordTable, side: Occurrences, examples: Mask) -> Mask:
    """The sentences of one side that are in some third language, or in several.

    The least familiar ones seed a model of foreign text, which then picks its own examples a few
    times over. It counts only if it ends up as far from the rest as another language would be.
    """
    nothing = np.zeros_like(examples)
    counts = table.count_sequences(side.within(examples))
    if not counts.any():
        return nothing
    familiarity = table.sums(table.word_means(np.log1p(counts)), side)
    usual = _per_word(table, familiarity, examples)
    surplus = (familiarity - usual * table.lengths) / (table.lengths + 4)  # less sure when short
    seeds, suspects = (
        surplus < limit for limit in np.quantile(surplus[examples], [_SEED_SHARE, _SUSPECT_SHARE])
    )
    side = side.within(suspects)
    # No sentence is judged by a model that has seen it.
    folds = [side.where((side.sentences >> 1) % _FOLDS == fold) for fold in range(_FOLDS)]
    chosen = seeds & examples
    for _ in range(_ROUNDS):
        parts = [table.count_sequences(fold.within(chosen)) for fold in folds]
        foreign = np.sum(parts, axis=0)
        native = counts - foreign
        models = [_log_odds(table, foreign - part, native) for part in parts]
        odds = np.sum(list(map(table.sums, models, folds)), axis=0)
        chosen = examples & (odds > _LEAST_ODDS_A_WORD * (table.lengths + 2))
        if not chosen.any():
            return nothing

    familiarity = table.sums(table.word_means(np.log1p(native)), side)
    if usual - _per_word(table, familiarity, chosen) < _LEAST_GAP_IN_FAMILIARITY:
        return nothing
    model = _log_odds(table, foreign, native)
    if -_per_word(table, table.sums(model, table.prose), examples & ~chosen) < _LEAST_DIVERGENCE:
        return nothing
    unquoted = table.sums(model, table.telling)
    return _convince(np.minimum(odds, unquoted), table.lengths)


def _log_odds(table: WordTable, first: Floats, second: Floats) -> Floats:
    """For each word, that it comes from the first of two texts, given their counts of sequences."""
    scale = min(first.sum(), second.sum())
    first, second = (counts * scale / (counts.sum() + 1) + _SMOOTHING for counts in (first, second))
    return table.word_means(np.log(first / second)).clip(-_MOST_ODDS_A_WORD, _MOST_ODDS_A_WORD)


def _per_word(table: WordTable, sums: Floats, sentences: Mask) -> float:
    return float(sums[sentences].sum() / table.lengths[sentences].sum())


def _convince(odds: Floats, lengths: Floats, least: Floats | float = _LEAST_ODDS) -> Mask:
    return (odds > least) & (odds > _LEAST_ODDS_A_WORD * lengths)


def _either(of_sentences: Mask) -> Mask:
    return of_sentences[::2] | of_sentences[1::2]


def _together(of_sentences: Floats) -> Floats:
    return of_sentences[::2] + of_sentences[1::2]
