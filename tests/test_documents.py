"""Telling a document's format and encoding, and refusing what is past the limits."""

import json

import pytest

from tests.documents import catalog, identity, resources, srt, translated
from transformer_cli.documents import source
from transformer_cli.documents.formats import format_of
from transformer_cli.errors import InputError, UserError


@pytest.mark.parametrize(
    ("name", "head", "format"),
    [
        ("de.PO", "", "po"),
        ("a.pot.gz", "", "po"),
        ("strings.xml", "<?xml version='1.0'?><!-- <a> --><resources>", "android"),
        ("export.xml", "<xliff>", "xliff"),
        ("README.md", "", "markdown"),
        ("news.pl", "Dzień dobry", "text"),
        ("notes.txt", "{name} is here\n", "text"),
        ("notes", "<b>Hello</b>", "text"),
    ],
)
def test_the_format_follows_the_name(name, head, format):
    assert format_of(name, head.encode()) == format


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("a.yaml", "a: b"),
        ("a.docx", ""),
        ("a.xml", "<project>"),
        ("a.ts", "<?xml"),
        ("a.txt", srt("Hi")),
    ],
)
def test_other_structured_files_are_refused(name, head):
    with pytest.raises(InputError, match="--format text"):
        format_of(name, head.encode())
    assert format_of(name, head.encode(), "text") == "text"


def test_an_unknown_format_is_named():
    with pytest.raises(UserError, match="unknown format 'word'; choose among auto, text, po"):
        format_of("a", chosen="word")


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("po", catalog('msgid "é"\nmsgstr "é"', "Content-Type: text/plain; charset=ISO-8859-1\\n")),
        ("android", f'<?xml version="1.0" encoding="ISO-8859-1"?>{resources("é")}'),
        ("html", '<meta http-equiv=Content-Type content="text/html; charset=ISO-8859-1">“é”'),
    ],
)
def test_a_declared_encoding_is_read_and_then_says_utf8(format, text):
    expected = translated(text.replace("ISO-8859-1", "UTF-8"), format, identity)
    assert translated(text.encode("cp1252"), format, identity) == expected


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("po", catalog('msgid "a\nmsgstr ""'), "line 4: not valid PO"),
        ("po", catalog('msgid "a"'), "line 4: not valid PO"),
        ("po", catalog("", "Plural-Forms: nplurals=2; plural=n/0;"), "Plural-Forms is not valid"),
        ("xliff", "<xliff>\n<file></xliff>", r"line 2: not valid XML \(mismatched tag"),
        ("xliff", "<tmx/>", "root element is <tmx>"),
        ("android", "<manifest/>", "root element is <manifest>"),
        ("json", '{\n"a": "b",\n}', "not valid JSON"),
        ("json", '{"a": "{n, plural, one {a}"}', "not a valid ICU message"),
        ("srt", "Hello", "holds no subtitles"),
        ("srt", srt("a", "b").replace("02,000 -->", "02,000 ->"), "line 6: expected two times"),
        ("markdown", b"a\n\xe9", "line 2: not UTF-8"),
        ("json", "[" * 101 + "]" * 101, "limit of 100 levels"),
        ("json", "[" * 100_000, "limit of 100 levels"),
        ("json", json.dumps(["{a, select, b {" * 21 + "}}" * 21]), "limit of 20 levels"),
        ("android", "<a>" * 100_000, "limit of 100 levels"),
        ("html", "<div>" * 513, "limit of 512 levels"),
        ("html", "<b>a" * 101, "limit of 100 levels"),
        ("markdown", ">" * 10_000, "limit of 100 levels"),
        ("markdown", "*a " * 101 + "b* " * 101, "limit of 100 levels"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_the_reason(format, text, message):
    with pytest.raises(InputError, match=f"^the document.*{message}"):
        translated(text, format)


def test_the_deepest_nesting_allowed_is_translated():
    html = "<div>" * 400 + "<b>a" * 100 + "</b>" * 100
    assert translated(html, "html") == html.replace("a", "A")
    assert translated(">" * 99 + " a", "markdown") == ">" * 99 + " A"
    assert translated("![" * 300 + "a" + "](u)" * 300, "markdown").count("A") <= 1


def test_a_file_past_the_size_limit_is_refused():
    with pytest.raises(InputError, match="limit of 50 MB"):
        translated(bytes(source.MAX_BYTES + 1), "html")
