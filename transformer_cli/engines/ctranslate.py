"""The fast engine for CPUs: CTranslate2, on a model converted from the run's weights."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import ctranslate2

from transformer_cli.engines import Hypothesis, Search
from transformer_cli.storage.atomic import replacing_folder
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.vocabulary import EOS, NEVER_WRITTEN, Vocabularies


class CTranslate2Engine:
    batch_tokens = 1024
    sharing_cores = nullcontext

    def __init__(self, run: RunFolder, vocabularies: Vocabularies, precision: str) -> None:
        # On files, one single-threaded worker a core is twice as fast as one worker using them all.
        self.workers = (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
        self._source, self._target = (v.pieces(range(len(v))) for v in vocabularies)
        self._target_ids = {piece: i for i, piece in enumerate(self._target)}
        for _ in range(2):  # a damaged conversion is removed, then made again
            try:
                self._translator = self._load(converted(run, precision), precision)
                return
            except (OSError, RuntimeError, ValueError):
                shutil.rmtree(run.converted_folder(precision), ignore_errors=True)
        with tempfile.TemporaryDirectory() as folder:  # the run folder is read-only
            write_converted(run, precision, Path(folder))
            self._translator = self._load(Path(folder), precision)

    def translate(
        self, sources: list[list[int]], max_lengths: list[int], search: Search
    ) -> list[list[Hypothesis]]:
        results = self._translator.translate_batch(
            _pieces(sources, self._source),
            beam_size=search.beam,
            num_hypotheses=search.n_best,
            length_penalty=search.length_penalty,
            return_scores=search.scored,
            return_end_token=True,
            suppress_sequences=[[self._target[token]] for token in NEVER_WRITTEN],
            max_input_length=0,
            max_decoding_length=max(max_lengths),  # it takes one limit a call
        )
        return [
            [
                Hypothesis([i for p in pieces[:limit] if (i := self._target_ids[p]) != EOS], score)
                for pieces, score in zip(
                    result.hypotheses, result.scores or [0.0] * search.n_best, strict=False
                )
            ]
            for result, limit in zip(results, max_lengths, strict=True)
        ]

    def score(self, sources: list[list[int]], targets: list[list[int]]) -> list[float]:
        results = self._translator.score_batch(
            _pieces(sources, self._source), _pieces(targets, self._target), max_input_length=0
        )
        return [sum(result.log_probs) for result in results]

    def _load(self, folder: Path, precision: str) -> ctranslate2.Translator:
        settings = {"compute_type": precision, "inter_threads": self.workers, "intra_threads": 1}
        # Loading sets its thread's OpenMP count to 1, which on the caller's would slow torch.
        with ThreadPoolExecutor(1) as elsewhere:
            return elsewhere.submit(ctranslate2.Translator, str(folder), **settings).result()


def converted(run: RunFolder, precision: str = "int8") -> Path:
    """The folder of the run's converted model, which is made first if it is missing or stale."""
    folder = run.converted_folder(precision)
    if not folder.is_dir():
        with replacing_folder(folder) as unfinished:
            write_converted(run, precision, unfinished)
        run.remove_converted_except(folder)
    return folder


def write_converted(run: RunFolder, precision: str, folder: Path) -> None:
    from transformer_cli.engines.conversion import convert  # imports torch

    convert(run.read_model(), run.read_vocabularies(), precision, folder)


def _pieces(sentences: list[list[int]], pieces: list[str]) -> list[list[str]]:
    return [[pieces[token] for token in sentence] for sentence in sentences]
