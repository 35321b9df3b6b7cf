"""The training loop: learn, report, validate and save, until the budget is spent."""

import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor

from transformer_cli.config import TrainingConfig
from transformer_cli.corpora.sampler import Place, Sampler
from transformer_cli.errors import TransformerError
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.training.back_translation import BackTranslator
from transformer_cli.training.distributed import Ranks
from transformer_cli.training.recipe import VALIDATION_COST
from transformer_cli.training.schedule import LAST_STAGE, Stage, early_decay_done, share_done
from transformer_cli.training.step import Trainer
from transformer_cli.training.validation import Validation, Validator, is_better

_CHECKPOINT_SECONDS = 60
_MAX_SKIPPED_IN_A_ROW = 8
_SECONDS_TO_FINISH, _WEIGHTS_A_SECOND = 1.5, 3e7  # saving, converting and leaving
_SHARE_TO_BACK_TRANSLATE = 0.2  # at most, of the time that is left
_METRICS_EVERY, _ALL_METRICS_UNTIL = 10, 50

log = logging.getLogger(__name__)


class Progress(NamedTuple):
    step: int
    done: float  # from 0 to 1
    seconds_left: float
    loss: float
    tokens_per_second: float


class Listeners(NamedTuple):
    on_progress: Callable[[Progress], None] | None = None
    on_validation: Callable[[Validation], None] | None = None


@dataclass
class State:
    """All that a run must remember besides its tensors."""

    step: int = 0
    place: Place = Place()  # noqa: RUF009
    tokens: int = 0
    seconds: float = 0.0  # since the first command began, pauses aside
    preparation_seconds: float = 0.0
    validation_seconds: float = 0.0  # of the latest one
    skipped_in_a_row: int = 0
    best: dict[str, float] | None = None
    lowest_perplexity: float = 1e308
    stalls: int = 0
    stalled_at: int | None = None  # the step at which patience ran out
    start: dict[str, float] | None = None  # the scores before the first step, in fine-tuning
    stage: Stage = Stage()  # noqa: RUF009
    is_between_stages: bool = False


