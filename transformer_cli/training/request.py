"""What a run was asked to do, so that the same command resumes it and another is refused."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from transformer_cli.config import Config
from transformer_cli.config.corpus import Corpus
from transformer_cli.corpora.dataset import CorpusRecord
from transformer_cli.corpora.reading import checksums
from transformer_cli.errors import RunError
from transformer_cli.storage.migrations import complete_settings
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.storage.stored_file import reading
from transformer_cli.training.fine_tuning import inherited_keys

# These say how a run is carried out, not what it is, so they may change when it resumes.
FREE_TO_CHANGE = {"device", "precision", "checkpoint_every"}

log = logging.getLogger(__name__)


def record_request(run: RunFolder, request: Config, plan: Config) -> None:
    run.request.write({"asked": _settings(request), "plan": _settings(plan)})


def describe_inputs(config: Config) -> dict[str, Any]:
    """All that the encoded data depends on, the vocabulary aside. Files count by their content."""
    inputs = config.data.model_dump()
    for split in "train", "valid", "test":
        inputs[split] = list(map(_by_content, getattr(config.data, split)))
    mono = config.data.mono
    inputs["mono"] = [[name, *map(_by_content, mono[name])] for name in sorted(mono)]
    return inputs | {"seed": config.training.seed}


def _by_content(corpus: Corpus) -> dict[str, Any]:
    return corpus.model_dump(exclude={"files"}) | {"sha256": checksums(corpus)}


def require_same_request(run: RunFolder, request: Config) -> None:
    with reading(run.request.path):
        first = run.request.read() or {}
        asked, plan = complete_settings(first["asked"]), complete_settings(first["plan"])
    now, saved = _settings(request), _settings(run.read_config())
    # The saved plan may stand in for the request that it came from, as long as nobody edits it.
    changes = list(_differences(plan, saved))
    if not _agree(plan, now):
        changes = changes or list(_differences(asked, now))
    inputs = describe_inputs(request)
    recorded = CorpusRecord.read(run).inputs
    recorded.setdefault("mono", [])
    for key, before in recorded.items():
        if key in type(request.data).model_fields.keys() - inherited_keys(request) and not _agree(
            before, inputs[key]
        ):
            is_corpus = isinstance(before, list)
            detail = "has other contents or options" if is_corpus else _change(before, inputs[key])
            changes.append(f"data.{key} {detail}")
    if changes:
        raise RunError(
            f"{run} holds a run with other settings: {'; '.join(changes[:6])}. Undo the change to "
            "continue it, give another --out to keep both, or add --restart to replace it"
        )
    for key in now.keys() - plan.keys():
        if now[key] != saved.get(key):
            log.warning(f"{key} is newer than this run, which goes on without it.")


def _settings(config: Config) -> dict[str, Any]:
    """By dotted key, all but the data, which is compared by content."""
    left_out: Any = {"data": True, "training": FREE_TO_CHANGE}
    sections = config.model_dump(exclude=left_out)
    for key in "init", "teacher":
        if model := sections["training"][key]:  # its folder may move with the project
            sections["training"][key] = Path(model).name
    changed = config.model.model_fields_set if config.model and config.is_automatic else ()
    return {
        "model": "given" if config.model else None,
        "--set model": " and ".join(sorted(changed)) or None,
    } | {
        f"{title}.{key}": value
        for title, section in sections.items()
        for key, value in (section or {}).items()
    }


def _agree(before: Any, now: Any) -> bool:
    """Equality in all that `before` speaks of: a key from a later release is no change."""
    if isinstance(before, dict) and isinstance(now, dict):
        return all(_agree(value, now.get(key)) for key, value in before.items())
    if isinstance(before, list) and isinstance(now, list):
        return len(before) == len(now) and all(map(_agree, before, now))
    return bool(before == now)


def _differences(before: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    for key, value in before.items():
        if value != now.get(key):
            yield f"{key} {_change(value, now.get(key))}"


def _change(before: Any, now: Any) -> str:
    return "was {}, now {}".format(*("not set" if v is None else v for v in (before, now)))
