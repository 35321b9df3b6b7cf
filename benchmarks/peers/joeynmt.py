"""JoeyNMT, which trains in float32 only on a CPU."""

import random
from itertools import chain
from pathlib import Path

import yaml

from benchmarks.corpus import Pair, lengths, write_pairs
from benchmarks.files import write_lines
from benchmarks.job import LABEL_SMOOTHING, Job
from benchmarks.peers.batches import cut, padded_size
from benchmarks.peers.environment import Environment
from benchmarks.speed import Speed

ENVIRONMENT = Environment("joeynmt", ("joeynmt==2.3.0 importlib_metadata sentencepiece==0.2.0",))


def measure(job: Job, encoded: list[Pair], pieces: list[str], folder: Path) -> Speed:
    # It does not sort by length, so half of a stock batch is padding. Hand it sorted batches,
    # shuffled so that the first steps do not see only the shortest sentences.
    ordered = sorted(encoded, key=lambda pair: max(lengths(pair)))
    batch_size = padded_size(ordered, job.batch_tokens)
    *batches, remainder = cut(ordered, batch_size)
    random.Random(1).shuffle(batches)
    write_pairs(folder / "train", list(chain(*batches, remainder)))
    write_pairs(folder / "valid", encoded[:1])
    text = {"level": "word", "voc_file": str(write_lines(folder / "vocab.txt", pieces))}
    stack = {
        "type": "transformer",
        "num_layers": job.shape.n_layers,
        "num_heads": job.shape.n_heads,
        "hidden_size": job.shape.d_model,
        "ff_size": job.shape.d_ff,
        "dropout": job.dropout,
        "layer_norm": "pre",
        "embeddings": {"embedding_dim": job.shape.d_model, "scale": True, "dropout": job.dropout},
    }
    config = {
        "name": "benchmark",
        "joeynmt_version": "2.3.0",
        "model_dir": str(folder / "model"),
        "use_cuda": False,
        "data": {
            "dataset_type": "plain",
            "train": str(folder / "train"),
            "dev": str(folder / "valid"),
            "src": text | {"lang": "en"},
            "trg": text | {"lang": "de"},
        },
        "model": {
            "tied_embeddings": True,
            "tied_softmax": True,
            "encoder": stack,
            "decoder": stack,
        },
        "training": {
            "updates": job.steps + 1,
            "batch_type": "token",
            "batch_size": batch_size,
            "shuffle": False,
            "normalization": "tokens",
            "optimizer": "adam",
            "scheduling": "warmupinversesquareroot",
            "learning_rate_min": 0.0,
            "label_smoothing": LABEL_SMOOTHING,
        },
        "testing": {},
    }
    file = write_lines(folder / "config.yaml", [yaml.safe_dump(config)])
    return ENVIRONMENT.measure("joeynmt", ["train", file], job.steps, folder)
