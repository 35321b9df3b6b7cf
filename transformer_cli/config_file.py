"""From a YAML file and KEY=VALUE overrides to a valid `Config`, or to a message on why not."""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from transformer_cli.config import (
    Config,
    Corpora,
    Corpus,
    DataConfig,
    ModelConfig,
    Section,
    TrainingConfig,
    VocabConfig,
    holds_pairs,
    is_url,
)
from transformer_cli.errors import ConfigError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000  # aliases let a small file stand for billions

_SECTIONS: dict[str, type[Section]] = {
    "data": DataConfig,
    "vocab": VocabConfig,
    "model": ModelConfig,
    "training": TrainingConfig,
}
_PATH_KEYS = {"data": ["train", "valid", "test"], "training": ["init"]}


def bundled_configs() -> dict[str, Path]:
    package = Path(__file__).parent
    in_wheel, in_checkout = package / "bundled" / "configs", package.parent / "configs"
    folder = in_wheel if in_wheel.is_dir() else in_checkout
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find_config(name: str | Path) -> Path:
    """A file's path, or the name of a bundled config."""
    if Path(name).exists() and not Path(name).is_dir():
        return Path(name)
    bundled = bundled_configs()
    if str(name) not in bundled:
        raise ConfigError(f"{name}: no such file; the bundled configs are {', '.join(bundled)}")
    return bundled[str(name)]


def load_config(source: str | Path | Mapping[str, Any], overrides: Iterable[str] = ()) -> Config:
    """Paths in a file are relative to that file; all others to the current folder."""
    if isinstance(source, Mapping):
        settings, origin = dict(source), ""
    else:
        path = find_config(source)
        settings, origin = _anchored(_read(path), path.parent), f"{path}: "
    settings.pop("format_version", None)  # a run's saved config is a config too
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise ConfigError(f"--set {override}: write KEY=VALUE, as in training.max_steps=500")
        settings = _with(settings, key.strip().split("."), _parse(value, f"--set {key}"))
    # A heading with nothing under it means that section's defaults.
    settings = {key: {} if value is None else value for key, value in settings.items()}
    try:
        return Config.model_validate(_anchored(settings, Path.cwd()))
    except ValidationError as error:
        raise ConfigError("\n".join(origin + line for line in _explain(error.errors()))) from None


def load_corpora(value: Any) -> list[Corpus]:
    """Corpora from any form that `data.train` may have."""
    try:
        return TypeAdapter(Corpora).validate_python(value)
    except ValidationError as error:
        raise ConfigError("\n".join(_explain(error.errors(), "data", "test"))) from None


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a config")
    settings = _parse(content, str(path))
    if not isinstance(settings, dict):
        raise ConfigError(f"{path} holds no settings; it needs at least a 'data:' section")
    return settings


def _parse(text: str | bytes, name: str) -> Any:
    """YAML with every value left as text, so `no` and `1e-4` get their types from the config."""
    n_values = count()

    def convert(node: yaml.Node, depth: int) -> Any:
        if depth > MAX_DEPTH or next(n_values) > MAX_VALUES:
            raise RecursionError
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in ("", "~", "null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, depth + 1) for item in node.value]
        mapping = {}
        for key_node, value_node in node.value:
            key = str(convert(key_node, depth + 1)).lower()
            if key in mapping:
                line = key_node.start_mark.line + 1
                raise ConfigError(f"{name}, line {line}: '{key}' appears twice; merge the two")
            mapping[key] = convert(value_node, depth + 1)
        return mapping

    try:
        root = yaml.compose(text, yaml.BaseLoader)
        return root and convert(root, 0)
    except RecursionError:
        limits = f"{MAX_DEPTH} levels of nesting and {MAX_VALUES:,} values"
        raise ConfigError(f"{name} exceeds the limits of {limits}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "; indent with spaces" if "\\t" in str(error.problem) else ""
        raise ConfigError(f"{name}{line}: not valid YAML ({error.problem}){hint}") from None
    except yaml.reader.ReaderError as error:
        raise ConfigError(
            f"{name}, byte {error.position}: not UTF-8 text; save it as UTF-8"
        ) from None


def _with(settings: Any, keys: list[str], value: Any) -> Any:
    if not keys:
        return value
    if isinstance(settings, list) and len(settings) == 1:  # data.train.files, of a lone corpus
        settings = settings[0]
    section = settings if isinstance(settings, dict) else {}
    return section | {keys[0]: _with(section.get(keys[0]), keys[1:], value)}


def _anchored(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make every path absolute."""

    def anchor(value: Any) -> Any:
        if isinstance(value, list | tuple) and not holds_pairs(value):
            return [anchor(item) for item in value]
        if isinstance(value, dict) and "files" in value:
            return value | {"files": anchor(value["files"])}
        if isinstance(value, str | Path) and not is_url(str(value)):
            return os.path.abspath(folder / os.path.expanduser(value))  # noqa: PTH100, PTH111
        return value

    for section, keys in _PATH_KEYS.items():
        if isinstance(values := settings.get(section), dict):
            paths = {key: anchor(values[key]) for key in keys if key in values}
            settings = settings | {section: values | paths}
    return settings


def _explain(errors: list[ErrorDetails], *within: str) -> Iterator[str]:
    # A misspelt key is also a missing one; the misspelling is the news.
    unknown = [error for error in errors if error["type"] == "extra_forbidden"]
    for error in (unknown or errors)[:5]:
        names = [part for part in (*within, *error["loc"]) if isinstance(part, str)]
        key = ".".join(names)
        if unknown:
            yield f"unknown key '{key}'; {_suggest(names)}"
        elif error["type"] == "missing":
            yield f"'{key}' is missing; add it"
        elif error["input"] is None:
            yield f"'{key}' has no value; give it one or remove it"
        elif error["type"] == "string_pattern_mismatch":
            expected = "64 hex digits" if "sha256" in names else "a code such as en or pt-BR"
            yield f"{key}: should be {expected}, not {error['input']!r:.80}"
        elif error["type"] == "value_error":
            yield f"{key or 'config'}: {error['msg'].removeprefix('Value error, ')}"
        elif error["type"] == "model_type":
            yield f"'{key}' must be a section of keys and values, not {error['input']!r:.60}"
        else:
            yield f"{key}: {error['msg'].removeprefix('Input ')}, not {error['input']!r:.60}"


def _suggest(names: list[str]) -> str:
    *parents, name = names
    section = Config if not parents else _SECTIONS[parents[0]] if len(parents) == 1 else Corpus
    known = {
        key: f"{title}.{key}" for title, keys in _SECTIONS.items() for key in keys.model_fields
    }
    known |= {key: ".".join([*parents, key]) for key in section.model_fields}
    if close := difflib.get_close_matches(name, known, n=1):
        return f"did you mean '{known[close[0]]}'?"
    return f"the keys here are {', '.join(section.model_fields)}"
