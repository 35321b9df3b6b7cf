"""Run a command and measure what it cost."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[object]

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program is compiled already


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def run(command: Command, log: Path, env: Mapping[str, str] | None = None) -> Cost:
    """Run to the end, with all output appended to `log`. A failure ends the benchmark."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    with (
        log.open("ab") as output,
        subprocess.Popen(words, stdout=output, stderr=output, env=env) as child,
    ):
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        tail = log.read_text(encoding="utf-8", errors="replace")[-2000:]
        raise SystemExit(f"{tail}\nFailed: {' '.join(words)}\nThe whole output is in {log}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - start, usage.ru_maxrss * unit)


def progress(message: str) -> None:
    print(message, file=sys.stderr)
