"""Translated documents as corpora and glossaries."""

import json
from pathlib import Path

import pytest

from tests.documents import translated
from transformer_cli.config_file import load_corpora
from transformer_cli.corpora.reading import read_pairs
from transformer_cli.corpora.terms import read_terms
from transformer_cli.errors import InputError

SAMPLES = Path(__file__).with_name("samples")

CATALOG = r"""msgid ""
msgstr "Language: de_DE\nPlural-Forms: nplurals=2; plural=n != 1;\n"

msgid "Read <b>%(title)s</b>\nnow"
msgstr "Lies <b>%(title)s</b>\njetzt"

#, fuzzy
msgid "Close"
msgstr "Nah"

msgid "Open"
msgstr ""

msgid "a day"
msgid_plural "days"
msgstr[0] "ein Tag"
msgstr[1] "Tage"

#~ msgid "Old"
#~ msgstr "Alt"
"""
PAIRS = [("Read %(title)s now", "Lies %(title)s jetzt"), ("a day", "ein Tag"), ("days", "Tage")]


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(files, source="en", target="de"):
        for name, text in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
        return [p for c in load_corpora(list(files)) for p in read_pairs(c, source, target)]

    return read


def subtitles(*cues):
    return "".join(
        f"{number}\n00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{text}\n\n".replace(".", ",", 2)
        for number, (start, end, text) in enumerate(cues, 1)
    )


def test_po_gives_its_reviewed_entries_in_either_direction(corpus):
    assert corpus({"a.po": CATALOG, "b.po": CATALOG}) == 2 * PAIRS
    assert corpus({"a.po": CATALOG}, "German", "en") == [(b, a) for a, b in PAIRS]
    with pytest.raises(InputError, match="its languages include de_DE, not en and fr"):
        corpus({"a.po": CATALOG}, "en", "fr")


def test_po_pairs_each_plural_form_with_the_source_that_it_serves(corpus):
    header = 'msgid ""\nmsgstr "Plural-Forms: nplurals=1; plural=0;\\n"\n'
    entry = 'msgid "a day"\nmsgid_plural "%d days"\nmsgstr[0] "%d日"\n'
    assert corpus({"a.po": header + entry}, "en", "ja") == [("%d days", "%d日")]


@pytest.mark.parametrize(
    ("name", "pairs"),
    [("units-1.2.xlf", [("Good day", "Guten Tag")]), ("units-2.0.xlf", [("Yes", "Ja")])],
)
def test_our_own_translations_are_no_corpus_until_they_are_reviewed(corpus, name, pairs):
    ours = translated((SAMPLES / name).read_text("utf-8"), "xliff")
    assert corpus({name: ours}) == pairs
    reviewed = ours.replace("needs-review-translation", "final").replace('"initial"', '"reviewed"')
    assert {
        ("Press the red button or wait for %s.", "PRESS THE RED BUTTON OR WAIT FOR %s."),
        ("It is very fast, says Acme Rail.", "IT IS VERY FAST, SAYS Acme Rail."),
    } & set(corpus({name: reviewed}))
    with pytest.raises(InputError, match="holds no reviewed translations"):
        corpus({"a.po": translated((SAMPLES / "messages.pot").read_text("utf-8"), "po")})


def test_json_files_are_paired_by_key_and_tables_stay_alone(corpus):
    plural = "{n, plural, one {%s} other {# %s}}"
    files = {
        "records.json": '{"en": "No", "de": "Nein"}\n{"en": "Yes", "de": "Ja"}\n',
        "en.json": {"en": {"a": {"b": "Dog"}, "new": "Cat", "n": plural % ("a day", "days")}},
        "de.json": {"de": {"n": plural % ("ein Tag", "Tage"), "a": {"b": "Hund"}}},
    }
    assert corpus(files) == [
        ("No", "Nein"),
        ("Yes", "Ja"),
        ("Dog", "Hund"),
        ("a day", "ein Tag"),
        ("{n} days", "{n} Tage"),
    ]
    assert read_terms(["en.json", "de.json"], "en", "de")["Dog"] == "Hund"


def test_two_files_that_each_hold_both_languages_are_not_paired_by_key(corpus):
    with pytest.raises(InputError, match="holds both languages"):
        corpus({name: {"en": {"a": "Dog"}, "de": {"a": "Hund"}} for name in ("a.json", "b.json")})


def test_android_files_are_paired_by_name(corpus):
    english = (SAMPLES / "strings.xml").read_text("utf-8")
    german = translated(english, "android").replace("<item>MONDAY</item>", "<item>A</item>" * 2)
    pairs = corpus({"values/strings.xml": english, "values-de/strings.xml": german})
    assert [text for text, _ in pairs] == [
        'Don\'t say "no". Write to us @ home & wait\u00a0here',
        "It's here",
        "Welcome to &app;, dear old friend %1$s!",
        "Read the terms first.",
        "Read this for 100% of %d days.",
        "The shop is closed on Sunday.",
        "",
        "%d book",
        "%d books",
    ]
    assert all(text.casefold() == other.casefold() for text, other in pairs)


ENGLISH = subtitles(
    (1, 3, "When I came home,"),
    (3, 5, "the <i>dog</i> was asleep."),
    (8, 9, "[door slams]"),
    (12, 16, "I was tired and I went to bed."),
    (20, 24, "- Who is there?\n- A good friend."),
)
GERMAN = subtitles(
    (1.2, 5.3, "Als ich heimkam,\nschlief der Hund."),
    (12, 14, "Ich war müde."),
    (14, 16.2, "Ich ging ins Bett."),
    (20, 22, "Wer ist da?"),
    (22, 24, "Ein guter Freund."),
)


def test_subtitles_are_paired_by_time(corpus):
    assert corpus({"a.en.srt": ENGLISH, "a.de.vtt": "WEBVTT\n\n" + GERMAN}) == [
        ("When I came home, the dog was asleep.", "Als ich heimkam, schlief der Hund."),
        ("I was tired and I went to bed.", "Ich war müde. Ich ging ins Bett."),
        ("Who is there?", "Wer ist da?"),
        ("A good friend.", "Ein guter Freund."),
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.srt": ENGLISH, "b.srt": GERMAN.replace("00:00:", "00:01:")}, "not in step"),
        ({"a.de.srt": GERMAN, "a.en.srt": ENGLISH}, "give the en file first"),
        ({"values-de/s.xml": "", "values/s.xml": ""}, "give the en file first"),
        ({"de/app.json": {"a": "b"}, "en/app.json": {"a": "b"}}, "give the en file first"),
        ({"a.srt": ENGLISH}, "holds one language"),
        ({"a.srt": ENGLISH, "b.txt": GERMAN}, "do not make a corpus"),
        ({"a.json": {"a": "Dog"}, "b.json": {"b": "Hund"}}, "no key in common"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(corpus, files, message):
    with pytest.raises(InputError, match=message):
        corpus(files)
