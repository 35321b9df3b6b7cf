"""Reads and writes a run folder. No other file knows its layout; see docs/run-folder.md.

torch and pydantic are imported only where needed, so that `translate` starts without them.
"""

import json
import logging
import os
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from transformer_cli.errors import RunError
from transformer_cli.storage.atomic import replacing
from transformer_cli.text.languages import Languages
from transformer_cli.text.normalize import Pair
from transformer_cli.text.vocabulary import Vocabularies, Vocabulary

if TYPE_CHECKING:
    from torch import Tensor

    from transformer_cli.config import Config
    from transformer_cli.model.transformer import Transformer

FORMAT_VERSION = 1
RUNS = Path("runs")

CONFIG = "config.yaml"
WEIGHTS = "model.safetensors"
METRICS = "metrics.jsonl"
_VOCABULARY, _TARGET_VOCABULARY = "vocab.model", "vocab.target.model"
_LANGUAGES = "languages.json"
_CHECKPOINTS = "checkpoint-*.safetensors"
_CONVERTED = "ctranslate2-*-????????"
_STAGING = ".preparing"
_LOCK = ".lock"
_ENCODED = "train.tokens", "train.lengths"
# The first of each list vouches for the rest: it is removed first and put in place last.
_PREPARED = [
    "corpus.json",
    _VOCABULARY,
    _TARGET_VOCABULARY,
    "valid.jsonl",
    "test.jsonl",
    *_ENCODED,
]
_TRAINED = ["request.json", "outcome.json", WEIGHTS, METRICS, _CHECKPOINTS, _CONVERTED]

_UNFINISHED = [*(f".{name}.*.tmp" for name in _TRAINED), ".tmp??????"]  # the last are safetensors'

Record = Literal["corpus", "request", "outcome"]
Split = Literal["valid", "test"]

