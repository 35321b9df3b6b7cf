"""Real weights: google-t5/t5-small, from the hub."""

import os
from statistics import fmean

import pytest
import transformers

from tests.conftest import DATA
from tests.pretrained_models import PAIRS
from transformer_cli import Translator, evaluate, train
from transformer_cli.storage.run_folder import RunFolder

pytestmark = pytest.mark.pretrained

NAME = "google-t5/t5-small"
MODEL = f"hf:{NAME}"
LINES = ["The house is wonderful.", "A man is riding a bicycle down the street.", "Where are you?"]


@pytest.fixture(scope="module")
def translator(tiny_pretrained):  # for its cache folder
    return Translator.load(MODEL, engine="ctranslate2")


def generate(name, lines):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    requests = [f"translate English to German: {line}" for line in lines]
    ids = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).generate(
        **tokenizer(requests, padding=True, return_tensors="pt"), max_new_tokens=40
    )
    return tokenizer.batch_decode(ids, skip_special_tokens=True)


def test_both_engines_equal_generate(translator):
    expected = generate(NAME, LINES)
    for engine in "torch", "ctranslate2":
        assert (
            Translator.load(MODEL, engine=engine, precision="float32").translate(LINES) == expected
        )


def test_int8_stays_close_to_float32(translator):
    """The error is 0.07 nats a token, and 0.105 if the norms keep their whole gain."""
    exact = Translator.load(MODEL, engine="ctranslate2", precision="float32")
    found = zip(translator.score(PAIRS[:60]), exact.score(PAIRS[:60]), strict=True)
    errors = [(a.log_probability - b.log_probability) ** 2 / a.tokens for a, b in found]
    assert 0 < fmean(errors) ** 0.5 < 0.09


def test_each_language_has_its_request(translator):
    found = [translator.translate(LINES[:1], to=to)[0] for to in ("de", "French", "ro")]
    assert [text.split()[:2] for text in found] == [
        ["Das", "Haus"],
        ["La", "maison"],
        ["Casa", "este"],
    ]


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("Hello {name}, you have a new message 🙂", ["{name}", "🙂"]),
        ("A man is walking in Şanlıurfa.", ["Şanlıurfa"]),
        ("The room has 20 m² and costs 1,500 euros.", ["m²", "1.500"]),
        ("The X1 is faster than the X2.", ["X1", "X2"]),
        ("I want a <b>red</b> car.", ["<b>rotes</b>"]),
        ("WHERE IS THE STATION?", ["WO IST"]),
        ("The WHO recommends two doses.", ["Die WHO"]),
        ("We work with WHO-EURO on HIV/AIDS.", ["WHO-EURO", "HIV/AIDS"]),
        ("The U.S. lent $85 billion on 12th May.", ["USA", "85 Milliarden Dollar", "12. Mai"]),
        ("Ticks carry diseases (encephalitis (TBE), Lyme disease).", ["(TBE), Lyme-Krankheit)"]),
        ("Please READ THE MANUAL before you start.", ["HANDBUCH"]),
    ],
)
def test_real_text_loses_nothing(translator, line, kept):
    [translation] = translator.translate([line])
    assert [text for text in kept if text not in translation] == [], translation


def test_a_glossary_applies(translator):
    assert "Anwesen" in translator.translate(LINES[:1], glossary={"house": "Anwesen"})[0]


def test_tuning_gains_and_loads_in_transformers(translator, tmp_path, cli):
    # The toy corpus with a letter that T5 lacks, so that the model has something to learn.
    rows = (DATA / "train.tsv").read_text("utf-8").replace("ö", "ø").splitlines()[:1000]
    pairs = [tuple(row.split("\t")) for row in rows]
    run = train(
        {
            "data": {"source": "en", "target": "de", "train": pairs},
            "training": {"init": MODEL, "max_steps": 40, "batch_tokens": 256, "retention": 0},
        },
        tmp_path / "run",
    )
    outcome = RunFolder(run).outcome.read()
    assert outcome["best"]["bleu"] > outcome["start"]["bleu"] + 10
    assert evaluate(run).bleu == pytest.approx(outcome["best"]["bleu"], abs=5)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": os.fspath(tmp_path / "empty")}
    result = cli(
        "translate", "--model", run, "--precision", "float32", "I want a beer.", env=offline
    )
    assert result.stdout == "Ich møchte ein Bier.\n"
    assert (
        generate(run / "model", ["I want a beer."])[0].replace("ø ", "ø") == "Ich møchte ein Bier."
    )
    assert cli("report", run, "--output", tmp_path / "report.html").returncode == 0


@pytest.mark.parametrize(
    ("model", "message"),
    [("hf:distilbert/distilgpt2", "no translation model"), ("hf:not/a/name", "no model's name")],
)
def test_a_wrong_model_gives_a_short_message_and_exit_2(translator, cli, model, message):
    result = cli("translate", "--model", model, "Hello.")
    assert result.returncode == 2 and message in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
