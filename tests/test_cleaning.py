import pytest

from transformer_cli.corpora.cleaning import Cleaner

GOOD = ("I want a beer.", "Ich möchte ein Bier.")


@pytest.mark.parametrize(
    ("reason", "pair"),
    [
        ("empty", ("Hello.", "")),
        ("empty", ("\xa0", "Hallo.")),
        ("duplicate", GOOD),
        ("too_long", ("word " * 300, "Wort " * 300)),
        ("too_long", ("word " * 150, "字" * 400)),
        ("mismatched", ("Mr President, I want to thank the Commissioner for his answer.", "Ja.")),
        ("mismatched", ("Yes.", "我明天早上要和我的朋友们一起去北京的图书馆看书。")),
        ("held_out", ("Good night.", "Schlaf gut.")),
        ("held_out", ("Sleep well.", "Gute Nacht.")),
    ],
)
def test_each_drop_is_counted_with_an_example(reason, pair):
    cleaner = Cleaner(held_out={"Good night.", "Gute Nacht."})
    assert list(cleaner.keep([GOOD, pair])) == [GOOD]
    assert (cleaner.summary.read, cleaner.summary.kept) == (2, 1)
    assert cleaner.summary.dropped == {reason: 1}
    assert cleaner.summary.examples == {reason: [pair]}


@pytest.mark.parametrize(
    "pair",
    [
        ("Go.", "Machen Sie sich auf den Weg!"),
        ("Hi.", "嗨。"),
        ("Tom", "Tom"),
        (
            "The international community should cooperate more closely on the environment.",
            "国际社会应加强环保合作。",
        ),
        ("Thank you very much for everything you have done for me.", "色々ありがとう。"),
        ("Thanks.", "どうもありがとうございました。"),
    ],
)
def test_good_pairs_of_unlike_length_stay(pair):
    assert list(Cleaner().keep([pair])) == [pair]


def test_a_second_translation_is_no_duplicate():
    pairs = [("Hi.", "Hallo."), ("Hi.", "Grüß dich."), ("Hello.", "Hallo.")]
    assert list(Cleaner().keep(pairs)) == pairs


def test_the_summary_spans_corpora():
    cleaner = Cleaner()
    assert list(cleaner.keep([GOOD])) == [GOOD]
    assert cleaner.summary.describe() == "Kept 1 of 1 pairs."
    assert list(cleaner.keep([GOOD] * 1000 + [("", "")])) == []
    assert cleaner.summary.describe() == "Kept 1 of 1,002 pairs; dropped 1,000 duplicate, 1 empty."
    assert len(cleaner.summary.examples["duplicate"]) == 3
