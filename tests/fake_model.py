"""Translators whose engine applies a known function, so that the text handling shows alone."""

import random
from contextlib import nullcontext

from tests.conftest import DATA
from transformer_cli import Translator
from transformer_cli.config import VocabConfig
from transformer_cli.corpora.statistics import count_words
from transformer_cli.engines import Hypothesis
from transformer_cli.text.direction import Direction
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.languages import Languages
from transformer_cli.text.tokenizer import SentencePieceTokenizer, first_tags
from transformer_cli.text.vocabulary import Vocabulary

TOY = [tuple(line.split("\t")) for line in (DATA / "valid.tsv").read_text("utf-8").splitlines()]
# Model-written, to make some more words, numbers and marks familiar.
MORE = [
    ('"The dog is wet," says the boy.', "„Der Hund ist nass“, sagt der Junge."),
    ("Where is the station?", "Wo ist der Bahnhof?"),
    ("Tom met a man in the park, and it's running on the beach!", "Tom traf einen Mann im Park!"),
    ("We open the red car at 3.", "Wir öffnen das rote Auto um 3."),
    ("Yes, people with the bag came to my table or chair.", "Ja, Leute mit der Tasche kamen."),
    ("Hello: I am here, by no door.", "Hallo: Ich bin hier, an keiner Tür."),
]
PAIRS = TOY + 20 * MORE
LETTERS = " ".join("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-")
VOCABULARY = Vocabulary.train(
    [*(side for pair in PAIRS for side in pair), *[LETTERS] * 9], VocabConfig()
)
WORDS = count_words({Direction("en", "de"): PAIRS}, [Direction("en", "de")])


class FakeEngine:
    """Each token attends to the source's tokens that equal it."""

    workers, has_queue, batch_tokens, sharing_cores = 2, False, 100, nullcontext

    def __init__(self, function):
        self.function, self.inputs, self.score_given = function, [], -1.0

    def translate(self, sources, max_lengths, search):
        texts = VOCABULARY.decode([ids[:-1] for ids in sources])
        self.inputs += texts
        written = (list(VOCABULARY.encode(self.function(text))) for text in texts)
        return [
            [
                Hypothesis(
                    ids,
                    self.score_given,
                    [[float(a == b) for b in source] for a in ids] if search.attention else None,
                )
            ]
            for source, ids in zip(sources, written, strict=True)
        ]


def translator(
    function=lambda text: text, source="en", target="en-GB", words=WORDS["en"], quotes=False
):
    direction = Direction(source, target)
    statistics = ({source: words} if words else {}) | ({target: WORDS["de"]} if quotes else {})
    languages = Languages(
        {direction: 1.0}, 32, LanguageIdentifier({source: {}, target: {}}), statistics
    )
    tokenizer = SentencePieceTokenizer(VOCABULARY, VOCABULARY, first_tags(direction))
    return Translator(FakeEngine(function), tokenizer, languages)


def backwards(text):
    return " ".join(reversed(text.split()))


def shuffled(text):
    words = text.split()
    return " ".join(random.Random(text).sample(words, len(words)))


FAULTS = {
    "copies": lambda text: text,
    "loses": lambda text: "".join(c for c in text if c.isalpha() or c == " "),
    "is silent": lambda text: "",
    "reverses words": backwards,
    "reverses letters": lambda text: text[::-1],
    "shuffles": shuffled,
    "invents": lambda text: f"\ufdd0\ufdd1\ufdd2\ufdd3x{text}{text}",
    "says one word": lambda text: "Bier",
}
