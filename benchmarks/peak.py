"""`python -m benchmarks.peak LOG COMMAND...` prints the command's peak memory in bytes."""

import subprocess
import sys
from pathlib import Path

from benchmarks.process import Command, run


def peak_bytes(command: Command, log: Path) -> int:
    # Through a small process, because a child's peak memory starts at its parent's.
    words = [sys.executable, "-m", "benchmarks.peak", log, *command]
    return int(subprocess.check_output([str(word) for word in words]))


if __name__ == "__main__":
    print(run(sys.argv[2:], Path(sys.argv[1])).peak_bytes)
