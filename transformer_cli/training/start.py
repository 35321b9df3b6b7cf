"""Starts a new run in a folder, or checks that the one there is the run that was asked for."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from transformer_cli.config import Config
from transformer_cli.corpora.dataset import EncodedCorpus
from transformer_cli.device import (
    training_flops,
)
from transformer_cli.errors import ConfigError, RunError
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.training.distributed import Ranks
from transformer_cli.training.preparation import CorpusRecord, describe_inputs, prepare
from transformer_cli.training.recipe import Recipe, layer_weights

# These say how a run is carried out, not what it is, so they may change when it resumes.
FREE_TO_CHANGE = {"device", "precision", "checkpoint_every"}

log = logging.getLogger(__name__)


def set_up(
    run: RunFolder, request: Config, restart: bool, ranks: Ranks, dtype: torch.dtype
) -> bool:
    """Leave `run` ready for its next step. Returns False if it has finished already."""
    inputs = describe_inputs(request)
    first_request = None if restart else run.read_record("request")
    if first_request is None:
        if run.has_weights() and not restart:
            raise RunError(f"{run} holds a model; give another --out, or --restart to replace it")
        speed = ranks.count * training_flops(ranks.device, dtype)
        _start(run, request, inputs, ranks.device, speed)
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
    inputs = inputs | {"vocabulary_from": request.training.init}  # so no other run reuses it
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
    vocab, stride = recipe.vocabulary(corpus.text), recipe.stride(corpus.text)
    if corpus.inputs != inputs or corpus.vocab != vocab or corpus.stride > stride:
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
    left_out: Any = {"data": True, "training": FREE_TO_CHANGE}
    sections = config.model_dump(exclude=left_out, exclude_none=True)
    if config.training.init:  # its folder may move with the project
        sections["training"]["init"] = Path(config.training.init).name
    return {
        f"{title}.{key}": value
        for title, section in sections.items()
        for key, value in section.items()
    }


def _differences(before: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    for key in before | now:
        if before.get(key) != now.get(key):
            yield f"{key} was {before.get(key, 'not set')}, now {now.get(key, 'not set')}"
