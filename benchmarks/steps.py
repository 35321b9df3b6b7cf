"""A long benchmark as named steps. Each leaves its cost and its output on disk, for the tables."""

import argparse
import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path

from benchmarks.files import empty_folder
from benchmarks.process import Cost, progress

OURS = [sys.executable, "-m", "transformer_cli"]

Steps = Mapping[str, Callable[[Path], Cost]]  # each gets an empty folder


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", metavar="STEP", help="run these, and print no tables")
    parser.add_argument("--tables", action="store_true", help="score the earlier steps' output")
    return parser.parse_args()


def run_steps(steps: Steps, home: Path, options: argparse.Namespace) -> None:
    for name in [] if options.tables else options.only or steps:
        progress(f"Running {name}")
        cost = steps[name](empty_folder(home / name))
        (home / name / "cost.json").write_text(json.dumps(asdict(cost)))


def cost_of(step: Path) -> Cost | None:
    file = step / "cost.json"
    return Cost(**json.loads(file.read_text())) if file.exists() else None
