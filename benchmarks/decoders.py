"""The commands that translate, ours and the peers', each with the settings worth trying."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpus import Vocabulary
from benchmarks.files import WORK, empty_folder, read_lines, write_lines
from benchmarks.job import Shape
from benchmarks.ours import TRANSFORMER
from benchmarks.peers import bare_ctranslate, eole, eole_checkpoint
from benchmarks.peers.environment import Environment
from benchmarks.process import run
from transformer_cli.storage.run_folder import find_model

FOLDER = WORK / "translate"
INPUT, OUTPUT, LOG = (FOLDER / name for name in ("input", "output", "log"))


class Output(NamedTuple):
    seconds: float  # from start to exit
    lines: list[str]


Decoder = Callable[[list[str], int], Output]  # takes the sentences and the beam
Settings = dict[str, Decoder]  # one command under several settings, by their descriptions


def ours(model: Path, *options: str) -> Decoder:
    def decode(sentences: list[str], beam: int) -> Output:
        command = [TRANSFORMER, "translate", "--model", model, "--beam", beam, *options]
        command += ["--input", write_lines(INPUT, sentences), "--output", OUTPUT]
        return Output(run(command, LOG).seconds, read_lines(OUTPUT))

    return decode


class _OurEnvironment(Environment):
    """The bare script must run on the very CTranslate2 that we run on."""

    python = Path(sys.executable)


def ctranslate2(model: Path) -> Settings:
    ours(model)(["A man."], 1)  # converts it, if need be
    folder = find_model(model)
    files = [folder.conversion_folder("int8"), *folder.vocabulary_files, INPUT, OUTPUT]

    def decode(tokens: int, workers: int, threads: int, sentences: list[str], beam: int) -> Output:
        write_lines(INPUT, sentences)
        command = [bare_ctranslate.__file__, *files, beam, tokens // beam, workers, threads]
        cost = _OurEnvironment("ctranslate2", ()).run(command, FOLDER)
        return Output(cost.seconds, read_lines(OUTPUT))

    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    settings = [(tokens, cores, 1) for tokens in (512, 1024, 2048, 4096)] + [(2048, 1, cores)]
    return {"{} tokens, {}x{} threads".format(*s): partial(decode, *s) for s in settings}


def eole_predict(model: Path, shape: Shape) -> Settings:
    """Eole reads and writes pieces, so tokenising is left out of its time, though not of ours."""
    eole.ENVIRONMENT.install()
    folder, vocabulary = (
        empty_folder(FOLDER / "eole"),
        Vocabulary(find_model(model).vocabulary_files[0]),
    )
    eole_checkpoint.write(find_model(model), shape, folder)

    def decode(tokens: int, sentences: list[str], beam: int) -> Output:
        encoded = [f"{vocabulary.encode(sentence)} </s>" for sentence in sentences]
        cost = eole.predict(folder, encoded, beam, batch_type="tokens", batch_size=tokens // beam)
        return Output(cost.seconds, list(map(vocabulary.decode, read_lines(folder / "output"))))

    return {f"{tokens} tokens": partial(decode, tokens) for tokens in (2048, 4096, 8192)}
