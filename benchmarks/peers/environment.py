"""A peer's own virtual environment."""

import os
import sys
from ctypes.util import find_library
from dataclasses import dataclass
from pathlib import Path

from benchmarks.files import PEERS, empty_folder
from benchmarks.process import Command, Cost, progress, run
from benchmarks.speed import Speed, read_speed

TORCH = "torch==2.13.0"
TCMALLOC = find_library("tcmalloc_minimal")


@dataclass(frozen=True)
class Environment:
    name: str
    installs: tuple[str, ...]  # the arguments of each `pip install`, in order

    @property
    def python(self) -> Path:
        return PEERS / self.name / "bin" / "python"

    def install(self) -> None:
        """Install, unless these very packages are there already."""
        home, installs = PEERS / self.name, (TORCH, *self.installs)
        stamp, log = home / "installed", home / "install.log"
        if stamp.exists() and stamp.read_text() == repr(installs):
            return
        progress(f"Installing {self.name} into {home}")
        run([sys.executable, "-m", "venv", empty_folder(home)], log)
        for arguments in installs:
            run([self.python, "-m", "pip", "install", *arguments.split()], log)
        stamp.write_text(repr(installs))

    def run(self, arguments: Command, folder: Path) -> Cost:
        """Run the peer's Python on the CPU, with the allocator that it is fastest with."""
        env = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
        if TCMALLOC:
            env["LD_PRELOAD"] = TCMALLOC
        # -P, or the files beside the probe would hide the packages that they are named after.
        return run([self.python, "-P", *arguments], folder / "log", env)

    def measure(self, module: str, arguments: Command, steps: int, folder: Path) -> Speed:
        """Time the first steps of `python -m module arguments`, which must be set to take more."""
        probe = [Path(__file__).with_name("probe.py"), folder / "metrics.jsonl", steps]
        return read_speed(folder, self.run([*probe, module, *arguments], folder))
