"""What a corpus teaches about copying: word statistics, masking and augmentation."""

import random

import pytest

from tests.fake_model import WORDS, translator
from transformer_cli.corpora.alignment import build_lexicon
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.corpora.masking import mask_pair
from transformer_cli.corpora.statistics import count_words
from transformer_cli.text.direction import Direction
from transformer_cli.text.placeholders import PLACEHOLDERS

A, B, *_ = PLACEHOLDERS
AB = Direction("a", "b")


def made_up_words(seed, n):
    draw = random.Random(seed)
    return ["".join(draw.choices("bdfgklmnaeiou", k=7)).title() for _ in range(n)]


def copied(pairs, line, carelessly=False):
    [[found]] = translator(words=count_words({AB: pairs}, [AB], carelessly)["a"]).n_best([line], 1)
    return [warning.removeprefix("copied: ") for warning in found.warnings]


def test_rare_nouns_are_told_from_rare_names():
    nouns, names = made_up_words(0, 300), made_up_words(1, 300)
    pairs = [
        (f"Ich sehe die {a}ung mit {b}.", f"I see it with {b}.")
        for a, b in zip(nouns, names, strict=True)
    ]
    assert copied(pairs, "Ich sehe die Verwaltung mit Kowalczyk.") == ["Kowalczyk"]


@pytest.mark.parametrize(("write", "expected"), [(str, ["Kowalczyk"]), (lambda name: "Имя", [])])
def test_a_corpus_that_transliterates_names_keeps_doing_so(write, expected):
    pairs = [(f"I see {name}.", f"Я вижу {write(name)}.") for name in made_up_words(0, 300)]
    assert copied(pairs, "I see Kowalczyk.") == expected


def test_a_name_that_the_corpus_translates_is_left_to_the_model():
    pairs = 4 * [("I see Italy.", "Ich sehe Italien."), ("I see Oslo.", "Ich sehe Oslo.")]
    assert copied(pairs, "I see Italy, Oslo.") == ["Oslo"]


def test_a_known_word_typed_without_its_accent_is_no_name():
    pairs = 4 * [("Ich sehe Brötchen.", "I see rolls.")]
    assert copied(pairs, "Ich sehe Brotchen.", carelessly=True) == []


def test_no_word_of_only_one_or_two_sentences_is_stored():
    pairs = [("I see Kowalczyk.", "Kowalczyk!"), *2 * [("I see secrets.", "Geheimes.")]]
    stored = str(count_words({AB: pairs}, [AB])["a"].to_json())
    assert ("see" in stored, "Kowalczyk" in stored, "secrets" in stored) == (True, False, False)


@pytest.mark.parametrize(
    ("pair", "masked"),
    [
        (
            ("2 of 1,000.5 at 4", "Von 1.000,5 um vier 2"),
            (f"{A} of {B} at 4", f"Von {B} um vier {A}"),
        ),
        (("12 houses", "۱۲ خانه"), (f"{A} houses", f"{A} خانه")),
        (
            ("the 21st at 7 p.m. here", "am 21. um 19.00"),
            (f"the {A} at {B} here", f"am {A}. um {B}"),
        ),
        (("3 or 5", "3 oder 5"), (f"3 or {A}", f"3 oder {A}")),
    ],
)
def test_training_masks_what_both_sides_have_but_for_familiar_numbers(pair, masked):
    assert mask_pair(*pair, Direction("en", "de"), WORDS["en"].forms.__contains__) == masked


def test_augmentation_gives_a_word_and_its_translation_one_placeholder():
    words = [a + b + "x" for a in "bcdfgj" for b in "aeiou"]
    pairs = [
        (f"the {a} and the {b}", f"{b.upper()} UND {a.upper()}")
        for a in words
        for b in words
        if a != b
    ]
    lexicon = build_lexicon(pairs)
    assert lexicon == {word: word.upper() for word in words}
    augmented = [
        e for e in Augmenter(AB, [], 0, lexicon, seed=0).examples(pairs) if e[:2] not in pairs
    ]
    assert sum(B in example.source for example in augmented) > 5
    for source, target, _ in augmented:
        translated = source.upper().replace("THE", "").replace("AND", "UND")
        assert sorted(translated.split()) == sorted(target.split())


def test_names_are_hidden_in_a_share_of_the_pairs_but_years_never():
    pairs = 200 * [("Born in Oslo in 1990.", "1990 in Oslo geboren.")]
    augmenter = Augmenter(AB, [], 0, {"a": "b"}, 0, WORDS["en"].knows_number)
    examples = [example[:2] for example in augmenter.examples(pairs)]
    assert 40 < examples.count((f"Born in {A} in 1990.", f"1990 in {A} geboren.")) < 80
    assert all("1990" in source for source, _ in examples)
