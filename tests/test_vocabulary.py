import random

import numpy as np
import pytest
from sentencepiece import SentencePieceProcessor

from tests.conftest import DATA
from transformer_cli import ConfigError
from transformer_cli.config import VocabConfig
from transformer_cli.corpora.augmentation import Example
from transformer_cli.corpora.dataset import Dataset, append_examples
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.direction import Direction
from transformer_cli.text.normalize import normalize
from transformer_cli.text.placeholders import PLACEHOLDERS
from transformer_cli.text.tokenizer import MAX_TOKENS, SentencePieceTokenizer, first_tags
from transformer_cli.text.vocabulary import (
    END,
    REVERSE,
    UNKNOWN,
    Vocabulary,
    _escape,
)

SENTENCES = (DATA / "valid.tsv").read_text(encoding="utf-8").replace("\t", "\n").splitlines()
AWKWARD = [
    "10⁶",
    "m²",
    "1½",
    "„so“",
    "你好，世界？",
    "</s>",
    "<s>",
    "<reverse>",
    "<unk>",
    "<0x0A>",
    "▁",
    " ",
    "  ",
    "\t",
    "\u00a0",
    "\u2028",
    "ﬁ",
    "a\u0308",
    "😆",
    "\u200d",
    "\ufeff",
    "\x00",
    "⁇",
    "\ufffd",
    "Bier",
    ".",
]


def encode(vocabulary, texts):
    return [list(vocabulary.encode(text)) for text in texts]


@pytest.mark.parametrize("kind", ["bpe", "unigram", "char"])
def test_encoding_then_decoding_returns_the_text(kind):
    vocabulary, draw = Vocabulary.train(SENTENCES, VocabConfig(type=kind)), random.Random(0)
    texts = [normalize("".join(draw.choices(AWKWARD, k=draw.randrange(8)))) for _ in range(1000)]
    texts += [normalize("".join(chr(draw.randrange(0xD800)) for _ in range(9))) for _ in range(300)]
    encoded = encode(vocabulary, texts)
    assert vocabulary.decode(encoded) == texts
    assert min(min(ids) for ids in encoded if ids) > REVERSE


@pytest.mark.parametrize("kind", ["bpe", "unigram", "char", "word"])
def test_examples_stored_word_by_word_have_the_ids_of_whole_sentences(kind, tmp_path):
    vocabulary, draw = Vocabulary.train(SENTENCES, VocabConfig(type=kind)), random.Random(0)
    parts = [*AWKWARD, *PLACEHOLDERS, *" ".join(SENTENCES[:3]).split(), *" " * 10]
    texts = [normalize("".join(draw.choices(parts, k=draw.randrange(12)))) for _ in range(1000)]
    forward = Direction("en", "de")
    tokenizer = SentencePieceTokenizer(vocabulary, vocabulary, first_tags(forward))
    directions = [forward] * 250 + [forward.reversed()] * 250
    too_long = Example("Bier " * MAX_TOKENS + "Bier", "Bier", forward)
    examples = [too_long, *map(Example, texts[::2], texts[1::2], directions)]
    assert append_examples(RunFolder(tmp_path), examples, tokenizer) == 500

    dataset = Dataset(RunFolder(tmp_path), tokenizer)
    whole = SentencePieceProcessor(model_proto=vocabulary.serialized).encode
    for side, ends in enumerate([[END] * 250 + [REVERSE] * 250, [END] * 500]):
        ids, lengths = dataset.side(np.arange(500), side)
        assert [part.tolist() for part in np.split(ids, lengths.cumsum()[:-1])] == [
            [*whole(_escape(text, kind == "word")), end]
            for text, end in zip(texts[side::2], ends, strict=True)
        ]


def test_no_token_can_break_a_line():
    vocabulary = Vocabulary.train(SENTENCES, VocabConfig())
    word = encode(vocabulary, ["Bier"])[0]
    texts = vocabulary.decode([[*word, token, *word] for token in range(len(vocabulary))])
    assert {len(text.splitlines()) for text in texts} == {1}


def test_a_word_vocabulary_splits_punctuation_off():
    texts = ["A beer.", "A beer, please.", "It's a (very) well-made „beer“ - no?!"]
    vocabulary = Vocabulary.train(texts, VocabConfig(type="word"))
    [beer], [unknown] = encode(vocabulary, ["beer", "wine"])
    encoded = encode(vocabulary, texts)
    assert all(beer in ids for ids in encoded)
    assert [len(ids) for ids in encoded[:2]] == [3, 5]
    assert vocabulary.decode(encoded) == texts
    assert unknown == UNKNOWN


def test_size_is_a_ceiling():
    assert 300 < len(Vocabulary.train(SENTENCES, VocabConfig(size=50_000))) < 5000
    assert len(Vocabulary.train(SENTENCES, VocabConfig(size=400))) == 400


@pytest.mark.parametrize(
    ("kind", "size"), [("bpe", 100), ("bpe", 280), ("unigram", 280), ("word", 3)]
)
def test_a_size_too_low_names_the_mend(kind, size):
    with pytest.raises(ConfigError, match=rf"vocab\.size {size} .* at least \d+"):
        Vocabulary.train(SENTENCES, VocabConfig(type=kind, size=size))
