"""Messages in JSON, Android and ICU: what is translated, and how it is written."""

import json

import pytest

from tests.documents import (
    each_text,
    resources,
    reversing,
    rewrite,
    sample,
    saying,
    sent,
    translated,
)
from transformer_cli.text.segment import OBJECT


@pytest.mark.parametrize(
    "code",
    [
        "%s",
        "%1$s",
        "%(name)s",
        "%-5.2f",
        "%lld",
        "%@",
        "%1",
        "%L1",
        "%name%",
        "%{name}",
        "%<name>s",
        "{name}",
        "{0}",
        "{}",
        "{{name}}",
        "${name}",
        "{x:{w}}",
        "$t(a.b)",
        "$NAME$",
        "$1",
        "@:a.b",
        ":name",
        "&nbsp;",
        "<br/>",
        "<file>",
        "<code>a b</code>",
        "&lt;meta name='a'&gt;",
        "%#@files@",
        "%1$tB",
        "%td",
        "[[name]]",
    ],
)
def test_placeholders_never_reach_the_model_as_text(code):
    text = translated(json.dumps({"a": f"see {code} now"}), "json", each_text(str.swapcase))
    assert json.loads(text) == {"a": f"SEE {code} NOW"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            {
                "a": {
                    "message": "hi",
                    "description": "note",
                    "placeholders": {"p": {"content": "x"}},
                }
            },
            {
                "a": {
                    "message": "HI",
                    "description": "note",
                    "placeholders": {"p": {"content": "x"}},
                }
            },
        ),
        (
            {"a": {"message": "hi", "description": "more"}, "b": "bye"},
            {"a": {"message": "HI", "description": "MORE"}, "b": "BYE"},
        ),
        (
            {"@@locale": "en", "a": "hi", "@a": {"description": "note"}},
            {"@@locale": "de", "a": "HI", "@a": {"description": "note"}},
        ),
        ([{"id": "a", "defaultMessage": "hi"}], [{"id": "a", "defaultMessage": "HI"}]),
    ],
)
def test_json_leaves_notes_for_translators(before, after):
    assert translated(json.dumps(before, indent=3), "json") == json.dumps(after, indent=3)


@pytest.mark.parametrize(
    ("message", "texts"),
    [
        ("MMMM d, yyyy h:mm a", []),
        ("F jS, Y", []),
        ("ltr", []),
        ("translator-credits", []),
        ("I am", ["I am"]),
        ("Do", ["Do"]),
        ("{0} None|{1} One|]1,Inf[ Some|[9,*] Many", ["None", "One", "Some", "Many"]),
        ("{0} likes it | {0} like it", ["{0} likes it", "{0} like it"]),
        ("Read [the terms](/terms) [now]", ["Read the terms [now]"]),
    ],
)
def test_what_a_program_reads_in_a_message_is_not_sent(message, texts):
    assert sent(json.dumps([message]), "json") == texts


def test_a_link_in_a_message_moves_with_its_words():
    assert translated('["see [it](/a)"]', "json", reversing) == '["[IT](/a)SEE"]'


def test_json_escapes_letters_only_if_the_file_did():
    assert translated('{"a": "caf\\u00e9"}', "json", saying("Tür")) == '{"a": "T\\u00fcr"}'
    assert translated('{"a": "door"}', "json", saying("Tür")) == '{"a": "Tür"}'


def test_icu_branches_are_translated_one_by_one():
    message = "See {n, plural, offset:1 =0 {no files} other {# files of {who}}} now"
    text = json.dumps({"a": message})
    assert sent(text, "json") == ["no files", "# files of {who}", f"See {OBJECT} now"]
    expected = "SEE {n, plural, offset:1 =0 {NO FILES} other {# FILES OF {who}}} NOW"
    assert json.loads(translated(text, "json")) == {"a": expected}


def test_an_apostrophe_never_quotes_an_argument():
    french = each_text(lambda _: "Voir l'")
    assert translated('{"a": "See {thing}"}', "json", french) == '{"a": "Voir l’{thing}"}'


def test_unnumbered_arguments_keep_their_order():
    result = rewrite(resources("%s has <b>%d</b>"), reversing, format="android")
    assert result.text == resources("%s HAS <b>%d</b>")
    assert "reorders unnumbered arguments" in result.warnings[0]
    assert translated(resources("%1$s has %2$d"), "android", reversing) == resources(
        "%2$d HAS %1$s"
    )


@pytest.mark.parametrize(
    ("string", "output", "written"),
    [
        ("Hi", 'L\'"a"\\ &\n', 'L\\\'\\"a\\"\\\\ &amp;'),
        ("Hi", "?a  b", "\\?a \\u0020b"),
        ('" Hi "', "it's", '" it\\\'s "'),
        ("\n  Hi\n", "Hallo", "\n  Hallo\n"),
        ("<![CDATA[Hi > you]]>", "a]]>b", "<![CDATA[a]]]]><![CDATA[>b]]>"),
        ("100%% sure", "zu 100% sicher", "zu 100%% sicher"),
        ("100% sure", "zu 100% sicher", "zu 100% sicher"),
    ],
)
def test_android_escapes(string, output, written):
    assert translated(resources(string), "android", saying(output)) == resources(written)


def test_android_leaves_what_is_not_for_readers():
    text = translated(sample("strings.xml"), "android")
    for kept in ">Acme Shop<", ">@string/brand<", ">red<", '<a href="https://example.org">':
        assert text.count(kept) == sample("strings.xml").count(kept)
    assert '<item quantity="other">%d BOOKS</item>' in text
    assert "THE SHOP IS CLOSED ON SUNDAY." in text


def test_a_message_stays_if_the_model_invents_a_placeholder_or_says_nothing():
    for output, warning in ("Hallo %s", "added a placeholder"), (" {} ", "wrote nothing"):
        result = rewrite('{"a": "Hello"}', saying(output), format="json")
        assert result.text == '{"a": "Hello"}'
        assert result.warnings == [
            f"'Hello': left as it is, because the model {warning}"
            + " for it" * ("wrote" in warning)
        ]
