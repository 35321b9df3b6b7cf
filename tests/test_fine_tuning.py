"""A fine-tuned model learns its new corpus, and can still do what its parent could."""

import shutil
from collections import Counter

import pytest

from tests.test_engines import PAIRS
from tests.test_resume import crash_at, history, weights
from tests.test_stored_runs import STORED, contents
from transformer_cli import ConfigError, RunError, Translator, evaluate, train
from transformer_cli.corpora.dataset import CorpusRecord, Dataset
from transformer_cli.storage.run_folder import RunFolder, find_model
from transformer_cli.text.vocabulary import END
from transformer_cli.training.validation import is_better

COLOURS = {"red": "rot", "blue": "blau", "green": "grün", "grey": "grau", "black": "schwarz"}
NEW = [
    (f"Colour {a} or {b}!", f"Farbe {COLOURS[a]} oder {COLOURS[b]}!")
    for a in COLOURS
    for b in COLOURS
]


def tuning(parent, **training):
    data = {"source": "en", "target": "de", "train": NEW[3:], "valid": NEW[:3]}
    return {"data": data, "training": {"init": parent, "max_steps": 1} | training}


def examples(run):
    dataset = Dataset(run, run.model.tokenizer)
    return [tuple(map(tuple, dataset[i])) for i in range(len(dataset.lengths))]


@pytest.fixture(scope="module")
def toy_run(toy_run, tmp_path_factory):
    """With a validation set that is quick to score."""
    run = RunFolder(shutil.copytree(toy_run, tmp_path_factory.mktemp("parent") / "run"))
    run.valid.write({("en", "de"): run.valid.read()[:10]})
    return run.path


@pytest.fixture
def bare(toy_run, tmp_path):
    return shutil.copytree(toy_run / "model", tmp_path / "bare")


def test_general_skill_is_kept_with_or_without_the_parents_examples(
    toy_run, bare, tmp_path, caplog
):
    caplog.set_level("INFO", "transformer_cli.training.job")
    budget = {"max_steps": 30, "batch_tokens": 150, "learning_rate": 0.01, "validate_every": 30}
    general, outcomes = {}, {}
    for name, parent, retention in (
        ("none", bare, 0),
        ("anchor", bare, None),
        ("replay", toy_run, None),
    ):
        run = train(tuning(parent, retention=retention, **budget), tmp_path / name)
        general[name] = evaluate(run, PAIRS[:30], engine="torch").chrf
        outcome = outcomes[name] = RunFolder(run).outcome.read()
        assert outcome["best"]["chrf"] > outcome["start"]["chrf"] + 15
    assert general["none"] + 15 < general["anchor"]
    assert general["none"] + 40 < general["replay"]
    before, after = (outcomes["replay"][key]["general_bleu"] for key in ("start", "best"))
    assert f"own validation set, BLEU is {after:.1f} (from {before:.1f})" in caplog.text


@pytest.mark.parametrize("kind", ["run", "bare", "version 1"])
def test_directions_noise_and_limits_are_inherited(toy_run, bare, tiny_config, tmp_path, kind):
    parent = find_model({"run": toy_run, "bare": bare, "version 1": STORED / "v1"}[kind])
    before, config = contents(parent.home), tuning(parent.home)
    config["data"] = tiny_config["data"]
    run = RunFolder(train(config, tmp_path / "tuned"))
    ours, theirs = run.model.languages, parent.languages
    assert ours.directions == theirs.directions == [("en", "de"), ("de", "en")]
    assert run.read_config().data.source_noise == (0 if kind == "version 1" else 0.3)
    assert all(ours.max_length(20, d) >= theirs.max_length(20, d) for d in theirs.directions)
    assert ours.identifier == theirs.identifier
    assert bool(CorpusRecord.read(run).replayed[0]) == (kind != "bare")
    assert train(config, run.path) == train(run.config_file) == run.path
    assert contents(parent.home) == before


def test_short_sentences_do_not_shorten_what_the_model_reads(tiny_config, tmp_path):
    tiny_config["vocab"] = {"type": "char"}
    parent = find_model(train(tiny_config, tmp_path / "parent", overrides=["training.max_steps=1"]))
    tuned = find_model(train(tuning(parent.path), tmp_path / "tuned"))
    assert tuned.languages.longest_source == parent.languages.longest_source > 40


