"""The pairs that a run is scored on while it trains."""

from transformer_cli.text.direction import Direction
from transformer_cli.text.normalize import Pair
from transformer_cli.text.tokenizer import Tokenizer

MAX_TOKENS = 8000  # of a larger validation set, an even spread of about this many is used


def thinned(
    pairs: list[Pair],
    tokenizer: Tokenizer,
    directions: list[Direction],
    max_tokens: int = MAX_TOKENS,
) -> tuple[list[Pair], int]:
    """With about how many tokens they make in all directions."""
    pairs = list(filter(all, pairs))
    targets = tokenizer.encode_targets([target for _, target in pairs], directions[0])
    n_tokens = len(directions) * sum(map(len, targets))
    stride = max(1, round(n_tokens / max_tokens))
    return pairs[::stride], n_tokens // stride
