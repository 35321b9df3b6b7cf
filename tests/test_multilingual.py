"""One model for several language pairs, from the start or by adding a language."""

import shutil

import pytest

from tests.word_languages import config, corpus, pairs, sentences, share_right
from transformer_cli import ConfigError, Translator, evaluate, train
from transformer_cli.config_file import load_config
from transformer_cli.corpora.dataset import CorpusRecord, Dataset
from transformer_cli.errors import InputError, UserError
from transformer_cli.reports.history import read_histories
from transformer_cli.reports.training_page import training_page
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.training.recipe import Recipe

DIRECTIONS = [("en", "de"), ("en", "fr"), ("fr", "de")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    corpora = [
        corpus("en", "de", 0, 400),
        corpus("en", "fr", 0, 100) | {"source": "EN"},
        corpus("fr", "de", 300, 700),
    ]
    data = {"train": corpora, "test": [corpus("fr", "en", 10, 20)]}
    return RunFolder(train(config(data, max_steps=150), tmp_path_factory.mktemp("three") / "run"))


def test_each_direction_is_learnt_validated_and_offered(run):
    translator = Translator.load(run.path)
    assert translator.languages.directions == DIRECTIONS
    assert all(share_right(translator, *direction) > 0.9 for direction in DIRECTIONS)
    each = (last := run.metrics.read()[-1])["directions"]
    assert list(each) == ["en to de", "en to fr", "fr to de"]
    assert last["chrf"] == pytest.approx(sum(scores["chrf"] for scores in each.values()) / 3)
    with pytest.raises(UserError, match="cannot translate to 'en'"):
        translator.translate(["rot"], to="en")


def test_the_text_tells_the_source_language(run):
    translator, wanted = Translator.load(run.path), sentences("de", 700, 705)
    for language in "en", "fr":
        found = translator.translate(sentences(language, 700, 705), to="de")
        assert list(map(str.lower, found)) == list(map(str.lower, wanted))


def test_a_quarter_of_the_pairs_is_seen_twice_as_often(run):
    assert CorpusRecord.read(run).weights == pytest.approx([1, 2, 1], rel=0.06)


def test_no_pair_trains_on_what_another_holds_out(run):
    tokenizer = run.model.tokenizer
    dataset = Dataset(run, tokenizer)
    seen = tokenizer.decode([side for i in range(len(dataset)) for side in dataset[i]])
    held_out = {sentence for pair in run.valid.read() + run.test.read() for sentence in pair}
    assert len(held_out) > 50 and held_out.isdisjoint(seen)


def test_evaluate_and_report_take_each_directions_own_pairs(run):
    tested = evaluate(run.path, to="fr")
    assert (tested.direction, tested.sentences) == (("en", "fr"), 10) and tested.chrf > 90
    assert evaluate(run.path, source="fr").chrf > 90
    with pytest.raises(InputError, match="is in fr, not de; add --to fr"):
        evaluate(run.path, pairs("en", "fr", 700, 729))
    assert "en → de, en → fr, fr → de" in training_page(read_histories([run.path]))


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_language_is_added_and_the_old_one_kept(tmp_path, is_shared, caplog):
    first = config({"train": [corpus("en", "de", 0, 400)]}, max_steps=80)
    first["vocab"]["shared"] = is_shared
    parent = train(first, tmp_path / "parent")
    budget = {"init": parent, "max_steps": 100, "batch_tokens": 400, "learning_rate": 0.01}
    adding = {
        "data": {"train": [corpus("en", "ru", 0, 400) | {"source": "English"}]},
        "training": budget,
    }
    old, new = Translator.load(parent), Translator.load(train(adding, tmp_path / "child"))

    assert new.languages.directions == [("English", "ru"), ("English", "de")]
    assert new.tokenizer.target_pieces[: len(old.tokenizer.target)] == old.tokenizer.target_pieces
    assert "▁собака" in new.tokenizer.target_pieces
    for sentence in sentences("en", 0, 50):
        assert list(new.tokenizer.source.encode(sentence)) == list(
            old.tokenizer.source.encode(sentence)
        )
    for target in "ru", "de":
        assert evaluate(tmp_path / "child", pairs("en", target, 700, 729), to=target).chrf > 90
    assert evaluate(tmp_path / "child", to="de").sentences == len(RunFolder(parent).valid.read())

    budget |= {"init": shutil.copytree(parent / "model", tmp_path / "bare"), "max_steps": 1}
    assert len(Translator.load(train(adding, tmp_path / "forgetful")).languages.directions) == 1
    assert "will forget English to de; start from its run folder" in caplog.text


def test_short_time_thins_only_the_large_corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(Recipe, "stride", lambda *_: 10)
    data = {"train": [corpus("en", "de", 0, 640), corpus("fr", "ru", 0, 40)]}
    record = CorpusRecord.read(RunFolder(train(config(data, max_steps=1), tmp_path / "run")))
    assert record.sizes == pytest.approx([62, 39], abs=6)
    assert record.weights == pytest.approx([1, 4 / 10])


def test_a_validation_set_in_other_languages_is_refused():
    data = {"train": [corpus("en", "de", 0, 9)], "valid": [corpus("en", "fr", 0, 9)]}
    with pytest.raises(ConfigError, match="is en to fr, but no training corpus has those"):
        load_config({"data": data})
