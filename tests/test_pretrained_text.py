"""A pretrained model sees more of the text than our own do, and what it writes is checked."""

import pytest

from transformer_cli import Translator
from transformer_cli.engines import Hypothesis
from transformer_cli.storage.run_folder import find_model
from transformer_cli.text.direction import Direction
from transformer_cli.text.placeholders import PLACEHOLDERS

A = PLACEHOLDERS[0]


class Echo:
    """Writes what it reads, with one mistake. Each token attends to its like."""

    workers, batch_tokens = 1, 1000

    def __init__(self, tokenizer, mistake):
        self.tokenizer, self.mistake, self.seen = tokenizer, mistake, []

    def translate(self, sources, max_lengths, search):
        texts = [t.partition(": ")[2] for t in self.tokenizer.decode([s[:-1] for s in sources])]
        self.seen += texts
        answers = [text.replace(*self.mistake) for text in texts]
        targets = self.tokenizer.encode_targets(answers, Direction("en", "de"))
        return [
            [Hypothesis(target[:-1], 0.0, [[float(a == b) for b in source] for a in target[:-1]])]
            for source, target in zip(sources, targets, strict=True)
        ]


@pytest.fixture
def echoed(tiny_pretrained):
    def translate(line, mistake=("", "")):
        """The translation, and all that the model was given."""
        folder = find_model(tiny_pretrained("t5-marks"))
        engine = Echo(folder.tokenizer, mistake)
        return Translator(engine, folder.tokenizer, folder.languages).translate([line]), engine.seen

    return translate


@pytest.mark.parametrize(
    "line",
    [
        "I want 15 DB beers.",
        "I see WHO-EURO and HIV/AIDS.",
        "WHO-EURO",
        "I see the U.S. today.",
        "I pay $85 for 2-5 beers on the 12th day.",
        'I want a beer," he says.',
        "I see a beer (a red one (DB), a wine) today.",
        "I see a beer (a red one (DB)).",
        "I see \"a red 'beer' here\" today.",
    ],
)
def test_it_sees_the_line_as_it_is(echoed, line):
    assert echoed(line) == ([line], [line.replace("'", '"')])


@pytest.mark.parametrize(("written", "n_calls"), [("1.500", 1), ("1,500", 2), ("1.50", 2)])
def test_only_a_number_that_it_changes_is_hidden(echoed, written, n_calls):
    found, seen = echoed("I want 1,500 beers at 7.", ("1,500", written))
    assert found == ["I want 1.500 beers at 7."]
    assert seen == ["I want 1,500 beers at 7.", f"I want {A} beers at 7."][:n_calls]


def test_a_lone_quote_that_it_drops_is_hidden(echoed):
    line = 'I want a beer," he says.'
    assert echoed(line, ('"', "")) == ([line], [line, f"I want a beer,{A} he says."])


def test_an_aside_that_it_drops_is_translated_apart(echoed):
    line = "I want a beer (a red one) today."
    found, seen = echoed(line, (" (a red one)", ""))
    assert found == [line] and "a red one" in seen
