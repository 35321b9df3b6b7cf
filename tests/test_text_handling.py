"""What the translator does around the model, shown with engines whose output is known."""

import random
import re

import pytest

from tests.fake_model import FAULTS, TOY, VOCABULARY, WORDS, translator
from transformer_cli import InputError, Segment
from transformer_cli.text.direction import Direction
from transformer_cli.text.glossary import Glossary
from transformer_cli.text.loops import without_loops
from transformer_cli.text.model_input import Sentence
from transformer_cli.text.placeholders import PLACEHOLDER, PLACEHOLDERS
from transformer_cli.text.sentence_ends import sentence_starts
from transformer_cli.text.sentences import joined
from transformer_cli.text.verbatim import find_verbatim

A, B, C, _ = PLACEHOLDERS
ONE_WORD_SPANS = """
244890 3.14 1,000.50 12:30 2024-01-02 -5 10⁶ 1½ m² A4 $5 0x1F <5 ≥65 COVID-19 mg/kg
https://a.org/x?y=1 www.a.org/b_(c) o'neil+x@mail.example.org example.com/a_b?x[1]
bit.ly/abc bbc.co.uk/news WWW.EXAMPLE.COM https://ja.wikipedia.org/wiki/東京_(x)
😆 👩‍👩‍👧 🇩🇪 1️⃣ #\ufe0f\u20e3 {name} {{user.id}} ${x} %s %NAME% &amp; %1$d %(n).2f
%zu %1 #12 $5m 100m 30s 2.5km³ 2.5x3.5 EUR1,500
%name% $name </s> <reverse> config.yaml /etc/app get_user_name() @anna_b #summer
System.IO.File --force C++ R&D iPhone NASA Şanlıurfa Kowalczyk O'Neill
123e4567-e89b-12d3-a456-426614174000 C:\\Users\\a.txt
"""
SPANS = [
    *ONE_WORD_SPANS.split(),
    "10 %",
    "10 000",
    "-v, --verbose",
    "{user name}",
    "`a b`",
    '<a href="x  y">',
    A,
]


def seen(lines, **settings):
    """What the model is given, in order of length."""
    model = translator(**settings)
    model.translate([lines] if isinstance(lines, str) else lines)
    return sorted(model.engine.inputs, key=len)


@pytest.mark.parametrize("span", SPANS)
@pytest.mark.parametrize("frame", ["We see {} here.", "We see {}.", "{}, we see."])
def test_a_span_takes_one_placeholder_and_comes_back_as_typed(span, frame):
    copying = translator()
    assert copying.translate([frame.format(span)]) == [frame.format(span)]
    assert copying.engine.inputs == [frame.format(A)]


def test_a_short_option_is_kept():
    assert seen("We see -v here.") == [f"We see {A} here."]


@pytest.mark.parametrize("text", ["The dog.The man.", "The well-made beer, it's here?"])
def test_prose_holds_no_span(text):
    assert seen(text) == [text]


@pytest.mark.parametrize(
    ("line", "language"),
    [
        ("Yes. |😆 Good.", "en"),
        ("Mr. Smith came at 5. |He left!  |Why?", "en"),
        ("Es war im 19. Jahrhundert. |Es war 1871. |Gut.", "de-AT"),
        ("你好。|你是谁？", "zh"),
        ("Ich sehe 25. |Ich gehe zum 100. Fest.", "deu"),
        ('"I came. |I saw." |(He left. |So?)', "en"),
        ('"Go!" he said, e.g. to Dr. Lee.', "en"),
        ("Das ist z. B. ein Test bzw. Versuch.", "de"),
        ("i came. |i saw", "en"),
        ("We saw Ms. Lee.", "en"),
        ("I want a beer. |the dog sleeps.", "en"),
        ("We meet at 5 p.m. |We eat later.", "en"),
        ("He plays the ukulele. |5 people listen.", "en"),
        ("Τι κάνεις; |Καλά.", "el"),
        ("彼は「行く。」と言った。|はい。", "ja"),
        ("One. |Two.", "a-made-up-language"),
        ("A class with approx. 20 children", "en"),
        ("I like fruit, e.g. Spanish oranges", "en"),
        ("We meet at 7:45 p.m. in the park.", "en"),
    ],
)
def test_sentence_ends(line, language):
    starts = [bar.start() - i for i, bar in enumerate(re.finditer(r"\|", line))]
    assert list(sentence_starts(line.replace("|", ""), language)) == starts


