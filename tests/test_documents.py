"""Each format: what is translated, what stays, and how the model's words are written."""

import gettext
import json
import re
from pathlib import Path

import html5lib
import polib
import pytest
from lxml import etree

from tests.documents import SYNTAX, each_text, identity, rendered, rewrite, sent, translated
from transformer_cli.documents import source
from transformer_cli.documents.document import reviewed_pairs
from transformer_cli.documents.formats import format_of
from transformer_cli.errors import InputError, UserError
from transformer_cli.text.segment import OBJECT, Segment

reversing = each_text(str.upper, list.reverse)


def sample(name):
    return (Path(__file__).with_name("samples") / name).read_text(encoding="utf-8")


def saying(text):
    return lambda segments: [Segment(text) for _ in segments]


def catalog(body, header=""):
    return f'msgid ""\nmsgstr "Language: de\\n{header}"\n\n{body}\n'


def resources(string):
    return f'<resources><string name="a">{string}</string></resources>'


def srt(*texts):
    cue = "{0}\n00:00:0{0},000 --> 00:00:0{0},900\n{1}\n\n"
    return "".join(cue.format(number, text) for number, text in enumerate(texts, 1))


# PO


def test_po_fills_only_what_is_empty_and_marks_it():
    body = (
        '# Checked.\nmsgid "Yes"\nmsgstr "Ja"\n\n#, fuzzy\nmsgid "No"\nmsgstr "Nee"\n\n'
        '#: a.c:1\n#, c-format\nmsgid "Buy %d"\nmsgstr ""\n\n'
        '#| msgid "Shut"\nmsgctxt "door"\nmsgid "Close"\nmsgstr ""\n\n#~ msgid "Old"\n#~ msgstr ""'
    )
    header = "MIME-Version: 1.0\\nContent-Type: text/plain\\nContent-Transfer-Encoding: 8bit\\n"
    expected = (
        body.replace("#, c-format", "#, fuzzy, c-format")
        .replace('%d"\nmsgstr ""', '%d"\nmsgstr "BUY %d"')
        .replace("#|", "#, fuzzy\n#|")
        .replace('"Close"\nmsgstr ""', '"Close"\nmsgstr "CLOSE"')
    )
    assert translated(catalog(body, header), "po") == catalog(expected, header)


def test_a_second_run_changes_nothing():
    for name, format in (
        ("messages.pot", "po"),
        ("units-1.2.xlf", "xliff"),
        ("units-2.0.xlf", "xliff"),
    ):
        once = translated(sample(name), format)
        assert translated(once, format, saying("Again")) == once


@pytest.mark.parametrize(
    ("language", "code", "forms"),
    [
        ("German", "de", {1: "ONE FILE WAS FOUND.", 2: "%lu FILES WERE FOUND."}),
        ("pt-br", "pt_BR", {1: "ONE FILE WAS FOUND.", 5: "%lu FILES WERE FOUND."}),
        ("ja", "ja", {1: "%lu FILES WERE FOUND."}),
        ("ru", "ru", {21: "%lu FILES WERE FOUND.", 3: "%lu FILES WERE FOUND."}),
        ("ar", "ar", {0: "%lu FILES WERE FOUND.", 1: "ONE FILE WAS FOUND."}),
    ],
)
def test_a_template_gets_the_language_and_its_plural_forms(language, code, forms):
    file = polib.pofile(translated(sample("messages.pot").encode(), "po", target=language))
    assert file.metadata["Language"] == code
    assert file.metadata["Content-Type"] == "text/plain; charset=UTF-8"
    count, rule = re.findall(r"=(\d); plural=(.*);", file.metadata["Plural-Forms"])[0]
    written = file.find("One file was found.").msgstr_plural
    assert len(written) == int(count) == {"ja": 1, "ru": 3, "ar": 6, "pt_BR": 3}.get(code, 2)
    assert {n: written[gettext.c2py(rule)(n)] for n in forms} == forms


