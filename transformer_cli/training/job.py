"""A whole training job: start a run or find where it stopped, train, and leave a usable model."""

import gc
import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from transformer_cli.config import Config, TrainingConfig
from transformer_cli.config.corpus import file_name
from transformer_cli.config_file import Override, load_config
from transformer_cli.corpora.dataset import CorpusRecord, Dataset
from transformer_cli.corpora.sampler import Sampler
from transformer_cli.corpora.subword_sampling import SubwordSampler
from transformer_cli.device import CPU, choose_device, choose_dtype, describe, seed, training_flops
from transformer_cli.engines.conversion_cache import converted
from transformer_cli.engines.pytorch import TorchEngine
from transformer_cli.errors import RunError
from transformer_cli.model.transformer import Transformer
from transformer_cli.storage import run_life
from transformer_cli.storage.native_folder import NativeFolder
from transformer_cli.storage.pretrained.folder import PretrainedFolder, require_extra
from transformer_cli.storage.run_folder import RUNS, RunFolder, find_model
from transformer_cli.training.back_translation import BackTranslator
from transformer_cli.training.distributed import Ranks
from transformer_cli.training.initialization import initialize_from_cooccurrences
from transformer_cli.training.kernels.dropout import long_mask
from transformer_cli.training.loop import Listeners, Loop, Progress, State
from transformer_cli.training.new_run import create_run
from transformer_cli.training.request import FREE_TO_CHANGE, require_same_request
from transformer_cli.training.retention import anchor_pull, rows_to_train
from transformer_cli.training.self_test import settle_device
from transformer_cli.training.snapshot import snapshot
from transformer_cli.training.step import Trainer
from transformer_cli.training.validation import Validation, Validator
from transformer_cli.training.vocabularies import extend_weights

if TYPE_CHECKING:
    from transformer_cli.model import Model

log = logging.getLogger(__name__)