def test_layout_stays_and_lines_without_letters_never_reach_the_model():
    shouting = translator(str.upper)
    same = ["", "  \t", "12  +  3 = 15", "---", " https://a.org/b "]
    lines = ["    We go.  I go.\tHello ", "  - > Hello", "Hello\u2028Hello"]
    assert shouting.translate(same + lines) == same + [line.upper() for line in lines]
    assert sorted(shouting.engine.inputs) == ["Hello", "I go.", "We go."]


def test_spaces_between_sentences_follow_the_target_script():
    assert translator(lambda text: "你好。").translate(["Hello. Hello."]) == ["你好。你好。"]
    sources, translations = [Segment("你好。"), Segment("谁？")], [Segment("Hi."), Segment("Who?")]
    assert joined(sources, translations).text == "Hi. Who?"


@pytest.mark.parametrize("words", [WORDS["en"], None], ids=["statistics", "vocabulary only"])
@pytest.mark.parametrize(
    ("line", "plain", "output"),
    [
        ("WHERE IS THE STATION?", "Where is the station?", "WHERE IS THE STATION?"),
        ("I AM HERE.", "I am here.", "I AM HERE."),
        ("A Dog Is Running On The Beach", "A dog is running on the beach", None),
        ("The Dog in the Park", "The dog in the park", None),
        ("We do NOT open the door.", "We do not open the door.", "We do NOT open the door."),
        ("It’s\u00a0the  do\u00adg…", "It's the dog...", None),
        ("“The dog is wet.”", "The dog is wet.", "“The dog is wet.”"),
        ("“It is wet,” says Tom.", '"It is wet," says Tom.', "“It is wet,” says Tom."),
        ("‘It’s wet,’ says Tom.", '"It\'s wet," says Tom.', "‘It's wet,’ says Tom."),
        ("The man (Tom) is here.", "The man Tom is here.", "The man (Tom) is here."),
        ("The **red** car.", "The red car.", "The **red** car."),
        ("On the dog=car.", f"On the dog {A} car.", "On the dog=car."),
        ("1) Open the door.", "Open the door.", "1) Open the door."),
        ("(a) Open the door.", "Open the door.", "(a) Open the door."),
        ("I am here :)", f"I am here {A}", "I am here :)"),
        ("Open the door(s).", f"Open the door {A}.", "Open the door(s)."),
        ("It&#39;s the&nbsp;dog.", "It's the dog.", None),
        ("We DO NOT open it.", "We do not open it.", "We DO NOT open it."),
        ("The rock&roll car.", f"The rock {A} roll car.", "The rock&roll car."),
        ("A man & a dog.", f"A man {A} a dog.", "A man & a dog."),
        ("A 水 and Ω.", f"A {A} and {B}.", "A 水 and Ω."),
        ("&Open the door", "Open the door", "&Open the door"),
        ("Open the do&or", "Open the door", "Open the &door"),
    ],
)
def test_form_is_taken_off_and_put_back(words, line, plain, output):
    copying = translator(words=words)
    assert copying.translate([line]) == [output or plain]
    assert copying.engine.inputs == [plain]


def test_a_new_dash_or_aside_divides_and_no_stop_or_capital_is_added():
    model = translator(lambda text: text[0].upper() + text[1:].rstrip(".") + ".")
    line = "The man (a red one) is here — with the table/chair."
    assert model.translate([line]) == [line]
    assert sorted(model.engine.inputs) == [
        "The man",
        "a red one",
        "chair.",
        "is here",
        "with the table",
    ]


@pytest.mark.parametrize("fault", ["loses", "reverses words", "says one word"])
@pytest.mark.parametrize("marks", ['""', "“”"])
def test_quotes_come_out_balanced_as_the_corpus_writes_them(fault, marks):
    line = "{}The dog is wet,{} says the boy.".format(*marks)
    [output] = translator(FAULTS[fault], quotes=True).translate([line])
    assert re.sub('[^"„“”]', "", output) in ("„“", '""')


