"""Subword sampling changes how a batch is spelt, and never what it says."""

import numpy as np
import pytest

from tests.test_engines import PAIRS
from transformer_cli.config import VocabConfig
from transformer_cli.corpora.dataset import Examples
from transformer_cli.corpora.subword_sampling import SubwordSampler
from transformer_cli.text.direction import Direction
from transformer_cli.text.tokenizer import SentencePieceTokenizer, first_tags
from transformer_cli.text.vocabulary import END, Vocabulary

DIRECTION = Direction("en", "de")


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_the_text_stays_and_about_that_share_of_tokens_is_split(kind):
    sides = list(zip(*PAIRS, strict=True))
    source, target = (Vocabulary.train(side, VocabConfig(type=kind, size=500)) for side in sides)
    tokenizer = SentencePieceTokenizer(source, target, first_tags(DIRECTION))
    ids = (
        tokenizer.encode_sources(sides[0], DIRECTION),
        tokenizer.encode_targets(sides[1], DIRECTION),
    )
    plain = Examples.of(zip(*ids, strict=True), tokenizer.specials)
    varied = SubwordSampler(tokenizer, 0.1)(plain, np.random.default_rng(0))
    sources, targets = map(list, zip(*(varied[i] for i in range(len(varied))), strict=True))
    assert list(zip(source.decode(sources), target.decode(targets), strict=True)) == list(PAIRS)
    assert all(side[-1] == END for side in sources + targets)
    assert 1.0 < varied.lengths.sum() / plain.lengths.sum() < 1.2
