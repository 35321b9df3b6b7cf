"""A translation that is improbably short, and that the model is unsure of, is tried in halves."""

from dataclasses import replace

import pytest

from tests import fake_model
from tests.conftest import DATA
from transformer_cli import Segment, Translator, train
from transformer_cli.storage.run_folder import find_model
from transformer_cli.text.languages import Languages

LINE = "We open the red car in the park, and the boy is running on the beach."


def first_words(n):
    return lambda text: " ".join(text.split()[:n])


def translator(function, nats_a_token=5.0, ratio=1.0):
    fake = fake_model.translator(function)
    fake.engine.score_given = -nats_a_token
    ratios = dict.fromkeys(fake.languages.directions, ratio) if ratio else {}
    return Translator(fake.engine, fake.tokenizer, replace(fake.languages, character_ratios=ratios))


def test_what_the_model_left_out_is_translated():
    forgetful = translator(first_words(8))
    [[found]] = forgetful.n_best([LINE], 1)
    assert (found.text, found.warnings) == (LINE, [])
    assert len(forgetful.engine.inputs) == 3


def test_a_half_is_divided_again():
    assert translator(first_words(4)).translate([LINE]) == [LINE]


@pytest.mark.parametrize(
    "knowledge",
    [{"nats_a_token": 0.1}, {"ratio": 0.5}, {"ratio": None}],
    ids=["the model is sure", "the language is terse", "an older model"],
)
def test_a_short_translation_may_be_right(knowledge):
    terse = translator(first_words(8), **knowledge)
    assert terse.translate([LINE]) == [first_words(8)(LINE)]
    assert terse.engine.inputs == [LINE]


def test_halves_that_are_further_from_the_usual_length_lose():
    verbose = translator(lambda text: "Hallo hier" if text == LINE else f"{text} {text} ist hier")
    assert verbose.translate([LINE]) == ["Hallo hier"]
    assert len(verbose.engine.inputs) == 3


def test_a_word_is_never_cut():
    silent = translator(lambda _: "Ja")
    silent.translate(["the parkparkparkparkparkparkparkparkpark man"])
    assert len(silent.engine.inputs) == 1


def test_spans_that_cross_the_cut_come_back_whole():
    inside = Segment.join(["red car in the park, and ", Segment.kept("a b c"), " the boy"])
    segment = Segment.join(["We open the ", inside.wrapped("bold"), " is running on the beach."])
    [found] = translator(first_words(9)).translate_segments([segment])
    assert found.segment == segment


def test_a_run_measures_its_corpus_in_characters(toy_run):
    pairs = [line.split("\t") for line in (DATA / "train.tsv").read_text("utf-8").splitlines()]
    english, german = (len(" ".join(side)) for side in zip(*pairs, strict=True))
    languages = find_model(toy_run).languages
    expected = {("en", "de"): german / english, ("de", "en"): english / german}
    assert languages.character_ratios == pytest.approx(expected, abs=0.01)
    assert Languages.from_json(languages.to_json()).character_ratios == languages.character_ratios


def test_a_large_corpus_gets_no_second_tries(tiny_config, tmp_path, monkeypatch):
    monkeypatch.setattr("transformer_cli.training.encoding._MOST_PAIRS_TO_CHECK_LENGTH", 100)
    assert find_model(train(tiny_config, tmp_path / "run")).languages.character_ratios == {}