def test_a_backtick_that_opens_a_quote_closes_no_code():
    assert find_verbatim("In `Time' he said `no' to `make`.")[-1].output == "`make`"


def test_names_made_of_ordinary_words_are_no_title():
    assert translator(words=None).translate(["We see the Red Car."]) == ["We see the Red Car."]


def test_a_label_is_translated_apart():
    assert seen("Hello: The door is open.") == ["Hello", "The door is open."]


def test_an_address_never_grows():
    glueing = translator(lambda text: f"Da {A}-Bier")
    assert glueing.translate(["see https://a.org/1"]) == ["Da https://a.org/1 -Bier"]


@pytest.mark.parametrize("fault", ["copies", "reverses letters", "says one word"])
def test_no_placeholder_leaks_from_odd_text(fault):
    draw = random.Random(0)
    atoms = [
        *"()/ .&İ'\"*:",
        " ",
        " ",
        "p.m.",
        "%d",
        "WHERE",
        "Oslo",
        "3",
        "mg",
        "<b>",
        "</b>",
        "approx. ",
    ]
    lines = ["".join(draw.choices(atoms, k=draw.randint(1, 12))) for _ in range(1500)]
    outputs = translator(FAULTS[fault]).translate(["(/p.m. )%dİ WHERE", *lines])
    assert list(filter(PLACEHOLDER.search, outputs)) == []


def test_names_are_copied_and_named():
    model = translator(lambda text: f"{C} {B} {A} da")
    [[found]] = model.n_best(["Margarethe met Jan Kowalczyk and Tom in Oslo."], 1)
    assert model.engine.inputs == [f"{A} met {B} and Tom in {C}."]
    assert found.text == "Oslo Jan Kowalczyk Margarethe da"
    assert found.warnings == ["copied: Margarethe", "copied: Jan Kowalczyk", "copied: Oslo"]


def random_lines(seed, n=120):
    draw = random.Random(seed)
    words = [*SPANS, *" ".join(source for source, _ in TOY[:20]).lower().replace(".", "").split()]
    return [" ".join(draw.choices(words, k=draw.choice([0, 1, 3, 10, 120]))) for _ in range(n)]


def test_a_model_that_copies_returns_every_line_and_never_sees_a_long_one():
    copying, lines = translator(), random_lines(0)
    assert copying.translate(lines) == lines
    assert max(len([*VOCABULARY.encode(text)]) for text in copying.engine.inputs) <= 32


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_no_span_is_lost_or_doubled_whatever_the_model_does(fault):
    lines = [line.replace(A, "") for line in random_lines(1, 60)]
    for line, output in zip(lines, translator(fault).translate(lines), strict=True):
        assert bool(output.strip()) == bool(line.strip())
        assert not PLACEHOLDER.search(output)
        assert [s for s in SPANS if f" {s} " in f" {line} " and s not in output] == []
        assert sorted(filter(str.isdigit, output)) == sorted(filter(str.isdigit, line))


@pytest.mark.parametrize("words", [WORDS["en"], None], ids=["statistics", "vocabulary only"])
def test_the_quick_path_takes_only_lines_that_the_full_one_leaves_alone(words):
    preprocessor, draw = (
        translator(words=words).pipeline(Direction("en", "en-GB"))._preprocessor,
        random.Random(0),
    )
    tokens = "the The dog Dog dog, dog. dog! Tom Tom's I a A it's well-made Oslo NOT é 3 mr. xq Ω"
    lines = [" ".join(draw.choices(tokens.split(), k=draw.randint(1, 4))) for _ in range(4000)]
    simple = [line for line in lines if line in preprocessor.simple_lines]
    assert 100 < len(simple) < 3000
    for line in simple:
        [part] = preprocessor.parts(Segment(line))
        assert preprocessor.sentence(part) == Sentence(line)