log = logging.getLogger(__name__)


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.tokens_file, self.lengths_file = (self.path / name for name in _ENCODED)

    def __str__(self) -> str:
        return str(self.path)

    @classmethod
    def trained(cls, path: str | Path | None = None) -> Self:
        """The run at `path`, else at $TRANSFORMER_MODEL, else the latest under ./runs."""
        if not (path := path or os.environ.get("TRANSFORMER_MODEL")):
            if not (weights := list(RUNS.glob(f"*/{WEIGHTS}"))):
                raise RunError(
                    f"no trained model under ./{RUNS}; name one with --model, "
                    "or make one with: transformer train --config toy"
                )
            path = max(weights, key=lambda file: file.stat().st_mtime).parent
            log.info(f"Using the model in {path}.")
        run = cls(path)
        if not run.exists():
            raise RunError(f"no trained model in {run}; name a folder that `train` has written")
        if not run.has_weights():
            raise RunError(f"no trained model in {run} yet; let its `train` command run further")
        return run

    def exists(self) -> bool:
        """Whether a run has been started here. A copy of a run's config alone makes none."""
        if not (self.path / _LANGUAGES).exists():
            return False
        try:
            version = re.search(rb"^format_version: (\d+)", (self.path / CONFIG).read_bytes(), re.M)
        except OSError:
            return False
        if version and int(version[1]) > FORMAT_VERSION:
            raise RunError(
                f"{self} was written by a newer release of transformer; upgrade to open it"
            )
        return version is not None

    def has_weights(self) -> bool:
        return (self.path / WEIGHTS).is_file()

    # The small files

    def read_config(self) -> "Config":
        from transformer_cli.config_file import load_config

        return load_config(self.path / CONFIG)

    def write_config(self, config: "Config") -> None:
        import yaml

        settings = {"format_version": FORMAT_VERSION} | config.model_dump(exclude_none=True)
        self._write(CONFIG, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True).encode())

    def read_vocabularies(self) -> Vocabularies:
        with self.reading(_VOCABULARY) as path:
            source = Vocabulary(path.read_bytes())
        if not (self.path / _TARGET_VOCABULARY).exists():
            return Vocabularies(source, source)
        with self.reading(_TARGET_VOCABULARY) as path:
            return Vocabularies(source, Vocabulary(path.read_bytes()))

    def write_vocabularies(self, vocabularies: Vocabularies) -> None:
        self._write(_VOCABULARY, vocabularies.source.serialized)
        if vocabularies.target is not vocabularies.source:
            self._write(_TARGET_VOCABULARY, vocabularies.target.serialized)

    def read_languages(self) -> Languages:
        with self.reading(_LANGUAGES) as path:
            return Languages(**json.loads(path.read_bytes()))

    def write_languages(self, languages: Languages) -> None:
        self._write(_LANGUAGES, _json_lines([asdict(languages)]))

    def read_record(self, name: Record) -> dict[str, Any] | None:
        return next(iter(self._read_json_lines(f"{name}.json")), None)

    def write_record(self, name: Record, record: dict[str, Any]) -> None:
        self._write(f"{name}.json", _json_lines([record]))

    def read_pairs(self, split: Split) -> list[Pair]:
        return [
            (pair["source"], pair["target"]) for pair in self._read_json_lines(f"{split}.jsonl")
        ]

    def write_pairs(self, split: Split, pairs: list[Pair]) -> None:
        self._write(f"{split}.jsonl", _json_lines({"source": s, "target": t} for s, t in pairs))

    def read_metrics(self) -> list[dict[str, Any]]:
        return self._read_json_lines(METRICS)

    def append_metrics(self, record: dict[str, Any]) -> None:
        with self.writing(), (self.path / METRICS).open("ab") as file:
            file.write(_json_lines([record]))

    def forget_metrics_after(self, step: int) -> None:
        self._write(METRICS, _json_lines(r for r in self.read_metrics() if r["step"] <= step))

    # Weights and checkpoints

    def read_model(self) -> "Transformer":
        """The best model so far, on the CPU and in eval mode."""
        from transformer_cli.model.transformer import Transformer
        from transformer_cli.storage.tensor_file import read_tensors

        config, sizes = self.read_config().model, self.read_vocabularies().sizes
        if config is None:
            raise RunError(f"{self.path / CONFIG} has lost its model section; restore it")
        model = Transformer(config, *sizes)
        with self.reading(WEIGHTS) as path:
            weights, _ = read_tensors(path)
            shapes = {name: weight.shape for name, weight in model.named_parameters()}
            if shapes != {name: weight.shape for name, weight in weights.items()}:
                raise RunError(
                    f"{path} does not fit the model that {CONFIG} describes; undo edits to it"
                )
        model.load_state_dict(weights, strict=False)  # tied weights are stored once
        return model.eval()

    def write_model(self, model: "Transformer", step: int) -> None:
        self._write_tensors(WEIGHTS, dict(model.named_parameters()), {"step": step})

    def read_checkpoint(self) -> "tuple[dict[str, Tensor], dict[str, Any]] | None":
        """The newest checkpoint that is intact, or None if the run must begin at step 0."""
        from transformer_cli.storage.tensor_file import read_tensors

        files = sorted(self.path.glob(_CHECKPOINTS), reverse=True)
        for file in files:
            try:
                with self.reading(file.name):
                    return read_tensors(file)
            except RunError:
                if len(files) > 1 and file == files[-1]:
                    raise RunError(
                        f"every checkpoint in {self} is damaged; start over with --restart, or "
                        f"train on from its best weights with --init {self} and another --out"
                    ) from None
                log.warning(f"{file} is damaged; going back to the state before it.")
        return None

    def write_checkpoint(self, tensors: "dict[str, Tensor]", state: dict[str, Any]) -> None:
        name = _CHECKPOINTS.replace("*", f"{state['step']:09d}")
        self._write_tensors(name, tensors, state)
        files = sorted(self.path.glob(_CHECKPOINTS))
        newest = files.index(self.path / name)
        for file in files[: max(0, newest - 1)] + files[newest + 1 :]:  # later ones were damaged
            file.unlink()

    def converted_folder(self, precision: str) -> Path:
        """Where the current weights belong as a CTranslate2 model. Other weights, another name."""
        checksum = 0
        with self.reading(WEIGHTS) as path, path.open("rb") as file:
            while block := file.read(1 << 18):
                checksum = zlib.crc32(block, checksum)
        return self.path / f"ctranslate2-{precision}-{checksum:08x}"

    def remove_converted_except(self, current: Path) -> None:
        for folder in self.path.glob(_CONVERTED):
            if folder.name[-8:] != current.name[-8:]:
                shutil.rmtree(folder, ignore_errors=True)

    # A run's life

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only trainer in this folder. A folder that stays empty is removed again."""
        import filelock

        lock, is_new = filelock.FileLock(self.path / _LOCK, blocking=False), not self.path.exists()
        with self.writing():
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except filelock.Timeout:
                raise RunError(
                    f"{self} is being trained right now; wait, or use another --out"
                ) from None
        try:
            self._refuse_foreign_files()
            self._remove([_STAGING, *_UNFINISHED] if self.exists() else [_STAGING])
            yield
        finally:
            self._remove([_STAGING])
            lock.release()
            if is_new and not self.exists():
                with suppress(OSError):
                    self._remove([_LOCK])
                    self.path.rmdir()

    def staging(self) -> "RunFolder":
        """A folder to prepare a new run in, so that bad input costs nothing of the old one."""
        with self.writing():
            (self.path / _STAGING).mkdir()
        return RunFolder(self.path / _STAGING)

    def begin(self, staged: "RunFolder") -> None:
        """Replace whatever a run wrote here. Prepared data stays unless `staged` has its own."""
        has_data = staged.read_record("corpus") is not None
        self._remove(_TRAINED + _PREPARED if has_data else _TRAINED)
        for name in _LANGUAGES, CONFIG, *reversed(_PREPARED), _TRAINED[0]:
            with suppress(FileNotFoundError):
                (staged.path / name).replace(self.path / name)

    def finish(self, outcome: dict[str, Any]) -> None:
        self.write_record("outcome", outcome)
        self._remove([_CHECKPOINTS])

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(
                f"cannot write to {self}: {error.strerror or error}. What was saved before is "
                "intact; mend this and run the same command again"
            ) from None

    def _refuse_foreign_files(self) -> None:
        with suppress(RunError):
            self.read_languages()  # `begin` writes this first and never removes it
            return
        names = [CONFIG, _LANGUAGES, *_PREPARED, *_TRAINED]
        if clash := next((file for name in names for file in self.path.glob(name)), None):
            raise RunError(
                f"training would overwrite {clash}, which no run wrote; use another --out"
            )

    def _remove(self, patterns: list[str]) -> None:
        for path in (path for pattern in patterns for path in list(self.path.glob(pattern))):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        try:
            yield self.path / name
        except (OSError, ValueError, TypeError, KeyError, RuntimeError) as error:
            problem = getattr(error, "strerror", None) or "damaged"
            raise RunError(
                f"{self.path / name}: {problem}; restore it, or train again with --restart"
            ) from error

    def _read_json_lines(self, name: str) -> list[dict[str, Any]]:
        with self.reading(name) as path:
            content = path.read_bytes() if path.exists() else b""
            *whole_lines, _being_written = content.split(b"\n")
            return [json.loads(line) for line in whole_lines]

    def _write(self, name: str, content: bytes) -> None:
        with self.writing(), replacing(self.path / name) as temporary:
            temporary.write_bytes(content)

    def _write_tensors(
        self, name: str, tensors: "dict[str, Tensor]", state: dict[str, Any]
    ) -> None:
        from transformer_cli.storage.tensor_file import write_tensors

        with self.writing(), replacing(self.path / name) as temporary:
            write_tensors(temporary, tensors, state)


def _json_lines(records: Iterable[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()
