"""From a YAML file and KEY=VALUE overrides to a valid `Config`, or to a message on why not."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from transformer_cli.config import Config, ModelChanges, ModelConfig, TrainingConfig, VocabConfig
from transformer_cli.config.corpus import Corpora, Corpus, holds_pairs, is_url
from transformer_cli.config.data import DataConfig
from transformer_cli.config.section import Section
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
_PATH_KEYS = {"data": ["train", "valid", "test", "mono"], "training": ["init", "teacher"]}


class Override(NamedTuple):
    option: str  # as the user wrote it
    key: str
    value: Any

    @classmethod
    def parse(cls, text: str) -> Self:
        key, equals, value = text.partition("=")
        if not equals:
            raise ConfigError(f"--set {text}: write KEY=VALUE, as in training.max_steps=500")
        return cls(f"--set {key}", key.strip(), _parse(value, f"--set {key}"))

    def caused(self, key: str, error: ErrorDetails) -> bool:
        """Whether an error at that key lies in this value, or in a section that it spoils."""
        if f"{key}.".startswith(f"{self.key}."):
            return True
        is_named = error["type"] != "value_error" or self.key.rpartition(".")[2] in error["msg"]
        return is_named and self.key.startswith(key and f"{key}.")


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


def load_config(
    source: str | Path | Mapping[str, Any], overrides: Iterable[str | Override] = ()
) -> Config:
    """Paths in a file are relative to that file; all others to the current folder."""
    if isinstance(source, Mapping):
        settings, path = dict(source), None
    else:
        path = find_config(source)
        settings = _anchored(_read(path), path.parent)
    settings.pop("format_version", None)  # a run's saved config is a config too
    changes = [Override.parse(item) if isinstance(item, str) else item for item in overrides]
    has_model_section = "model" in (*settings, *(change.key for change in changes))
    for change in changes:
        settings = _with(settings, change.key.split("."), change.value)
    # A heading with nothing under it means that section's defaults.
    settings = {key: {} if value is None else value for key, value in settings.items()}
    if "model" in settings and not has_model_section:
        with _explaining("model", overrides=changes):
            settings["model"] = ModelChanges.model_validate(settings["model"])
    with _explaining(file=path, overrides=changes):
        return Config.model_validate(_anchored(settings, Path.cwd()))


def load_corpora(value: Any) -> list[Corpus]:
    """Corpora from any form that `data.train` may have."""
    with _explaining("data", "test"):
        return TypeAdapter(Corpora).validate_python(value)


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
        if isinstance(value, str | Path) and not (
            is_url(name := str(value)) or name.startswith("hf:")
        ):
            return os.path.abspath(folder / os.path.expanduser(value))  # noqa: PTH100, PTH111
        return value

    for section, keys in _PATH_KEYS.items():
        if isinstance(values := settings.get(section), dict):
            paths = {key: anchor(values[key]) for key in keys if key in values}
            if isinstance(mono := paths.get("mono"), dict):
                paths["mono"] = {language: anchor(files) for language, files in mono.items()}
            settings = settings | {section: values | paths}
    return settings


@contextmanager
def _explaining(
    *within: str, file: Path | None = None, overrides: Sequence[Override] = ()
) -> Iterator[None]:
    """Put pydantic's errors into words, each after the option or the file that it comes from."""
    try:
        yield
    except ValidationError as failure:
        # A misspelt key is also a missing one; the misspelling is the news.
        unknown = [error for error in failure.errors() if error["type"] == "extra_forbidden"]
        lines = []
        for error in (unknown or failure.errors())[:5]:
            key = ".".join(part for part in (*within, *error["loc"]) if isinstance(part, str))
            origin = " and ".join(o.option for o in overrides if o.caused(key, error)) or file
            lines.append(f"{origin}: {_explain(key, error)}" if origin else _explain(key, error))
        raise ConfigError("\n".join(lines)) from None


def _explain(key: str, error: ErrorDetails) -> str:
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key '{key}'; {_suggest(key, str(error['loc'][-1]))}"
        case "missing":
            return f"'{key}' is missing; add it"
        case _ if error["input"] is None:
            return f"'{key}' has no value; give it one or remove it"
        case "string_pattern_mismatch":
            expected = "64 hex digits" if "sha256" in key else "a code such as en or pt-BR"
            return f"{key}: should be {expected}, not {error['input']!r:.80}"
        case "value_error":
            return f"{key or 'config'}: {error['msg'].removeprefix('Value error, ')}"
        case "model_type":
            return f"'{key}' must be a section of keys and values, not {error['input']!r:.60}"
    return f"{key}: {error['msg'].removeprefix('Input ')}, not {error['input']!r:.60}"


def _suggest(key: str, name: str) -> str:
    parents = key.removesuffix(name).split(".")[:-1]
    section = Config if not parents else _SECTIONS[parents[0]] if len(parents) == 1 else Corpus
    known = {
        key: f"{title}.{key}" for title, keys in _SECTIONS.items() for key in keys.model_fields
    }
    known |= {key: ".".join([*parents, key]) for key in section.model_fields}
    meant = [key for key in known if _could_mean(name, key)]
    if closest := difflib.get_close_matches(name, meant, n=1, cutoff=0):
        return f"did you mean '{known[closest[0]]}'?"
    return f"the keys here are {', '.join(section.model_fields)}"


def _could_mean(typed: str, key: str) -> bool:
    """Only if every word is one of the key's, mistyped at most: `warmup_steps` is another thing."""
    words = [*key.split("_"), key.replace("_", "")]
    return all(
        difflib.get_close_matches(part, [word for word in words if word[0] == part[0]], cutoff=0.75)
        for part in re.findall(r"[^\W_]+", typed.lower()) or ["?"]
    )