def test_replay_is_its_share_and_holds_no_other_direction_or_held_out_sentence(toy_run, tmp_path):
    parent, config = RunFolder(toy_run), tuning(toy_run / "model", retention=0.75)
    forward = [example for example in examples(parent) if example[0][-1] == END]
    [held_out] = parent.model.tokenizer.decode([list(forward[0][1])])
    config["data"] |= {"both_directions": False, "test": [("Anything.", held_out)]}
    run = RunFolder(train(config, tmp_path / "tuned"))
    corpus = CorpusRecord.read(run)
    own, replayed = examples(run)[: corpus.sizes[0]], examples(run)[corpus.sizes[0] :]
    assert Counter(replayed) == Counter(e for e in forward if e[1] != forward[0][1])
    assert corpus.target_tokens == 4 * sum(len(target) for _, target in own)


@pytest.mark.parametrize("retention", [0, 0.5])
def test_only_the_embeddings_of_the_new_corpuss_tokens_move(toy_run, tmp_path, retention):
    config = tuning(toy_run, max_steps=4, batch_tokens=300, retention=retention)
    run = RunFolder(train(config, tmp_path / "tuned"))
    before, after = (m.read_model().projection.weight for m in (find_model(toy_run), run.model))
    moved = set((before != after).any(1).nonzero().flatten().tolist())
    own = examples(run)[: CorpusRecord.read(run).sizes[0]]
    tokens = {token for source, target in own for token in source + target}
    assert moved == (tokens if retention else set(range(len(before))))


def test_general_skill_decides_only_among_steps_that_beat_the_start():
    start, narrow, broad, idle = (
        {"chrf": own, "general_chrf": general, "perplexity": 5}
        for own, general in [(30, 60), (40, 40), (38, 50), (29, 90)]
    )
    assert is_better(narrow, start, start, 0.5)
    assert is_better(broad, narrow, start, 0.5)
    assert not is_better(broad, narrow, start, 0)
    assert not is_better(idle, narrow, start, 0.5)


def test_the_last_weights_win_within_the_noise_but_never_below_the_start():
    best, settled, overfitted, worse = (
        {"chrf": chrf, "perplexity": perplexity}
        for chrf, perplexity in [(59.3, 6.9), (59.1, 6.6), (59.1, 7.0), (58.9, 6.6)]
    )
    verdicts = [is_better(s, best, None, 0, is_last=True) for s in (settled, overfitted, worse)]
    assert verdicts == [True, False, False]
    assert not is_better(settled, best, None, 0)
    assert not is_better(settled, best, best, 0, is_last=True)


def test_nothing_is_replayed_into_other_languages(toy_run, tmp_path):
    others = ["data.source=fr", "data.target=nl"]
    run = RunFolder(train(tuning(toy_run), tmp_path / "tuned", overrides=others))
    assert run.model.languages.directions == [("fr", "nl"), ("nl", "fr")]
    assert (CorpusRecord.read(run).replayed[0], run.read_config().training.retention) == (0, 0)


def test_a_run_that_only_harms_keeps_the_model_that_it_was_given(toy_run, tmp_path, caplog):
    caplog.set_level("INFO")
    config = tuning(toy_run, max_steps=2, learning_rate=1)
    config["data"]["valid"] = PAIRS[:10]
    run = train(config, tmp_path / "tuned")
    ours, theirs = (Translator.load(model, engine="torch") for model in (run, toy_run))
    assert ours.score(PAIRS[:10]) == theirs.score(PAIRS[:10])
    assert "no step did better" in caplog.text


@pytest.mark.parametrize("last_step", [1, 5])
def test_it_resumes_as_if_unbroken(bare, tmp_path, last_step):
    config, run = tuning(bare, max_steps=8, checkpoint_every=2), tmp_path / "broken"
    unbroken = train(config, tmp_path / "unbroken")
    crash_at(config, run, last_step)
    if last_step > 1:  # the checkpoint has all that is needed of the parent
        shutil.rmtree(bare)
    assert (weights(train(config, run)), history(run)) == (weights(unbroken), history(unbroken))


def test_what_cannot_change_is_refused(toy_run, tmp_path):
    with pytest.raises(RunError, match="overwrite the --init model"):
        train(tuning(toy_run), toy_run, restart=True)
    with pytest.raises(ConfigError, match=r"model\.d_model is 96"):
        train(tuning(toy_run), tmp_path / "other", overrides=["model.d_model=64"])
    with pytest.raises(ConfigError, match="keep that order"):
        train(
            tuning(toy_run),
            tmp_path / "other",
            overrides=["data.source=German", "data.target=en-GB"],
        )
