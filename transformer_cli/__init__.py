"""Train a Transformer translation model, evaluate it and translate with it.

from transformer_cli import Translator, train

run = train("toy")
print(Translator.load(run).translate(["I want a beer."]))
"""

import importlib
import logging
import os
import sys
from typing import TYPE_CHECKING, Any

from transformer_cli.errors import ConfigError, InputError, RunError, TransformerError, UserError

if TYPE_CHECKING:
    from transformer_cli.documents.document import TranslatedDocument
    from transformer_cli.evaluation.evaluate import Evaluation, compare, evaluate
    from transformer_cli.text.segment import Segment, Span
    from transformer_cli.training.job import train
    from transformer_cli.translation.documents import translate_document, translate_file
    from transformer_cli.translation.result import Translation
    from transformer_cli.translation.translator import Translator

__all__ = [
    "ConfigError",
    "Evaluation",
    "InputError",
    "RunError",
    "Segment",
    "Span",
    "TransformerError",
    "TranslatedDocument",
    "Translation",
    "Translator",
    "UserError",
    "compare",
    "evaluate",
    "train",
    "translate_document",
    "translate_file",
]

_LAZY = {
    **dict.fromkeys(["Evaluation", "compare", "evaluate"], "evaluation.evaluate"),
    **dict.fromkeys(["translate_document", "translate_file"], "translation.documents"),
    "TranslatedDocument": "documents.document",
    "train": "training.job",
    **dict.fromkeys(["Segment", "Span"], "text.segment"),
    "Translation": "translation.result",
    "Translator": "translation.translator",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())

# On Windows, torch and CTranslate2 each bring Intel's OpenMP, and the second to start would abort
# the process. Two do no harm here, since each of our CTranslate2 workers keeps to one thread.
if sys.platform == "win32":
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")


def __getattr__(name: str) -> Any:
    """Import on first use: torch alone takes longer than translating a sentence."""
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
