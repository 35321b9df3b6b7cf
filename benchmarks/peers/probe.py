"""`probe.py METRICS STEPS MODULE ARGUMENT...` runs a peer's trainer and logs each step.

The peers' own speed figures count different things, so this counts the real target tokens of
each batch and writes them as our `metrics.jsonl` does. It runs in the peer's environment.
"""

import json
import os
import pkgutil
import runpy
import sys
import time
from pathlib import Path
from typing import Any

# The class and method that receive each batch, and the batch's real target tokens.
STEP_METHODS = {
    "eole": (
        "eole.trainer:BatchProcessor",
        "process_batch",
        lambda self, batch: batch["tgt"][:, 1:].ne(self.train_loss.padding_idx).sum(),
    ),
    "joeynmt": ("joeynmt.training:TrainManager", "_train_step", lambda _, batch: batch.ntokens),
    "sockeye": (
        "sockeye.training:EarlyStoppingTrainer",
        "_step",
        lambda _, batch: batch.target_length.sum(),
    ),
}


def log_steps(peer: str, metrics: Path, steps: int) -> None:
    class_name, method_name, count_tokens = STEP_METHODS[peer]
    trainer = pkgutil.resolve_name(class_name)
    method = getattr(trainer, method_name)
    done = {"step": 0, "tokens": 0}

    def logged(self: Any, batch: Any, *args: Any, **kwargs: Any) -> Any:
        # A step ends where the next begins, so it includes its update and its batch's loading.
        with metrics.open("a") as file:
            print(json.dumps(done | {"seconds": time.perf_counter()}), file=file)
        if done["step"] == steps:
            os._exit(0)  # the final checkpoint and validation would only cost time
        done["step"] += 1
        done["tokens"] += int(count_tokens(self, batch))
        return method(self, batch, *args, **kwargs)

    setattr(trainer, method_name, logged)


if __name__ == "__main__":
    _, metrics, steps, *sys.argv = sys.argv
    log_steps(sys.argv[0].partition(".")[0], Path(metrics), int(steps))
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
