"""The Python API, on pairs in memory."""

import pytest
import sacrebleu

from tests.test_engines import PAIRS, SOURCES
from transformer_cli import InputError, RunError, Translator, compare, evaluate, train
from transformer_cli.storage.run_folder import RunFolder


def test_pairs_in_memory_train_as_their_file_does(tiny_config, tmp_path):
    from_files = RunFolder(train(tiny_config, tmp_path / "files"))
    for split in "train", "valid":
        lines = (tmp_path / f"{split}.tsv").read_text(encoding="utf-8").splitlines()
        tiny_config["data"][split] = [tuple(line.split("\t")) for line in lines]
    seen = []
    run = RunFolder(train(tiny_config, tmp_path / "memory", on_validation=seen.append))
    assert run.model.weights_file.read_bytes() == from_files.model.weights_file.read_bytes()
    assert [(v.step, v.chrf) for v in seen] == [
        (record["step"], record["chrf"]) for record in run.metrics.read() if "chrf" in record
    ]
    assert [v.step for v in seen] == [6, 12]

    assert train(tiny_config, run.path) == run.path
    tiny_config["data"]["train"].pop()
    with pytest.raises(RunError, match=r"data\.train has other contents"):
        train(tiny_config, run.path)
    with pytest.raises(InputError, match="give its pairs again"):
        train(run.config_file)


def test_evaluate_gives_sacrebleus_scores(toy_run):
    pairs = [(source, target.replace("ein", "das")) for source, target in PAIRS[:80]]
    result = evaluate(toy_run, pairs, beam=2)
    translations = Translator.load(toy_run).translate(SOURCES[:80], beam=2)
    references = [[target for _, target in pairs]]
    assert (result.translations, result.direction) == (translations, ("en", "de"))
    assert result.bleu == pytest.approx(sacrebleu.corpus_bleu(translations, references).score)
    assert result.chrf == pytest.approx(sacrebleu.corpus_chrf(translations, references).score)


def test_compare_takes_other_systems_lines(toy_run):
    ours, copying = compare([toy_run], PAIRS[:80], hypotheses={"copying": SOURCES[:80]})
    assert (ours.model, copying.model) == (str(toy_run), "copying")
    assert copying.bleu < 10 < 90 < ours.bleu
    assert (ours.bleu_p_value, copying.bleu_p_value < 0.01) == (None, True)


@pytest.mark.parametrize("swap", [False, True])
def test_the_other_direction_is_read_in_either_order_without_a_warning(toy_run, caplog, swap):
    pairs = [pair[::-1] if swap else pair for pair in PAIRS[:40]]
    result = evaluate(toy_run, pairs, source="de")
    assert (result.direction, result.bleu > 90) == (("de", "en"), True)
    assert "swapped" not in caplog.text
