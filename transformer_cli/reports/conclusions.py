"""What a run's records say of it, in words."""

from transformer_cli.reports.history import History

_CLEAR_GAIN = 0.3  # in chrF; less is within the noise from one validation to the next


def kept(run: History) -> dict[str, float] | None:
    """The validation whose weights the model has."""
    if run.outcome:
        return dict(run.outcome["best"])
    return max(run.validations, key=lambda v: (v["chrf"], -v["perplexity"]), default=None)


def ending(run: History) -> str:
    if not run.outcome:
        return "Not yet: it is training, or was interrupted."
    budget = run.config.training
    if budget.max_steps and run.outcome["steps"] >= budget.max_steps:
        return f"It had used its {budget.max_steps:,} steps."
    if budget.max_epochs and run.outcome["epochs"] >= budget.max_epochs:
        return f"It had used its {budget.max_epochs:g} epochs."
    # A run leaves some of its time for saving, and a very short one leaves much.
    could_stall = len(run.validations) > budget.patience
    if budget.max_minutes and not (
        could_stall and run.metrics[-1]["seconds"] / 60 < 0.9 * budget.max_minutes
    ):
        return f"It had used its {budget.max_minutes:g} minutes."
    return f"Early, as {budget.patience} validations in a row brought no gain."


def trend(run: History) -> str:
    """Whether the run was still improving, by the last quarter of its steps."""
    points = run.curve("chrf")
    earlier = [point.value for point in points if point.step <= 0.75 * points[-1].step]
    if not earlier:
        return "There are too few validations to tell."
    gain = max(point.value for point in points) - max(earlier)
    if gain >= _CLEAR_GAIN:
        return f"Yes: chrF rose by {gain:.1f} in the last quarter of the steps."
    return f"No: chrF rose by less than {_CLEAR_GAIN} in the last quarter of the steps."
