"""How good translations are, by sacreBLEU's BLEU and chrF, and how sure we can be of that."""

import logging
import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.significance import PairedTest

from transformer_cli.errors import InputError, UserError
from transformer_cli.text.scripts import length
from transformer_cli.translation.translator import PairScore

MAX_BOOTSTRAPPED = 20_000  # sentences; resampling takes 70 kB for each
SIGNIFICANCE_LEVEL = 0.05

# (script, sacreBLEU's tokeniser for it, the module which that needs)
_TOKENIZERS = [
    ("[\u3040-\u30ff]", "ja-mecab", "MeCab"),
    ("[\uac00-\ud7a3]", "ko-mecab", "mecab_ko"),
    ("[\u3400-\u9fff]", "zh", None),
    ("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]", "char", None),
]
_OFFLINE_TOKENIZERS = ["13a", "intl", "char", "none", "zh", "ja-mecab", "ko-mecab"]
_LENGTH_LIMITS = [25, 50, 100, 200]

log = logging.getLogger(__name__)


class Estimate(NamedTuple):
    score: float
    margin: float | None = None  # half the width of the 95% confidence interval
    p_value: float | None = None  # against the first system


class Scorer:
    """Scores translations against one or more lists of references."""

    def __init__(self, references: Sequence[Sequence[str]], tokenize: str | None = None) -> None:
        if not references[0]:
            raise InputError("there are no sentence pairs to evaluate on")
        self._references = references
        self._n_sentences = len(references[0])
        for other in references:
            self._check(other)
        self._bleu, self._chrf = _bleu(references[0], tokenize), CHRF()

    def scores(
        self, translations: Sequence[str], rows: Sequence[int] | None = None
    ) -> tuple[float, float]:
        """BLEU and chrF, of all sentences or of these rows."""
        self._check(translations)
        chosen, *references = (
            [side[i] for i in rows] if rows else side for side in (translations, *self._references)
        )
        return self._bleu.corpus_score(chosen, references).score, self._chrf.corpus_score(
            chosen, references
        ).score

    def signatures(self) -> tuple[str, str]:
        """BLEU's and chrF's. They are known once something has been scored."""
        return str(self._bleu.get_signature()), str(self._chrf.get_signature())

    def compare(self, systems: Sequence[Sequence[str]]) -> list[tuple[Estimate, Estimate]]:
        """Each system's BLEU and chrF under sacreBLEU's paired bootstrap test."""
        if self._n_sentences > MAX_BOOTSTRAPPED:
            log.warning(
                f"Intervals and significance are left out above {MAX_BOOTSTRAPPED:,} sentences."
            )
            return [(Estimate(bleu), Estimate(chrf)) for bleu, chrf in map(self.scores, systems)]
        for translations in systems:
            self._check(translations)
        named = [(str(i), translations) for i, translations in enumerate(systems)]
        results: Any
        _, results = PairedTest(
            named, {"BLEU": self._bleu, "chrF": self._chrf}, self._references, "bs"
        )()
        return [
            (
                Estimate(bleu.score, float(bleu.ci), bleu.p_value),
                Estimate(chrf.score, float(chrf.ci), chrf.p_value),
            )
            for bleu, chrf in zip(results["BLEU"], results["chrF2"], strict=True)
        ]

    def by_length(
        self, sources: Sequence[str], translations: Sequence[str]
    ) -> list[dict[str, Any]]:
        """Scores for bands of source length, in letters."""
        bands = defaultdict(list)
        for row, source in enumerate(sources):
            bands[bisect_left(_LENGTH_LIMITS, length(source))].append(row)
        names = [f"up to {limit}" for limit in _LENGTH_LIMITS] + [f"over {_LENGTH_LIMITS[-1]}"]
        return [
            {"letters": names[band], "sentences": len(rows)}
            | dict(zip(("bleu", "chrf"), self.scores(translations, rows), strict=True))
            for band, rows in sorted(bands.items())
        ]

    def worst(
        self, sources: Sequence[str], translations: Sequence[str], n: int
    ) -> list[dict[str, Any]]:
        """The imperfect translations with the lowest chrF."""
        scored = [
            {
                "line": line,
                "chrf": self._chrf.sentence_score(translation, references).score,
                "source": source,
                "reference": references[0],
                "translation": translation,
            }
            for line, (source, translation, *references) in enumerate(
                zip(sources, translations, *self._references, strict=True), 1
            )
            if translation not in references
        ]
        return sorted(scored, key=lambda row: row["chrf"])[:n]

    def _check(self, lines: Sequence[str]) -> None:
        if len(lines) != self._n_sentences:  # sacreBLEU would score the shorter without a word
            raise InputError(
                f"{len(lines):,} lines cannot be scored against {self._n_sentences:,} references"
            )


def differs(estimate: Estimate, baseline: Estimate) -> bool:
    """Whether chance is an unlikely cause. sacreBLEU gives identical systems its lowest p-value."""
    is_unlikely = estimate.p_value is not None and estimate.p_value < SIGNIFICANCE_LEVEL
    return is_unlikely and estimate.score != baseline.score


def perplexity(scores: Sequence[PairScore]) -> float:
    loss = -sum(score.log_probability for score in scores) / sum(score.tokens for score in scores)
    return math.exp(min(loss, 700))


def _bleu(references: Sequence[str], tokenize: str | None) -> BLEU:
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
