"""Subword sampling: a word is spelt in smaller pieces now and then, afresh in each batch.

A model that sees a small corpus many times then learns what words are made of, instead of learning
its sentences by heart.
"""

import numpy as np

from transformer_cli.corpora.dataset import Examples, Indices
from transformer_cli.text.tokenizer import Tokenizer

_ROUNDS = 2  # a half may be split again


class SubwordSampler:
    def __init__(self, tokenizer: Tokenizer, dropout: float) -> None:
        self._dropout = dropout
        sides = _halves(tokenizer.source_pieces), _halves(tokenizer.target_pieces)
        self._halves, self._n_source = np.concatenate(sides), len(sides[0])

    def __call__(self, examples: Examples, random: np.random.Generator) -> Examples:
        """Undo the merge that made each token, with the chance `dropout`."""
        tokens, lengths = examples.tokens.astype(np.int64), examples.lengths.ravel()
        sentences = np.repeat(np.arange(len(lengths)), lengths)  # odd ones are targets
        for _ in range(_ROUNDS):
            halves = self._halves[tokens + sentences % 2 * self._n_source]
            is_split = (halves[:, 0] >= 0) & (random.random(len(tokens)) < self._dropout)
            parts = np.where(is_split[:, None], halves, tokens[:, None])
            tokens = parts[np.stack([np.ones_like(is_split), is_split], axis=1)]
            sentences = np.repeat(sentences, 1 + is_split)
        return Examples(tokens, np.bincount(sentences).reshape(-1, 2), examples.specials)


def _halves(pieces: list[str]) -> Indices:
    """For each piece, the two commonest that spell it, or -1 twice."""
    ids = {piece: i for i, piece in enumerate(pieces)}
    rank = {piece: i * (len(piece) > 1) for piece, i in ids.items()}  # letters precede all merges

    def split(piece: str) -> tuple[int, int]:
        cuts = ((piece[:cut], piece[cut:]) for cut in range(1, len(piece)))
        possible = [(a, b) for a, b in cuts if a in ids and b in ids]
        if not possible:
            return -1, -1
        a, b = min(possible, key=lambda halves: max(map(rank.__getitem__, halves)))
        return ids[a], ids[b]

    return np.array(list(map(split, pieces)))
