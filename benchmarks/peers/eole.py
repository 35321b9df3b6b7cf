"""Eole: timing its steps, training it to the end and translating with it."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import yaml

from benchmarks.corpus import Pair, Vocabulary, lengths, write_pairs
from benchmarks.files import read_lines, write_lines
from benchmarks.job import LABEL_SMOOTHING, Job, Shape
from benchmarks.peers.batches import padded_size
from benchmarks.peers.environment import Environment
from benchmarks.process import Command, Cost
from benchmarks.speed import Speed

ENVIRONMENT = Environment("eole", ("eole==0.6.4 aiohttp",))
MAIN = "eole.bin.main"
DTYPES = {"float32": "fp32", "bfloat16": "bf16"}


def measure(
    job: Job, encoded: list[Pair], pieces: list[str], folder: Path, *, amp: bool = False
) -> Speed:
    """`amp` keeps float32 weights under bfloat16 arithmetic; either way may be the faster."""
    longer = replace(job, steps=job.steps + 1)
    arguments = _prepare(longer, encoded, [pieces], folder, learning_rate=1e-4, use_amp=amp)
    return ENVIRONMENT.measure(MAIN, arguments, job.steps, folder)


def train(
    job: Job, pairs: list[Pair], size: int, is_shared: bool, learning_rate: float, folder: Path
) -> tuple[float, Callable[[list[str]], list[str]]]:
    """Returns the seconds from raw text to a model on disk, and a function that translates."""
    start = time.perf_counter()
    sides = [chain(*pairs)] if is_shared else zip(*pairs, strict=True)
    learnt = [Vocabulary.learn(side, size, folder / f"vocab{i}") for i, side in enumerate(sides)]
    source, target = learnt[0], learnt[-1]
    arguments = _prepare(
        job,
        [(source.encode(first), target.encode(second)) for first, second in pairs],
        [vocabulary.pieces() for vocabulary in learnt],
        folder,
        learning_rate=learning_rate,
        decay_method="cosine",
        warmup_steps=min(500, job.steps // 8),
        save_checkpoint_steps=job.steps,
    )
    ENVIRONMENT.run(["-m", MAIN, *arguments], folder)

    def translate(sentences: list[str]) -> list[str]:
        model, encoded = folder / "model" / f"step_{job.steps}", list(map(source.encode, sentences))
        predict(model, encoded, beam=1, batch_type="sents", batch_size=64, max_length=100)
        return list(map(target.decode, read_lines(model / "output")))

    return time.perf_counter() - start, translate


def predict(folder: Path, encoded: list[str], beam: int, **settings: object) -> Cost:
    """Run the checkpoint in `folder` in float32, from pieces to the pieces in `folder/output`."""
    config = {
        "model_path": str(folder),
        "src": str(write_lines(folder / "input", encoded)),
        "output": str(folder / "output"),
        "beam_size": beam,
        "top_k": 1 if beam == 1 else 0,  # chooses between its greedy search and its beam search
        "compute_dtype": "fp32",
        "self_attn_backend": "pytorch",
    }
    file = write_lines(folder / "predict.yaml", [yaml.safe_dump(config | settings)])
    return ENVIRONMENT.run(["-m", MAIN, "predict", "-config", file], folder)


def model_settings(shape: Shape) -> dict[str, object]:
    return {
        "architecture": "transformer",
        "hidden_size": shape.d_model,
        "transformer_ff": shape.d_ff,
        "heads": shape.n_heads,
        "layers": shape.n_layers,
        "decoder": {"layers": shape.decoder_depth},
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "embeddings": {
            "word_vec_size": shape.d_model,
            "position_encoding_type": "SinusoidalInterleaved",
        },
    }


def _prepare(
    job: Job, encoded: list[Pair], vocabularies: list[list[str]], folder: Path, **training: object
) -> Command:
    """Write the data and the config, and return the arguments that train on them."""
    source, target = write_pairs(folder / "train", encoded)
    config = {
        "data": {"corpus": {"path_src": source, "path_tgt": target}},
        "src_vocab": str(write_lines(folder / "source.txt", vocabularies[0])),
        "tgt_vocab": str(write_lines(folder / "target.txt", vocabularies[-1])),
        "share_vocab": len(vocabularies) == 1,
        "seed": 1,
        "model": model_settings(job.shape) | {"share_embeddings": len(vocabularies) == 1},
        "training": {
            "model_path": str(folder / "model"),
            "train_steps": job.steps,
            "batch_type": "tokens",
            "batch_size": padded_size(sorted(encoded, key=lengths), job.batch_tokens),
            "bucket_size": len(encoded) - 1,  # sorts a whole epoch by length, without repeats
            "num_workers": 0,
            "normalization": "tokens",
            "optim": "adam",
            "adam_beta2": 0.98,
            "max_grad_norm": 0,
            "param_init_method": "xavier_uniform",
            "label_smoothing": LABEL_SMOOTHING,
            "dropout": [job.dropout],
            "attention_dropout": [0.0],
            "compute_dtype": DTYPES[job.precision],
            "use_amp": False,
            "self_attn_backend": "pytorch",
            "log_attention_entropy": False,
        }
        | training,
    }
    return ["train", "-config", write_lines(folder / "config.yaml", [yaml.safe_dump(config)])]
