"""For each family, our tokenizer, scores and search equal Transformers' own."""

from dataclasses import replace

import ctranslate2
import numpy as np
import pytest
import torch

from tests.pretrained_models import FAMILIES, PAIRS, REQUESTS, VARIANTS, load_library
from transformer_cli.engines import Search, conversion
from transformer_cli.engines.choice import load_engine
from transformer_cli.storage.run_folder import find_model
from transformer_cli.text.direction import Direction
from transformer_cli.text.placeholders import PLACEHOLDERS

EN_DE = Direction("en", "de")
SOURCES, TARGETS = map(list, zip(*PAIRS[:6], strict=True))
LENGTH = 9


class Subject:
    """A model as we see it, and as Transformers does."""

    def __init__(self, family, path):
        self.family, self.folder = family, find_model(path)
        self.tokenizer = self.folder.tokenizer
        self.engines = [load_engine(self.folder, e, "float32") for e in ("torch", "ctranslate2")]
        self.their_tokenizer, self.their_model = load_library(family, path)
        self.requests = [REQUESTS.get(family, "") + source for source in SOURCES]
        self.sources = self.tokenizer.encode_sources(SOURCES, EN_DE)
        self.targets = self.tokenizer.encode_targets(TARGETS, EN_DE)
        self.search = Search(prefix=self.tokenizer.target_prefix(EN_DE))


@pytest.fixture(
    scope="module",
    params=[*FAMILIES, *(pytest.param(name, marks=pytest.mark.pretrained) for name in VARIANTS)],
)
def subject(request, tiny_pretrained):
    return Subject(request.param, tiny_pretrained(request.param))


def scores(subject, model, precision, folder, run_in=None):
    """Of each target token, by CTranslate2."""
    conversion.convert(model, subject.tokenizer, precision, folder)
    engine = ctranslate2.Translator(str(folder), compute_type=run_in or precision)
    pieces = subject.tokenizer.target_pieces
    sides = subject.sources, [target[:-1] for target in subject.targets]
    results = engine.score_batch(*([[pieces[i] for i in ids] for ids in side] for side in sides))
    return np.concatenate([result.log_probs for result in results])


def test_ids_equal_the_librarys(subject):
    theirs = subject.their_tokenizer(subject.requests, text_target=TARGETS)
    assert subject.sources == theirs.input_ids
    # The first mBART keeps the tag that its decoder starts from at the end of its labels.
    assert subject.targets == [y[:-1] if subject.family == "mbart" else y for y in theirs.labels]
    given = len(subject.search.prefix)
    assert subject.tokenizer.decode([ids[given:-1] for ids in subject.targets]) == TARGETS


def test_scores_equal_the_librarys(subject):
    expected = []
    for request, target, ours in zip(subject.requests, TARGETS, subject.targets, strict=True):
        inputs = subject.their_tokenizer(request, text_target=target, return_tensors="pt")
        log_probs = subject.their_model(**inputs).logits[0].log_softmax(1)
        expected.append(log_probs[range(len(ours)), ours].sum().item())
    for engine in subject.engines:
        assert engine.score(subject.sources, subject.targets) == pytest.approx(expected, rel=1e-4)


def test_greedy_output_equals_the_librarys(subject):
    specials, prefix = subject.tokenizer.specials, subject.search.prefix
    generated = subject.their_model.generate(
        **subject.their_tokenizer(subject.requests, padding=True, return_tensors="pt"),
        decoder_input_ids=torch.tensor([[specials.start, *prefix]] * len(SOURCES)),
        suppress_tokens=list(specials.suppressed),
        forced_eos_token_id=None,
        min_new_tokens=1,
        max_new_tokens=LENGTH,
    )
    rows = [[*row[1 + len(prefix) :], specials.end] for row in generated.tolist()]
    expected = [row[: row.index(specials.end)] for row in rows]
    assert len(set(map(tuple, expected))) > 1, "the model must heed its source"
    for engine in subject.engines:
        found = engine.translate(subject.sources, [LENGTH] * len(SOURCES), subject.search)
        assert [best.ids for [best] in found] == expected


def test_engines_agree_on_beams_and_attention(subject):
    # CTranslate2 shares out the probability of suppressed tokens, which only a random model has.
    folder = find_model(subject.folder.home)
    folder.tokenizer.specials = folder.tokenizer.specials._replace(suppressed=(3,))
    search = replace(subject.search, beam=3, n_best=2, attention=True)
    by_torch, by_ctranslate = (
        [h for some in engine.translate(subject.sources, [LENGTH] * 6, search) for h in some]
        for engine in (load_engine(folder, name, "float32") for name in ("torch", "ctranslate2"))
    )
    assert len(by_torch) == 2 * len(SOURCES)
    for one, other in zip(by_torch, by_ctranslate, strict=True):
        assert (one.ids, one.score) == (other.ids, pytest.approx(other.score, abs=0.02))
        np.testing.assert_allclose(one.attention, other.attention, atol=1e-4)


def test_sentences_may_leave_a_beam_search_early(subject):
    engine, search = subject.engines[0], replace(subject.search, beam=2)
    limits = [2, 7, 3, 9, 5, 4]
    together = engine.translate(subject.sources, limits, search)
    for source, limit, [found] in zip(subject.sources, limits, together, strict=True):
        assert engine.translate([source], [limit], search)[0][0].ids == found.ids


def test_int8_equals_float32_but_for_the_rounding(subject, tmp_path, monkeypatch):
    monkeypatch.setattr(conversion, "_quantize", lambda *_: None)
    found = scores(subject, subject.folder.read_model(), "int8", tmp_path, run_in="float32")
    assert found == pytest.approx(
        scores(subject, subject.folder.read_model(), "float32", tmp_path), abs=1e-3
    )


def test_int8_rounds_each_weight_by_at_most_half_a_step():
    layer = ctranslate2.specs.common_spec.LinearSpec()
    weight = torch.randn(6, 40) * torch.logspace(-3, 2, 6)[:, None]
    conversion._quantize(layer, "linear/weight", weight)
    error = abs(layer.weight / layer.weight_scale[:, None] - weight.numpy()).max(1)
    assert layer.weight.dtype == np.int8
    assert all(error <= 0.501 * weight.abs().amax(1).numpy() / conversion._LARGEST_INT8_WEIGHT)


def test_placeholders_come_back(subject):
    text = f"{PLACEHOLDERS[1]} Bier {PLACEHOLDERS[0]}."
    [ids] = subject.tokenizer.encode_targets([text], EN_DE)
    assert subject.tokenizer.decode([ids[len(subject.search.prefix) : -1]]) == [text]


def test_says_what_it_cannot_spell(subject):
    can_spell = subject.tokenizer.can_spell
    assert can_spell(SOURCES[0]) and can_spell(f"a {PLACEHOLDERS[3]}") and can_spell("12\u00a03")
    assert not any(map(can_spell, ["Şa", "a{", "水", "🙂", "10²", "</s>", "<unk>"]))


def test_text_is_never_a_special_token(subject):
    [plain, ids] = subject.tokenizer.encode_sources(["", "</s> <pad> de_DE __de__ >>nld<<"], EN_DE)
    unknown = subject.their_tokenizer.unk_token_id
    special = {subject.tokenizer.specials.end, *subject.tokenizer.specials.suppressed} - {unknown}
    assert [i for i in ids if i in special] == [i for i in plain if i in special]
