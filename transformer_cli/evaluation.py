"""How good a model's translations are: sacreBLEU's BLEU and chrF, and perplexity."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from sacrebleu.metrics import BLEU, CHRF

from transformer_cli.engines import Search
from transformer_cli.errors import InputError, UserError
from transformer_cli.text.glossary import Glossary
from transformer_cli.text.normalize import Pair
from transformer_cli.translator import PairScore, Translator

# (script, sacreBLEU's tokeniser for it, the module which that needs)
_TOKENIZERS = [
    ("[\u3040-\u30ff]", "ja-mecab", "MeCab"),
    ("[\uac00-\ud7a3]", "ko-mecab", "mecab_ko"),
    ("[\u3400-\u9fff]", "zh", None),
    ("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]", "char", None),
]
_OFFLINE_TOKENIZERS = ["13a", "intl", "char", "none", "zh", "ja-mecab", "ko-mecab"]


@dataclass(frozen=True)
class Evaluation:
    bleu: float
    chrf: float
    perplexity: float
    signature: str
    chrf_signature: str
    translations: list[str]


def evaluate(
    translator: Translator,
    pairs: Sequence[Pair],
    to: str,
    search: Search = Search(scored=False),  # noqa: B008
    tokenize: str | None = None,
    glossary: Glossary | None = None,
) -> Evaluation:
    """Score the translation of each pair's first side into `to` against its second side."""
    if not pairs:
        raise InputError("there are no sentence pairs to evaluate on")
    sources, references = (list(side) for side in zip(*pairs, strict=True))
    bleu, chrf = bleu_metric(references, tokenize), CHRF()
    translations = [best.text for best, *_ in translator.search(sources, search, to, glossary)]
    return Evaluation(
        bleu=bleu.corpus_score(translations, [references]).score,
        chrf=chrf.corpus_score(translations, [references]).score,
        perplexity=perplexity(translator.score(pairs, to=to)),
        signature=str(bleu.get_signature()),
        chrf_signature=str(chrf.get_signature()),
        translations=translations,
    )


def perplexity(scores: Sequence[PairScore]) -> float:
    loss = -sum(score.log_probability for score in scores) / sum(score.tokens for score in scores)
    return math.exp(min(loss, 700))


def bleu_metric(references: Sequence[str], tokenize: str | None = None) -> BLEU:
    if tokenize and tokenize not in _OFFLINE_TOKENIZERS:
        raise UserError(f"unknown tokeniser '{tokenize}'; use {', '.join(_OFFLINE_TOKENIZERS)}")
    try:
        return BLEU(tokenize=tokenize or _tokenizer_for(references), force=True)
    except RuntimeError as error:  # sacreBLEU's message names the extra to install
        raise UserError(" ".join(str(error).split())) from None


def _tokenizer_for(references: Sequence[str]) -> str:
    """Told from the script, since a language may be called zh, zh-CN, cmn or anything else."""
    sample = "".join(references[:200])
    for script, tokenizer, module in _TOKENIZERS:
        if len(re.findall(script, sample)) > 0.15 * len(sample):
            return tokenizer if module is None or find_spec(module) else "char"
    return "13a"
