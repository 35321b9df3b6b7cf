"""A run folder's life: locked, begun, migrated, finished. Only what a run wrote is ever removed."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from transformer_cli.errors import RunError
from transformer_cli.storage.atomic import replacing_folder
from transformer_cli.storage.migrations import Version1Model
from transformer_cli.storage.native_folder import NativeFolder
from transformer_cli.storage.run_folder import MODEL, RunFolder
from transformer_cli.storage.stored_file import FORMAT_VERSION, write_bytes, writing

_STAGING = ".preparing"
_LOCK = ".lock"
# What a killed process leaves half written. The second form is safetensors' own.
_UNFINISHED = re.compile(
    r"\.(model|checkpoint-\d+|ctranslate2-[\w-]+|metrics|outcome|synthetic|teacher-\w+)(\.\w+)?\.\d+\.tmp|\.tmp\w{6}"
)


@contextmanager
def locked(run: RunFolder) -> Iterator[None]:
    """Be the only trainer in this folder. A folder that stays empty is removed again."""
    lock, is_new = filelock.FileLock(run.path / _LOCK, blocking=False), not run.path.exists()
    with writing(run.path):
        run.path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise RunError(
                f"{run} is being trained right now; wait, or use another --out"
            ) from None
    try:
        if run.exists():
            hidden = [*run.path.glob(".*"), *run.path.glob(f"{MODEL}/.*")]
            _remove(path for path in hidden if _UNFINISHED.fullmatch(path.name))
        else:
            _refuse_to_overwrite([*_trained(run), *_prepared(run), *_planned(run)])
        _remove([run.path / _STAGING])
        yield
    finally:
        _remove([run.path / _STAGING])
        lock.release()
        if is_new and not run.exists():
            with suppress(OSError):
                _remove([run.path / _LOCK])
                run.path.rmdir()


def staging(run: RunFolder) -> RunFolder:
    """A folder to prepare a new run in, so that bad input costs nothing of the old one."""
    with writing(run.path):
        (run.path / _STAGING).mkdir()
    return RunFolder(run.path / _STAGING)


def begin(run: RunFolder, staged: RunFolder, taught: Iterable[Path] = ()) -> None:
    """Replace the run with the staged one. Prepared data stays unless `staged` has its own.

    Of a teacher's translations, those stay that the new run was `taught`.
    """
    migrate(run, keep_model=False)
    places = (run.path / file.relative_to(staged.path) for file in _planned(staged))
    _refuse_to_overwrite(set(places) - set(_planned(run)))
    _remove(_trained(run) + (_prepared(run) if staged.corpus.read() else []))
    with writing(run.path):
        _remove(set(run.teacher_files) - set(taught))
        _remove(
            [run.start_file, *reversed(run.model.vocabulary_files)]
        )  # it may be of another kind
        run.model.path.mkdir(exist_ok=True)
        for file in [*_planned(staged), *reversed(_prepared(staged)), staged.request.path]:
            if file.exists():
                file.replace(run.path / file.relative_to(staged.path))


def migrate(run: RunFolder, keep_model: bool = True) -> None:
    """Bring an older run into the present format. It opens whole at every moment."""
    if not isinstance(old := run.model, Version1Model):
        return
    new = NativeFolder(run.path / MODEL)
    with writing(run.path):
        if not old.is_copied_in(new):  # as it is when a migration was cut short
            _refuse_to_overwrite([new.path])
            if keep_model:
                with replacing_folder(new.path) as unfinished:
                    old.copy_to(unfinished)
        plan = run.config_file.read_bytes()
        version = b"format_version: %d"
        write_bytes(run.config_file, plan.replace(version % 1, version % FORMAT_VERSION, 1))
        old.remove()


def finish(run: RunFolder, outcome: dict[str, Any]) -> None:
    run.outcome.write(outcome)
    _remove([*run.checkpoints.files, run.start_file, run.synthetic_file])


def files(run: RunFolder) -> list[Path]:
    """What the run has written, or will."""
    return [*_planned(run), *_prepared(run), *_trained(run), *run.teacher_files, run.path / _LOCK]


def _planned(run: RunFolder) -> list[Path]:
    return [
        run.model.description_file,
        run.config_file,
        *run.model.vocabulary_files,
        run.start_file,
    ]


# The first file of each list vouches for the rest: it is removed first and put in place last.


def _prepared(run: RunFolder) -> list[Path]:
    sets = run.valid.path, run.test.path, run.parent_valid.path, run.mono.path
    return [run.corpus.path, *sets, run.tokens_file, run.lengths_file]


def _trained(run: RunFolder) -> list[Path]:
    records = [run.request.path, run.outcome.path, run.metrics.path, run.synthetic_file]
    return [*records, run.model.weights_file, *run.model.conversions(), *run.checkpoints.files]


def _refuse_to_overwrite(paths: Iterable[Path]) -> None:
    if clash := next(filter(Path.exists, paths), None):
        raise RunError(
            f"training would overwrite {clash}, which no run wrote; move it or use another --out"
        )


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
