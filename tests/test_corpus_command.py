import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from transformer_cli.cli import app
from transformer_cli.errors import UserError


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.tsv").write_text("Hi.\tGrüß dich.\nHi.\tGrüß dich.\nGo.\t\nThanks.\tDanke.\n", "utf-8")
    return lambda line: CliRunner().invoke(app, f"corpus {line}", catch_exceptions=False).stdout


def test_the_report_shows_pairs_drops_and_lengths(run):
    report = run("a.tsv --from en --to de")
    assert "  en: Hi.\n  de: Grüß dich.\n" in report
    assert "Dropped as empty: 1, such as\n  en: Go.\n" in report
    assert "in de: min 6, median 6, p95 10, max 10" in report
    assert report.endswith("Kept 2 of 4 pairs; dropped 1 duplicate, 1 empty.\n")


def test_the_output_is_a_clean_corpus(run):
    report = json.loads(run("a.tsv --from de --to en --columns 2,1 --json --output b.jsonl"))
    assert (report["read"], report["kept"]) == (4, 2)
    assert report["dropped"] == {"duplicate": 1, "empty": 1}
    first_line = Path("b.jsonl").read_text("utf-8").splitlines()[0]
    assert json.loads(first_line) == {"translation": {"en": "Hi.", "de": "Grüß dich."}}
    assert json.loads(run("b.jsonl --from en --to de --json"))["dropped"] == {}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.tsv --from en --to de --output ./a.tsv", "also the input"),
        ("a.tsv --from en --to EN", "both 'en'"),
        ("a.tsv empty.csv --from en --to de --output b.jsonl", "no sentence pairs in empty.csv"),
    ],
)
def test_a_mistake_writes_nothing(run, line, message):
    Path("empty.csv").touch()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(UserError, match=message):
        run(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
