"""Reading a Transformers folder through the library, offline and with none of the folder's code."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from ctranslate2.converters.transformers import _SUPPORTED_ACTIVATIONS
from torch import Tensor

from transformer_cli.errors import RunError, UserError, summary
from transformer_cli.model.pretrained import PretrainedModel

FAMILIES = "Marian (OPUS-MT), T5, M2M100, NLLB or mBART"
_CLASSES = {
    "marian": "MarianMTModel",
    "t5": "T5ForConditionalGeneration",
    "mt5": "MT5ForConditionalGeneration",
    "m2m_100": "M2M100ForConditionalGeneration",
    "mbart": "MBartForConditionalGeneration",
}
_TOKENIZER_FILES = {  # that take the place of a tokenizer.json
    "marian": ["source.spm", "target.spm", "vocab.json"],
    "m2m_100": ["sentencepiece.bpe.model"],
}
_SAFELY = {"local_files_only": True, "trust_remote_code": False}


def no_translator(name: str, reason: str) -> RunError:
    return RunError(f"{name} is no translation model: {reason}. Name one of {FAMILIES}")


def read_config(folder: Path, name: str) -> Any:
    with _reading(name):
        settings = json.loads((folder / "config.json").read_bytes())
        if (kind := settings.get("model_type")) not in _CLASSES:
            raise no_translator(name, f"its type is {kind or 'not given'}")
        if settings.get("quantization_config"):
            raise RunError(f"{name} is quantised; name the model that it was made from")
        # Left to the folder, this setting could name a kernel to download and run.
        config = _class(kind).config_class.from_dict(settings, attn_implementation="eager")
    activation = getattr(config, "dense_act_fn", None) or config.activation_function
    if activation not in _SUPPORTED_ACTIVATIONS:
        raise RunError(
            f"{name} uses the activation {activation}, which CTranslate2 lacks; name another model"
        )
    return config


def count_weights(config: Any, name: str) -> int:
    with _reading(name), torch.device("meta"):
        return int(_class(config.model_type)(config).num_parameters())


def read_tokenizer(folder: Path, name: str) -> Any:
    config = read_config(folder, name)
    needed = _TOKENIZER_FILES.get(config.model_type, [])
    missing = [file for file in needed if not (folder / file).exists()]
    if missing and not (folder / "tokenizer.json").exists():
        raise RunError(f"{name} lacks {missing[0]}; save the tokenizer beside the model")
    with _reading(name):
        return transformers.AutoTokenizer.from_pretrained(folder, config=config, **_SAFELY)


def read_model(
    folder: Path, name: str, weights: dict[str, Tensor] | None = None, **settings: Any
) -> PretrainedModel:
    """With the folder's weights, unless they are given. `settings` change its config."""
    config = read_config(folder, name)
    config.update(settings)
    with _reading(name), torch.random.fork_rng(devices=[]):
        model, report = _class(config.model_type).from_pretrained(
            None if weights else folder,
            state_dict=weights,
            config=config,
            dtype=torch.float32,
            attn_implementation="eager",
            weights_only=True,  # a pickle may hold tensors and nothing else
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # or it would only point to a report that we silence
            **_SAFELY,
        )
    if missing := sorted(report["missing_keys"]):  # the library would draw them at random
        raise no_translator(name, f"it lacks {len(missing)} of its weights, such as {missing[0]}")
    for key, found, expected in sorted(report["mismatched_keys"]):
        raise RunError(
            f"{name} has weights that do not fit its config.json: {key} is {list(found)}, "
            f"not {list(expected)}. Restore both from the same model"
        )
    return PretrainedModel(model).eval()


def _class(model_type: str) -> Any:
    return getattr(transformers, _CLASSES[model_type])


@contextmanager
def quietly() -> Iterator[None]:
    """Without the library's progress bars and advice, which are for those who call it."""
    logs: Any = transformers.utils.logging
    verbosity, has_bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity(logs.CRITICAL)
    logs.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logs.set_verbosity(verbosity)
        if has_bars:
            logs.enable_progress_bar()


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except UserError:
        raise
    except Exception as error:  # the library has no class of its own for a faulty folder
        raise RunError(f"Transformers cannot read {name}: {summary(error)[:200]}") from error
