"""Counting which words a corpus teaches, and learning which others its translators copied."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import regex

from transformer_cli.corpora.augmentation import without_accents
from transformer_cli.text.direction import Direction, PairSets, languages_of, oriented, sentences_in
from transformer_cli.text.normalize import TYPOGRAPHIC, Pair, as_input
from transformer_cli.text.word_statistics import WORD, Context, WordStatistics

_TIMES_TO_LEARN = 3  # a word that needs translating. No rarer one is stored.
_TIMES_TO_LEARN_TO_COPY = 20  # a name, a number or a symbol
_SMALL_NUMBER = re.compile(r"\d(?<![\w.,:].)\d{0,3}(?:st|nd|rd|th)?(?![.,:]?\w)")
_SYMBOL = regex.compile(r"[\p{P}\p{S}]")
_SENTENCE_END = re.compile(r"""(?<=[.!?:"])\s+|"(?=\w)""")
_QUOTES = ["„“", "„”", "“”", "«»", "»«", "「」"]
_MAX_EXAMPLES = 20_000
# Where a corpus gives no evidence, an unknown word with a capital is a name.
_PRIOR_WEIGHTS = {"any": 0.5, "known in another case": -1.0}
_PRIOR_STRENGTH = 1.0
# A model learns so few pairs by heart, rare words included, and has hardly learnt to copy.
_FEW_PAIRS, _NOTHING_IS_A_NAME = 50, {"any": -10.0}


def count_words(
    sets: PairSets, directions: Sequence[Direction], typed_carelessly: bool = False
) -> dict[str, WordStatistics]:
    """By language. Of one that the model only writes, the quotation marks are enough."""
    words = {}
    for language in languages_of(directions):
        reading = (d for d in directions if d.source == language)
        if pairs := [pair for direction in reading for pair in oriented(sets, direction)]:
            words[language] = _of_first_side(pairs, typed_carelessly)
        else:
            text = "\n".join(sentences_in(sets, language))
            words[language] = WordStatistics([], [], {}, _usual_quotes(text))
    return words


def _of_first_side(pairs: Sequence[Pair], typed_carelessly: bool) -> WordStatistics:
    sentences = [(words, other) for text, other in pairs for words in _words_by_sentence(text)]
    opening = Counter(words[0] for words, _ in sentences)
    inside = Counter(chain.from_iterable(words[1:] for words, _ in sentences))
    capitalised = {word for word in opening + inside if not word.islower()}
    copied = Counter(
        w for words, other in sentences for w in words if w in capitalised and _is_in(w, other)
    )
    # A sentence's first word counts for the form that the word has elsewhere.
    counts = inside.copy()
    for word, n in opening.items():
        counts[word.lower() if inside[word.lower()] > inside[word] else word] += n

    known: list[str] = []
    names: list[str] = []
    for word, n in counts.most_common():
        is_copied = 2 * copied[word] >= inside[word] + opening[word] > 0
        if n >= (_TIMES_TO_LEARN_TO_COPY if is_copied else _TIMES_TO_LEARN):
            known += dict.fromkeys([word, *(without_accents(word) if typed_carelessly else ())])
        elif n >= _TIMES_TO_LEARN:
            names.append(word)
    text = "\n".join(text for text, _ in pairs)
    numbers, symbols = Counter(_SMALL_NUMBER.findall(text)), Counter[str]()
    for symbol in sorted(filter(_SYMBOL.match, set(text))):
        symbols[TYPOGRAPHIC.get(symbol, symbol)] += text.count(symbol)
    known += (number for number, n in numbers.items() if n >= _TIMES_TO_LEARN_TO_COPY)
    enough = min(_TIMES_TO_LEARN_TO_COPY, len(pairs) / 100)
    known += (symbol for symbol, n in symbols.items() if n >= enough)

    statistics = WordStatistics(known, names, {}, _usual_quotes(text))
    if len(pairs) < _FEW_PAIRS:
        return replace(statistics, name_weights=_NOTHING_IS_A_NAME)
    examples = [
        (list(statistics.features(context)), context.word in other)
        for words, other in sentences
        for context in _unknown_capitalised(words, statistics)
    ]
    return replace(statistics, name_weights=_logistic_regression(examples[:_MAX_EXAMPLES]))


def _is_in(word: str, text: str) -> bool:
    """A longer word may have gained an ending there."""
    return word in text and (len(word) > 2 or bool(re.search(rf"\b{re.escape(word)}\b", text)))


def _words_by_sentence(text: str) -> Iterator[list[str]]:
    return filter(None, map(WORD.findall, _SENTENCE_END.split(as_input(text))))


def _unknown_capitalised(words: list[str], statistics: WordStatistics) -> Iterator[Context]:
    if statistics.forms.issuperset(words[1:]) and words[0].lower() in statistics.usual_forms:
        return
    for i, word in enumerate(words):
        is_known = word in statistics.forms or (i == 0 and word.lower() in statistics.forms)
        if word.istitle() and not is_known:
            yield Context(words[i - 1] if i else None, word, "".join(words[i + 1 : i + 2]))


def _usual_quotes(text: str) -> str:
    """Typographic quotation marks, unless the text mostly has straight ones."""
    counts = {q: len(re.findall(rf"{q[0]}(?<!\w.)[^\n„“”«»「」]+{q[1]}", text)) for q in _QUOTES}
    usual = max(_QUOTES, key=counts.__getitem__)
    return usual if counts[usual] >= max(_TIMES_TO_LEARN, text.count('"') / 2) else ""


def _logistic_regression(examples: list[tuple[list[str], bool]]) -> dict[str, float]:
    """By Adagrad on all examples at once. A feature that few of them have gets no weight."""
    counts = Counter(feature for features, _ in examples for feature in features)
    usable = (feature for feature, n in counts.items() if n >= _TIMES_TO_LEARN)
    index = {feature: i for i, feature in enumerate(dict.fromkeys([*_PRIOR_WEIGHTS, *usable]))}
    cells = [
        (row, index[f])
        for row, (features, _) in enumerate(examples)
        for f in features
        if f in index
    ]
    rows, columns = np.array(cells, dtype=np.int64).reshape(-1, 2).T
    labels = np.array([is_copied for _, is_copied in examples], dtype=float)
    prior = np.array([_PRIOR_WEIGHTS.get(feature, 0.0) for feature in index])
    weights, squares = prior.copy(), np.full(len(index), 1e-8)
    for _ in range(100):
        errors = 1 / (1 + np.exp(-np.bincount(rows, weights[columns], len(labels)))) - labels
        gradient = np.bincount(columns, errors[rows], len(index)) + _PRIOR_STRENGTH * (
            weights - prior
        )
        squares += gradient**2
        weights -= 0.5 * gradient / np.sqrt(squares)
    return {
        feature: round(weight, 2) for feature, weight in zip(index, weights.tolist(), strict=True)
    }
