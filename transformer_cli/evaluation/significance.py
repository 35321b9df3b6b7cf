"""How sure we can be of a score, and of a difference: sacreBLEU's paired bootstrap test."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

from sacrebleu.significance import PairedTest

from transformer_cli.evaluation.metrics import Scorer

MAX_BOOTSTRAPPED = 20_000  # sentences; resampling takes 70 kB for each
SIGNIFICANCE_LEVEL = 0.05

log = logging.getLogger(__name__)


class Estimate(NamedTuple):
    score: float
    margin: float | None = None  # half the width of the 95% confidence interval
    p_value: float | None = None  # against the first system


def estimate(
    scorer: Scorer, systems: Sequence[Sequence[str]], rows: Sequence[int] | None = None
) -> list[tuple[Estimate, Estimate]]:
    """Each system's BLEU and chrF, on all sentences or on these rows."""
    for translations in systems:
        scorer.check(translations)
    if len(rows or systems[0]) > MAX_BOOTSTRAPPED:
        if not rows:
            log.warning(
                f"Intervals and significance are left out above {MAX_BOOTSTRAPPED:,} sentences."
            )
        scores = (scorer.scores(translations, rows) for translations in systems)
        return [(Estimate(bleu), Estimate(chrf)) for bleu, chrf in scores]

    def chosen(lines: Sequence[str]) -> Sequence[str]:
        return [lines[row] for row in rows] if rows else lines

    named = [(str(i), chosen(translations)) for i, translations in enumerate(systems)]
    results: Any
    _, results = PairedTest(
        named, {"BLEU": scorer.bleu, "chrF": scorer.chrf}, [*map(chosen, scorer.references)], "bs"
    )()
    bleus, chrfs = (
        [Estimate(result.score, float(result.ci), result.p_value) for result in results[metric]]
        for metric in ("BLEU", "chrF2")
    )
    return list(zip(bleus, chrfs, strict=True))
