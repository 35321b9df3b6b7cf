"""The runs that the translation benchmark needs. One that was not given is trained, once."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from benchmarks import ours
from benchmarks.corpus import VOCAB_SIZE
from benchmarks.files import WORK, empty_folder
from benchmarks.job import SHAPES
from benchmarks.process import progress, run
from transformer_cli.storage.run_folder import RunFolder

PEER_SHAPE = SHAPES["small"]
PEER_MODEL = asdict(PEER_SHAPE) | {
    "n_decoder_layers": PEER_SHAPE.n_layers,
    "norm": "pre",
    "tie_embeddings": True,
}


def default(given: Path | None, corpus: Path, minutes: float = 10) -> Path:
    return given or _trained(f"default-{minutes:g}min", partial(ours.train_for, minutes, corpus))


def peer(given: Path | None, corpus: Path, steps: int) -> Path:
    """A Multi30k run at the shape that Eole trains in the other benchmarks."""
    settings = [f"model.{key}={value}" for key, value in PEER_MODEL.items()]
    settings += [f"vocab.size={VOCAB_SIZE}", "vocab.shared=true", "data.test=[]"]
    settings += ["model.dropout=0.05", "training.learning_rate=0.005", "training.max_minutes=null"]
    settings += [f"training.max_steps={steps}", f"training.validate_every={-(-steps // 2)}"]
    for split, stem in ("train", corpus / "train"), ("valid", corpus / "val"):
        settings.append(f"data.{split}=[{stem}.en.gz,{stem}.de.gz]")
    model = given or _trained(f"peer-{steps}steps", partial(_train, "multi30k", settings))

    config = RunFolder(model).read_config()
    found = config.model.model_dump() | {"n_decoder_layers": config.model.decoder_depth}
    if found | PEER_MODEL != found or config.vocab.size != VOCAB_SIZE:
        raise SystemExit(f"{model} must have {VOCAB_SIZE} pieces and the shape {PEER_MODEL}")
    return model


def bundled(given: Path | None, config: str) -> Path:
    return given or _trained(config, partial(_train, config, []))


def _trained(name: str, train: Callable[[Path], object]) -> Path:
    folder = WORK / "models" / name
    model = ours.model_folder(folder)
    if RunFolder(model).outcome.read():
        progress(f"Reusing {model}; delete it to train again")
    else:
        progress(f"Training {model}")
        ours.warm_up(ours.PROGRAM, empty_folder(folder))
        train(folder)
    return model


def _train(config: str, settings: list[str], folder: Path) -> None:
    command = [ours.TRANSFORMER, "train", "--config", config, "--out", ours.model_folder(folder)]
    run([*command, *(f"--set={setting}" for setting in settings)], folder / "log")
