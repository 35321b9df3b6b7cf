"""What the translator does around the model, shown with engines whose output is known."""

import random
from contextlib import nullcontext

import pytest

from tests.test_vocabulary import SENTENCES
from transformer_cli import InputError, Translator
from transformer_cli.config import DataConfig, VocabConfig
from transformer_cli.corpora.alignment import build_lexicon
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.engines import Hypothesis
from transformer_cli.text.direction import Direction
from transformer_cli.text.glossary import Glossary
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.languages import Languages
from transformer_cli.text.loops import without_loops
from transformer_cli.text.sentences import Sentence, join_line, split_line
from transformer_cli.text.spans import PLACEHOLDER, PLACEHOLDERS, find_spans, mask_pair
from transformer_cli.text.tokenizer import SentencePieceTokenizer
from transformer_cli.text.vocabulary import Vocabulary

VOCABULARY = Vocabulary.train(SENTENCES, VocabConfig())
A, B, *_ = PLACEHOLDERS
SPANS = [
    "244890",
    "3.14",
    "1,000.50",
    "12:30",
    "2024-01-02",
    "-5",
    "10⁶",
    "1½",
    "m²",
    "A4",
    "https://a.org/x?y=1",
    "www.a.org/b_(c)",
    "o'neil+x@mail.example.org",
    "😆",
    "👩‍👩‍👧",
    "🇩🇪",
    "1️⃣",
    "{name}",
    "{{user.id}}",
    "${x}",
    "%s",
    "%NAME%",
    "&amp;",
    "$5",
    "10 %",
    "10 000",
    "0x1F",
    "123e4567-e89b-12d3-a456-426614174000",
    "example.com/a_b?x[1]",
    '<a href="x  y">',
    "%1$d",
    "%(n).2f",
    "%zu",
    "%name%",
    "$name",
    "#\ufe0f\u20e3",
    "bit.ly/abc",
    "bbc.co.uk/news",
    "example.fr/a?b=1",
    "WWW.EXAMPLE.COM",
    "https://ja.wikipedia.org/wiki/東京_(x)",
    "https://a.org/",
    "</s>",
    "<reverse>",
    A,
]


class FakeModel:
    """Applies a function to each input's text."""

    workers, batch_tokens, sharing_cores = 2, 100, nullcontext

    def __init__(self, function):
        self.function, self.inputs = function, []

    def translate(self, sources, max_lengths, search):
        texts = VOCABULARY.decode([ids[:-1] for ids in sources])
        self.inputs += texts
        return [
            [Hypothesis(ids, -1.0)]
            for ids in (list(VOCABULARY.encode(self.function(text))) for text in texts)
        ]


def translator(function=lambda text: text):
    forward = Direction("en", "de")
    languages = Languages({forward: 1.0}, 32, LanguageIdentifier({"en": {}, "de": {}}))
    tokenizer = SentencePieceTokenizer(VOCABULARY, VOCABULARY, [forward])
    return Translator(FakeModel(function), tokenizer, languages)


@pytest.mark.parametrize("span", SPANS)
@pytest.mark.parametrize("frame", ["See {} today.", "See {}.", "({})", "请看{}了解。"])
def test_a_span_is_found_whole(span, frame):
    if (span, frame) != ("-5", "请看{}了解。"):
        assert [found.output for found in find_spans(frame.format(span))] == [span]


@pytest.mark.parametrize("text", ["Yes and/or no, e.g. km/h.", "It ended.So did it.", "US$ or $"])
def test_prose_holds_no_span(text):
    assert find_spans(text) == []


