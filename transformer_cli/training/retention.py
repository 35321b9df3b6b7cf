"""How a model keeps its general skill while it is fine-tuned on a narrow corpus."""

import logging

import numpy as np
import torch
from torch import Tensor

from transformer_cli.config import Config, TrainingConfig
from transformer_cli.corpora.dataset import Dataset, Part, append_encoded
from transformer_cli.model.transformer import Transformer
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.tokenizer import SentencePieceTokenizer
from transformer_cli.training.fine_tuning import Parent

_ANCHOR_PULL = 15.0
_MAX_REPLAYED = 200_000  # examples
_EXAMPLES_AT_ONCE = 100_000

log = logging.getLogger(__name__)


def rows_to_train(model: Transformer, dataset: Dataset, n_own: int) -> dict[Tensor, Tensor]:
    """For each table with a row a token, whether the first `n_own` examples have that token.

    The other rows stay as they are. Their gradients only ever say "not this token". They are
    tiny, but Adam follows them at full speed, and that is most of what a model forgets.
    """
    tables = [
        (0, model.source_embedding.tokens.weight),
        (1, model.target_embedding.tokens.weight),
        *((1, table) for table in model.projection.parameters()),
    ]
    rows: dict[Tensor, Tensor] = {}
    for side, table in tables:  # tied ones are the same tensor
        is_used = rows.setdefault(table, torch.zeros(len(table), dtype=torch.bool))
        for start in range(0, n_own, _EXAMPLES_AT_ONCE):
            ids, _ = dataset.side(np.arange(start, min(n_own, start + _EXAMPLES_AT_ONCE)), side)
            is_used[torch.from_numpy(ids)] = True
    return {table: is_used.to(table.device) for table, is_used in rows.items()}


def add_replay(
    run: RunFolder,
    config: Config,
    parent: Parent,
    tokenizer: SentencePieceTokenizer,
    own: list[Part],
    held_out: set[str],
) -> Part:
    """Append examples that the parent learnt from to the run's own, and take its validation set."""
    share, home, theirs = config.training.retention, parent.run, parent.folder.tokenizer
    kept = [d for d in parent.directions(config) if d in parent.languages.directions]
    if not (home and kept):
        return 0, 0.0
    _, n_own_tokens = Dataset(run, tokenizer).tokens_an_epoch(own)
    run.parent_valid.write(parent.valid)
    if not share:
        return 0, 0.0

    dataset, tags = Dataset(home, theirs), {tokenizer.tags[to] for _, to in kept}
    drawn = np.random.default_rng(config.training.seed).permutation(len(dataset))[:_MAX_REPLAYED]
    unseen = {tuple(side.encode(s)) for side in {theirs.source, theirs.target} for s in held_out}
    examples = (
        (source, target)
        for source, target in (dataset[example] for example in np.sort(drawn))
        if source[-1] in tags and unseen.isdisjoint([tuple(source[:-1]), tuple(target[:-1])])
    )
    if not (count := append_encoded(run, examples, tokenizer)):
        return 0, 0.0
    log.info(f"Replaying {count:,} examples from {home}, so that the model keeps what it knows.")
    wanted = share / (1 - share) * n_own_tokens
    return count, min(1.0, float(wanted / Dataset(run, tokenizer).lengths[-count:, 1].sum()))


def anchor_pull(config: TrainingConfig) -> float:
    """With no examples to replay, weights decay this fast towards the parent's."""
    share = config.retention or 0.0
    return _ANCHOR_PULL * share / (1 - share)
