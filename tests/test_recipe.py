"""The automatic choices, from 500 pairs to 5 million, and what training makes of odd corpora."""

import random

import pytest

from tests.test_resume import crash_at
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
        lambda p: p.vocab.size * (1 if p.vocab.shared else 2),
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


@pytest.mark.parametrize(
    ("pairs", "setting", "learns_reverse"),
    [
        (2000, "training.max_minutes=5", True),
        (2000, "training.max_minutes=0.1", False),
        (7000, "training.max_minutes=60", False),
        (2000, "vocab.shared=false", False),
    ],
)
def test_a_tiny_corpus_with_time_to_spare_is_learnt_both_ways(pairs, setting, learns_reverse):
    chosen = plan(pairs, LAPTOP, setting)
    assert chosen.vocab.shared == learns_reverse
    assert chosen.data.directions == [("en", "de")]


def test_subwords_are_sampled_only_in_a_run_of_many_epochs():
    rates = [
        plan(7000, LAPTOP, f"training.max_epochs={n}").training.subword_dropout
        for n in (16, 32, 200)
    ]
    assert rates == [0, 0.05, 0.1]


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


@pytest.mark.parametrize("budget", ["max_minutes=1", "max_steps=500", "seed=1"])
@pytest.mark.parametrize(("key", "value"), [("dropout", 0.3), ("d_model", 100), ("n_layers", 9)])
def test_setting_a_key_of_the_model_changes_that_key_alone(budget, key, value):
    before = plan(50_000, LAPTOP, f"training.{budget}").model_dump()
    after = plan(50_000, LAPTOP, f"training.{budget}", f"model.{key}={value}").model_dump()
    before["model"][key] = value
    if key != "dropout":  # these follow the shape by their rules
        for derived in "learning_rate", "validate_every":
            before["training"][derived] = after["training"][derived]
    assert after == before


def test_a_width_that_the_planned_heads_cannot_share_is_refused():
    with pytest.raises(ConfigError, match="d_model 99 and n_heads 4; set both"):
        plan(50_000, LAPTOP, "model.d_model=99")


@pytest.mark.parametrize("budget", ["max_epochs=10", "max_steps=300000"])
def test_the_same_work_gets_the_same_vocabulary_in_any_unit(budget):
    by_time, by_work = (plan(5_000_000, GPU, f"training.{b}") for b in ("max_minutes=120", budget))
    assert (by_work.model.d_model, by_work.vocab) == (768, by_time.vocab)
    assert by_work.vocab.size > 32_000
    brief = plan(5_000_000, GPU, "training.max_steps=200")
    assert (brief.model.d_model, brief.vocab.size) == (96, 6000)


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


def test_a_run_that_stalls_lowers_its_rate_to_zero_and_stops(tiny_config, tmp_path):
    tiny_config["training"] |= {"learning_rate": 1e-12, "max_steps": 200, "validate_every": 5}
    tiny_config["training"] |= {"patience": 3, "checkpoint_every": 1}
    run = RunFolder(tmp_path / "run")
    crash_at(tiny_config, run.path, 23)
    train(tiny_config, run.path)
    rates = [record["learning_rate"] * 1e12 for record in run.metrics.read() if "loss" in record]
    assert rates[19:] == pytest.approx([1, 7 / 8, 5 / 8, 3 / 8, 1 / 8])
    assert [record["step"] for record in run.metrics.read() if "chrf" in record][-2:] == [20, 24]
    assert run.outcome.read()["stalled_at"] == 20


def test_a_run_with_a_changed_plan_resumes_by_the_same_command_only(tiny_config, tmp_path):
    del tiny_config["model"]
    changes = ["model.d_model=16", "model.dropout=0.3"]
    run = train(tiny_config, tmp_path / "run", overrides=changes)
    assert train(tiny_config, run, overrides=changes) == train(run / "config.yaml") == run
    for other in [], changes[:1], [*changes, "model.n_heads=8"], ["model={}", *changes]:
        with pytest.raises(RunError, match="other settings"):
            train(tiny_config, run, overrides=other)
