"""Monolingual text, back-translated by the run's own model or translated by a teacher."""

import shutil
from itertools import pairwise
from statistics import fmean

import pytest

from tests.test_resume import crash_at, history, weights
from tests.word_languages import config, corpus, pairs, sentences, share_right
from transformer_cli import ConfigError, RunError, Translator, evaluate, train
from transformer_cli.config.corpus import Corpus
from transformer_cli.corpora.dataset import Dataset
from transformer_cli.corpora.monolingual import read_sentences
from transformer_cli.errors import InputError
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.storage.tensor_file import read_tensors
from transformer_cli.text.vocabulary import END, START
from transformer_cli.training import step, synthesis


def write(file, lines):
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(file)


def with_mono(folder, **training):
    data = {
        "source": "en",
        "target": "de",
        "train": pairs("en", "de", 0, 100),
        "valid": pairs("en", "de", 100, 110),
        "test": pairs("en", "de", 110, 120),
        "mono": {"DE": write(folder / "mono.de", sentences("de", 100, 300))},
    }
    return config(data, **training)


def synthetic_ids(run):
    """Each example's source, then its target."""
    arrays = read_tensors(run.synthetic_file)[0]
    return [ids.tolist() for ids in arrays["tokens"].split(arrays["lengths"].flatten().tolist())]


def synthetic_texts(run):
    return run.model.tokenizer.decode(synthetic_ids(run))


def crash_in_chunk(monkeypatch, number):
    """The translator that writes synthetic pairs dies in its call of this number."""
    count = iter(range(1, number))

    def n_best(self, lines, n, **options):
        if len(lines) >= 50 and next(count, None) is None:
            raise SystemExit
        return real(self, lines, n, **options)

    real = Translator.n_best
    monkeypatch.setattr(Translator, "n_best", n_best)


def test_synthetic_examples_are_back_translations_of_what_is_not_held_out(tmp_path):
    run = RunFolder(tmp_path / "run")
    crash_at(with_mono(tmp_path, max_steps=400), run.path, 85)
    sides = synthetic_ids(run)
    assert all(source[-1] == END for source in sides[::2])
    assert fmean(source[0] == START for source in sides[::2]) == pytest.approx(1 / 3, abs=0.05)
    texts = [text.lower().rstrip(".") for text in synthetic_texts(run)]
    truth = {de.lower()[:-1]: en[:-1] for en, de in pairs("en", "de", 120, 300)}
    found = {de: en for en, de in zip(texts[::2], texts[1::2], strict=True) if de in truth}
    assert sum(found.get(de) == en for de, en in truth.items()) > 0.8 * len(truth)
    assert sorted(run.mono.read()["de"]) == sorted(sentences("de", 120, 300))
    assert run.model.languages.directions == [("en", "de")]
    assert evaluate(run.path, pairs("en", "de", 290, 310), engine="torch").trained_on == 10


def test_a_run_that_dies_in_each_stage_ends_as_if_unbroken(tmp_path, monkeypatch):
    settings = with_mono(tmp_path, max_steps=40, checkpoint_every=3, subword_dropout=0.1)
    unbroken, run = train(settings, tmp_path / "unbroken"), tmp_path / "run"
    crash_at(settings, run, 5)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        crash_in_chunk(patch, 2)
        train(settings, run)
    for last_step in 9, 17, 30:
        crash_at(settings, run, last_step)
    train(settings, run)
    assert (weights(run), history(run)) == (weights(unbroken), history(unbroken))
    rates = [record["learning_rate"] for record in history(run) if "loss" in record]
    assert sum(a > b < c for a, b, c in zip(rates, rates[1:], rates[2:], strict=False)) == 2
    assert not RunFolder(run).synthetic_file.exists()
    write(tmp_path / "mono.de", sentences("de", 100, 299))
    with pytest.raises(RunError, match=r"data\.mono has other contents"):
        train(settings, run)


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    settings = config({"train": [corpus("en", "de", 300, 700)]}, max_steps=80)
    return train(settings, tmp_path_factory.mktemp("teacher") / "run")


def student(folder, teacher, **training):
    mono = {"en": write(folder / "text.en", sentences("en", 0, 300))}
    return config({"source": "en", "target": "de", "mono": mono}, teacher=teacher, **training)


def test_a_student_needs_no_corpus_and_no_sentence_is_translated_twice(
    teacher, tmp_path, monkeypatch
):
    copy = shutil.copytree(teacher, tmp_path / "teacher")
    settings, run = student(tmp_path, copy, max_steps=80), tmp_path / "run"
    for _ in range(2):  # there are three chunks, so the second try must not begin afresh
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            crash_in_chunk(patch, 2)
            train(settings, run)
    [file] = RunFolder(run).teacher_files
    assert len(file.read_bytes().splitlines()) == 64 + 128
    file.write_bytes(file.read_bytes() + b'{"source": "half a li')
    crash_at(settings, run, 5)
    assert len(file.read_bytes().splitlines()) == 300
    shutil.rmtree(copy)
    assert share_right(Translator.load(train(settings, run)), "en", "de") > 0.9


def test_real_pairs_validate_and_the_teacher_gets_their_sources_too(teacher, tmp_path):
    settings = student(tmp_path, teacher, max_steps=1)
    real = [(en, de.replace("Hund", "Köter")) for en, de in pairs("en", "de", 400, 600)]
    settings["data"]["train"] = real
    run = RunFolder(train(settings, tmp_path / "run"))
    assert len(run.valid.read()) == 8 and set(run.valid.read()) < set(real)
    assert len(run.teacher_files[0].read_bytes().splitlines()) == 500


