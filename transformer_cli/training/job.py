"""A whole training job: start a run or find where it stopped, train, and leave a usable model."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from transformer_cli.config import Config, TrainingConfig, file_name
from transformer_cli.config_file import load_config
from transformer_cli.corpora.dataset import CorpusRecord, Dataset
from transformer_cli.corpora.sampler import Sampler
from transformer_cli.device import choose_device, choose_dtype, describe, training_flops
from transformer_cli.engines.conversion_cache import converted
from transformer_cli.errors import RunError
from transformer_cli.model.transformer import Transformer
from transformer_cli.storage import run_life
from transformer_cli.storage.run_folder import RUNS, RunFolder, find_model
from transformer_cli.training.distributed import Ranks
from transformer_cli.training.initialization import initialize_from_cooccurrences
from transformer_cli.training.loop import Listeners, Loop, Progress
from transformer_cli.training.new_run import create_run
from transformer_cli.training.request import FREE_TO_CHANGE, require_same_request
from transformer_cli.training.step import Trainer
from transformer_cli.training.validation import Validation

log = logging.getLogger(__name__)


def train(
    config: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    overrides: Iterable[str] = (),
    restart: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
    on_validation: Callable[[Validation], None] | None = None,
    started: float | None = None,
) -> Path:
    """Train a model, or continue the run in `out`, and return the run folder.

    `config` is a YAML file, a bundled config's name or a dict of the same form, and `overrides` are
    KEY=VALUE changes to it. A time budget counts from `started`, a reading of `time.monotonic`.
    """
    started = started or time.monotonic()
    request = load_config(config, overrides)
    run = RunFolder(out or _default_folder(config, request))
    with Ranks.joined(choose_device(request.training.device)) as ranks, ExitStack() as stack:
        dtype = choose_dtype(ranks.device, request.training.precision)
        stack.enter_context(torch.random.fork_rng(devices=[]))
        ranks.on_leader(lambda: stack.enter_context(run_life.locked(run)))
        if ranks.on_leader(lambda: _set_up(run, request, restart, ranks, dtype)):
            loop = _build_loop(run, request, ranks, dtype, Listeners(on_progress, on_validation))
            loop.run(started)
            ranks.on_leader(lambda: _finish(run, loop))
    return run.path


def _default_folder(source: str | Path | Mapping[str, Any], config: Config) -> Path:
    if isinstance(source, Mapping):
        files = config.data.train[0].files
        return RUNS / ((files and file_name(files[0]).split(".")[0]) or "corpus")
    path, beside = Path(source), RunFolder(Path(source).parent)
    return beside.path if path == beside.config_file and beside.exists() else RUNS / path.stem


def _set_up(
    run: RunFolder, request: Config, restart: bool, ranks: Ranks, dtype: torch.dtype
) -> bool:
    """Leave `run` ready for its next step. Returns False if it has finished already."""
    if restart or not run.request.read():
        if run.model.weights_file.exists() and not restart:
            raise RunError(f"{run} holds a model; give another --out, or --restart to replace it")
        create_run(run, request, ranks.device, ranks.count * training_flops(ranks.device, dtype))
        return True
    require_same_request(run, request)
    if not run.outcome.read():
        run_life.migrate(run)
        return True
    log.info(
        f"{find_model(run.path)} has finished training. Train it further with --init {run} and "
        "another --out, or afresh with --restart."
    )
    return False


def _build_loop(
    run: RunFolder, request: Config, ranks: Ranks, dtype: torch.dtype, listeners: Listeners
) -> Loop:
    # Setting this also stops MKL from choosing its own number, which would change the rounding.
    torch.set_num_threads(torch.get_num_threads())
    plan, tokenizer = run.read_config(), run.model.tokenizer
    assert plan.model, "the recipe sets it"
    config = plan.training.model_copy(update=request.training.model_dump(include=FREE_TO_CHANGE))
    torch.manual_seed(config.seed)
    model, dataset = Transformer(plan.model, *tokenizer.sizes), Dataset(run, tokenizer)
    checkpoint = ranks.on_leader(run.checkpoints.read)
    if not checkpoint:
        model.load_state_dict(ranks.on_leader(lambda: _initial_weights(model, plan, dataset)))
    trainer = Trainer(model.to(ranks.device), dataset, config, dtype, ranks)
    if _is_long(config, dataset):
        trainer.compile()
    sizes = CorpusRecord.read(run).sizes
    parts = list(zip(sizes, (part.weight for part in plan.data.train), strict=True))
    sampler = Sampler(dataset, parts, config.batch_tokens, config.seed)
    log.info(f"{_describe_plan(plan, model)}\nThe plan is in {run.config_file}.")
    log.info(
        f"Training on {describe(ranks.device, dtype)}"
        + (f", as {ranks.count} ranks." if ranks.count > 1 else ".")
    )
    loop = Loop(run, config, trainer, sampler, ranks, listeners)
    if checkpoint:
        loop.resume(*checkpoint)
    return loop


def _is_long(config: TrainingConfig, dataset: Dataset) -> bool:
    """Whether the run will repay a minute of compiling."""
    steps_an_epoch = int(dataset.lengths[:, 1].sum()) / config.batch_tokens
    steps = min(config.max_steps or math.inf, (config.max_epochs or math.inf) * steps_an_epoch)
    return steps >= 10_000 and (config.max_minutes or math.inf) >= 10


def _initial_weights(model: Transformer, plan: Config, dataset: Dataset) -> dict[str, torch.Tensor]:
    if plan.training.init:
        return find_model(plan.training.init).read_model().state_dict()
    initialize_from_cooccurrences(model, dataset, plan.vocab.shared)
    return model.state_dict()


def _describe_plan(plan: Config, model: Transformer) -> str:
    shape, training = model.config, plan.training
    limits = {
        "steps": training.max_steps,
        "epochs": training.max_epochs,
        "minutes": training.max_minutes,
    }
    return (
        f"Model: {sum(p.numel() for p in model.parameters()) / 1e6:.1f}M parameters; "
        f"d_model {shape.d_model}, {shape.n_layers} + {shape.decoder_depth} layers, "
        f"dropout {shape.dropout}, "
        f"{model.projection.out_features:,} {plan.vocab.type} tokens.\n"
        f"Budget: {' or '.join(f'{limit:g} {unit}' for unit, limit in limits.items() if limit)}; "
        f"batches of {training.batch_tokens:,} tokens, learning rate {training.learning_rate:g}."
    )


def _finish(run: RunFolder, loop: Loop) -> None:
    state = loop.state
    assert state.best, "the last step validates"
    run_life.finish(run, {"steps": state.step, "epochs": state.place.epochs, "best": state.best})
    with converted(run.model, "int8"):  # now, so that `translate` starts at once
        message = "Kept the weights of step {step}, with validation BLEU {bleu:.1f}."
        log.info(message.format_map(state.best))
