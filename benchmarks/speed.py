"""Training speed, read from a `metrics.jsonl`: ours, or the one the probe writes for a peer."""

import json
from dataclasses import dataclass
from pathlib import Path

from benchmarks.files import read_lines
from benchmarks.process import Cost

# Sockeye's traced model is profiled in its first step and optimised in its second.
WARM_UP_STEPS = 2


@dataclass(frozen=True, order=True)
class Speed:
    tokens_per_second: float
    tokens_per_batch: float
    peak_bytes: int


def read_speed(folder: Path, cost: Cost) -> Speed:
    records = map(json.loads, read_lines(folder / "metrics.jsonl"))
    steps = {record["step"]: record for record in records if "tokens" in record}
    first, last = steps[WARM_UP_STEPS], steps[max(steps)]
    tokens, seconds, batches = (last[key] - first[key] for key in ("tokens", "seconds", "step"))
    return Speed(tokens / seconds, tokens / batches, cost.peak_bytes)