def test_spans_follow_their_placeholders_and_lost_ones_are_named():
    assert translator(lambda text: f"{B} hat {A}").translate(["{a} is by {b}"]) == ["{b} hat {a}"]
    assert translator(lambda text: f"Da{A}{B}x").translate(["see 1 and 2"]) == ["Da 1 2 x"]
    [[lost]] = translator(lambda text: "Leute kamen.").n_best(["244890 people came."], 1)
    assert lost[:4] == ("244890 Leute kamen.", -1.0, 1, ["repaired: 244890"])


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_unnumbered_arguments_never_swap(fault):
    draw = random.Random(0)
    arguments = ["%s", "%d", "%.2f", "{}", "{:d}"]
    lines = [" ".join(draw.choices([*arguments, "the", "dog", "by"], k=9)) for _ in range(60)]
    found = re.compile("|".join(map(re.escape, arguments))).findall
    assert list(map(found, translator(fault).translate(lines))) == list(map(found, lines))


def test_arguments_that_look_alike_keep_their_roles():
    def german(text):
        return f"von {B} an {A}" if B in text else text.replace("to", "an").replace("by", "von")

    assert translator(german).translate(["to %s by %s"]) == ["an %s von %s"]
    assert translator(german).translate(["to %1$s by %2$s"]) == ["von %2$s an %1$s"]


def test_glossary_terms_come_out_as_given():
    terms = {"beer": "Tee", "ginger beer": "Ingwerbier", "IT": "EDV", "C++": "Cpp", "啤酒": "Bier"}
    lines = ["Beer, ginger beer or beers?", "it is IT in C++.", "a 啤酒", "THE BEER"]
    expected = ["Tee, Ingwerbier or beers?", "it is EDV in Cpp.", "a Bier", "THE Tee"]
    assert translator().translate(lines, glossary=terms) == expected
    assert list(Glossary(terms | {"कम": "less"}).find("root bee कमी")) == []
    assert translator().translate(["model 3,500"], glossary={"model 3": "X"}) == ["model 3,500"]


ODD_UNITS = [".", ". ", "3.14 ", "1 ", "你好。", "a.", "a@", "a-", "{", "<a", "%1", " ", "- ", "a1"]
ODD_UNITS += ["www.", "<b>", "<b>a</b>", "(", '"a" ', "a_", "a/", "\u0316\u0301", "<code>", "A"]


@pytest.mark.parametrize("unit", ODD_UNITS)
def test_a_long_odd_line_comes_through_whole(unit):
    """Quadratic work would take minutes here."""
    line = "x " + unit * (20_000 // len(unit)) + " y"
    [output] = translator().translate([line], glossary={"zz": "c"})
    assert sorted(output.replace(" ", "").lower()) == sorted(line.replace(" ", "").lower())


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ([1, 7, 7, 7, 7, 7, 2], [1, 7, 2]),
        ([1, 5, 6, 5, 6, 5, 6, 2], [1, 5, 6, 2]),
        ([4, 9, 8, 5, 9, 8, 5, 9, 8, 5, 9, 2], [4, 9, 8, 5, 9, 2]),
        ([7, 7, 7, 1, 2, 1, 2], None),
        ([1, 0, 0, 0, 0, 0, 0], None),
    ],
)
def test_loops(ids, expected):
    places = without_loops(ids, "0abcdefghi")
    assert (places and [ids[i] for i in places]) == expected


def test_a_loop_is_cut_unless_the_source_has_one():
    [[cut]] = translator(lambda text: "Salat " * 9).n_best(["salad"], 1)
    assert (cut.text, cut.warnings) == ("Salat", ["loop cut: salad"])
    assert translator().translate(["not not not not not"]) == ["not not not not not"]
    assert translator(lambda text: "1000000").translate(["a million"]) == ["1000000"]


def test_a_short_or_empty_translation_is_named_in_the_users_words():
    line = "The man with the red car and the dog came at 12:30."
    [[short]], [[silent]] = (translator(lambda _, t=t: t).n_best([line], 1) for t in (f"a {A}", ""))
    assert short.warnings == [f"far too short: {line}"]
    assert (silent.text, silent.warnings) == (line, [f"untranslated: {line}"])
    assert translator().n_best([line, "The dog."], 1)[1][0].warnings == []


@pytest.mark.parametrize("lines", ["Hello.", [None, "a"], [b"a"], ["\udc80"]])
def test_what_is_not_a_list_of_lines_is_refused(lines):
    with pytest.raises(InputError, match="give"):
        translator().translate(lines)