class Loop:
    def __init__(
        self,
        run: RunFolder,
        config: TrainingConfig,
        trainer: Trainer,
        sampler: Sampler,
        validator: Validator,
        ranks: Ranks,
        listeners: Listeners,
        back_translator: BackTranslator | None = None,
    ) -> None:
        self.state = State(stage=Stage.numbered(0) if back_translator else Stage())
        self._back_translator = back_translator
        self._run, self._folder = run, run.model
        self._config = config
        self._trainer = trainer
        self._sampler = sampler
        self._ranks = ranks
        self._listeners = listeners
        self._validate_model = validator
        self._losses: list[Tensor] = []  # unread, since reading one would wait for the GPU
        self._clock_start = self._last_saved = 0.0
        self._last_report = 0.0, 0

    def resume(self, tensors: dict[str, Tensor], state: dict[str, Any]) -> None:
        self._trainer.load_state(tensors)
        saved = State(**state)
        self.state = replace(saved, place=Place(*saved.place), stage=Stage(*saved.stage))
        log.info(f"Resuming at step {self.state.step}.")

    def run(self, started: float) -> None:
        """Train to the end. `started` is when the command began, by `time.monotonic`."""
        config, state = self._config, self.state
        self._ranks.on_leader(self._forget_later_metrics)
        self._clock_start = (time.monotonic() - state.seconds) if state.step else started
        if config.init and not state.step:  # no run may end with a worse model than it was given
            vars(state).update(self._ranks.on_leader(self._validate))
            state.start = state.best
        self._end_preparation()
        with _noting_signals() as signals:
            while state.is_between_stages or not self._train_stage(signals):
                self._begin_next_stage(signals)

    def _train_stage(self, signals: list[int]) -> bool:
        """Returns whether the run has ended with it."""
        config, state, stage, sampler = self._config, self.state, self.state.stage, self._sampler
        assert config.learning_rate and config.validate_every, "the recipe sets these"
        if self._back_translator and stage.number:
            sampler = self._back_translator.mixed_into(sampler)
        for examples, place in sampler.batches_from(state.place):
            halfway = self._done(state.step + 0.5, place.epochs - 0.5 / place.n_batches)
            rate = config.learning_rate * stage.rate_factor(state.step, halfway)
            rate *= 1 - early_decay_done(state.step + 0.5, state.stalled_at)
            self._losses.append(self._trainer.learn(examples, state.step, rate))
            state.step, state.place = state.step + 1, place
            state.tokens += examples.n_target_tokens
            state.seconds, interrupted = self._ranks.highest(self._seconds(), bool(signals))

            is_stopping = early_decay_done(state.step, state.stalled_at) == 1
            done = 1.0 if is_stopping else self._done(state.step, place.epochs)
            state.is_between_stages = stage.ends <= done < 1
            validating = done >= stage.ends or state.step % config.validate_every == 0
            # Saving with each validation keeps the checkpoint in step with the best weights.
            saving = interrupted or validating or self._checkpoint_is_due()
            if saving or self._ranks.device.type == "cpu" or state.step % _METRICS_EVERY == 0:
                self._report(done, rate)
            if validating:
                vars(state).update(self._ranks.on_leader(partial(self._validate, done == 1)))
                self._last_report = self._seconds(), state.tokens
                if done == 1:
                    break
                if state.stalls >= config.patience and stage.ends == 1 and not state.stalled_at:
                    state.stalled_at = state.step
                    log.info(
                        f"{state.stalls} validations brought no gain; "
                        "lowering the learning rate to zero, then stopping early."
                    )
            if interrupted or (saving and not state.skipped_in_a_row):
                self._ranks.on_leader(self._save)
                self._last_saved = state.seconds
            if interrupted:
                self._stop()
            if state.is_between_stages:
                break
        return not state.is_between_stages

    def _begin_next_stage(self, signals: list[int]) -> None:
        """Back-translate anew, unless the last round brought no gain."""
        state, translator = self.state, self._back_translator
        assert translator and state.best, "only such runs have stages, and each ends in validation"
        has_paid = state.best["chrf"] > state.stage.chrf_before
        if has_paid:
            left = 60 * (self._config.max_minutes or math.inf) - state.seconds
            seconds = _SHARE_TO_BACK_TRANSLATE * left
            self._ranks.on_leader(lambda: translator.translate(seconds, lambda: bool(signals)))
        state.seconds, interrupted = self._ranks.highest(self._seconds(), bool(signals))
        if interrupted:
            self._stop()
        number = state.stage.number + 1 if has_paid else LAST_STAGE
        done = self._done(state.step, state.place.epochs)
        state.stage = Stage.numbered(number, state.step, done, state.best["chrf"])
        state.stalls, state.is_between_stages = 0, False
        self._last_report = state.seconds, state.tokens
        self._ranks.on_leader(self._save)

    def _stop(self) -> NoReturn:
        log.warning(f"Stopped and saved at step {self.state.step}. The same command continues.")
        raise KeyboardInterrupt

    def _forget_later_metrics(self) -> None:
        metrics, step = self._run.metrics, self.state.step
        metrics.write([record for record in metrics.read() if step and record["step"] <= step])

    def _end_preparation(self) -> None:
        state = self.state
        [state.seconds] = self._ranks.highest(self._seconds())
        state.preparation_seconds = state.preparation_seconds or state.seconds
        is_slow = state.preparation_seconds > 30 * (self._config.max_minutes or math.inf)
        if is_slow and not self._config.teacher:
            log.warning("Preparing took over half of the time; --restart with more --minutes.")
        self._last_saved, self._last_report = state.seconds, (state.seconds, state.tokens)

    def _seconds(self) -> float:
        return time.monotonic() - self._clock_start

    def _done(self, steps: float, epochs: float) -> float:
        state, share_of_time = self.state, 0.0
        if self._config.max_minutes and state.step:
            spent = state.seconds - state.preparation_seconds
            last_validation = (
                state.validation_seconds
                or VALIDATION_COST * self._validate_model.n_tokens * spent / state.tokens
            )
            available = 60 * self._config.max_minutes - state.preparation_seconds
            finishing = _SECONDS_TO_FINISH + self._trainer.n_weights / _WEIGHTS_A_SECOND
            reserve = min(last_validation + finishing + spent / state.step / 2, available / 2)
            share_of_time = spent / max(available - reserve, 1e-9)
        return share_done(self._config, steps, epochs, share_of_time)

    def _checkpoint_is_due(self) -> bool:
        every = self._config.checkpoint_every
        by_step = every is not None and self.state.step % every == 0
        return by_step or self.state.seconds - self._last_saved >= _CHECKPOINT_SECONDS

    def _report(self, done: float, learning_rate: float) -> None:
        state = self.state
        losses = torch.stack(self._losses).tolist()
        self._losses.clear()
        for loss in losses:
            state.skipped_in_a_row = state.skipped_in_a_row + 1 if math.isnan(loss) else 0
            if state.skipped_in_a_row >= (_MAX_SKIPPED_IN_A_ROW if done < 1 else 3):
                raise TransformerError(
                    f"the gradients have not been finite for {state.skipped_in_a_row} steps. What "
                    "was saved before is intact; --restart with a lower training.learning_rate"
                )
        if state.skipped_in_a_row and self._trainer.dtype != torch.float16:
            log.warning(f"Skipped step {state.step}: its gradients were not finite.")
        if state.skipped_in_a_row or not self._ranks.is_leader:
            return

        seconds, tokens = self._last_report
        speed = (state.tokens - tokens) / max(state.seconds - seconds, 1e-9)
        if state.step <= _ALL_METRICS_UNTIL or state.step % _METRICS_EVERY == 0:
            self._last_report = state.seconds, state.tokens
            self._record(
                tokens=state.tokens,
                loss=losses[-1],
                learning_rate=learning_rate,
                tokens_per_second=speed,
            )
        if self._listeners.on_progress:
            left = (state.seconds - state.preparation_seconds) * (1 - done) / done
            self._listeners.on_progress(Progress(state.step, done, left, losses[-1], speed))

    def _validate(self, is_last: bool = False) -> dict[str, Any]:
        """Keep the weights if they are the best yet. Returns the state, for the other ranks."""
        state, began = self.state, time.monotonic()
        result = self._validate_model(state.step)
        best = state.best or {"chrf": -1.0, "perplexity": math.inf}
        retention = self._config.retention or 0
        is_best = is_better(result.scores, best, state.start, retention, is_last)
        is_gain = result.chrf > best["chrf"] or result.perplexity < 0.99 * state.lowest_perplexity
        state.lowest_perplexity = min(state.lowest_perplexity, result.perplexity)
        if is_best:
            self._folder.write_weights(self._trainer.model.weights(), state.step)
            best = result.scores
        by_direction = {"directions": result.directions} if result.directions else {}
        self._record(**result.scores, samples=result.samples, **by_direction)
        if self._listeners.on_validation:
            self._listeners.on_validation(result)
        log.info(result.describe(is_best))
        state.best, state.stalls = best, 0 if is_gain else state.stalls + 1
        state.validation_seconds = time.monotonic() - began
        return vars(state)

    def _save(self) -> None:
        if self.state.best is None:  # so that there is something to translate with
            self._folder.write_weights(self._trainer.model.weights(), self.state.step)
        self._run.checkpoints.write(self._trainer.state(), asdict(self.state))

    def _record(self, **values: object) -> None:
        self._run.metrics.append(
            {"step": self.state.step, "seconds": round(self._seconds(), 3), **values}
        )


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """Put off Ctrl-C and SIGTERM until the step is over and the run is saved."""
    received: list[int] = []
    names = (
        [signal.SIGINT, signal.SIGTERM]
        if threading.current_thread() is threading.main_thread()
        else []
    )
    before = {
        name: signal.signal(name, lambda number, _: received.append(number)) for name in names
    }
    try:
        yield received
    finally:
        for name, handler in before.items():
            signal.signal(name, handler)
