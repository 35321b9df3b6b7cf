"""CTranslate2 against our PyTorch reference, and the converted model's life."""

import os
import re
import shutil
import subprocess
import sys
from ast import literal_eval

import pytest
import torch

from tests.conftest import DATA
from transformer_cli import RunError, Translator, UserError, train
from transformer_cli.device import using_threads
from transformer_cli.engines import Search
from transformer_cli.engines.ctranslate import CTranslate2Engine
from transformer_cli.engines.export import export
from transformer_cli.engines.pytorch import TorchEngine
from transformer_cli.storage.run_folder import find_model

PAIRS = [
    tuple(line.split("\t")) for line in (DATA / "test.tsv").read_text(encoding="utf-8").splitlines()
]
SOURCES = [source for source, _ in PAIRS]

ARCHITECTURES = {
    "post-norm": [],
    "pre-norm, tied": ["model.norm=pre", "model.tie_embeddings=true"],
    "deeper decoder, one head": [
        "model.n_decoder_layers=3",
        "model.n_heads=1",
        "model.ff_dropout=0.1",
    ],
    "odd width": [
        "model.d_model=15",
        "model.n_heads=3",
        "model.n_layers=2",
        "model.n_decoder_layers=1",
    ],
    "words, one vocabulary a side": [
        "vocab.type=word",
        "vocab.shared=false",
        "model.tie_embeddings=true",
    ],
    "biases": ["model.bias=true"],
    "biases, pre-norm, tied": [
        "model={bias: true, norm: pre, tie_embeddings: true, d_model: 16, d_ff: 8}"
    ],
    "characters": ["vocab.type=char"],
    "unigram": ["vocab.type=unigram"],
}


def both(run):
    return [
        Translator.load(run, engine=engine, precision="float32")
        for engine in ("torch", "ctranslate2")
    ]


@pytest.mark.parametrize("settings", ARCHITECTURES.values(), ids=ARCHITECTURES)
def test_every_architecture_converts(tiny_config, tmp_path, settings):
    reference, fast = both(
        train(tiny_config, tmp_path / "run", overrides=[*settings, "training.max_steps=25"])
    )
    expected, actual = reference.translate(SOURCES), fast.translate(SOURCES)
    assert sum(map(str.__eq__, expected, actual)) >= 0.99 * len(SOURCES)
    expected, actual = ([s.log_probability for s in t.score(PAIRS[:50])] for t in (reference, fast))
    assert actual == pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize(("beam", "length_penalty"), [(1, 1.0), (4, 1.0), (4, 0.5)])
def test_both_engines_give_the_same_scores(toy_run, beam, length_penalty):
    expected, actual = (
        t.n_best(SOURCES[:50], beam, length_penalty=length_penalty) for t in both(toy_run)
    )
    # CTranslate2 stops at the first `beam` endings, so now and then it misses a later, better one.
    alike = [(a[0], b[0]) for a, b in zip(actual, expected, strict=True) if a[0].text == b[0].text]
    assert len(alike) >= (50 if beam == 1 else 45)
    # It also shares out the little probability of the tokens that are never written.
    assert [a.score for a, _ in alike] == pytest.approx([b.score for _, b in alike], abs=3e-3)
    for found in expected + actual:
        assert [t.score for t in found] == sorted((t.score for t in found), reverse=True)
        assert len(found) == beam


@pytest.mark.parametrize("beam", [1, 3])
def test_both_engines_give_the_same_attention(toy_run, beam):
    search, attention = Search(beam, attention=True), []
    for translator in both(toy_run):
        sources = translator.tokenizer.encode_sources(SOURCES[:8], translator.languages.direction())
        found = translator.engine.translate(sources, [30] * 8, search)
        attention.append([torch.tensor(best.attention) for [best] in found])
        shapes = [(len(best.ids), len(ids)) for [best], ids in zip(found, sources, strict=True)]
        assert [weights.shape for weights in attention[-1]] == shapes
    torch.testing.assert_close(*attention, atol=1e-3, rtol=0)


def test_slices_that_run_at_once_give_the_same_lines(toy_run, monkeypatch):
    for translator in both(toy_run):
        expected = translator.translate(SOURCES[:100])
        with monkeypatch.context() as patch:
            patch.setattr("transformer_cli.translation.pipeline._SEGMENTS_A_SLICE", 9)
            assert translator.translate(SOURCES[:100]) == expected


def test_int8_is_close_to_float32(toy_run):
    exact, rounded = (
        torch.tensor(
            [
                s.log_probability
                for s in Translator.load(toy_run, engine="ctranslate2", precision=p).score(PAIRS)
            ]
        )
        for p in ("float32", "int8")
    )
    assert (exact - rounded).abs().mean() < 0.02


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU gets torch")
@pytest.mark.parametrize(
    ("precision", "kind"),
    [("auto", CTranslate2Engine), ("int8", CTranslate2Engine), ("bfloat16", TorchEngine)],
)
def test_the_precision_picks_an_engine(toy_run, precision, kind):
    translator = Translator.load(toy_run, precision=precision)
    assert type(translator.engine) is kind
    assert translator.translate(["I want a beer."]) == ["Ich möchte ein Bier."]


