"""Scores the model in training on the validation set, through the same translator as users get."""

from statistics import fmean
from typing import NamedTuple

import torch

from transformer_cli.engines.pytorch import TorchEngine
from transformer_cli.evaluation import evaluate
from transformer_cli.model.transformer import Transformer
from transformer_cli.run_folder import RunFolder
from transformer_cli.translator import Translator

MAX_TOKENS = 8000  # of a larger validation set, an even spread of about this many is used
_N_SAMPLES = 2


class Validation(NamedTuple):
    bleu: float
    chrf: float
    perplexity: float
    samples: list[tuple[str, str]]  # source and translation


class Validator:
    def __init__(self, run: RunFolder, model: Transformer, dtype: torch.dtype) -> None:
        self._model = model
        languages, vocabularies = run.read_languages(), run.read_vocabularies()
        self._translator = Translator(TorchEngine(model, dtype), vocabularies, languages)
        pairs = list(filter(all, run.read_pairs("valid")))
        n_directions = 1 + languages.both_directions
        n_tokens = n_directions * sum(
            len(ids) + 1 for ids in vocabularies.target.encode([t for _, t in pairs])
        )
        stride = max(1, round(n_tokens / MAX_TOKENS))
        self.n_tokens = n_tokens // stride
        self._sets = {languages.target: pairs[::stride]}
        if languages.both_directions:
            self._sets[languages.source] = [(target, source) for source, target in pairs[::stride]]

    def __call__(self) -> Validation:
        """For a two-way model, the mean of the two directions."""
        self._model.eval()
        results = [evaluate(self._translator, pairs, to) for to, pairs in self._sets.items()]
        self._model.train()
        samples = [
            (source, translation)
            for pairs, result in zip(self._sets.values(), results, strict=True)
            for (source, _), translation in zip(
                pairs[:_N_SAMPLES], result.translations, strict=False
            )
        ]
        scores = zip(*((r.bleu, r.chrf, r.perplexity) for r in results), strict=True)
        bleu, chrf, perplexity = map(fmean, scores)
        return Validation(bleu, chrf, perplexity, samples)
