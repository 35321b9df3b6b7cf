"""The pairs that a run is scored on while it trains."""

from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.normalize import Pair

MAX_TOKENS = 8000  # of a larger validation set, an even spread of about this many is used


def validation_pairs(run: RunFolder) -> list[Pair]:
    model, pairs = run.model, list(filter(all, run.valid.read()))
    directions = model.languages.directions
    targets = model.tokenizer.encode_targets([target for _, target in pairs], directions[0])
    n_tokens = len(directions) * sum(map(len, targets))
    return pairs[:: max(1, round(n_tokens / MAX_TOKENS))]
