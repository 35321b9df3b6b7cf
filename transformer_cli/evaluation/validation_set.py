"""The pairs that a run is scored on while it trains."""

from transformer_cli.text.direction import Direction, PairSets, oriented
from transformer_cli.text.tokenizer import Tokenizer

MAX_TOKENS = 8000  # of a larger validation set, an even spread of about this many is used
CHRF_NOISE = 0.3  # from one validation to the next


def thinned(
    sets: PairSets, tokenizer: Tokenizer, directions: list[Direction], max_tokens: int = MAX_TOKENS
) -> tuple[PairSets, int]:
    """An equal share for each direction that has pairs, and about how many tokens they make."""
    whole = {d: pairs for d in directions if (pairs := list(filter(all, oriented(sets, d))))}
    kept, total = {}, 0
    for direction, pairs in whole.items():
        n_tokens = sum(map(len, tokenizer.encode_targets([t for _, t in pairs], direction)))
        stride = max(1, round(n_tokens * len(whole) / max_tokens))
        kept[direction], total = pairs[::stride], total + n_tokens // stride
    return kept, total
