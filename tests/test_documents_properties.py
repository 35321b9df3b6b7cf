"""What holds for every document and any model.

DOCUMENTS=DIR adds the files in DIR, and the examples in DIR/commonmark-spec.txt.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.documents import hostile, identity, meaning, rewrite, shouting, skeleton, translated
from transformer_cli.documents.formats import format_of

FOLDERS = [Path(__file__).with_name("samples"), *map(Path, filter(None, [os.getenv("DOCUMENTS")]))]
FILES = [file for folder in FOLDERS for file in sorted(folder.rglob("*.*"))]
SEEDS = range(int(os.getenv("SEEDS", "40")))


def load(file):
    """The text, its format and its target language. Translations are removed from real files."""
    text = file.read_text(encoding="utf-8-sig")
    format = "markdown" if file.suffix == ".txt" else format_of(file.name, text)
    if file.parent != FOLDERS[0] and format == "xliff":
        text = re.sub(r"<target.*?</target>", "", text, flags=re.DOTALL)
    if file.suffix == ".po":
        header, _, body = text.partition("\n\n")
        text = header + "\n\n" + re.sub(r'(?m)^(msgstr\S*) ".*(\n".*)*', r'\1 ""', body)
    return text, format, "fr" if ".fr." in file.name else "de"


samples = pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)


@samples
@pytest.mark.parametrize("translate", [identity, shouting], ids=["identity", "capitals"])
def test_the_meaning_stays(file, translate):
    text, format, target = load(file)
    result = rewrite(text, translate, ("en", target), format=format)
    assert meaning(result.text, format) == meaning(text, format)
    assert not result.warnings
    assert translate is identity or result.text != translated(text, format, identity, target)


@samples
def test_text_that_the_model_leaves_keeps_its_bytes(file):
    text, format, target = load(file)
    if format not in ("po", "xliff"):  # those gain translations
        assert translated(text, format, identity, target) == re.sub(
            r"(?i)(?<=<html lang=)\S+(?=>)", '"de"', text
        )


@samples
def test_no_output_changes_the_structure(file):
    text, format, target = load(file)
    expected = skeleton(text, format)
    for seed in SEEDS[: 1 + 1_000_000 // len(text)]:
        assert skeleton(translated(text, format, hostile(seed), target), format) == expected, seed


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize(
    "file", [file for file in FILES if ".po" in file.suffix], ids=lambda f: f.name
)
def test_msgfmt_accepts_any_output(file):
    text, _, _ = load(file)
    for seed in SEEDS:
        target = ["de", "ru", "ja", "ar", "fr"][seed % 5] if file.suffix == ".pot" else "de"
        catalog = translated(text, "po", hostile(seed), target)
        command = ["msgfmt", "--check", "--use-fuzzy", "--output-file", os.devnull, "-"]
        result = subprocess.run(command, input=catalog.encode(), capture_output=True)
        assert result.returncode == 0, (seed, result.stderr.decode())


@samples
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_line_ends_and_byte_order_marks_stay(file, line_end, encoding):
    text, format, target = load(file)
    saved = text.replace("\n", line_end).encode(encoding)
    mark = "\ufeff" * (encoding != "utf-8" and format != "po")
    clean = translated(text.encode(), format, target=target)
    assert translated(saved, format, target=target) == mark + clean.replace("\n", line_end)


@pytest.mark.skipif(len(FOLDERS) == 1, reason="needs DOCUMENTS=DIR")
def test_every_commonmark_example():
    specification = (FOLDERS[1] / "commonmark-spec.txt").read_text(encoding="utf-8")
    examples = re.findall(r"(?ms)^`{32} example\n(.*?)^\.\n", specification.replace("→", "\t"))
    assert len(examples) > 600
    failures = []
    for text in examples:
        assert translated(text, "markdown", identity) == text
        checks = [(meaning, shouting), *((skeleton, hostile(seed)) for seed in SEEDS)]
        for view, translate in checks:
            result = translated(text, "markdown", translate)
            if view(result, "markdown") != view(text, "markdown"):
                failures.append(f"{view.__name__}: {text!r} became {result!r}")
                break
    assert not failures, "\n".join(failures)
