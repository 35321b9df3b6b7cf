import json
import shutil
from pathlib import Path

import pytest
import sacrebleu

from tests.conftest import DATA
from transformer_cli import compare, train
from transformer_cli.cli.scores import as_json, as_text
from transformer_cli.evaluation.overlap import find_overlap
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.direction import Direction

EN_DE = Direction("en", "de")
UNSEEN = [tuple(line.split("\t")) for line in (DATA / "test.tsv").read_text("utf-8").splitlines()]
PROTECTED = [
    ("The 12 guests drink 1,500 beers.", "Die 12 Gäste trinken 1.500 Biere."),
    ("Please write to anna@example.org today.", "Bitte schreibe heute an anna@example.org."),
    ("He draws 水 on the wall.", "Er malt 水 an die Wand."),
]
LEAKED = UNSEEN[:100]


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    """A run that trained, with noise on every source, on pairs that the toy run holds out."""
    data = {"source": "en", "target": "de", "source_noise": 0.99}
    config = {
        "data": data | {"train": LEAKED + PROTECTED, "valid": UNSEEN[-5:]},
        "vocab": {"size": 400, "shared": False},
        "model": {"d_model": 16, "d_ff": 32, "n_heads": 2, "n_layers": 1},
        "training": {"max_steps": 2, "device": "cpu"},
    }
    return train(config, tmp_path_factory.mktemp("runs") / "leaky")


def test_exactly_the_training_pairs_are_found_whatever_augmentation_did(leaky):
    pairs = PROTECTED + UNSEEN[:300]
    assert find_overlap(leaky, pairs, EN_DE) == (set(range(103)), True)


def test_one_side_or_another_form_is_enough(leaky):
    source, target = LEAKED[0]
    pairs = [(source, "Anders."), ("Otherwise.", f"„{target.upper()}“"), UNSEEN[200]]
    assert find_overlap(leaky, pairs, EN_DE).rows == {0, 1}


def test_either_direction_of_a_two_way_run(toy_run):
    trained = (DATA / "train.tsv").read_text("utf-8").splitlines()[7].split("\t")
    pairs = [UNSEEN[0][::-1], tuple(trained[::-1])]
    assert find_overlap(toy_run, pairs, EN_DE.reversed()).rows == {1}


def test_a_version_1_run():
    pairs = [UNSEEN[0], ("The dog sleeps.", "Der Hund schläft.")]
    assert find_overlap(Path(__file__).parent / "runs/v1-finished", pairs, EN_DE) == ({1}, True)


def test_a_parents_examples_count_and_missing_ones_are_admitted(toy_run, leaky, tmp_path):
    parent = RunFolder(shutil.copytree(leaky, tmp_path / "parent"))
    child = RunFolder(shutil.copytree(toy_run, tmp_path / "child"))
    config = child.read_config()
    tuned = config.training.model_copy(update={"init": str(parent.path)})
    child.write_config(config.model_copy(update={"training": tuned}))
    assert find_overlap(child.path, UNSEEN[98:102], EN_DE) == ({0, 1}, True)
    parent.tokens_file.unlink()
    assert find_overlap(child.path, UNSEEN[98:102], EN_DE) == (set(), False)


def test_the_verdict_leaves_out_what_either_model_trained_on(toy_run, leaky):
    results = compare([toy_run, leaky], UNSEEN[70:130])
    alone = compare([toy_run, leaky], UNSEEN[100:130])
    assert [result.trained_on for result in results] == [0, 30]
    for result, fair in zip(results, alone, strict=True):
        assert (result.bleu_p_value, result.chrf_p_value) == (fair.bleu_p_value, fair.chrf_p_value)
        references = [[target for _, target in UNSEEN[100:130]]]
        chrf = sacrebleu.corpus_chrf(result.translations[30:], references).score
        assert json.loads(as_json(result))["unseen"]["chrf"] == pytest.approx(chrf)
    text = as_text(results)
    assert f"Of the 60 test sentences, {leaky} trained on 30." in text
    assert f"Compared with {toy_run} on the other 30," in text
    assert text.splitlines()[-2:] == as_text(alone).splitlines()[-2:]


def test_there_is_no_verdict_without_enough_unseen_sentences(toy_run, leaky):
    results = compare([leaky, toy_run], UNSEEN[80:105])
    assert (results[1].unseen, results[1].bleu_p_value) == (None, None)
    assert "Too few others are left" in as_text(results)
    assert "is real" not in as_text(results)


def test_a_bare_model_folder_cannot_be_checked(toy_run, leaky, tmp_path):
    bare = RunFolder(leaky).model.copy_to(tmp_path).path
    results = compare([toy_run, bare], LEAKED[:25])
    assert [result.training_data_checked for result in results] == [True, False]
    assert f"fair only if the test sentences are new to {bare}," in as_text(results)