def test_a_half_translated_plural_keeps_its_half():
    body = 'msgid "a day"\nmsgid_plural "days"\nmsgstr[0] "ein Tag"\nmsgstr[1] ""'
    (entry,) = polib.pofile(translated(catalog(body), "po"))
    assert (entry.msgstr_plural, entry.fuzzy) == ({0: "ein Tag", 1: "DAYS"}, True)


def test_a_wrapped_message_is_translated_as_prose_and_wrapped_again():
    line = "We are sending you this letter because you or someone"
    text = catalog(f'msgid "{line}\\nelse asked for it.\\n\\nBye"\nmsgstr ""')
    assert sent(text, "po") == [f"{line} else asked for it.\n\nBye"]
    expected = f"{line}\nelse asked for it.\n\nBye".upper()
    assert polib.pofile(translated(text, "po"))[0].msgstr == expected


@pytest.mark.parametrize(
    ("name", "format", "language"),
    [("messages.pot", "po", "Language: "), ("units-2.0.xlf", "xliff", 'trgLang="')],
)
def test_a_file_for_another_language_is_refused(name, format, language):
    french = translated(sample(name), format, target="fr")
    assert language + "fr" in french
    with pytest.raises(InputError, match=r"into fr, but the model translates from en into de"):
        translated(french, format)
    assert translated(french.replace(language + "fr", language + "de_AT"), format)


# XLIFF


def targets(text):
    root = etree.fromstring(text.encode())
    return {
        unit.get("id"): target
        for unit in root.iter("{*}trans-unit", "{*}unit")
        for target in [*unit.findall("{*}target"), *unit.findall("{*}segment/{*}target")][:1]
    }


def test_xliff_1_fills_only_what_is_untranslated():
    text = translated(sample("units-1.2.xlf"), "xliff")
    found = {id: ("".join(t.itertext()), t.get("state")) for id, t in targets(text).items()}
    review = "needs-review-translation"
    assert found["plain"] == ("FISH & CHIPS", review)
    assert found["copied"] == ("GOOD NIGHT", review)
    assert found["inline"] == ("PRESS THE RED BUTTON OR <b>WAIT</b> FOR %s.", review)
    assert found["overlap"] == ("ONE TWO THREE FOUR Acme Shop", review)
    assert found["done"] == ("Guten Tag", "translated")
    assert found["draft"] == ("Viel Glück", review)
    assert "brand" not in found
    assert 'datatype="html" target-language="de">' in text
    assert "</source>\n        <target state" in text
    assert "<![CDATA[READ <i>THIS BOOK</i> TODAY]]>" in text
    assert [mark.text for mark in targets(text)["segmented"]] == ["IT RAINS.", "WE STAY."]


def test_xliff_2_marks_the_segment():
    found = targets(translated(sample("units-2.0.xlf"), "xliff"))
    states = {id: dict(target.getparent().attrib) for id, target in found.items()}
    ours = {"state": "initial", "subState": "transformer:needs-review"}
    assert states == {"1": ours, "2": {"state": "final"}}
    assert found["2"].text == "Ja"


def trados(*segments):
    """Each segment is its source, its target and the attributes of its status."""
    sources, targets = (
        " ".join(f'<mrk mtype="seg" mid="{i}">{s[side]}</mrk>' for i, s in enumerate(segments))
        for side in (0, 1)
    )
    statuses = "".join(f'<sdl:seg id="{i}"{s[2]}/>' for i, s in enumerate(segments))
    return xliff(
        f"<trans-unit><source>all</source><seg-source>{sources}</seg-source>"
        f"<target>{targets}</target><sdl:seg-defs>{statuses}</sdl:seg-defs></trans-unit>"
    )


def xliff(units):
    return f'<xliff version="1.2"><file target-language="de"><body>{units}</body></file></xliff>'


def test_each_segment_of_a_unit_has_its_own_fate():
    others = [
        ("Yes.", "Ja.", ' conf="Translated"'),
        ("No.", "", ' locked="true"'),
        ("Hot.", "Kalt.", ' conf="Draft"'),
    ]
    ours = translated(trados(*others, ("Go.", "", "")), "xliff")
    review = '<target state="needs-review-translation" state-qualifier="mt-suggestion">'
    draft = "Go.", "GO.", ' conf="Draft" origin="mt"'
    assert ours == trados(*others, draft).replace("<target>", review)
    assert reviewed_pairs(ours, "xliff", None) == {("Yes.", "Ja.")}


