"""`--sample` and `--mbr`, on both engines."""

import json
import math
from collections import Counter

import pytest
import torch
from sacrebleu import CHRF

from tests.conftest import DATA
from tests.fake_model import VOCABULARY, translator
from transformer_cli import Translator, UserError, evaluate, translate_document
from transformer_cli.engines import SAMPLED_TOKENS, Hypothesis, Search
from transformer_cli.model.packed_batch import PackedBatch
from transformer_cli.storage.run_folder import find_model
from transformer_cli.text.direction import Direction

PAIRS = [tuple(line.split("\t")) for line in (DATA / "test.tsv").read_text("utf-8").splitlines()]
SOURCES = [source for source, _ in PAIRS[:20]]
EN_DE = Direction("en", "de")
ENGINES = ["torch", "ctranslate2"]


@pytest.fixture(scope="module", params=ENGINES)
def toy(request, toy_run):
    return Translator.load(toy_run, engine=request.param, precision="float32")


@pytest.mark.parametrize("options", [{"sample": True}, {"mbr": 3}])
def test_a_sample_depends_on_the_seed_and_its_sentence_alone(toy, options):
    def translate(lines, seed):
        return toy.translate(lines, to="de", temperature=3, seed=seed, **options)

    together = translate(SOURCES, seed=1)
    assert together == [translate([line], seed=1)[0] for line in SOURCES]
    assert sum(map(str.__ne__, together, translate(SOURCES, seed=2))) > len(SOURCES) / 2


def test_cold_samples_are_greedy(toy):
    assert toy.translate(SOURCES, sample=True, temperature=0.001) == toy.translate(SOURCES)


@torch.no_grad()
def test_tokens_are_drawn_by_their_probability(toy, toy_run):
    temperature, specials = 4, toy.tokenizer.specials
    [source] = toy.tokenizer.encode_sources(SOURCES[:1], EN_DE)
    inputs = map(PackedBatch.from_lists, ([source], [[specials.start]]))
    [logits] = find_model(toy_run).read_model()(*inputs)
    logits[[*specials.suppressed, specials.end]] = -math.inf
    best, tokens = logits.topk(SAMPLED_TOKENS)
    expected = dict(zip(tokens.tolist(), (best / temperature).softmax(0).tolist(), strict=True))
    drawn = Counter(
        hypothesis.ids[0]
        for seed in range(16)
        for hypothesis in toy.engine.translate(
            [source], [1], Search(n_best=250, sample=True, temperature=temperature, seed=seed)
        )[0]
    )
    assert {token: n / 4000 for token, n in drawn.items()} == pytest.approx(expected, abs=0.025)


def test_samples_are_ranked_by_their_own_scores(toy):
    [source] = toy.tokenizer.encode_sources(SOURCES[:1], EN_DE)
    [found] = toy.engine.translate([source], [200], Search(n_best=8, sample=True, temperature=2))
    targets = [[*hypothesis.ids, toy.tokenizer.specials.end] for hypothesis in found]
    totals = toy.engine.score([source] * 8, targets)
    expected = [total / len(target) for total, target in zip(totals, targets, strict=True)]
    assert [hypothesis.score for hypothesis in found] == pytest.approx(expected, abs=0.01)
    assert sorted(found, key=lambda hypothesis: -hypothesis.score) == found
    assert len(set(map(tuple, targets))) > 1


def test_mbr_keeps_the_most_typical_sample_and_not_the_likeliest():
    samples = ["Hallo.", "Der Hund ist hier.", "Der Hund ist nass.", "Das Auto ist nass."]
    fake = translator()
    fake.engine.translate = lambda sources, *_: [
        [Hypothesis(list(VOCABULARY.encode(text)), -i) for i, text in enumerate(samples)]
        for _ in sources
    ]
    typical = max(samples, key=lambda a: sum(CHRF().sentence_score(a, [b]).score for b in samples))
    assert fake.translate(["The dog is wet."], mbr=4) == [typical] == samples[2:3]


@pytest.mark.parametrize("options", [{"sample": True, "temperature": 2}, {"mbr": 4}])
def test_tags_addresses_and_terms_survive(toy, options):
    page = '<p>I want <a href="/x">a beer</a> at https://example.com/a_b.</p>'
    found = translate_document(toy, page, format="html", glossary={"beer": "Pils"}, **options).text
    kept = '<a href="/x">', "</a>", "Pils", "https://example.com/a_b"
    assert [found.count(text) for text in kept] == [1, 1, 1, 1]


@pytest.mark.parametrize("family", ["t5", "m2m100"])
@pytest.mark.parametrize("engine", ENGINES)
def test_a_pretrained_model_samples(tiny_pretrained, family, engine):
    model = Translator.load(tiny_pretrained(family), engine=engine, precision="float32")

    def translate(**options):
        return model.translate(SOURCES[:2], source="en", to="de", **options)

    assert translate(sample=True, temperature=0.001) == translate()
    assert translate(mbr=3, seed=1) == translate(mbr=3, seed=1) != translate(mbr=3, seed=2)


def test_the_commands_sample_as_python_does(toy_run, cli, tmp_path):
    options = "--model", toy_run, "--mbr", 4, "--temperature", 3, "--seed", 5
    expected = evaluate(toy_run, PAIRS[:20], mbr=4, temperature=3, seed=5)
    assert expected.translations != Translator.load(toy_run).translate(SOURCES)
    found = cli("translate", *options, input="\n".join(SOURCES))
    assert found.stdout.splitlines() == expected.translations
    (tmp_path / "t.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in PAIRS[:20]), "utf-8")
    scores = json.loads(cli("evaluate", tmp_path / "t.tsv", "--json", *options).stdout)
    assert scores["chrf"] == pytest.approx(expected.chrf, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample": True, "beam": 4}, "leave out --beam"),
        ({"mbr": 8, "beam": 4}, "leave out --beam"),
        ({"mbr": 8, "n_best": 2}, "--sample --n-best"),
        ({"mbr": 0}, "between 2 and 256"),
        ({"mbr": 1000}, "between 2 and 256"),
        ({"seed": 0}, "add --sample"),
        ({"temperature": 0.5, "beam": 4}, "add --sample"),
        ({"sample": True, "temperature": 0}, "temperature must be between"),
        ({"sample": True, "temperature": math.nan}, "temperature must be between"),
        ({"sample": True, "seed": 0.5}, "whole number"),
    ],
)
def test_senseless_options_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        Search(**options)
