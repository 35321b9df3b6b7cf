"""Small random models and sentences, in float64 so that equalities are sharp."""

import random

import torch

from transformer_cli.config import ModelConfig
from transformer_cli.model.transformer import Transformer
from transformer_cli.text.tokenizer import SentencePieceTokenizer

VOCABULARY_SIZE = 40
FIRST_WORD = 5
SPECIALS = SentencePieceTokenizer.specials


def random_model(size=VOCABULARY_SIZE, seed=0, **settings):
    torch.manual_seed(seed)
    config = ModelConfig(**{"d_model": 16, "d_ff": 24, "n_heads": 4, "n_layers": 2} | settings)
    model = Transformer(config, size)
    with torch.no_grad():
        for parameter in model.parameters():  # norms too, which start as the identity
            parameter += 0.2 * torch.randn_like(parameter)
    return model.double().eval()


def random_sentences(lengths, size=VOCABULARY_SIZE):
    draw = random.Random(str(lengths))
    return [draw.choices(range(FIRST_WORD, size), k=length) for length in lengths]
