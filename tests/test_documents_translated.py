"""Documents through a real model, from Python and from the command line."""

import gzip
from pathlib import Path

import polib
import pytest

from tests.documents import skeleton, translated
from transformer_cli import Translator, UserError, translate_document, translate_file
from transformer_cli.documents.formats import format_of

SAMPLES = sorted(Path(__file__).with_name("samples").iterdir())
ENGLISH = "I want a beer."


@pytest.fixture(scope="module")
def translator(toy_run):
    return Translator.load(toy_run)


@pytest.fixture(scope="module")
def german(translator):
    return translator.translate([ENGLISH], to="de")[0]


def catalog(language, text, translation=""):
    header = f'msgid ""\nmsgstr "Language: {language}\\n"\n\n'
    return f'{header}msgid "{text}"\nmsgstr "{translation}"\n'


@pytest.mark.parametrize("file", SAMPLES, ids=lambda file: file.name)
def test_a_model_changes_the_words_alone(translator, file):
    text, format = file.read_text(encoding="utf-8"), format_of(file.name)
    result = translate_document(translator, file.read_bytes(), name=file.name, to="de")
    assert result.format == format
    assert result.text != translated(text, format, lambda segments: segments)
    assert skeleton(result.text, format) == skeleton(text, format)


def test_a_two_way_model_follows_the_file_or_else_its_text(translator, german):
    [english] = translator.translate([german], to="en")
    assert translate_document(translator, f"<p>{german}", format="html").text == f"<p>{english}"
    template = translate_document(translator, catalog("", german), format="po").text
    assert polib.pofile(template).metadata["Language"] == "en"
    named = translate_document(translator, catalog("en", ENGLISH, ENGLISH), format="po")
    assert named.warnings == ["found nothing left to translate"]
    with pytest.raises(UserError, match="into fr, but the model translates"):
        translate_document(translator, catalog("fr", ENGLISH), format="po")


def test_a_glossary_applies(translator):
    result = translate_document(translator, ENGLISH, format="markdown", glossary={"beer": "Pi*s"})
    assert "Pi\\*s" in result.text


def test_a_template_does_not_replace_reviewed_translations(translator, german, tmp_path):
    template, output = tmp_path / "a.pot", tmp_path / "de.po"
    template.write_text(catalog("", ENGLISH))
    for _ in range(2):  # our own, unreviewed work may go
        translate_file(translator, template, output)
        assert polib.pofile(output.read_text("utf-8"))[0].msgstr == german
    output.write_text(reviewed := catalog("de", ENGLISH, "Ein Bier, bitte."))
    with pytest.raises(UserError, match="holds 1 reviewed translations that the input lacks"):
        translate_file(translator, template, output)
    assert output.read_text() == reviewed
    translate_file(translator, output, output)
    assert polib.pofile(output.read_text())[0].msgstr == "Ein Bier, bitte."


def test_neither_a_catalog_in_conflict_nor_the_source_is_replaced(translator, tmp_path):
    template, output, page = tmp_path / "a.pot", tmp_path / "de.po", tmp_path / "a.html"
    template.write_text(catalog("", ENGLISH))
    output.write_text(conflict := catalog("de", ENGLISH, "Ein Bier.") + "\n<<<<<<< HEAD\n")
    with pytest.raises(UserError, match=r"cannot be read \(de.po, line"):
        translate_file(translator, template, output)
    page.write_text(ENGLISH)
    with pytest.raises(UserError, match="is also the input"):
        translate_file(translator, page, page)
    assert (output.read_text(), page.read_text()) == (conflict, ENGLISH)


def test_the_command_tells_the_format_or_is_told(cli, toy_run, german, tmp_path):
    page, output = tmp_path / "a.html.gz", tmp_path / "b.html"
    page.write_bytes(gzip.compress(f"<p>{ENGLISH}</p>\r\n".encode()))
    assert cli("translate", "--model", toy_run, "--input", page, "--output", output).returncode == 0
    assert output.read_bytes() == f"<p>{german}</p>\r\n".encode()
    piped = cli("translate", "--model", toy_run, "--format", "json", input=f'["{ENGLISH}"]')
    assert piped.stdout == f'["{german}"]'


def test_the_command_refuses_other_structured_files_unless_told(cli, toy_run, german, tmp_path):
    (file := tmp_path / "a.yaml").write_text(ENGLISH)
    refused = cli("translate", "--model", toy_run, "--input", file)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "--format text" in refused.stderr
    as_text = cli("translate", "--model", toy_run, "--input", file, "--format", "text")
    assert as_text.stdout == german + "\n"
