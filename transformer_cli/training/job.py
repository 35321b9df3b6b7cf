"""A whole training job: start a run or find where it stopped, train, and leave a usable model."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from transformer_cli.config import Config, TrainingConfig, file_name
from transformer_cli.config_file import load_config
from transformer_cli.device import (
    choose_device,
    choose_dtype,
    describe,
    keep_freed_memory,
    training_flops,
)
from transformer_cli.engines.ctranslate import converted
from transformer_cli.errors import ConfigError, RunError
from transformer_cli.model.transformer import Transformer
from transformer_cli.run_folder import CONFIG, RUNS, RunFolder
from transformer_cli.training.batches import Sampler
from transformer_cli.training.encoded import EncodedCorpus
from transformer_cli.training.head_start import give_head_start
from transformer_cli.training.kernels import compile_layers
from transformer_cli.training.loop import Loop, Progress
from transformer_cli.training.preparation import CorpusRecord, describe_inputs, prepare
from transformer_cli.training.ranks import Ranks
from transformer_cli.training.recipe import Recipe, layer_weights
from transformer_cli.training.step import Learner

# These say how a run is carried out, not what it is, so they may change when it resumes.
_FREE_TO_CHANGE = {"device", "precision", "checkpoint_every"}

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
        if not ranks.on_leader(lambda: _set_up(run, request, restart, ranks, dtype)):
            return run.path
        loop = _build_loop(run, request, ranks, dtype, on_progress)
        loop.run(started)
        ranks.on_leader(lambda: _finish(run, loop))
    return run.path


def _default_folder(source: str | Path | Mapping[str, Any], config: Config) -> Path:
    if isinstance(source, Mapping):
        return RUNS / (file_name(config.data.train[0].files[0]).split(".")[0] or "corpus")
    path = Path(source)
    return (
        path.parent if path.name == CONFIG and RunFolder(path.parent).exists() else RUNS / path.stem
    )


def _set_up(
    run: RunFolder, request: Config, restart: bool, ranks: Ranks, dtype: torch.dtype
) -> bool:
    """Leave `run` ready for its next step. Returns False if it has finished already."""
    inputs = describe_inputs(request)
    first_request = None if restart else run.read_record("request")
    if first_request is None:
        if run.has_weights() and not restart:
            raise RunError(f"{run} holds a model; give another --out, or --restart to replace it")
        _start(
            run, request, inputs, ranks.device, ranks.count * training_flops(ranks.device, dtype)
        )
        return True
    _require_same_run(run, first_request, request, inputs)
    if run.read_record("outcome") is None:
        return True
    log.info(
        f"{run} has finished training. Train it further with --init {run} and another --out, "
        "or afresh with --restart."
    )
    return False


def _start(
    run: RunFolder, request: Config, inputs: dict[str, Any], device: torch.device, speed: float
) -> None:
    parent = RunFolder.trained(request.training.init) if request.training.init else None
    if parent and parent.path.resolve() == run.path.resolve():
        raise RunError(
            f"--init would overwrite the model it starts from; give another --out than {run}"
        )
    recipe = Recipe(request, speed, parent.read_config() if parent else None)
    inputs = inputs | {"vocabulary_from": request.training.init}
    staged = run.staging()
    corpus = _reusable_corpus(run, inputs, recipe) if not parent else None
    corpus = corpus or prepare(staged, request, inputs, recipe, parent)
    plan = recipe.plan(corpus)
    _require_memory(plan, device)
    staged.write_config(plan)
    staged.write_record("request", {"asked": _settings(request), "plan": _settings(plan)})
    run.begin(staged)


def _require_memory(plan: Config, device: torch.device) -> None:
    assert plan.model, "the recipe sets it"
    n_weights = sum(layer_weights(plan.model))
    try:
        torch.empty(3, n_weights, device=device)  # weights, gradients and momentum
    except (RuntimeError, TypeError):
        raise ConfigError(
            f"a model of {n_weights:,} weights does not fit in memory; make it smaller"
        ) from None


def _reusable_corpus(run: RunFolder, inputs: dict[str, Any], recipe: Recipe) -> CorpusRecord | None:
    try:
        corpus = CorpusRecord.read(run)
        EncodedCorpus(run, run.read_vocabularies())
    except RunError:
        return None
    same_choices = corpus.vocab == recipe.vocabulary(
        corpus.text
    ) and corpus.stride <= recipe.stride(corpus.text)
    if corpus.inputs != inputs or not same_choices:
        return None
    log.info("The data has not changed; using its encoded form again.")
    return corpus


def _require_same_run(
    run: RunFolder, first: dict[str, Any], request: Config, inputs: dict[str, Any]
) -> None:
    corpus = CorpusRecord.read(run)
    now = _settings(request)
    # The saved plan may stand in for the request that it came from, as long as nobody edits it.
    changes = list(_differences(first["plan"], _settings(run.read_config())))
    if now != first["plan"]:
        changes = changes or list(_differences(first["asked"], now))
    for key, value in inputs.items():
        if key != "seed" and value != corpus.inputs[key]:
            detail = (
                "has other contents or options"
                if isinstance(value, list)
                else f"was {corpus.inputs[key]}, now {value}"
            )
            changes.append(f"data.{key} {detail}")
    if changes:
        raise RunError(
            f"{run} holds a run with other settings: {'; '.join(changes[:6])}. Undo the change to "
            "continue it, give another --out to keep both, or add --restart to replace it"
        )


def _settings(config: Config) -> dict[str, Any]:
    """By dotted key, all but the data, which is compared by content."""
    sections = config.model_dump(exclude={"data": True, "training": _FREE_TO_CHANGE})
    if config.training.init:  # its folder may move with the project
        sections["training"]["init"] = Path(config.training.init).name
    return {
        f"{title}.{key}": value
        for title, section in sections.items()
        for key, value in (section or {}).items()
    }


def _differences(before: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    for key in before | now:
        if before.get(key) != now.get(key):
            was, has = (
                "not set" if value is None else value for value in (before.get(key), now.get(key))
            )
            yield f"{key} was {was}, now {has}"


def _build_loop(
    run: RunFolder,
    request: Config,
    ranks: Ranks,
    dtype: torch.dtype,
    on_progress: Callable[[Progress], None] | None,
) -> Loop:
    keep_freed_memory()
    plan, vocabularies = run.read_config(), run.read_vocabularies()
    assert plan.model, "the recipe sets it"
    config = plan.training.model_copy(update=request.training.model_dump(include=_FREE_TO_CHANGE))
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
    give_head_start(model, corpus, plan.vocab.shared)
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
