"""The fast engine for CPUs: CTranslate2, on a conversion of the model's weights."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import Any

import ctranslate2

from transformer_cli.engines import SAMPLED_TOKENS, Hypothesis, Search
from transformer_cli.engines.conversion_cache import converted
from transformer_cli.engines.forking import PerProcess
from transformer_cli.storage.model_folder import ModelFolder

_LARGE_MODEL_WEIGHTS = 2**25  # past the processor's cache, so each step should serve more sentences
_SEEDED = PerProcess(threading.Lock)  # held while sampling, as a process has only one seed


class CTranslate2Engine:
    has_queue = True
    sharing_cores = nullcontext

    def __init__(self, model: ModelFolder, precision: str) -> None:
        # On files, one single-threaded worker a core is twice as fast as one worker using them all.
        self.workers = (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
        self._source, self._target = model.tokenizer.source_pieces, model.tokenizer.target_pieces
        self._target_ids = {piece: i for i, piece in enumerate(self._target)}
        self._specials = model.tokenizer.specials
        is_large = model.description["architecture"].get("weights", 0) > _LARGE_MODEL_WEIGHTS
        self.batch_tokens = 2048 if is_large else 1024
        self._translator = PerProcess(partial(_load, model, precision, self.workers))

    def translate(
        self, sources: list[list[int]], max_lengths: list[int], search: Search
    ) -> list[list[Hypothesis]]:
        if not search.n_samples:
            return self._search(sources, max_lengths, search)
        sampling = {
            "sampling_topk": min(SAMPLED_TOKENS, len(self._target)),
            "sampling_temperature": search.temperature or 1.0,
        }
        found = []
        for source, limit in zip(sources, max_lengths, strict=True):
            with _SEEDED.get():
                ctranslate2.set_random_seed(search.seed_for(source))
                found += self._search([source], [limit], search, **sampling)
        return found

    def score(self, sources: list[list[int]], targets: list[list[int]]) -> list[float]:
        without_ends = _pieces([target[:-1] for target in targets], self._target)  # it adds them
        results = self._translator.get().score_batch(
            _pieces(sources, self._source), without_ends, max_input_length=0
        )
        return [sum(result.log_probs) for result in results]

    def _search(
        self, sources: list[list[int]], max_lengths: list[int], search: Search, **sampling: float
    ) -> list[list[Hypothesis]]:
        given = len(search.prefix)
        results = self._translator.get().translate_batch(
            _pieces(sources, self._source),
            _pieces([list(search.prefix)] * len(sources), self._target) if search.prefix else None,
            beam_size=search.beam,
            num_hypotheses=search.n_samples or search.n_best,
            length_penalty=search.length_penalty,
            return_scores=search.scored,
            return_attention=search.attention,
            # With a beam, it gives a whole batch the first sentence's first row of attention.
            max_batch_size=int(search.attention and search.beam > 1),
            return_end_token=True,
            suppress_sequences=[[self._target[token]] for token in self._specials.suppressed],
            max_input_length=0,
            min_decoding_length=given + 1,
            max_decoding_length=given + max(max_lengths),  # it takes one limit a call
            **sampling,
        )
        return [
            [
                self._hypothesis(result, rank, slice(given, given + limit))
                for rank in range(len(result.hypotheses))
            ]
            for result, limit in zip(results, max_lengths, strict=True)
        ]

    def _hypothesis(self, result: Any, rank: int, written: slice) -> Hypothesis:
        ids = [self._target_ids[piece] for piece in result.hypotheses[rank][written]]
        if ids[-1:] == [self._specials.end]:
            ids.pop()
        scores, attention = result.scores, result.attention
        return Hypothesis(
            ids,
            scores[rank] if scores else 0.0,
            attention[rank][written][: len(ids)] if attention else None,
        )


def _load(model: ModelFolder, precision: str, workers: int) -> Any:
    settings = {"compute_type": precision, "inter_threads": workers, "intra_threads": 1}
    # Loading sets its thread's OpenMP count to 1, which on the caller's would slow torch.
    with converted(model, precision) as folder, ThreadPoolExecutor(1) as elsewhere:
        return elsewhere.submit(ctranslate2.Translator, str(folder), **settings).result()


def _pieces(sentences: list[list[int]], pieces: list[str]) -> list[list[str]]:
    return [[pieces[token] for token in sentence] for sentence in sentences]
