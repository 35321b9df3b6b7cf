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
from transformer_cli.corpora.dataset import EncodedCorpus
from transformer_cli.device import (
    choose_device,
    choose_dtype,
    describe,
    keep_freed_memory,
)
from transformer_cli.engines.ctranslate import converted
from transformer_cli.model.transformer import Transformer
from transformer_cli.storage.run_folder import CONFIG, RUNS, RunFolder
from transformer_cli.training.batches import Sampler
from transformer_cli.training.distributed import Ranks
from transformer_cli.training.initialization import initialize_from_cooccurrences
from transformer_cli.training.kernels import compile_layers
from transformer_cli.training.loop import Loop, Progress
from transformer_cli.training.preparation import CorpusRecord
from transformer_cli.training.start import FREE_TO_CHANGE, set_up
from transformer_cli.training.step import Learner

log = logging.getLogger(__name__)


def train(
    config: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    overrides: Iterable[str] = (),
    restart: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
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
        ranks.on_leader(lambda: stack.enter_context(run.locked()))
        if not ranks.on_leader(lambda: set_up(run, request, restart, ranks, dtype)):
            return run.path
        loop = _build_loop(run, request, ranks, dtype, on_progress)
        loop.run(started)
        ranks.on_leader(lambda: _finish(run, loop))
    return run.path


def _default_folder(source: str | Path | Mapping[str, Any], config: Config) -> Path:
    if isinstance(source, Mapping):
        return RUNS / (file_name(config.data.train[0].files[0]).split(".")[0] or "corpus")
    path = Path(source)
    is_saved_plan = path.name == CONFIG and RunFolder(path.parent).exists()
    return path.parent if is_saved_plan else RUNS / path.stem


def _build_loop(
    run: RunFolder,
    request: Config,
    ranks: Ranks,
    dtype: torch.dtype,
    on_progress: Callable[[Progress], None] | None,
) -> Loop:
    keep_freed_memory()
    # Setting this also stops MKL from choosing its own number, which would change the rounding.
    torch.set_num_threads(torch.get_num_threads())
    plan, vocabularies = run.read_config(), run.read_vocabularies()
    assert plan.model, "the recipe sets it"
    config = plan.training.model_copy(update=request.training.model_dump(include=FREE_TO_CHANGE))
    torch.manual_seed(config.seed)
    model = Transformer(plan.model, *vocabularies.sizes)
    corpus = EncodedCorpus(run, vocabularies)
    checkpoint = ranks.on_leader(run.read_checkpoint)
    if not checkpoint:
        model.load_state_dict(ranks.on_leader(lambda: _initial_weights(model, plan, corpus)))
    learner = Learner(model.to(ranks.device), corpus, config, dtype, ranks)
    if _is_long(config, corpus):
        compile_layers(model, ranks.device)
    sizes = CorpusRecord.read(run).sizes
    parts = list(zip(sizes, (part.weight for part in plan.data.train), strict=True))
    sampler = Sampler(corpus, parts, config.batch_tokens, config.seed)
    log.info(f"{_describe_plan(plan, model)}\nThe plan is in {run.path / CONFIG}.")
    log.info(
        f"Training on {describe(ranks.device, dtype)}"
        + (f", as {ranks.count} ranks." if ranks.count > 1 else ".")
    )
    loop = Loop(run, config, learner, sampler, ranks, on_progress)
    if checkpoint:
        loop.resume(*checkpoint)
    return loop


def _is_long(config: TrainingConfig, corpus: EncodedCorpus) -> bool:
    """Whether the run will repay a minute of compiling."""
    steps_an_epoch = int(corpus.lengths[:, 1].sum()) / config.batch_tokens
    steps = min(config.max_steps or math.inf, (config.max_epochs or math.inf) * steps_an_epoch)
    return steps >= 10_000 and (config.max_minutes or math.inf) >= 10


def _initial_weights(
    model: Transformer, plan: Config, corpus: EncodedCorpus
) -> dict[str, torch.Tensor]:
    if plan.training.init:
        return RunFolder.trained(plan.training.init).read_model().state_dict()
    initialize_from_cooccurrences(model, corpus, plan.vocab.shared)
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
    run.finish({"steps": state.step, "epochs": state.place.epochs, "best": state.best})
    with run.writing():
        converted(run)
    log.info(
        "Kept the weights of step {step}, with validation BLEU {bleu:.1f}.".format_map(state.best)
    )
