"""Tags and callers' spans go around the words that translate what they held."""

import random
import re

import pytest
from lxml import etree

from tests.fake_model import FAULTS, backwards, translator
from transformer_cli import Segment, Translator
from transformer_cli.text.segment import Edit, Node, Span

WORDS = ["the", "red", "car", "dog", "is", "wet.", "Tom", "Oslo", "3", "1,500", ",", "(a", "man)"]
WORDS += ['"open', 'door"', "—", "NOT", "a/b", "%s", "😆", "\n", "e\u0301", "Where?"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("the <b>red</b> <i>car</i>", "<i>car</i> <b>red</b> the"),
        ("the <b>red <i>wet</i> dog</b> is", "is <b>dog <i>wet</i> red</b> the"),
        ('<a href="x">open</a> the door', 'door the <a href="x">open</a>'),
        ("<p>the dog</p>", "<p>dog the</p>"),
        ("<td>the dog</td><td>a man</td>", "<td>dog the</td><td>man a</td>"),
        ("the dog<br>a man", "dog the<br>man a"),
        ("the <b>d</b>og is", "is <b>dog</b> the"),
        ("the <code>a dog</code> is", "is <code>a dog</code> the"),
        ("the <b>Jan</b> Kowalczyk is", "is <b>Jan</b> Kowalczyk the"),
        ("the dog <img src=x> is", "is <img src=x> dog the"),
        ("<b>Hello! Where?</b> Tom", "<b>Hello! Where?</b> Tom"),
        ("the </b> dog <i> is", "</b> the is <i> dog"),
    ],
)
def test_tags_stay_with_their_words(line, expected):
    assert translator(backwards).translate([line]) == [expected]


def random_tree(draw, names, depth=0):
    parts = []
    for _ in range(draw.randint(1, 5)):
        kind = draw.random()
        if kind < 0.3 and depth < 3:
            parts.append(random_tree(draw, names, depth + 1).wrapped(next(names)))
        elif kind < 0.4:
            parts.append(Segment.kept(draw.choice(["", "%s", "A  b. C", "\ufdd0"]), next(names)))
        else:
            parts.append(draw.choice(WORDS))
        parts.append(draw.choice([" ", " ", " ", ""]))
    return Segment.join(parts)


def family(nodes, parent=None):
    """Each span's parent and, if it is kept, its text."""
    for node in (node for node in nodes if isinstance(node, Node)):
        yield node.span.payload, parent, None if node.span.wraps else node.children
        yield from family(node.children, node.span.payload)


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_callers_spans_come_back_once_in_their_parent_whatever_the_model_does(fault):
    draw = random.Random(0)
    segments = [random_tree(draw, iter(range(1000))) for _ in range(150)]
    for segment, found in zip(
        segments, translator(fault).translate_segments(segments), strict=True
    ):
        assert sorted(family(found.segment.tree())) == sorted(family(segment.tree())), segment


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_markup_stays_well_formed_whatever_the_model_does(fault):
    def tagged(span, inner):
        return (
            f"<t{span.payload}>{inner}</t{span.payload}>" if span.wraps else f"<t{span.payload}/>"
        )

    def parents(line):
        return {
            e.tag: e.getparent().tag for e in etree.fromstring(f"<x>{line}</x>").iterdescendants()
        }

    draw = random.Random(1)
    lines = [random_tree(draw, iter(range(1000))).render(tagged) for _ in range(150)]
    for line, output in zip(lines, translator(fault).translate(lines), strict=True):
        assert parents(output) == parents(line), line


@pytest.mark.parametrize("engine", ["ctranslate2", "torch"])
def test_a_real_models_attention_places_tags(toy_run, engine):
    lines = [
        "I do <b>not</b> see the <i>small dog</i>.",
        "She must <u>eat</u> a <b>salad</b>.",
        "<p>I WANT A BEER.</p>",
    ]
    model = Translator.load(toy_run, engine=engine)
    outputs = model.translate(lines, to="de")
    plain = model.translate([re.sub("<.*?>", "", line) for line in lines], to="de")
    assert [re.sub("<.*?>", "", output) for output in outputs] == plain
    assert "kleinen Hund</i>" in outputs[0]
    assert "Salat</b>" in outputs[1]
    assert outputs[2] == "<p>ICH MÖCHTE EIN BIER.</p>"


def test_spans_follow_edits_and_overhang_cuts():
    segment = Segment("ab cd ef", (Span(0, 5, True), Span(6, 8)))
    edited = segment.edited([Edit(0, 2, "x"), Edit(3, 4, "yyy"), Edit(6, 8, "z")])
    assert edited == ("x yyyd z", (Span(0, 6, True), Span(7, 8)))
    assert segment.split([3]) == [
        ("ab ", (Span(0, 5, True),)),
        ("cd ef", (Span(-3, 2, True), Span(3, 5))),
    ]
