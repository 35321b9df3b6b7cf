"""How a model keeps its general skill while it is fine-tuned on a narrow corpus."""

import logging

import numpy as np
import torch
from torch import Tensor

from transformer_cli.config import Config, DataConfig, TrainingConfig
from transformer_cli.corpora.dataset import CorpusRecord, Dataset, Part, append_encoded
from transformer_cli.errors import RunError
from transformer_cli.model.transformer import Transformer
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.tokenizer import SentencePieceTokenizer
from transformer_cli.training.fine_tuning import has_languages_of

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
    parent: ModelFolder,
    tokenizer: SentencePieceTokenizer,
    own: list[Part],
) -> Part:
    """Append examples that the parent learnt from to the run's own, and take its validation set."""
    share, data = config.training.retention, config.data
    if not has_languages_of(data, parent) or not (home := _run_of(parent)):
        return 0, 0.0
    _, n_own_tokens = Dataset(run, tokenizer).tokens_an_epoch(own)
    run.parent_valid.write(home.parent_valid.read() or home.valid.read())
    if not share:
        return 0, 0.0

    theirs, seed = Dataset(home, parent.tokenizer), config.training.seed
    drawn = np.random.default_rng(seed).permutation(len(theirs.lengths))[:_MAX_REPLAYED]
    ends, held_out = tokenizer.source_ends.values(), _held_out(run, data, tokenizer)
    examples = (
        (source, target)
        for source, target in (theirs[example] for example in np.sort(drawn))
        if source[-1] in ends and held_out.isdisjoint([tuple(source[:-1]), tuple(target[:-1])])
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


def _run_of(model: ModelFolder) -> RunFolder | None:
    """The run that this model lies in, if it still has its examples."""
    for run in RunFolder(model.home), RunFolder(model.path.parent):
        if run.exists() and run.model.path == model.path:
            try:
                CorpusRecord.read(run)
                Dataset(run, model.tokenizer)
            except RunError:
                return None
            return run
    return None


def _held_out(
    run: RunFolder, data: DataConfig, tokenizer: SentencePieceTokenizer
) -> set[tuple[int, ...]]:
    """The ids of each sentence that the run is judged on, without the end token."""
    pairs, direction = run.valid.read() + run.test.read(), data.directions[0]
    sources = tokenizer.encode_sources([source for source, _ in pairs], direction)
    targets = tokenizer.encode_targets([target for _, target in pairs], direction)
    return {tuple(ids[:-1]) for ids in sources + targets}