@pytest.mark.parametrize("engine", ["ctranslate2", "torch"])
def test_translating_leaves_torchs_threads_alone(toy_run, engine):
    with using_threads(2):
        Translator.load(toy_run, engine=engine).translate(SOURCES)
        assert torch.get_num_threads() == 2


def test_an_impossible_pair_names_the_possible_ones(toy_run):
    with pytest.raises(
        UserError, match="ctranslate2 runs int8 or float32; torch runs float32 or bfloat16"
    ):
        Translator.load(toy_run, engine="torch", precision="int8")


@pytest.fixture
def copied(toy_run, tmp_path):
    return find_model(shutil.copytree(toy_run, tmp_path / "copy"))


def beer(run):
    return Translator.load(run.path, engine="ctranslate2").translate(["I want a beer."])[0]


def test_a_stale_conversion_is_rebuilt(copied):
    model, before = copied.read_model(), copied.conversion_folder("int8")
    torch.nn.init.normal_(model.projection.weight)
    copied.write_weights(model.weights(), step=0)
    assert beer(copied) != "Ich möchte ein Bier."
    assert list(copied.path.glob("ctranslate2-*")) == [copied.conversion_folder("int8")] != [before]


def test_a_damaged_conversion_or_a_read_only_folder_still_translates(copied, monkeypatch):
    folder = copied.conversion_folder("int8")
    intact = (folder / "model.bin").read_bytes()
    for damaged in intact[:1000], intact[:-9000] + bytes(8000) + intact[-1000:]:
        (folder / "model.bin").write_bytes(damaged)
        assert beer(copied) == "Ich möchte ein Bier."
        assert (folder / "model.bin").read_bytes() == intact

    shutil.rmtree(folder)
    make_folder = os.mkdir

    def refuse(path, *arguments):  # permissions would not stop root
        if str(path).startswith(str(copied)):
            raise PermissionError
        make_folder(path, *arguments)

    monkeypatch.setattr(os, "mkdir", refuse)
    assert beer(copied) == "Ich möchte ein Bier."
    assert not folder.exists()


@pytest.mark.parametrize("engine", ["torch", "ctranslate2"])
def test_a_flipped_bit_in_the_weights_is_noticed(copied, engine):
    weights = copied.path / "model.safetensors"
    content = bytearray(weights.read_bytes())
    content[-100] ^= 1
    weights.write_bytes(content)
    with pytest.raises(RunError, match=r"model\.safetensors: damaged"):
        Translator.load(copied.path, engine=engine)


def follow_the_note(folder, call):
    [script] = re.findall(
        r"```python\n(.*)```", (folder / "README.md").read_text(encoding="utf-8"), re.S
    )
    script += (
        f"import sys\nassert not {{'torch', 'transformer_cli'}} & set(sys.modules)\nprint({call})"
    )
    return subprocess.check_output(
        [sys.executable, "-X", "utf8", "-c", script], cwd=folder, encoding="utf-8"
    )


def test_an_export_translates_with_two_libraries_alone(toy_run, tmp_path, cli):
    assert cli("export", "--model", toy_run, "--output", tmp_path / "out").returncode == 0
    call = "translate('I want a beer.'), translate('Ich möchte ein Bier.', 'en')"
    assert follow_the_note(tmp_path / "out", call) == "Ich möchte ein Bier. I want a beer.\n"
    with pytest.raises(UserError, match="exists already"):
        export(find_model(toy_run), tmp_path / "out")


def test_the_exported_script_has_our_length_limit_and_suppressed_tokens(toy_run, tmp_path):
    model = find_model(toy_run)
    export(model, tmp_path / "out")
    # A stand-in for the model, which shows what it is asked to do.
    spy = "type('Spy', (), {'translate_batch': lambda _, *a, **k: print(k) or sys.exit()})()"
    asked = literal_eval(
        follow_the_note(tmp_path / "out", f"(model := {spy}) and translate('Bier ' * 300)")
    )
    assert asked["max_decoding_length"] >= model.languages.max_length(300, ("en", "de")) > 256
    assert asked["suppress_sequences"] == [["<pad>"], ["<unk>"], ["<s>"], ["<reverse>"]]


def test_the_toy_task_is_learnt_with_a_word_vocabulary_for_each_side(tmp_path):
    settings = [
        "data.both_directions=false",
        "data.source_noise=0",
        "vocab={type: word, shared: false}",
        "training.max_steps=200",
        "training.validate_every=200",
    ]
    run = train("toy", tmp_path / "run", overrides=settings)
    translations = Translator.load(run).translate(SOURCES)
    assert sum(
        output == target for output, (_, target) in zip(translations, PAIRS, strict=True)
    ) > 0.9 * len(PAIRS)
    export(find_model(run), tmp_path / "out")
    assert follow_the_note(tmp_path / "out", "translate('A tea, please.')") == "Einen Tee, bitte.\n"
