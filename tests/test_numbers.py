"""Numbers keep their value, and are written as the target language writes them."""

import random
from decimal import Decimal

import pytest
from babel.numbers import format_decimal, parse_decimal

from tests.fake_model import FAULTS, translator
from transformer_cli.text.placeholders import MASK


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("the bag is 1,500 kg.", "the bag is 1.500 kg."),
        ("the bag is 1.250 kg.", "the bag is 1,250 kg."),
        ("The 2.50 euros, or $1,000.5", "The 2,50 euros, or $1.000,5"),
        ("is 1,500-2,000.5 or .5", "is 1.500-2.000,5 or ,5"),
        ("in Oslo 1.250 people", "in Oslo 1,250 people"),
        ("2.5", "2,5"),
        (
            "it is 2.5km³, 1,250m², 2.5x3.5 or EUR1,500",
            "it is 2,5km³, 1.250m², 2,5x3,5 or EUR1.500",
        ),
        (
            "no 1.500 bag, Oslo 1.25 mg, Tom 2.50 dollars",
            "no 1,500 bag, Oslo 1,25 mg, Tom 2,50 dollars",
        ),
        ("at 7.45, or from 3 to 4 pm", None),
        ("Python 3.11 is here", None),
        ("in section 2.3 and 2.4 at 10.0.0.1", None),
        ("2.3 The dog", None),
        ("on 1.2.2020 at 12:30, or 1,2,3", None),
        ("is <5 or ≥65 or -3", None),
        ("She came 2nd.", "She came 2."),
        ("the 21st man", "the 21. man"),
        ("at 7:45 p.m. in the park", "at 19:45 in the park"),
        ("at 12 a.m. or 12.30pm or 3 p.m.", "at 0:00 or 12:30 or 15:00."),
    ],
)
def test_english_to_german(line, expected):
    assert translator(target="de").translate([line]) == [expected or line]


def test_other_languages():
    german = translator(lambda text: text.replace(". ", "th "), source="de", target="en")
    lines = ["a 1.500,25 on 192.168.100.200 in 3.11", "am 22. Tag"]
    assert german.translate(lines) == ["a 1,500.25 on 192.168.100.200 in 3.11", "am 22nd Tag"]
    assert translator(source="de", target="fr").translate(["a 12 am Ende"])[0].startswith("a 12 am")
    assert translator(target="made-up").translate(["a 1,500.5"]) == ["a 1,500.5"]
    assert translator(target="en-US").translate(["at 7:45 p.m. here"]) == ["at 7:45 p.m. here"]


@pytest.mark.parametrize(
    ("source", "target"), [("en", "de"), ("de", "en"), ("en", "fr"), ("es", "es-MX")]
)
@pytest.mark.parametrize("fault", ["copies", "loses", "says one word"])
def test_the_value_is_kept(source, target, fault):
    draw = random.Random(0)
    values = [
        Decimal(draw.randrange(10 ** draw.randint(1, 9))).scaleb(-draw.randint(0, 3))
        for _ in range(150)
    ]
    lines = [f"the bag is {format_decimal(value, locale=source)} here" for value in values]
    for value, output in zip(
        values, translator(FAULTS[fault], source, target).translate(lines), strict=True
    ):
        [number] = [word for word in output.split(" ") if word[0].isdigit()]
        assert parse_decimal(number, target.replace("-", "_"), strict=False) == value


@pytest.mark.parametrize("frame", ["the [{}, 7]", 'the "{}" bag', "is:{}"])
@pytest.mark.parametrize("number", ["-5", "$5m", "100m"])
def test_signs_and_magnitudes_belong_to_the_number(frame, number):
    assert number in translator(FAULTS["says one word"]).translate([frame.format(number)])[0]


def test_a_familiar_number_is_shown_until_the_model_changes_it():
    right, wrong = translator(), translator(lambda text: text.replace("3", "8"))
    assert (
        right.translate(["We came at 3."])
        == wrong.translate(["We came at 3."])
        == ["We came at 3."]
    )
    assert right.engine.inputs == ["We came at 3."]
    assert wrong.engine.inputs == ["We came at 3.", f"We came at {MASK}."]
