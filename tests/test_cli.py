"""The commands, run as a user runs them."""

import gzip
import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.conftest import COMMAND, DATA, needs_posix
from tests.test_engines import PAIRS
from transformer_cli.storage.run_folder import RunFolder

BEER, BIER = "I want a beer.", "Ich möchte ein Bier."


def imported(*arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_help_and_translate_do_without_torch(toy_run):
    assert imported("--help") & {"torch", "ctranslate2", "typer"} == {"typer"}
    translating = imported("translate", "--model", toy_run, "--engine", "ctranslate2", BEER)
    assert translating & {"torch", "babel", "ctranslate2"} == {"ctranslate2"}


@pytest.mark.parametrize(
    ("text", "expected", "direction"),
    [("ich mochte ein bier", BEER, "de to en"), (BEER, BIER, "en to de")],
)
def test_the_latest_run_translates_in_the_direction_of_the_input(
    toy_run, tmp_path, cli, text, expected, direction
):
    shutil.copytree(toy_run, tmp_path / "runs" / "moved")
    result = cli(
        "translate",
        text,
        cwd=tmp_path,
        env={"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
    )
    assert result.stdout == f"{expected}\n"
    assert direction in result.stderr
    assert "moved" in result.stderr


def test_a_file_and_stdin_give_a_line_for_each_line(toy_run, tmp_path, cli):
    text, expected = (
        f"\n{BEER}\r\n  {BEER} {BEER}\n42\n{BEER}",
        f"\n{BIER}\n  {BIER} {BIER}\n42\n{BIER}\n",
    )
    (tmp_path / "in").write_bytes(text.encode("utf-8-sig"))
    cli(
        "translate",
        "--model",
        toy_run,
        "--input",
        "in",
        "--output",
        "out",
        "--beam",
        3,
        cwd=tmp_path,
    )
    assert (tmp_path / "out").read_text(encoding="utf-8") == expected
    assert cli("translate", input=text, env={"TRANSFORMER_MODEL": str(toy_run)}).stdout == expected


def test_warnings_are_given_for_each_line_and_counted(toy_run, tmp_path, cli):
    (tmp_path / "in").write_text(f"{BEER}\nI see Kowalczyk.\n")
    result = cli("translate", "--model", toy_run, "--input", tmp_path / "in", "--json")
    first, second = (json.loads(line)["warnings"] for line in result.stdout.splitlines())
    assert (first, second[0]) == ([], "copied: Kowalczyk")
    assert result.stderr.splitlines()[-1].startswith("Translated 2 lines; warnings: 1 copied")


def test_n_best_json_and_glossary(toy_run, tmp_path, cli):
    (tmp_path / "terms.tsv").write_text("de\ten\nPils\tbeer\n")
    record = json.loads(cli("translate", "--model", toy_run, "--n-best", 3, "--json", BEER).stdout)
    rows = [
        row.split("\t")
        for row in cli("translate", "--model", toy_run, "--n-best", 3, BEER).stdout.splitlines()
    ]
    assert (record["source"], record["translation"], len(rows)) == (BEER, BIER, 3)
    assert [(r["score"], r["translation"]) for r in record["n_best"]] == [
        (float(s), t) for _, s, t in rows
    ]
    assert (
        "Pils"
        in cli("translate", "--model", toy_run, "--glossary", tmp_path / "terms.tsv", BEER).stdout
    )


def test_a_slow_pipe_is_answered_line_by_line_and_a_closed_one_is_quiet(toy_run):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [*COMMAND, "translate", "--model", toy_run], encoding="utf-8", **pipes
    ) as process:
        for line, answer in [("2024", "2024"), (BIER, BEER), (BIER, BEER)]:
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{answer}\n"
        process.stdout.close()
        print(BEER, file=process.stdin, flush=True)
        assert process.stderr.read() == "Translating de to en; --to overrides this.\n"


def test_output_is_whole_or_untouched(toy_run, tmp_path, cli):
    (tmp_path / "in").write_bytes(b"Go.\n" * 9000 + b"\xff\n")
    (tmp_path / "out").write_text("precious")
    assert (
        "line 9001"
        in cli(
            "translate", "--model", toy_run, "--input", "in", "--output", "out", cwd=tmp_path
        ).stderr
    )
    assert (
        cli(
            "translate", "--model", toy_run, "--input", "out", "--output", "./out", cwd=tmp_path
        ).returncode
        == 2
    )
    assert (tmp_path / "out").read_text() == "precious"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in", "out"]


@needs_posix
def test_output_may_be_gzipped_or_stdout(toy_run, tmp_path, cli):
    cli("translate", "--model", toy_run, BEER, "--output", tmp_path / "out.gz")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == f"{BIER}\n"
    with (tmp_path / "log").open("a") as log:
        print("earlier", file=log, flush=True)
        subprocess.run(
            [*COMMAND, "translate", "--model", toy_run, BEER, "--output", "/dev/stdout"], stdout=log
        )
    assert (tmp_path / "log").read_text(encoding="utf-8") == f"earlier\n{BIER}\n"


def sacrebleu(*arguments, cwd):
    command = [sys.executable, "-m", "sacrebleu", *arguments, "-m", "bleu", "chrf", "-w", "3"]
    return subprocess.run(
        command, cwd=cwd, capture_output=True, check=True, encoding="utf-8"
    ).stdout


def test_scores_intervals_and_p_values_equal_the_sacrebleu_commands(toy_run, tmp_path, cli):
    sources, references = zip(*PAIRS[:120], strict=True)
    texts = {
        "test.en": sources,
        "test.de": [r.replace("ein", "das") for r in references],
        "second": [r.replace("e ", "er ") for r in references],
    }
    texts["other"] = [r.replace("Die", "Der").replace("ein ", "das ") for r in references]
    for name, lines in texts.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    cli("translate", "--model", toy_run, "--input", "test.en", "--output", "ours", cwd=tmp_path)
    arguments = (
        "evaluate",
        "test.en",
        "test.de",
        "--model",
        toy_run,
        "--reference",
        "second",
        "--hypotheses",
        "other",
    )
    records = list(map(json.loads, cli(*arguments, "--json", cwd=tmp_path).stdout.splitlines()))

    table = sacrebleu(
        "test.de", "second", "-i", "ours", "other", "--paired-bs", "-f", "text", cwd=tmp_path
    )
    assert re.findall(r"([\d.]+) \([\d.]+ ± ([\d.]+)\)", table) == [
        (f"{record[key]:.3f}", f"{record[f'{key}_margin']:.3f}")
        for record in records
        for key in ("bleu", "chrf")
    ]
    assert re.findall(r"\(p = ([\d.]+)\)", table) == [
        f"{records[1][f'{key}_p_value']:.4f}" for key in ("bleu", "chrf")
    ]
    assert sum(band["sentences"] for band in records[0]["by_length"]) == 120
    plain = json.loads(sacrebleu("test.de", "second", "-i", "ours", "-f", "json", cwd=tmp_path))
    assert [records[0]["signature"], records[0]["chrf_signature"]] == [
        metric["signature"] for metric in plain
    ]
    assert "other: BLEU is" in cli(*arguments, cwd=tmp_path).stdout


def test_evaluate_finds_its_test_set_and_either_column_order(toy_run, cli):
    stored, given = (
        json.loads(cli("evaluate", *corpus, "--model", toy_run, "--to", "en", "--json").stdout)
        for corpus in ([], [DATA / "test.tsv"])
    )
    assert stored == given
    assert stored["bleu"] > 90
    assert stored["sentences"] == 400
    assert 1 < stored["perplexity"] < 1.5


def test_per_pair_scores_tell_a_wrong_translation(toy_run, tmp_path, cli):
    (tmp_path / "a.tsv").write_text(
        f"{BEER}\t{BIER}\n{BEER}\tDer Hund schläft.\n", encoding="utf-8"
    )
    right, wrong = map(
        json.loads,
        cli("evaluate", tmp_path / "a.tsv", "--model", toy_run, "--per-pair").stdout.splitlines(),
    )
    assert (right["target"], right["score"] > -0.5, wrong["score"] < -2) == (BIER, True, True)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train missing.tsv --from en --to de", "missing.tsv: no such file"),
        ("train three two --from en --to de", "3 lines"),
        ("train three latin1 --from en --to de", "latin1, line 2"),
        ("train empty empty --from en --to de", "no sentence pairs"),
        ("train --config toy --set model.n_heads=5", "divisible by n_heads"),
        ("train --config tyo", "the bundled configs are base, multi30k"),
        ("train three three", "--from en --to de"),
        ("translate hello", "no trained model"),
        ("translate hello --beam 0", "beam must be between"),
        ("translate hello --model a --model b", "takes one model"),
        ("translate hello --beam many", "--beam"),
        ("evaluate --model .", "no trained model"),
        ("evaluate three three --hypotheses two", "two has 2 lines but the test set has 3"),
    ],
)
def test_a_mistake_gets_a_short_message_and_leaves_nothing(tmp_path, cli, command, message):
    files = {"three": b"a\nb\nc\n", "two": b"x\ny\n", "latin1": b"x\n\xe4\nz\n", "empty": b""}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    result = cli(*command.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout, "Traceback" in result.stderr) == (2, "", False)
    assert message in result.stderr.splitlines()[-1]
    assert not list(tmp_path.glob("runs/*"))


def test_version_and_completion(cli):
    assert cli("--version").stdout == f"transformer {version('transformer-cli')}\n"
    typed = {"COMP_WORDS": "transformer translate --be", "COMP_CWORD": "2"}
    assert cli(env=typed | {"_TRANSFORMER_COMPLETE": "complete_bash"}).stdout.split() == ["--beam"]


def test_valid_and_test_take_a_table_or_two_aligned_files(tmp_path, cli):
    for name, side in zip(("v.en", "v.de"), zip(*PAIRS[:3], strict=True), strict=True):
        (tmp_path / name).write_text("\n".join(side), encoding="utf-8")
    arguments = [
        "--from",
        "en",
        "--to",
        "de",
        "--valid",
        "v.en",
        "--valid",
        "v.de",
        "--set",
        "training.max_steps=1",
    ]
    cli("train", DATA / "valid.tsv", *arguments, "--test", DATA / "test.tsv", cwd=tmp_path)
    run = RunFolder(tmp_path / "runs" / "valid")
    assert (run.valid.read(), run.test.read()) == (PAIRS[:3], PAIRS)
