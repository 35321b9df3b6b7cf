"""What `evaluate` prints."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from transformer_cli.evaluation.evaluate import Evaluation
from transformer_cli.evaluation.significance import SIGNIFICANCE_LEVEL


def as_json(result: Evaluation) -> str:
    record = asdict(result) | {"direction": result.direction and result.direction._asdict()}
    del record["translations"]
    return json.dumps(record, ensure_ascii=False)


def as_text(results: list[Evaluation]) -> str:
    comparison = ["\n".join(_comparison(*results))] if len(results) > 1 else []
    return "\n\n".join([*map(_described, results), *comparison])


def _comparison(first: Evaluation, *others: Evaluation) -> Iterator[str]:
    results = first, *others
    if seen := [f"{r.model} trained on {r.trained_on:,}" for r in results if r.trained_on]:
        yield f"Of the {first.sentences:,} test sentences, {' and '.join(seen)}."
    if not (base := first.unseen):
        yield "Too few others are left for a fair comparison; name another test corpus."
        return
    scope = f" on the other {base.sentences:,}" if seen else ""
    yield f"Compared with {first.model}{scope}, by the paired bootstrap test:"
    for other in others:
        assert other.unseen, "all are scored on the same sentences"
        for verdict in (
            _verdict("BLEU", other.unseen.bleu - base.bleu, other.bleu_p_value),
            _verdict("chrF", other.unseen.chrf - base.chrf, other.chrf_p_value),
        ):
            yield f"  {other.model}: {verdict}"
    if unchecked := [result.model for result in results if not result.training_data_checked]:
        yield (
            f"This is fair only if the test sentences are new to {' and '.join(unchecked)}, "
            "whose training data is not all at hand to check."
        )


def _described(result: Evaluation) -> str:
    def line(name: str, score: float, margin: float | None, signature: str) -> str:
        return (
            f"{name} {score:.1f}{'' if margin is None else f' ± {margin:.1f} (95%)'}  {signature}"
        )

    direction = f", {result.direction}" if result.direction else ""
    lines = [
        f"{result.model} on {result.sentences:,} sentences{direction}",
        line("BLEU", result.bleu, result.bleu_margin, result.signature),
        line("chrF", result.chrf, result.chrf_margin, result.chrf_signature),
    ]
    if result.perplexity is not None:
        lines.append(f"perplexity {result.perplexity:.2f}")
    if result.trained_on:
        lines.append(f"The model trained on {result.trained_on:,} of these sentences.")
    lines.append("\nSource letters  sentences   BLEU   chrF")
    lines += map(
        "{letters:<14} {sentences:>10,} {bleu:>6.1f} {chrf:>6.1f}".format_map, result.by_length
    )
    if result.worst:
        lines.append("\nWorst translations")
    for row in result.worst:
        lines.append(f"line {row['line']}, chrF {row['chrf']:.0f}")
        lines += (f"  {key:<12} {row[key]}" for key in ("source", "reference", "translation"))
    return "\n".join(lines)


def _verdict(metric: str, gain: float, p_value: float | None) -> str:
    if gain == 0:  # sacreBLEU gives identical systems its lowest p-value
        return f"{metric} is the same."
    change = f"{metric} is {abs(gain):.1f} {'higher' if gain > 0 else 'lower'}"
    if p_value is None:
        return f"{change}."
    conclusion = "the difference is real" if p_value < SIGNIFICANCE_LEVEL else "this may be chance"
    return f"{change}; {conclusion} (p = {p_value:.3f})."
