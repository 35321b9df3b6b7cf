"""A vocabulary, which is shared with its model, gives no sentence of the corpus away."""

import random

import pytest

from tests.test_engines import PAIRS
from transformer_cli import train
from transformer_cli.config import VocabConfig
from transformer_cli.storage.run_folder import find_model
from transformer_cli.text.private_pieces import without_private_pieces
from transformer_cli.text.vocabulary import Vocabulary

DRAW = random.Random(0)
WORDS = ["".join(DRAW.choices("的一是不了人我在有他这中大来上国个到说们", k=2)) for _ in range(30)]
CHINESE = [*{"".join(DRAW.sample(WORDS, 4)) + "。": 0 for _ in range(100)}, "哈哈哈哈哈哈哈哈。"]


def learnt(pieces):
    return [piece for piece in pieces if len(piece.lstrip("▁")) > 1 and piece[0] != "<"]


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_just_the_pieces_of_a_single_sentence_are_left_out(kind):
    sentences = [*CHINESE, "Call Xaver Quirin, Xaver!", "A beer.", "Two beers."]
    plain = Vocabulary.train(sentences, VocabConfig(type=kind))
    ours = without_private_pieces(plain, sentences)
    texts = [f" {sentence}".replace(" ", "▁").lower() for sentence in sentences]
    shared = [p for p in learnt(plain.pieces) if sum(p.lower() in text for text in texts) > 1]
    assert learnt(ours.pieces) == shared != learnt(plain.pieces)
    assert ours.decode([list(ours.encode(sentence)) for sentence in sentences]) == sentences


def test_a_second_translation_or_direction_does_not_make_a_sentence_common(tmp_path):
    pairs = list(zip((source for source, _ in PAIRS), CHINESE * 2, strict=False))
    data = {"source": "en", "target": "zh", "both_directions": True, "source_noise": 0.5}
    run = train({"data": data | {"train": pairs}, "training": {"max_steps": 1}}, tmp_path / "run")
    pieces = [p.lstrip("▁") for p in learnt(find_model(run).tokenizer.target_pieces)]
    counts = [sum(piece in text for text in CHINESE) for piece in pieces if not piece.isascii()]
    assert min(counts) == 2
