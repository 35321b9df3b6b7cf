"""What a run makes of a second corpus, a model to start from, and a glossary with rivals."""

import logging

import pytest

from tests.test_language_filter import PAIRS, swapped
from transformer_cli import InputError, train
from transformer_cli.corpora.dataset import CorpusRecord
from transformer_cli.corpora.terms import read_terms
from transformer_cli.storage.run_folder import RunFolder


def test_a_corpus_with_nothing_new_gets_a_note(tiny_config, tmp_path, caplog):
    caplog.set_level(logging.INFO, "transformer_cli")
    tiny_config["data"]["train"] = [{"pairs": PAIRS[:100]}, {"pairs": PAIRS[:20], "weight": 3}]
    run = RunFolder(train(tiny_config, tmp_path / "run"))
    assert CorpusRecord.read(run).sizes[1] == 0
    assert "adds nothing" in caplog.text


def test_a_validation_set_in_the_other_order_is_named(tiny_config, tmp_path):
    rows = map("\t".join, swapped(PAIRS[:20]))
    (tmp_path / "valid.tsv").write_text("\n".join(rows), "utf-8")
    with pytest.raises(InputError, match=r"valid\.tsv has .* other order than .*train\.tsv"):
        train(tiny_config, tmp_path / "run")


def test_a_corpus_in_the_other_order_than_its_parent_is_named(toy_run, tmp_path):
    config = {
        "data": {"source": "en", "target": "de", "train": swapped(PAIRS[:50])},
        "training": {"init": str(toy_run), "max_steps": 1},
    }
    with pytest.raises(InputError, match="other order than the model to start from"):
        train(config, tmp_path / "run")


def test_a_term_takes_its_first_translation(tmp_path, caplog):
    caplog.set_level(logging.INFO, "transformer_cli")
    (tmp_path / "terms.tsv").write_text("beer\tPils\ndog\tHund\nbeer\tBier\n")
    assert read_terms([tmp_path / "terms.tsv"], "en", "de") == {"beer": "Pils", "dog": "Hund"}
    assert "'beer' is 'Pils' and not 'Bier'" in caplog.text
