"""PO and XLIFF: what is filled, and what stays."""

import gettext
import re

import polib
import pytest
from lxml import etree

from tests.documents import (
    catalog,
    resources,
    sample,
    saying,
    sent,
    translated,
)
from transformer_cli.documents.document import reviewed_pairs
from transformer_cli.errors import InputError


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
