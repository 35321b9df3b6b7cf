"""How far a run has come, and the learning rate that goes with it."""

import math
from typing import NamedTuple

from transformer_cli.config import TrainingConfig

_WARM_UP_SHARE, _MAX_WARM_UP_STEPS = 0.05, 400
_DECAY_SHARE = 0.7
_EARLY_DECAY_SHARE = 0.2  # of the steps before it
# With back-translation: the share of the remaining budget that each stage gets.
_STAGE_SHARES = 0.2, 0.3, 1.0
LAST_STAGE = len(_STAGE_SHARES) - 1


class Stage(NamedTuple):
    """A part of the budget with a whole cycle of the learning rate. Most runs have just one."""

    number: int = 0
    first_step: int = 0
    begins: float = 0.0  # as shares of the budget
    ends: float = 1.0
    chrf_before: float = -1.0  # the best of the earlier stages

    @classmethod
    def numbered(cls, number: int, step: int = 0, done: float = 0.0, chrf: float = -1.0) -> "Stage":
        """Of a run with back-translation."""
        begins = min(done, 0.99)
        return cls(number, step, begins, 1 - (1 - begins) * (1 - _STAGE_SHARES[number]), chrf)

    def rate_factor(self, step: int, done: float) -> float:
        share = (done - self.begins) / (self.ends - self.begins)
        return learning_rate_factor(step - self.first_step, min(share, 1.0))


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