@pytest.mark.parametrize(
    ("line", "language", "sentences"),
    [
        ("Yes. 😆 Good.", "en", ["Yes.", f"{A} Good."]),
        (
            "Mr. Smith came at 5. He left!  Why?",
            "en",
            [f"Mr. Smith came at {A}.", "He left!", "Why?"],
        ),
        (
            "Es war im 19. Jahrhundert. Es war 1871. Gut.",
            "de-AT",
            [f"Es war im {A}. Jahrhundert.", f"Es war {A}.", "Gut."],
        ),
        ("Go to https://a.org/x?Y=1!B now", "en", [f"Go to {A} now"]),
        ("你好。你是谁？", "zh", ["你好。", "你是谁？"]),
        (
            "Ich sehe 25. Ich gehe zum 100. Fest.",
            "deu",
            [f"Ich sehe {A}.", f"Ich gehe zum {A}. Fest."],
        ),
        ('"I came. I saw." (He left. So?)', "en", ['"I came.', 'I saw."', "(He left.", "So?)"]),
        ('"Go!" he said, e.g. to Dr. Lee.', "en", ['"Go!" he said, e.g. to Dr. Lee.']),
        ("Das ist z. B. ein Test bzw. Versuch.", "de", ["Das ist z. B. ein Test bzw. Versuch."]),
        ("Call System.IO.File now. Go", "en", ["Call System.IO.File now.", "Go"]),
        ("i came. i saw", "en", ["i came.", "i saw"]),
        ("Τι κάνεις; Καλά.", "el", ["Τι κάνεις;", "Καλά."]),
        ("彼は「行く。」と言った。はい。", "ja", ["彼は「行く。」と言った。", "はい。"]),
        ("If a<b or c>d {do this now}", "en", ["If a<b or c>d {do this now}"]),
        ("In 2020 300 came", "en", [f"In {A} {B} came"]),
        ("\ufeffa\u00a0be\u00ader", "en", ["a beer"]),
        ("  - > Go", "en", ["", "Go"]),
        ("One. Two.", "a-made-up-language", ["One.", "Two."]),
    ],
)
def test_sentences(line, language, sentences):
    assert [segment.text for segment in split_line(line, language)] == sentences


def test_layout_stays_and_lines_without_letters_never_reach_the_model():
    shouting = translator(str.upper)
    lines = [
        "",
        "  \t",
        "    ab cd.  Ef gh.\tij ",
        "12  +  3 = 15",
        "---",
        " https://a.org/b ",
        "ab\u2028cd",
    ]
    expected = ["", "  \t", "    AB CD.  EF GH.\tIJ ", *lines[3:6], "AB\u2028CD"]
    assert shouting.translate(lines) == expected
    assert sorted(shouting.engine.inputs) == ["Ef gh.", "ab", "ab cd.", "cd", "ij"]


def test_spaces_between_sentences_follow_the_target_script():
    assert join_line([Sentence("", [], ""), Sentence("", [], "")], ["Hi.", "Who?"]) == "Hi. Who?"
    assert (
        join_line([Sentence("", [], " "), Sentence("", [], "")], ["你好。", "谁？"]) == "你好。谁？"
    )


def random_lines(seed):
    draw = random.Random(seed)
    words = [*SPANS, *" ".join(SENTENCES[:40]).split()]
    return [" ".join(draw.choices(words, k=draw.choice([0, 1, 3, 10, 120]))) for _ in range(150)]


def test_a_model_that_copies_returns_every_line_and_never_sees_a_long_one():
    copying, lines = translator(), random_lines(0)
    assert copying.translate(lines) == lines
    assert max(len([*VOCABULARY.encode(text)]) for text in copying.engine.inputs) <= 32


@pytest.mark.parametrize(
    "fault",
    [
        lambda text: PLACEHOLDER.sub("", text),
        lambda text: "",
        lambda text: text[::-1],
        lambda text: f"{PLACEHOLDERS}x{text}{text}",
    ],
    ids=["loses", "is silent", "reverses", "invents"],
)
def test_no_span_is_lost_or_doubled_whatever_the_model_does(fault):
    lines = [line.replace(A, "") for line in random_lines(1)]
    for line, output in zip(lines, translator(fault).translate(lines), strict=True):
        assert bool(output.strip()) == bool(line.strip())
        assert not PLACEHOLDER.search(output)
        for span in find_spans(line):
            assert span.output in output
        assert sum(map(str.isdigit, output)) == sum(map(str.isdigit, line))


