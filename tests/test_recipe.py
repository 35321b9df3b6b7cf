"""The automatic choices, from 500 pairs to 5 million, and what training makes of odd corpora."""

import random

import pytest

from transformer_cli import ConfigError, RunError, Translator, train
from transformer_cli.config_file import load_config
from transformer_cli.corpora.dataset import CorpusRecord, Dataset
from transformer_cli.corpora.training_text import TextSize
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.training.recipe import Recipe
from transformer_cli.training.schedule import learning_rate_factor

LAPTOP, GPU = 1e11, 5e13


def plan(pairs, speed, *overrides, alphabet=100):
    config = load_config({"data": {"source": "en", "target": "de", "train": "a.tsv"}}, overrides)
    recipe, text = (
        Recipe(config, speed),
        TextSize(pairs=pairs, words=24 * pairs, alphabet=alphabet),
    )
    tokens = 14 * pairs // recipe.stride(text)
    corpus = CorpusRecord(
        text=text,
        vocab=recipe.vocabulary(text),
        stride=recipe.stride(text),
        inputs={},
        cleaning={},
        sizes=[pairs],
        source_tokens=tokens,
        target_tokens=tokens,
    )
    return recipe.plan(corpus)


@pytest.mark.parametrize("speed", [LAPTOP, GPU])
def test_more_data_gets_more_time_a_larger_model_and_less_dropout(speed):
    plans = [plan(pairs, speed) for pairs in (500, 5000, 50_000, 500_000, 5_000_000)]
    for value in (
        lambda p: p.training.max_minutes,
        lambda p: p.vocab.size,
        lambda p: p.model.d_model,
        lambda p: -p.model.dropout,
    ):
        values = list(map(value, plans))
        assert values == sorted(values)
        assert values[0] < values[-1]
    assert [load_config(p.model_dump(exclude_none=True)).model_dump() for p in plans] == [
        p.model_dump() for p in plans
    ]


def test_a_longer_budget_or_a_faster_machine_gets_a_larger_model():
    widths = [
        plan(10**6, speed, f"training.max_minutes={n}").model.d_model
        for speed, n in [(LAPTOP, 1), (LAPTOP, 60), (GPU, 60)]
    ]
    assert widths[0] < widths[1] < widths[2]


def test_a_large_alphabet_fits_the_vocabulary():
    assert plan(2000, LAPTOP, alphabet=3000).vocab.size > 3000 + 265


def test_what_the_user_sets_is_kept():
    chosen = plan(
        50_000,
        LAPTOP,
        "vocab={size: 777, shared: true}",
        "training={batch_tokens: 99, learning_rate: 0.5}",
    )
    assert (
        chosen.vocab.size,
        chosen.vocab.shared,
        chosen.training.batch_tokens,
        chosen.training.learning_rate,
    ) == (777, True, 99, 0.5)


def test_a_model_section_turns_the_choosing_off():
    chosen = plan(50_000, LAPTOP, "model={}")
    assert (
        chosen.vocab.size,
        chosen.model.d_model,
        chosen.training.max_steps,
        chosen.training.batch_tokens,
    ) == (8000, 512, 2000, 2048)
    assert plan(50_000, LAPTOP, "model={}", "training.max_minutes=3").training.max_steps is None


def test_the_learning_rate_climbs_holds_and_falls_to_zero():
    factors = [learning_rate_factor(step, step / 1000) for step in (25, 50, 300, 650, 1000)]
    assert factors == pytest.approx([0.5, 1, 1, 0.5, 0])


def train_on(pairs, folder, target="de", steps=2):
    (folder / "pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs), encoding="utf-8")
    data = {"source": "en", "target": target, "train": folder / "pairs.tsv"}
    return RunFolder(train({"data": data, "training": {"max_steps": steps}}, folder / "run"))


def test_the_held_out_set_shares_no_sentence_with_training(tmp_path):
    draw = random.Random(0)
    words = [a + b + c for a in "bdfgk" for b in "aeiou" for c in "lmnprs"]
    run = train_on(
        [(f"the {draw.choice(words)}", f"das {draw.choice(words)}") for _ in range(400)], tmp_path
    )
    vocabularies, valid = run.model.tokenizer, run.valid.read()
    corpus = Dataset(run, vocabularies)
    assert len(valid) == 15
    for side, vocabulary in enumerate([vocabularies.source, vocabularies.target]):
        trained_on = vocabulary.decode(
            [corpus.side([i], side)[0].tolist() for i in range(len(corpus.lengths))]
        )
        assert len(set(trained_on)) > 100
        assert set(trained_on).isdisjoint(pair[side] for pair in valid)


def test_two_pairs_in_another_script_are_learnt_by_heart(tmp_path, caplog):
    pairs = [("I want a beer.", "我想要一杯啤酒。"), ("Who are you?", "你是谁？")]
    run = train_on(pairs, tmp_path, target="zh", steps=60)
    translator = Translator.load(run.path)
    assert translator.translate(["I want a beer. Who are you?"]) == ["我想要一杯啤酒。你是谁？"]
    assert run.outcome.read()["best"]["bleu"] == pytest.approx(100)
    assert "validation scores will flatter" in caplog.text
    assert "looks like" not in caplog.text
    translator.translate(["我想要一杯啤酒。你是谁？" * 3])
    assert "The input looks like zh" in caplog.text


def test_training_stops_when_validation_stalls(tiny_config, tmp_path):
    overrides = ["training={learning_rate: 1e-12, max_steps: 500, validate_every: 2, patience: 3}"]
    run = RunFolder(train(tiny_config, tmp_path / "run", overrides=overrides))
    assert run.outcome.read()["steps"] == 8


def test_fine_tuning_starts_from_the_model_and_leaves_it_alone(toy_run, tiny_config, tmp_path):
    before = {file: file.read_bytes() for file in toy_run.rglob("*") if file.is_file()}
    config = {"data": tiny_config["data"], "training": {"max_steps": 3, "init": toy_run}}
    run = RunFolder(train(config, tmp_path / "tuned"))
    assert run.outcome.read()["best"]["bleu"] > 80
    assert (run.model.path / "source.model").read_bytes() == before[
        toy_run / "model" / "source.model"
    ]
    with pytest.raises(RunError, match="overwrite the model it starts from"):
        train(config, toy_run, restart=True)
    with pytest.raises(ConfigError, match=r"model\.d_model is 96"):
        train(config, tmp_path / "other", overrides=["model.d_model=64"])
    with pytest.raises(ConfigError, match="keep that order"):
        train(config, tmp_path / "other", overrides=["data.source=de", "data.target=en"])
    assert {file: file.read_bytes() for file in before} == before
