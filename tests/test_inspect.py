import base64
import json
import math
import re
import textwrap
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from lxml import etree, html
from torch.testing import assert_close

from transformer_cli import InputError, Translator, train
from transformer_cli.engines import Hypothesis
from transformer_cli.engines.pytorch import TorchEngine
from transformer_cli.model.packed_batch import PackedBatch
from transformer_cli.reports.figure import cross_attention_figure
from transformer_cli.reports.inspection import inspect
from transformer_cli.reports.inspection_page import inspection_page
from transformer_cli.reports.terminal import describe
from transformer_cli.storage.run_folder import find_model
from transformer_cli.text.vocabulary import END, REVERSE, START

ROOT = Path(__file__).parent.parent
SENTENCE = "I do not see the small dog."


@pytest.fixture(scope="module")
def run(toy_run):
    return find_model(toy_run)


@pytest.fixture(scope="module")
def found(run):
    return inspect(run, SENTENCE)


def probabilities(run, found, attention=None):
    """The model's output; with `attention`, those weights stand in for all of its own."""
    model = run.read_model()

    def impose(heads, weights):
        def mix(_, inputs, _output):
            values = heads.split(inputs[1].chunk(2, dim=-1)[1])
            return (torch.tensor(weights).float() @ values).transpose(1, 2).flatten(2)

        heads.register_forward_hook(mix)

    if attention:
        for i, layer in enumerate(model.encoder):
            impose(layer.self_attention.heads, attention["encoder"][i])
        for i, layer in enumerate(model.decoder):
            impose(layer.self_attention.heads, attention["decoder"][i])
            impose(layer.cross_attention.heads, attention["cross"][i])
    sides = found.source.ids, [START, *found.target.ids[:-1]]
    return model(*(PackedBatch.from_lists([ids]) for ids in sides)).detach().softmax(1)


def arrays_in(page):
    data, arrays = json.loads(html.fromstring(page).get_element_by_id("data").text), {}
    for name, packed in data["arrays"].items():
        roots = np.frombuffer(zlib.decompress(base64.b64decode(packed["bytes"])), np.int8) / 127
        arrays[name] = (roots * abs(roots)).reshape(packed["shape"])
    return arrays


def with_pieces(found, *pieces):
    source = found.source._replace(pieces=[*pieces, *found.source.pieces[len(pieces) :]])
    return replace(found, source=source)


