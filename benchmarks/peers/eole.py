"""Eole: timing its steps, training it to the end and translating with it."""

import json
import time
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from benchmarks.corpus import Pair, Vocabulary, lengths, write_pairs
from benchmarks.files import empty_folder, read_lines, write_lines
from benchmarks.job import LABEL_SMOOTHING, Job, Shape
from benchmarks.peers.batches import padded_size
from benchmarks.peers.environment import Environment
from benchmarks.process import Command, Cost, progress
from benchmarks.speed import Speed

ENVIRONMENT = Environment("eole", ("eole==0.6.4 aiohttp",))
MAIN = "eole.bin.main"
DTYPES = {"float32": "fp32", "bfloat16": "bf16"}


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    seconds: float  # from raw text to this checkpoint on disk
    vocabulary: Vocabulary


def measure(
    job: Job, encoded: list[Pair], pieces: list[str], folder: Path, *, amp: bool = False
) -> Speed:
    """`amp` keeps float32 weights under bfloat16 arithmetic; either way may be the faster."""
    longer = replace(job, steps=job.steps + 1)
    arguments = _prepare(longer, encoded, pieces, folder, learning_rate=1e-4, use_amp=amp)
    return ENVIRONMENT.measure(MAIN, arguments, job.steps, folder)


def train(
    job: Job,
    pairs: list[Pair],
    folder: Path,
    learning_rate: float,
    warmup_steps: int,
    checkpoints: int,
) -> list[Checkpoint]:
    """Learn a vocabulary and train on a cosine schedule, unless `folder` holds a finished run."""
    if (folder / "checkpoints.json").exists():
        progress(f"Reusing {folder}; delete it to train again")
        return load_checkpoints(folder)
    start = time.time()
    vocabulary = Vocabulary.learn(pairs, empty_folder(folder) / "vocab.model")
    arguments = _prepare(
        job,
        vocabulary.encode_pairs(pairs),
        vocabulary.pieces(),
        folder,
        learning_rate=learning_rate,
        decay_method="cosine",
        warmup_steps=warmup_steps,
        save_checkpoint_steps=max(1, job.steps // checkpoints),
    )
    ENVIRONMENT.run(["-m", MAIN, *arguments], folder)
    weights = (folder / "model").glob("step_*/model.*safetensors")
    seconds = {file.parent.name: file.stat().st_mtime - start for file in weights}
    (folder / "checkpoints.json").write_text(json.dumps(seconds))
    return load_checkpoints(folder)


def load_checkpoints(folder: Path) -> list[Checkpoint]:
    """The checkpoints of a finished run, earliest first."""
    seconds = json.loads((folder / "checkpoints.json").read_text())
    vocabulary = Vocabulary(folder / "vocab.model")
    names = sorted(seconds, key=seconds.get)
    return [Checkpoint(folder / "model" / name, seconds[name], vocabulary) for name in names]


def translate(checkpoint: Checkpoint, sentences: list[str]) -> list[str]:
    """Greedy search, from text to text."""
    folder, vocabulary = checkpoint.path, checkpoint.vocabulary
    encoded = list(map(vocabulary.encode, sentences))
    predict(folder, encoded, beam=1, batch_type="sents", batch_size=64, max_length=100)
    return [vocabulary.decode(line) for line in read_lines(folder / "output")]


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
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "embeddings": {
            "word_vec_size": shape.d_model,
            "position_encoding_type": "SinusoidalInterleaved",
        },
    }


def _prepare(
    job: Job, encoded: list[Pair], pieces: list[str], folder: Path, **training: object
) -> Command:
    """Write the data and the config, and return the arguments that train on them."""
    source, target = write_pairs(folder / "train", encoded)
    config = {
        "data": {"corpus": {"path_src": source, "path_tgt": target}},
        "src_vocab": str(write_lines(folder / "vocab.txt", pieces)),
        "share_vocab": True,
        "seed": 1,
        "model": model_settings(job.shape),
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
