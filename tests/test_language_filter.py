"""Cleaning finds pairs in the wrong languages, and leaves all that only looks like them."""

import random
from collections import Counter
from itertools import product
from pathlib import Path

import pytest

from transformer_cli.corpora import cleaning
from transformer_cli.corpora.cleaning import Cleaner
from transformer_cli.corpora.language_filter import wrong_languages
from transformer_cli.corpora.word_table import WordTable
from transformer_cli.errors import InputError
from transformer_cli.text.language_identifier import letter_sequences

LINES = (Path(__file__).parent.parent / "data" / "train.tsv").read_text("utf-8").splitlines()
PAIRS = [tuple(line.split("\t")) for line in random.Random(0).sample(LINES, 3000)]
FRENCH = [  # model-written
    f"{who} {does} {what} {when}."
    for who, does, what, when in product(
        ["Mon voisin", "Cette femme", "Notre fille", "Le boulanger", "Quelqu'un"],
        ["cherche", "achète", "regarde", "veut vendre"],
        ["une voiture rouge", "des légumes frais", "le vieux château", "leurs chevaux"],
        ["aujourd'hui", "depuis longtemps", "chaque matin"],
    )
]


def swapped(pairs):
    return [pair[::-1] for pair in pairs]


def in_other_letters(text, first):
    """The same language in another script, which has no capitals and no spaces."""
    return "".join(chr(first + ord(c)) if c.isalpha() else c for c in text.lower() if c != " ")


@pytest.mark.parametrize("unspaced", [False, True])
def test_each_kind_of_noise_goes_under_its_name(unspaced):
    rng = random.Random(1)
    clean = [(en, in_other_letters(de, 0x4E00) if unspaced else de) for en, de in PAIRS]
    spoil = {
        "copied": lambda pair: (rng.choice(pair),) * 2,
        "swapped": lambda pair: pair[::-1],
        "wrong_language": lambda pair: rng.choice(
            [(rng.choice(FRENCH), pair[1]), (pair[0], rng.choice(FRENCH)), rng.sample(FRENCH, 2)]
        ),
        "": lambda pair: pair,
    }
    kinds = rng.choices(list(spoil), [5, 5, 5, 85], k=len(clean))
    found = wrong_languages([spoil[kind](pair) for kind, pair in zip(kinds, clean, strict=True)])
    right = Counter(kind for kind, reason in zip(kinds, found, strict=True) if kind == reason)
    for kind, count in Counter(kinds).items():
        assert right[kind] >= (0.9 if kind else 1) * count, kind


def test_names_terms_and_code_stay_among_sentences():
    alike = ["Tom", "Tom.", "New York", "Rio de Janeiro", "The Beatles", "Apple Inc.", "OK!"]
    alike += ["in vitro", "hotel", "12:30", "https://example.org/the/house", "%(count)s {name}"]
    unlike = [("Munich", "München"), ("gift", "Geschenk"), ("poison", "Gift")]
    unlike += [('I read "the old man and the sea".', 'Ich lese "the old man and the sea".')]
    assert not any(wrong_languages(PAIRS + [(name, name) for name in alike] + unlike))


@pytest.mark.parametrize(
    "pairs",
    [
        PAIRS[:1],
        PAIRS[:12],
        [(en, en) for en, _ in PAIRS],
        [(en, en.replace("The", "That").replace("ing ", "in' ")) for en, _ in PAIRS],
        [(en.split()[-1], de.split()[-1]) for en, de in PAIRS],
        [(str(n), f"{n:b}") for n in range(300)],
    ],
    ids=["one", "tiny", "copying", "dialect", "glossary", "numbers"],
)
def test_unusual_corpora_are_not_harmed(pairs):
    assert wrong_languages(pairs) == [""] * len(pairs)


@pytest.mark.parametrize("block_characters", [20_000, 8_000_000])
def test_a_long_swapped_stretch_goes(monkeypatch, block_characters):
    monkeypatch.setattr(cleaning, "_BLOCK_CHARACTERS", block_characters)
    cleaner = Cleaner()
    kept = set(cleaner.keep(PAIRS[:1000] + swapped(PAIRS[1000:2200]) + PAIRS[2200:]))
    assert kept >= set(PAIRS[:1000] + PAIRS[2200:])
    assert cleaner.summary.dropped["swapped"] >= 0.98 * 1200


@pytest.mark.parametrize("size", [5, 1000])
def test_a_second_corpus_in_the_other_order_is_named(size):
    cleaner = Cleaner()
    list(cleaner.keep(PAIRS[:500], "a.tsv"))
    assert list(cleaner.keep(PAIRS[500 : 500 + size], "b.tsv")) == PAIRS[500 : 500 + size]
    with pytest.raises(InputError, match=r"c\.tsv has .* the other order than a\.tsv"):
        list(cleaner.keep(swapped(PAIRS[-size:]), "c.tsv"))


def test_the_table_counts_the_sequences_of_the_identifier():
    pairs = [(en.lower(), de.lower()) for en, de in PAIRS[:200]] + [("l'été, 12", "我是猫。 𐌰𐌱")]
    table = WordTable(pairs)
    expected = Counter(letter_sequences(" ".join(map(" ".join, pairs))))
    assert sorted(table.count_sequences(table.prose)) == sorted(expected.values())
