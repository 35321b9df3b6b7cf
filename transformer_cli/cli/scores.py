"""What `evaluate` prints."""

import json
from collections.abc import Sequence
from typing import Any

from transformer_cli.evaluation.metrics import Estimate, Scorer, differs

_N_WORST = 3


def print_scores(
    scorer: Scorer, sources: Sequence[str], systems: list[dict[str, Any]], as_json: bool
) -> None:
    """Each system has a `model` name, a `perplexity` or None, and its `translations`."""
    estimates = scorer.compare([system["translations"] for system in systems])
    signature, chrf_signature = scorer.signatures()
    for i, (system, (bleu, chrf)) in enumerate(zip(systems, estimates, strict=True)):
        record = {
            "model": system["model"],
            "sentences": len(sources),
            "bleu": bleu.score,
            "bleu_margin": bleu.margin,
            "bleu_p_value": bleu.p_value,
            "chrf": chrf.score,
            "chrf_margin": chrf.margin,
            "chrf_p_value": chrf.p_value,
            "perplexity": system["perplexity"],
            "signature": signature,
            "chrf_signature": chrf_signature,
            "by_length": scorer.by_length(sources, system["translations"]),
            "worst": scorer.worst(sources, system["translations"], _N_WORST),
        }
        print(
            json.dumps(record, ensure_ascii=False) if as_json else "\n" * bool(i) + _as_text(record)
        )
    if not as_json and len(systems) > 1:
        print(f"\nCompared with {systems[0]['model']}, by the paired bootstrap test:")
        for system, pair in zip(systems[1:], estimates[1:], strict=True):
            for metric, estimate, baseline in zip(
                ("BLEU", "chrF"), pair, estimates[0], strict=True
            ):
                print(f"  {system['model']}: {metric} {_verdict(estimate, baseline)}")


def _as_text(record: dict[str, Any]) -> str:
    def line(name: str, key: str, signature: str) -> str:
        margin = record[f"{key}_margin"]
        interval = "" if margin is None else f" ± {margin:.1f} (95%)"
        return f"{name} {record[key]:.1f}{interval}  {record[signature]}"

    lines = [
        f"{record['model']} on {record['sentences']:,} sentences",
        line("BLEU", "bleu", "signature"),
        line("chrF", "chrf", "chrf_signature"),
    ]
    if record["perplexity"] is not None:
        lines.append(f"perplexity {record['perplexity']:.2f}")
    lines.append("\nSource letters  sentences   BLEU   chrF")
    lines += (
        "{letters:<14} {sentences:>10,} {bleu:>6.1f} {chrf:>6.1f}".format_map(band)
        for band in record["by_length"]
    )
    if record["worst"]:
        lines.append("\nWorst translations")
    for row in record["worst"]:
        lines.append(f"line {row['line']}, chrF {row['chrf']:.0f}")
        lines += (f"  {key:<12} {row[key]}" for key in ("source", "reference", "translation"))
    return "\n".join(lines)


def _verdict(estimate: Estimate, baseline: Estimate) -> str:
    gain = estimate.score - baseline.score
    if gain == 0:
        return "is the same."
    change = f"is {abs(gain):.1f} {'higher' if gain > 0 else 'lower'}"
    if estimate.p_value is None:
        return f"{change}."
    conclusion = "the difference is real" if differs(estimate, baseline) else "this may be chance"
    return f"{change}; {conclusion} (p = {estimate.p_value:.3f})."