def test_spans_follow_their_slots_and_lost_ones_are_counted():
    swapping = translator(lambda text: f"{B} hat {A}")
    assert swapping.translate(["{a} is had by {b}"]) == ["{b} hat {a}"]
    assert translator(lambda text: f"Da{A}{B}x").translate(["See 1 and 2"]) == ["Da 1 2 x"]
    [[lost]] = translator(lambda text: "Leute kamen.").n_best(["244890 people came."], 1)
    assert (lost.text, lost.repaired) == ("244890 Leute kamen.", 1)


def test_glossary_terms_come_out_as_given():
    terms = {
        "beer": "Hopfentee",
        "ginger beer": "Ingwerbier",
        "IT": "EDV",
        "C++": "C++",
        "啤酒": "Bier",
    }
    lines = ["Beer, ginger beer or beers?", "it is IT in C++.", "我要啤酒。"]
    expected = ["Hopfentee, Ingwerbier or beers?", "it is EDV in C++.", "我要Bier。"]
    assert translator().translate(lines, glossary=terms) == expected
    assert list(Glossary(terms | {"कम": "less"}).find("root bee कमी")) == []
    assert translator().translate(["Model 3,500"], glossary={"Model 3": "X"}) == ["Model 3,500"]


def test_tags_keep_their_order():
    assert translator(lambda text: f"{B} x {A}").translate(["<b>y</b>"]) == ["<b> x </b>"]


@pytest.mark.parametrize(
    "unit",
    [".", ". ", "3.14 ", "你好。", "a.", "a@", "a-", "{", "<a", "%1", " ", "- ", "a1", "www."],
)
def test_a_long_odd_line_is_split_whole(unit):
    """Quadratic work would take minutes here."""
    line = "x " + unit * (60_000 // len(unit)) + " y"
    segments = split_line(line, "en", Glossary({"b": "c"}))
    kept = "".join(PLACEHOLDER.sub("", s.text) + "".join(s.spans) + s.gap for s in segments)
    assert sorted(kept.replace(" ", "")) == sorted(line.replace(" ", ""))


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ([1, 7, 7, 7, 7, 7, 2], [1, 7, 2]),
        ([1, 5, 6, 5, 6, 5, 6, 2], [1, 5, 6, 2]),
        ([4, 9, 8, 5, 9, 8, 5, 9, 8, 5, 9, 2], [4, 9, 8, 5, 9, 2]),
        ([7, 7, 7, 1, 2, 1, 2], [7, 7, 7, 1, 2, 1, 2]),
    ],
)
def test_loops(ids, expected):
    assert without_loops(ids) == expected


def test_a_loop_is_cut_unless_the_source_has_one():
    assert translator(lambda text: "Salat " * 9).translate(["salad"]) == ["Salat"]
    assert translator().translate(["not not not not not"]) == ["not not not not not"]


@pytest.mark.parametrize("lines", ["Hello.", [None, "a"], [b"a"], ["\udc80"]])
def test_what_is_not_a_list_of_lines_is_refused(lines):
    with pytest.raises(InputError, match="give"):
        translator().translate(lines)


def test_training_masks_only_what_both_sides_have():
    assert mask_pair("2 of 1,000.5 at 3", "Von 1.000,5 um drei 2") == (
        f"{A} of {B} at 3",
        f"Von {B} um drei {A}",
    )


def test_augmentation_gives_a_word_and_its_translation_one_placeholder():
    pairs = [
        (f"the {a} and the {b}", f"{b.upper()} UND {a.upper()}")
        for a in SENTENCE_WORDS
        for b in SENTENCE_WORDS
        if a != b
    ]
    lexicon = build_lexicon(pairs)
    assert lexicon == {word: word.upper() for word in SENTENCE_WORDS}
    config = DataConfig(source="a", target="b", train="x.tsv")
    augmented = [
        e for e in Augmenter(config, lexicon, seed=0).examples(pairs) if e[:2] not in pairs
    ]
    assert sum(B in example.source for example in augmented) > 5
    for source, target, _ in augmented:
        assert sorted(source.upper().replace("THE", "").replace("AND", "UND").split()) == sorted(
            target.split()
        )


SENTENCE_WORDS = [a + b + "x" for a in "bcdfgj" for b in "aeiou"]
