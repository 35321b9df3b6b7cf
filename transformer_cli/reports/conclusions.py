"""What a run's records say of it, in words."""

from transformer_cli.evaluation.validation_set import CHRF_NOISE
from transformer_cli.reports.history import History


def kept(run: History) -> dict[str, float] | None:
    """The validation whose weights the model has."""
    if run.outcome:
        return dict(run.outcome["best"])
    return max(run.validations, key=lambda v: (v["chrf"], -v["perplexity"]), default=None)


def ending(run: History) -> str:
    if not run.outcome:
        return "Not yet: it is training, or was interrupted."
    budget = run.config.training
    early = f"Early, as {budget.patience} validations in a row brought no gain"
    if step := run.outcome.get("stalled_at"):
        return f"{early} up to step\xa0{step:,}."
    if budget.max_steps and run.outcome["steps"] >= budget.max_steps:
        return f"It had used its {budget.max_steps:,} steps."
    if budget.max_epochs and run.outcome["epochs"] >= budget.max_epochs:
        return f"It had used its {budget.max_epochs:g} epochs."
    # Version 1 did not record an early stop, which shows in the time left over.
    may_have_stalled = "stalled_at" not in run.outcome and len(run.validations) > budget.patience
    minutes = run.metrics[-1]["seconds"] / 60 if run.metrics else 0
    if not budget.max_minutes or (may_have_stalled and minutes < 0.9 * budget.max_minutes):
        return f"{early}."
    return f"It had used its {budget.max_minutes:g} minutes."


def trend(run: History) -> str:
    """Whether the run was still improving, by the last quarter of its steps."""
    points = run.curve("chrf")
    earlier = [point.value for point in points if point.step <= 0.75 * points[-1].step]
    if not earlier:
        return "There are too few validations to tell."
    gain = max(point.value for point in points) - max(earlier)
    if gain >= CHRF_NOISE:
        return f"Yes: chrF rose by {gain:.1f} in the last quarter of the steps."
    return f"No: chrF rose by less than {CHRF_NOISE} in the last quarter of the steps."
