"""Sockeye, which trains in float32 only on a CPU."""

import json
from pathlib import Path

from benchmarks.corpus import Pair, lengths, write_pairs
from benchmarks.files import write_lines
from benchmarks.job import LABEL_SMOOTHING, Job
from benchmarks.peers.environment import Environment
from benchmarks.speed import Speed

# Without its dependencies, because it asks for an older torch than the one everyone gets.
ENVIRONMENT = Environment(
    "sockeye", ("--no-deps sockeye==3.1.34", "pyyaml numpy<2 sacrebleu sentencepiece")
)


def measure(job: Job, encoded: list[Pair], pieces: list[str], folder: Path) -> Speed:
    source, target = write_pairs(folder / "train", encoded)
    valid_source, valid_target = write_pairs(folder / "valid", encoded[:1])
    ids = {piece: i for i, piece in enumerate(["<pad>", "<unk>", "<s>", "</s>", *pieces])}
    vocab = write_lines(folder / "vocab.json", [json.dumps(ids)])
    options = {
        "source": source,
        "target": target,
        "validation-source": valid_source,
        "validation-target": valid_target,
        "source-vocab": vocab,
        "target-vocab": vocab,
        "output": folder / "model",
        "max-seq-len": max(max(lengths(pair)) for pair in encoded),
        "num-layers": job.shape.n_layers,
        "transformer-model-size": job.shape.d_model,
        "transformer-feed-forward-num-hidden": job.shape.d_ff,
        "transformer-attention-heads": job.shape.n_heads,
        "transformer-dropout-prepost": job.dropout,
        "transformer-dropout-attention": 0,
        "transformer-dropout-act": 0,
        "weight-tying-type": "src_trg_softmax",
        "label-smoothing": LABEL_SMOOTHING,
        "optimizer": "adam",
        "max-updates": job.steps + 1,
        "batch-type": "word",
        "batch-size": job.batch_tokens,
        "batch-sentences-multiple-of": 1,
        "bucket-width": 1,
        "decode-and-evaluate": 0,
    }
    arguments = ["--use-cpu", "--shared-vocab", *(f"--{k}={v}" for k, v in options.items())]
    return ENVIRONMENT.measure("sockeye.train", arguments, job.steps, folder)
