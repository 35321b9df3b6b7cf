"""How far a run has come, and the learning rate that goes with it."""

import math

from transformer_cli.config import TrainingConfig

_WARM_UP_SHARE, _MAX_WARM_UP_STEPS = 0.05, 400
_DECAY_SHARE = 0.7
_EARLY_DECAY_SHARE = 0.2  # of the steps before it


def share_done(config: TrainingConfig, steps: float, epochs: float, share_of_time: float) -> float:
    """From 0 to 1, by whichever budget is nearest its end."""
    by_steps = steps / config.max_steps if config.max_steps else 0.0
    by_epochs = epochs / config.max_epochs if config.max_epochs else 0.0
    return min(1.0, max(by_steps, by_epochs, share_of_time))


def learning_rate_factor(step: int, done: float) -> float:
    """A short climb, a plateau, then a straight line down to zero at the end of the budget."""
    warm_up = max(done / _WARM_UP_SHARE, (step + 1) / _MAX_WARM_UP_STEPS)
    return min(warm_up, 1.0, (1 - done) / _DECAY_SHARE)


def early_decay_done(steps: float, stalled_at: int | None) -> float:
    """From 0 to 1 over the last steps of a run that stalled. The learning rate falls with it."""
    if stalled_at is None:
        return 0.0
    return (steps - stalled_at) / math.ceil(_EARLY_DECAY_SHARE * stalled_at)