def test_the_weights_reproduce_the_models_output(run, found):
    imposed = probabilities(run, found, found.attention)
    assert_close(imposed.log(), probabilities(run, found).log(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["encoder", "decoder", "cross"])
def test_other_weights_do_not(run, found, kind):
    heads_swapped = found.attention | {kind: np.roll(found.attention[kind], 1, axis=1)}
    imposed = probabilities(run, found, heads_swapped)
    assert (imposed.log() - probabilities(run, found).log()).abs().max() > 0.1


def test_the_weights_in_the_page_reproduce_it_too(run, found):
    drawn = arrays_in(inspection_page(found))
    for kind, weights in found.attention.items():
        assert abs(drawn[kind] - weights).max() < 0.008
    assert_close(probabilities(run, found, drawn), probabilities(run, found), atol=0.02, rtol=0)


def test_the_steps_are_those_of_translate(toy_run, found):
    translator = Translator.load(toy_run, engine="torch", precision="float32")  # as inspect runs
    [[translation]] = translator.n_best([SENTENCE], 1)
    chosen = [candidate for step in found.steps for candidate in step if candidate.chosen]
    assert found.target.text == translation.text
    assert [candidate.piece for candidate in chosen] == found.target.pieces
    score = np.mean([math.log(candidate.probability) for candidate in chosen])
    assert score == pytest.approx(translation.score, abs=1e-4)


def test_shapes_masks_and_positions(run, found):
    config, s, t = run.read_model().config, len(found.source.ids), len(found.target.ids)
    assert found.shapes["encoder feed-forward, inside"] == (s, config.d_ff)
    assert found.shapes["attention weights, cross"] == (config.n_heads, t, s)
    assert found.shapes["logits"] == (t, len(run.tokenizer.target))
    assert len(found.shapes) == 13
    assert (found.look_ahead_mask == np.tri(t)).all()
    assert found.padding_mask.sum(1).tolist() == [s, s // 2]
    assert found.positions[3, :2] == pytest.approx([math.sin(3), math.cos(3)])


def test_separate_word_vocabularies_and_a_deeper_decoder(tiny_config, tmp_path):
    settings = ["vocab.type=word", "vocab.shared=false", "model.n_decoder_layers=2"]
    run = find_model(train(tiny_config, tmp_path / "run", overrides=settings))
    found = inspect(run, "I see the dog.")
    assert found.source.pieces == ["▁I", "▁see", "▁the", "▁dog", "▁‿.", "</s>"]
    assert [len(layers) for layers in found.attention.values()] == [1, 2, 2]
    assert_close(probabilities(run, found, found.attention), probabilities(run, found))


def test_the_direction_is_told_from_the_text_unless_given(run):
    told = inspect(run, "Ich möchte ein Bier.")
    assert (told.target.language, told.source.ids[-1]) == ("en", REVERSE)
    given = inspect(run, "Ich möchte ein Bier.", to="de")
    assert (given.target.language, given.source.ids[-1]) == ("de", END)


def test_of_several_sentences_the_first_is_followed(run):
    first = inspect(run, f"{SENTENCE} You help the guest.")
    assert first.source.text == SENTENCE
    assert first.notes == ["This model takes the text in 2 parts; this is the first."]


def test_a_span_that_no_step_wrote_is_explained(run, found, monkeypatch):
    written = found.target.ids[:-1]
    monkeypatch.setattr(TorchEngine, "translate", lambda *_: [[Hypothesis(written, 0.0)]])
    repaired = inspect(run, "I see https://example.com/a", to="de")
    assert "https://example.com/a" in repaired.target.text
    loss, note = repaired.notes
    assert loss.startswith("No step wrote <span1>,")
    assert note.startswith(f"The steps wrote “{found.target.text}”.")
    assert note in describe(repaired, 80)
    assert note in html.fromstring(inspection_page(repaired)).text_content()


def test_a_cut_off_is_mentioned(run, found, monkeypatch):
    assert found.notes == []
    monkeypatch.setattr(type(run.languages), "max_length", lambda *_: 3)
    assert "after 3 steps" in inspect(run, SENTENCE).notes[-1]


def test_the_model_is_named_without_its_path(toy_run, found):
    for shown in describe(found, 80), html.fromstring(inspection_page(found)).text_content():
        assert "Model: toy" in shown
        assert str(toy_run.parent) not in shown


def test_a_protected_span_is_named_and_restored(run):
    found = inspect(run, "I see https://example.com/a", to="de")
    assert "<span1>" in found.source.pieces
    assert found.source.text == "I see https://example.com/a"
    assert "https://example.com/a" in found.target.text


@pytest.mark.parametrize("text", ["", " ", "12:30"])
def test_a_text_without_words_is_refused(run, text):
    with pytest.raises(InputError, match="no words"):
        inspect(run, text)


def test_control_characters_do_not_reach_the_terminal(run):
    assert "en: I see·c the dog." in describe(inspect(run, "I see\x1bc the dog.", to="de"), 80)


def test_the_terminal_heat_map_aligns_wide_characters_or_turns_compact(found):
    small = replace(
        found,
        source=found.source._replace(pieces=["啤酒", "ab"], ids=[7, 8]),
        target=found.target._replace(pieces=["x", "好"]),
        attention={"cross": np.array([[[[0.8, 0.2], [0.0, 1.0]]]])},
    )
    assert describe(small, 80).splitlines()[-3:] == ["     啤酒 ab", "  x  ████ ░░", "  好 ···· ██"]
    assert describe(small, 10).splitlines()[-2:] == ["  x   █░  most: 啤酒", "  好  ·█  most: ab"]


def test_a_figures_labels_are_plain_text(found):
    odd = with_pieces(found, "$x^$", "<b>&", "啤酒")
    labels = set(etree.fromstring(cross_attention_figure(odd, "svg")).itertext())
    assert labels >= {*odd.source.pieces, *odd.target.pieces}


def test_the_page_of_a_base_model_and_a_long_sentence_is_small(found):
    scores = 2 * torch.randn(6, 8, 120, 120, generator=torch.Generator().manual_seed(0))
    large = replace(found, attention=dict.fromkeys(found.attention, scores.softmax(-1).numpy()))
    assert len(inspection_page(large).encode()) < 3_000_000


def test_the_command_prints_every_part(cli, toy_run, found):
    result = cli("inspect", SENTENCE, "--model", toy_run)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(f"en: {SENTENCE}\nde: {found.target.text}\n")
    lines = [line.split() for line in result.stdout.splitlines()]
    best = found.steps[0][0]
    assert found.source.pieces in lines
    assert list(map(str, found.source.ids)) in lines
    assert ["<s>", "1".ljust(min(10, len(found.steps)), "0")] in lines
    assert ["1", "*", f"{best.probability:.1%}", best.piece] in [line[:4] for line in lines]
    assert [line[0] for line in lines[-len(found.steps) :]] == found.target.pieces


def test_the_command_writes_a_picture(cli, toy_run, tmp_path):
    result = cli("inspect", SENTENCE, "--model", toy_run, "--output", tmp_path / "a.PNG")
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")


def test_the_command_refuses_other_formats(cli, toy_run, tmp_path):
    result = cli("inspect", SENTENCE, "--model", toy_run, "--output", tmp_path / "a.pdf")
    assert result.returncode == 2
    assert ".html, .png or .svg" in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_tour_quotes_the_code_as_it_is():
    tour = (ROOT / "docs/how-it-works.md").read_text(encoding="utf-8")
    quotes = re.findall(r"```python\n# (\S+)\n(.*?)```", tour, re.DOTALL)
    assert len(quotes) == tour.count("```python") > 0
    for file, quote in quotes:
        code = (ROOT / "transformer_cli" / file).read_text(encoding="utf-8")
        assert any(textwrap.indent(quote, " " * depth) in code for depth in (0, 4, 8)), quote
    for image in re.findall(r"\]\((images/\S+)\)", tour):
        assert (ROOT / "docs" / image).is_file()