@pytest.mark.parametrize(
    ("attributes", "target", "is_filled", "is_reviewed"),
    [
        ("", '<target state="translated"/>', False, False),
        ("", '<target state="translated"><x id="1"/></target>', False, False),
        ("", "<target>__Yes</target>", True, False),
        ('mq:locked="locked"', "<target/>", False, False),
        ('m:locked="true"', "<target/>", False, False),
        ('m:locked="false" m:confirmed="0"', "<target/>", True, False),
        ('m:confirmed="0"', "<target>Ja</target>", False, False),
        ('m:confirmed="2"', "<target>Ja</target>", False, True),
        ('mq:status="MachineTranslated"', "<target>Ja</target>", False, False),
        ('mq:status="ManuallyConfirmed"', "<target>Ja</target>", False, True),
    ],
)
def test_the_states_of_several_tools(attributes, target, is_filled, is_reviewed):
    text = xliff(f"<trans-unit {attributes}><source>Yes</source>{target}</trans-unit>")
    assert (translated(text, "xliff") != text) == is_filled
    assert bool(reviewed_pairs(text, "xliff", None)) == is_reviewed


def test_no_entity_is_expanded_and_no_file_is_read(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    entities = f'<!ENTITY a SYSTEM "{secret.as_uri()}"><!ENTITY b0 "laugh">' + "".join(
        f'<!ENTITY b{n + 1} "{f"&b{n};" * 10}">' for n in range(9)
    )
    text = f"<!DOCTYPE resources [{entities}]>{resources('Say &a; and &b9;')}"
    assert translated(text, "android") == text.replace("Say &a; and", "SAY &a; AND")


# Messages: JSON, Android and ICU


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


# Subtitles


def test_sentences_are_gathered_from_their_cues():
    assert sent(sample("film.srt"), "srt") == [
        "When I came home last night, the old dog was asleep.",
        "Then Mr. Smith knocked at the door.",
        "Who is there?",
        "A friend.",
        "I wanted to tell you that it is late.",
        "We sing a song",
    ]
    assert sent(sample("film.vtt"), "vtt") == [
        "We eat fish & chips on every Friday.",
        "Sing with me now.",
    ]


@pytest.mark.parametrize(
    ("output", "shares"),
    [
        ("Als ich heimkam, schlief der Hund.", ["Als ich heimkam,", "schlief der Hund."]),
        ("我回家的时候，狗睡着了。", ["我回家的时候，", "狗睡着了。"]),
        ("Ja.", ["Ja.", "Ja."]),
    ],
)
def test_a_sentence_is_shared_out_over_the_same_timings(output, shares):
    assert translated(srt("When I came home,", "the dog slept."), "srt", saying(output)) == srt(
        *shares
    )


def test_a_long_pause_ends_a_sentence():
    assert sent(srt("Chapter one", "It rained.").replace(":02,", ":09,"), "srt") == [
        "Chapter one",
        "It rained.",
    ]


def test_a_capital_starts_a_sentence_only_on_a_word_that_needs_none():
    text = srt("We saw the ship", "The wind blew for", "Anna.")
    assert sent(text, "srt") == ["We saw the ship", "The wind blew for Anna."]


def test_dots_that_join_cues_take_no_share():
    text = srt("Here you can see...", "...well guess what...", "...the colossus of Rhodes!")
    assert translated(text, "srt") == text.upper()


def test_a_line_that_ends_a_sentence_still_does():
    assert translated(srt("I do not think so.\nYou?"), "srt") == srt("I DO NOT THINK SO.\nYOU?")


def test_a_sound_is_no_part_of_the_speech_below_it():
    assert sent(srt("[door opens]\nWho is it?"), "srt") == ["[door opens]", "Who is it?"]


def test_rolling_captions_are_translated_once_and_still_roll():
    def captions(first, timed_first, second, timed_second):
        texts = f" \n{timed_first}", f"{first}\n ", f"{first}\n{timed_second}", f"{second}\n "
        return "WEBVTT\n\n" + srt(*texts).replace(",", ".")

    a, b = "<00:00:01.500>", "<00:00:03.500>"
    text = captions("we go", f"we{a}<c> go</c>", "home now", f"home{b}<c> now</c>")
    assert sent(text, "vtt") == ["we go home now"]
    expected = captions("wir gehen", f"wir {a}gehen", "jetzt nach Hause", f"jetzt {b}nach Hause")
    assert translated(text, "vtt", saying("wir gehen jetzt nach Hause")) == expected


def test_a_cue_that_outgrows_its_line_gets_a_second():
    long = "Diese Antwort ist sehr viel länger als die Frage es war."
    expected = "Diese Antwort ist sehr viel\nlänger als die Frage es war."
    assert translated(srt("Short."), "srt", saying(long)) == srt(expected)


@pytest.mark.parametrize(
    "change",
    [("\n\n", "\n"), ("\n\n", "\n \n\n"), (",000", ".000"), (" --> ", "-->"), ("\n2\n", "\n")],
)
def test_srt_as_people_save_it(change):
    clean = srt("Hello.", "42", "Good\nnight.")
    assert translated(clean.replace(*change), "srt") == translated(clean, "srt").replace(*change)


# HTML and Markdown


def test_html_sends_only_what_readers_see():
    assert sorted(sent(sample("page.html"), "html")) == sorted(
        [
            "A model-written page", "Fish & chips", "Home", 'Our "shop"', "Shop", "Chips",
            f"We sell fresh red fish and chips {OBJECT}, says Acme Shop.", "is open",
            "Run make all or press Enter.", "She said bonjour.", "Second item", "Yes", "No, 1 < 2",
            "Send it", "Search", "Hello {{ user.name }}, come in.",
        ]
    )  # fmt: skip
    text = translated(sample("page.html"), "html")
    for kept in ">Acme Shop</span>", "<code>make <b>all</b></code>", ">bonjour<", "{{ user.name }}":
        assert kept in text


@pytest.mark.parametrize(
    ("target", "before", "after"),
    [
        ("de", '<html lang="en"><p lang=en-GB>hi', '<html lang="de"><p lang="de">HI'),
        ("ar", '<html lang="en">hi', '<html dir="rtl" lang="ar">HI'),
        ("de", '<p lang="de">schon</p>', '<p lang="de">schon</p>'),
        ("de", "a <b>b <i>c</b> d</i> e</p>", "A <b>B <i>C</b> D</i> E</p>"),
        ("de", "<![if x]>a<![endif]><![>b</>", "<![if x]>A<![endif]><![>B</>"),
        ("de", "a <?php echo 'b' ?> <a href='c", "A <?php echo 'b' ?> <a href='c"),
        ("de", "", ""),
        ("de", "---\ntitle: a\n---\nb", "---\ntitle: a\n---\nB"),
        (
            "de",
            "<i class='big material-icons'>home</i> a",
            "<i class='big material-icons'>home</i> A",
        ),
    ],
)
def test_html_fragments(target, before, after):
    assert translated(before, "html", target=target) == after


@pytest.mark.parametrize(
    "code",
    [
        "<?php echo $user->name; ?>",
        "<?= $a['b'] > 1 ? \"<b>\" : '' ?>",
        "<%= a < b ? link(:c => d) : e %>",
        '{% if a > 1 and b == "c" %}',
        "{{ {a: 1} | json }}",
        "{{{ raw }}}",
        "{# <p>old</p> #}",
        "${name}",
        "*|name|*",
    ],
)
def test_a_templates_code_stays_wherever_it_stands(code):
    page = '<p>{0} {1} {0}</p><a href="{1}" {1} alt="{1}" title="{0}">{0}</a>'
    assert translated(page.format("word", code), "html") == page.format("WORD", code)


def test_tags_move_with_their_words():
    assert (
        translated("<p>a <b>b</b> <i>c</i></p>", "html", reversing) == "<p><i>C</i> <b>B</b>A</p>"
    )
    assert translated("a [b](u) `c`", "markdown", reversing) == "`c` [B](u)A"


@pytest.mark.parametrize(
    "piece", [piece for piece in SYNTAX if piece.strip().isprintable() and piece.strip()]
)
def test_the_models_syntax_stays_text(piece):
    def shown(html):
        page = html5lib.parse(html, namespaceHTMLElements=False)
        return [
            " ".join(text.split())
            for e in page.iter()
            for text in (e.text, e.get("alt"))
            if text and text.strip()
        ]

    for output in piece, f"{piece}a{piece} {piece}":
        expected, model = " ".join(output.split()), saying(output)
        assert shown(translated("<p>a</p><img alt='a'>", "html", model)) == [expected] * 2
        markdown = "a\n\n# a\n\n- a\n\na\n---\n\n| a |\n|---|\n\n> ![a](u)"
        assert shown(rendered(translated(markdown, "markdown", model))) == [expected] * 6


def test_markdown_sends_prose_unwrapped():
    texts = sent(sample("guide.md"), "markdown")
    assert texts[:4] == [
        "The first steps",
        "Second heading",
        "The title",
        "This paragraph is wrapped by hand, so that its first sentence runs over two or even "
        "three lines of the file, with some code and a link in it. Here is a hard break,",
    ]
    assert not [text for text in texts if re.search(r"guide|print|indented|Acme|NOTE|Stays", text)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[a] and [a][]\n\n[a]: /u", "[A][a] AND [A][a]\n\n[a]: /u"),
        ("- [x] done\n- [ ] open", "- [x] DONE\n- [ ] OPEN"),
        ("# a title {#id}", "# A TITLE {#id}"),
        (":warning: see [[page]]", ":warning: SEE [[page]]"),
        (":::tip\nread it\n:::", ":::tip\nREAD IT\n:::"),
        ('!!! note "a title"\n    read it', '!!! note "A TITLE"\n    READ IT'),
        ("+++\ntitle = 'a'\n+++\ntext", "+++\ntitle = 'a'\n+++\nTEXT"),
        ("$$\nx\n=\ny\n$$", "$$\nx\n=\ny\n$$"),
        (
            "a\n{% highlight c %}\nb\n\nc\n{% endhighlight %}\nd",
            "A\n{% highlight c %}\nb\n\nc\n{% endhighlight %}\nD",
        ),
        (
            "{{< highlight c >}}\nb\n{{< /highlight >}}",
            "{{< highlight c >}}\nb\n{{< /highlight >}}",
        ),
        ("import Tabs from '@a/b';\n\nimport it", "import Tabs from '@a/b';\n\nIMPORT IT"),
        ('--8<-- "a b.md"\n::: a.b\n    c: d\ne', '--8<-- "a b.md"\n::: a.b\n    c: d\nE'),
        ("use snake_case, 2 < 3", "USE SNAKE_CASE, 2 < 3"),
        ("a | a\n--|--\na | b a", "A | A\n--|--\nA | B A"),
        (
            "> 1. one two three four five six seven eight\n>    nine ten",
            "> 1. ONE TWO THREE FOUR FIVE SIX SEVEN EIGHT\n>    NINE TEN",
        ),
    ],
)
def test_markdown_dialects(before, after):
    assert translated(before, "markdown") == after


def test_links_to_headings_still_arrive():
    links = "[](#the-dogs-bed) [](#use-1)\n"
    text = f"{links}# The *dog's* bed\n# Use\n\nUse\n---\n"
    assert translated(text, "markdown", each_text(lambda _: "x")) == (
        f'{links}# <a id="the-dogs-bed"></a>x*x*x\n# x\n\n<a id="use-1"></a>x\n---\n'
    )
    assert "<a" not in translated(text, "markdown")  # capitals change no anchor


def test_emphasis_that_delimiters_cannot_express_gets_tags():
    glued = each_text(lambda text: text.strip().upper())
    assert translated("a _b_ c", "markdown", glued) == "A<em>B</em>C"


# Formats, encodings and limits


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
