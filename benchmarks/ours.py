"""Our side: the whole command, run as a user runs it."""

import sys
from dataclasses import asdict
from pathlib import Path

import yaml

from benchmarks.corpus import VOCAB_SIZE, Pair, write_pairs
from benchmarks.files import PEERS, empty_folder, read_lines, write_lines
from benchmarks.job import LABEL_SMOOTHING, Job
from benchmarks.process import Command, run
from benchmarks.speed import Speed, read_speed

TRANSFORMER = Path(sys.executable).with_name("transformer")
PROGRAM = (TRANSFORMER,)


def model_folder(folder: Path) -> Path:
    return folder / "model"


def measure(job: Job, pairs: list[Pair], folder: Path, optimizer: str) -> Speed:
    never = job.steps + 1
    config = {
        "data": {
            "source": "en",
            "target": "de",
            "train": write_pairs(folder / "train", pairs),
            "valid": write_pairs(folder / "valid", [("A dog runs.", "Ein Hund rennt.")]),
        },
        "vocab": {"type": "bpe", "size": VOCAB_SIZE, "shared": True},
        "model": asdict(job.shape)
        | {"dropout": job.dropout, "norm": "pre", "tie_embeddings": True},
        "training": {
            "max_steps": job.steps,
            "batch_tokens": job.batch_tokens,
            "optimizer": optimizer,
            "label_smoothing": LABEL_SMOOTHING,
            "validate_every": never,
            "checkpoint_every": never,
            "device": "cpu",
            "precision": job.precision,
        },
    }
    file = write_lines(folder / "config.yaml", [yaml.safe_dump(config)])
    model = model_folder(folder)
    cost = run([TRANSFORMER, "train", "--config", file, "--out", model], folder / "log")
    return read_speed(model, cost)


def program_at(commit: str) -> Command:
    """The command as it was at a commit of this repository, with today's libraries."""
    home = empty_folder(PEERS / f"transformer-{commit}")
    run(["git", "-C", PEERS.parent, "archive", "--output", home / "tar", commit], home / "log")
    run(["tar", "-xf", home / "tar", "-C", home], home / "log")
    return ["env", f"PYTHONPATH={home}", sys.executable, "-P", "-m", "transformer_cli"]


def warm_up(program: Command, folder: Path) -> None:
    """The first run after installing also compiles."""
    settings = ["--set=training.max_steps=1", "--set=training.device=cpu"]
    run([*program, "train", "--config=toy", "--out", folder / "toy", *settings], folder / "log")


def train_for(
    minutes: float, corpus: Path, folder: Path, seed: int = 1, program: Command = PROGRAM
) -> float:
    """Train with no settings but the budget, and return the seconds that it really took."""
    command = [*program, "train", corpus / "train.en.gz", corpus / "train.de.gz"]
    command += ["--from", "en", "--to", "de", "--minutes", minutes, "--out", model_folder(folder)]
    command += ["--set", f"data.valid=[{corpus / 'val.en.gz'},{corpus / 'val.de.gz'}]"]
    command += ["--set", "training.device=cpu", "--set", f"training.seed={seed}"]
    return run(command, folder / "log").seconds


def translate(folder: Path, sentences: list[str], program: Command = PROGRAM) -> list[str]:
    source, output = write_lines(folder / "input", sentences), folder / "output"
    command = [*program, "translate", "--model", model_folder(folder), "--beam", 1]
    run([*command, "--input", source, "--output", output], folder / "log")
    return read_lines(output)