def test_each_sentence_of_a_held_out_line_stays_out(teacher, tmp_path):
    held_out = pairs("en", "de", 200, 220)
    joined = [(f"{a} {c}".title(), f"{b} {d}".title()) for (a, b), (c, d) in pairwise(held_out)]
    for language, side in ("en", 0), ("de", 1):
        text = [*map(str.title, sentences(language, 120, 230)), *(pair[side] for pair in joined)]
        settings = with_mono(tmp_path, max_steps=1, teacher=teacher)
        settings["data"] |= {"test": joined, "mono": {language: write(tmp_path / "text", text)}}
        run = RunFolder(train(settings, tmp_path / language))
        dataset, tokenizer = Dataset(run, run.model.tokenizer), run.model.tokenizer
        seen = tokenizer.decode([dataset[i][0] for i in range(len(dataset))])
        seen += (run.mono.read() or {}).get("de", [])
        assert len(set(text[:80]) & set(seen)) > 40  # cleaning may drop a poor translation
        assert {pair[side].title() for pair in held_out}.isdisjoint(seen)


def test_a_one_way_parent_learns_to_back_translate_and_keeps_its_validation_set(teacher, tmp_path):
    data = with_mono(tmp_path)["data"]
    data["mono"] = {"de": write(tmp_path / "text", sentences("de", 120, 700))}
    budget = {"init": teacher, "max_steps": 300, "batch_tokens": 300, "learning_rate": 0.01}
    run = RunFolder(tmp_path / "run")
    crash_at({"data": data, "training": budget}, run.path, 65)
    sources = " ".join(synthetic_texts(run)[::2])
    assert sources.count("dog") > 100 > 10 * sources.count("Hund")
    assert {de for _, de in run.parent_valid.read()}.isdisjoint(run.mono.read()["de"])


def test_a_failed_restart_keeps_the_teachers_work(teacher, tmp_path):
    settings = student(tmp_path, teacher, max_steps=1)
    run = RunFolder(train(settings, tmp_path / "run"))
    before = run.teacher_files
    write(tmp_path / "text.en", sentences("de", 0, 50))
    with pytest.raises(InputError, match="looks like de, not en"):
        train(settings, run.path, restart=True)
    assert run.teacher_files == before
    write(tmp_path / "text.en", sentences("en", 0, 50))
    train(settings, run.path, restart=True)
    assert len(run.teacher_files) == 1 and run.teacher_files != before


def test_translating_stops_before_the_deadline(teacher):
    chunks = synthesis.growing_chunks(sentences("en", 0, 300))
    translator = Translator.load(teacher)
    found = synthesis.translated(translator, translator.languages.directions[0], chunks, deadline=0)
    assert list(map(len, found)) == [64]


def test_paragraphs_blank_lines_and_repeats_give_the_same_sentences(tmp_path):
    lines = [
        "\ufeffEin Hund bellt. Es regnet am 3. Mai.\r",
        "",
        "---",
        "Ein Hund bellt.",
        "Ja. Nein.",
    ]
    texts = [Corpus(files=write(tmp_path / "text", lines))]
    found = read_sentences(texts, "de", held_out={"Ja. Nein."})
    assert list(found) == ["Ein Hund bellt.", "Es regnet am 3. Mai."]


@pytest.mark.parametrize(
    ("mono", "error", "message"),
    [
        ({"en": "en.txt"}, ConfigError, "give a --teacher"),
        ({"fr": "en.txt"}, ConfigError, "mono has 'fr', but the languages are en, de"),
        ({"de": "pairs.tsv"}, ConfigError, "not one file of plain text"),
        ({"de": "en.txt"}, InputError, "en.txt looks like en, not de"),
        ({"de": "empty.txt"}, InputError, "empty.txt has no sentences"),
        ({"de": "absent.txt"}, InputError, "absent.txt: no such file"),
    ],
)
def test_monolingual_text_that_cannot_help_is_refused(tmp_path, monkeypatch, mono, error, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "en.txt", sentences("en", 200, 300))
    write(tmp_path / "empty.txt", ["", " "])
    settings = with_mono(tmp_path)
    settings["data"]["mono"] = mono
    with pytest.raises(error, match=message):
        train(settings, "run")
    assert not (tmp_path / "run").exists()


def test_the_command_takes_text_and_a_teacher(cli, teacher, tmp_path):
    write(tmp_path / "text.en", sentences("en", 0, 100))
    command = ["train", "--mono", "en=text.en", "--teacher", teacher, "--from", "en"]
    done = cli(*command, "--to", "de", "--set", "training.max_steps=1", cwd=tmp_path)
    assert done.returncode == 0 and RunFolder(tmp_path / "runs" / "text").outcome.read()
    refused = cli(*command, "--to", "fr", "--out", "other", cwd=tmp_path)
    assert refused.returncode == 2 and "teacher" in refused.stderr and "to 'fr'" in refused.stderr


def test_a_pretrained_model_needs_the_reverse_direction_and_scores_every_token(
    tiny_pretrained, tmp_path, monkeypatch
):
    monkeypatch.setattr(step, "choose_shortlist", None)  # it would lack the text's own tokens
    data, budget = with_mono(tmp_path)["data"], {"max_steps": 5, "batch_tokens": 200}
    data["mono"] = {"de": write(tmp_path / "text", sentences("de", 120, 130))}
    with pytest.raises(ConfigError, match="--mono needs the reverse direction"):
        train({"data": data, "training": budget | {"init": tiny_pretrained("t5")}}, tmp_path / "t5")
    settings = {"data": data, "training": budget | {"init": tiny_pretrained("m2m100")}}
    assert RunFolder(train(settings, tmp_path / "run")).outcome.read()["steps"] == 5
