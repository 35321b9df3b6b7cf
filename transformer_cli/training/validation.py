"""Scores the model in training on the validation set, through the same translator as users get."""

from statistics import fmean
from typing import NamedTuple

import torch

from transformer_cli.engines.pytorch import TorchEngine
from transformer_cli.evaluation.metrics import Scorer, perplexity
from transformer_cli.model.transformer import Transformer
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.normalize import Pair
from transformer_cli.translation.translator import Translator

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
        targets = vocabularies.target.encode([target for _, target in pairs])
        n_tokens = (1 + languages.both_directions) * sum(len(ids) + 1 for ids in targets)
        stride = max(1, round(n_tokens / MAX_TOKENS))
        self.n_tokens = n_tokens // stride
        self._sets = {languages.target: pairs[::stride]}
        if languages.both_directions:
            self._sets[languages.source] = [(target, source) for source, target in pairs[::stride]]

    def __call__(self) -> Validation:
        """For a two-way model, the mean of the two directions."""
        self._model.eval()
        results = [self._one_way(pairs, to) for to, pairs in self._sets.items()]
        self._model.train()
        bleu, chrf, perplexities, samples = zip(*results, strict=True)
        return Validation(
            fmean(bleu), fmean(chrf), fmean(perplexities), [s for some in samples for s in some]
        )

    def _one_way(self, pairs: list[Pair], to: str) -> Validation:
        sources, references = zip(*pairs, strict=True)
        translations = self._translator.translate(sources, to=to)
        return Validation(
            *Scorer([references]).scores(translations),
            perplexity(self._translator.score(pairs, to=to)),
            list(zip(sources, translations, strict=True))[:_N_SAMPLES],
        )