def train(
    config: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    overrides: Iterable[str | Override] = (),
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
        stack.enter_context(_apart_from_the_host())
        dtype = settle_device(ranks, request.training.precision)
        if ranks.device != CPU:
            stack.enter_context(
                torch.random.fork_rng([ranks.device], device_type=ranks.device.type)
            )
        ranks.on_leader(lambda: stack.enter_context(run_life.locked(run)))
        if ranks.on_leader(lambda: _set_up(run, request, restart, ranks, dtype)):
            loop = _build_loop(run, request, ranks, dtype, Listeners(on_progress, on_validation))
            loop.run(started)
            state = loop.state
            del loop
            gc.collect()  # converting the model needs the memory that training had
            ranks.on_leader(lambda: _finish(run, state))
    return run.path


@contextmanager
def _apart_from_the_host() -> Iterator[None]:
    """The calling program's `no_grad` does not reach training, and it gets back what it had."""
    with torch.random.fork_rng([]), torch.inference_mode(False), torch.set_grad_enabled(True):
        try:
            yield
        finally:
            long_mask.cache_clear()


def _default_folder(source: str | Path | Mapping[str, Any], config: Config) -> Path:
    if isinstance(source, Mapping):
        files = [*config.data.train, *chain(*config.data.mono.values())][0].files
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
    plan, folder = run.read_config(), run.model
    config = plan.training.model_copy(update=request.training.model_dump(include=FREE_TO_CHANGE))
    if dtype == torch.float16:
        dtype = choose_dtype(ranks.device, config.precision, folder.fits_float16)
    seed(ranks.device, config.seed)
    tokenizer, corpus = folder.tokenizer, CorpusRecord.read(run)
    dataset, checkpoint = Dataset(run, tokenizer), ranks.on_leader(run.checkpoints.read)
    model: Model
    converts = False
    if is_pretrained := isinstance(folder, PretrainedFolder):
        require_extra(folder)
        from transformer_cli.training.pretrained.recipe import has_room_for_a_snapshot
        from transformer_cli.training.pretrained.start import model_to_train

        model = model_to_train(run, config, dtype)
        # Such a model is large enough to repay a conversion for each validation.
        n_weights = folder.description["architecture"]["weights"]
        converts = ranks.device == CPU and has_room_for_a_snapshot(n_weights, config)
    else:
        assert plan.model and isinstance(folder, NativeFolder), "the recipe sets it"
        model = new = Transformer(plan.model, *folder.tokenizer.sizes)
        if not checkpoint:
            new.load_state_dict(
                ranks.on_leader(lambda: _initial_weights(new, plan, folder, dataset))
            )
    pull = 0.0 if corpus.replayed[0] or config.lora_rank else anchor_pull(config)
    has_all_tokens = not (corpus.mono_tokens or config.subword_dropout)
    trainer = Trainer(model.to(ranks.device), dataset, config, dtype, ranks, pull, has_all_tokens)
    if config.retention and has_all_tokens and isinstance(model, Transformer):
        trainer.rows_to_train = rows_to_train(model, dataset, sum(corpus.sizes))
    if _is_long(config, corpus):
        trainer.compile()
    weights = corpus.weights or [part.weight for part in plan.data.train]
    parts = [*zip(corpus.sizes, weights, strict=True), corpus.replayed]
    subwords = SubwordSampler(tokenizer, config.subword_dropout) if config.subword_dropout else None
    sampler = Sampler(dataset, parts, config.batch_tokens, config.seed, is_pretrained, subwords)
    back_translator = BackTranslator(run, plan, model) if corpus.mono_tokens else None
    if converts:
        validator = Validator(run, lambda: snapshot(folder, model))
    else:
        validator = Validator(
            run, lambda: nullcontext(TorchEngine(model, tokenizer.specials, dtype))
        )
    log.info(f"{_describe_plan(plan, model)}\nThe plan is in {run.config_file}.")
    log.info(
        f"Training on {describe(ranks.device, dtype)}"
        + (f", as {ranks.count} ranks." if ranks.count > 1 else ".")
    )
    loop = Loop(run, config, trainer, sampler, validator, ranks, listeners, back_translator)
    if checkpoint:
        loop.resume(*checkpoint)
    return loop


def _is_long(config: TrainingConfig, corpus: CorpusRecord) -> bool:
    """Whether the run will repay a minute of compiling."""
    steps_an_epoch = corpus.target_tokens / config.batch_tokens
    steps = min(config.max_steps or math.inf, (config.max_epochs or math.inf) * steps_an_epoch)
    return steps >= 10_000 and (config.max_minutes or math.inf) >= 10


def _initial_weights(
    model: Transformer, plan: Config, folder: NativeFolder, dataset: Dataset
) -> dict[str, torch.Tensor]:
    if plan.training.init:
        parent = find_model(plan.training.init)
        assert isinstance(parent, NativeFolder), "as when the run began"
        return extend_weights(parent, folder.tokenizer)
    initialize_from_cooccurrences(model, dataset, plan.vocab.shared)
    return model.state_dict()


def _describe_plan(plan: Config, model: "Model") -> str:
    shape, training = model.config, plan.training
    limits = {
        "steps": training.max_steps,
        "epochs": training.max_epochs,
        "minutes": training.max_minutes,
    }
    size = f"{sum(weight.numel() for weight in model.weights().values()) / 1e6:.1f}M parameters"
    details = f"dropout {shape.dropout}, {model.projection.out_features:,} {plan.vocab.type} tokens"
    if not plan.model:
        details = f"tuned at rank {training.lora_rank}" if training.lora_rank else "all tuned"
    return (
        f"Model: {size}; d_model {shape.d_model}, {shape.n_layers} + {shape.decoder_depth} layers, "
        f"{details}.\n"
        f"Budget: {' or '.join(f'{limit:g} {unit}' for unit, limit in limits.items() if limit)}; "
        f"batches of {training.batch_tokens:,} tokens, learning rate {training.learning_rate:g}."
    )


def _finish(run: RunFolder, state: State) -> None:
    assert state.best, "the last step validates"
    run_life.finish(
        run,
        {
            "steps": state.step,
            "epochs": state.place.epochs,
            "stalled_at": state.stalled_at,
            "start": state.start,
            "best": state.best,
        },
    )
    with converted(run.model, "int8"):  # now, so that `translate` starts at once
        log.info(_describe_outcome(state.best, state.start))


def _describe_outcome(best: dict[str, float], start: dict[str, float] | None) -> str:
    kept = f"Kept the weights of step {best['step']}, with validation BLEU {best['bleu']:.1f}"
    if not start:
        return f"{kept}."
    if best["step"] == 0:
        return f"{kept}: no step did better than the model that it started from."
    text = (
        f"{kept} (from {start['bleu']:.1f}) and chrF {best['chrf']:.1f} (from {start['chrf']:.1f})."
    )
    if "general_bleu" in best:
        text += (
            f"\nOn the first model's own validation set, BLEU is {best['general_bleu']:.1f} "
            f"(from {start['general_bleu']:.1f})."
        )
    return text
