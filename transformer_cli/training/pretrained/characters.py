"""Characters that a corpus needs and a pretrained vocabulary lacks become tokens of their own."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from transformer_cli.model.pretrained import PretrainedModel
from transformer_cli.text.normalize import Pair
from transformer_cli.text.pretrained_tokenizer import PretrainedTokenizer

_LEAST_PAIRS = 3  # a model cannot learn a rarer one, and is better off copying it


def needed_characters(pairs: Sequence[Pair], tokenizer: PretrainedTokenizer) -> list[str]:
    """One that stands on both sides of a pair is copied, so there it needs no token."""
    counts = Counter(character for a, b in pairs for character in set(a) ^ set(b))
    frequent = (character for character, count in counts.items() if count >= _LEAST_PAIRS)
    return sorted(filter(tokenizer.lacks, frequent))


@torch.no_grad()
def embed_characters(
    model: PretrainedModel, characters: Sequence[str], tokenizer: PretrainedTokenizer
) -> None:
    """Give `model` the size of `tokenizer`, and each new token a vector near its plain letter's."""
    ids = {piece: i for i, piece in enumerate(tokenizer.target_pieces)}
    new = [ids.pop(character) for character in characters]
    bases = [ids.get(unicodedata.normalize("NFD", character)[0]) for character in characters]
    library, size = model.library, len(tokenizer.target_pieces)
    readers = (stack.get_input_embeddings() for stack in (library, model.encoder, model.decoder))
    tables = [module.weight for module in (*readers, model.projection)]
    draws = torch.Generator().manual_seed(0)
    for table in dict.fromkeys(tables):
        mean, spread = table.mean(0), table.std(0)
        table.data = _grown(table, size)
        for token, base in zip(new, bases, strict=True):
            # It must differ enough for the layers to tell it apart, even while the table is frozen.
            drawn = spread * torch.randn(len(spread), generator=draws)
            table[token] = mean + (drawn if base is None else (table[base] - mean + drawn) * 0.7)
    if hasattr(library, "final_logits_bias"):
        library.final_logits_bias = nn.Buffer(_grown(library.final_logits_bias[0], size)[None])


def _grown(rows: Tensor, size: int) -> Tensor:
    return torch.cat([rows, rows.new_zeros(size - len(rows), *rows.shape[1:])])
