"""A model folder translates alone, tells nothing of its corpus or machine, and notices damage."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from subprocess import check_output

import pytest

from tests.conftest import COMMAND, DATA
from tests.test_engines import PAIRS, SOURCES
from transformer_cli import RunError, Translator, train
from transformer_cli.engines.export import export
from transformer_cli.storage.run_folder import find_model

LINES = ["I want 2 beers. See https://a.org/x", *SOURCES[:20]]


@pytest.fixture
def alone(toy_run, tmp_path):
    return shutil.copytree(toy_run / "model", tmp_path / "alone")


@pytest.mark.parametrize("engine", ["ctranslate2", "torch"])
def test_a_copy_and_an_export_translate_as_the_run_does(toy_run, alone, tmp_path, engine):
    export(find_model(toy_run), tmp_path / "exported")
    before = set((tmp_path / "exported").iterdir())
    expected, *others = (
        Translator.load(folder, engine=engine).translate(LINES)
        for folder in (toy_run, alone, tmp_path / "exported")
    )
    assert others == [expected, expected]
    assert set((tmp_path / "exported").iterdir()) == before


def test_it_holds_no_sentence_and_no_path(toy_run, alone):
    content = b"".join(file.read_bytes() for file in alone.rglob("*") if file.is_file())
    sentences = (DATA / "valid.tsv").read_text("utf-8").replace("\n", "\t").split("\t")[:-1]
    private = [str(DATA.parent), str(toy_run.parent), "train.tsv", *sentences, *PAIRS[0]]
    assert [text for text in private if text.encode() in content] == []


@pytest.mark.parametrize("name", ["source.model", "target.model", "model.json"])
@pytest.mark.parametrize(
    "damage",
    [lambda b: None, lambda b: b"", lambda b: b.replace(b"er", b"en", 1), lambda b: b"[]"],
    ids=["missing", "empty", "altered", "other"],
)
def test_a_damaged_file_is_named(alone, name, damage):
    content = damage((alone / name).read_bytes())
    (alone / name).unlink() if content is None else (alone / name).write_bytes(content)
    with pytest.raises(RunError, match=f"{name}: (damaged|No such file)"):
        Translator.load(alone)


def test_weights_of_the_same_shape_from_another_model_are_refused(tiny_config, tmp_path):
    ours = find_model(train(tiny_config, tmp_path / "ours"))
    theirs = find_model(train(tiny_config, tmp_path / "theirs", overrides=["model.n_heads=4"]))
    shutil.copy(theirs.weights_file, ours.weights_file)
    with pytest.raises(RunError, match="belongs to another model"):
        Translator.load(ours.home)


def test_a_finished_run_without_weights_gets_one_message(tiny_config, tmp_path):
    run = train(tiny_config, tmp_path / "run")
    find_model(run).weights_file.unlink()
    for command in lambda: Translator.load(run), lambda: train(tiny_config, run):
        with pytest.raises(RunError, match=r"model\.safetensors is missing.*--restart"):
            command()


def test_of_several_conversions_at_once_one_remains(alone):
    model = find_model(alone)
    for folder in model.conversions():
        shutil.rmtree(folder)
    command = [*COMMAND, "translate", "--model", alone, "--engine", "ctranslate2", "A tea, please."]
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(check_output, [command] * 3)) == {b"Einen Tee, bitte.\n"}
    assert [path for path in alone.iterdir() if path.is_dir()] == [model.conversion_folder("int8")]
