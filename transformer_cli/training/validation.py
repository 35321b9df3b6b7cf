"""Scores the model in training on the validation set, through the same translator as users get."""

from itertools import chain
from statistics import fmean
from typing import NamedTuple

import torch

from transformer_cli.engines.pytorch import TorchEngine
from transformer_cli.evaluation.metrics import Scorer, perplexity
from transformer_cli.model.transformer import Transformer
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.direction import Direction
from transformer_cli.text.normalize import Pair
from transformer_cli.translation.translator import Translator

MAX_TOKENS = 8000  # of a larger validation set, an even spread of about this many is used
_N_SAMPLES = 2


class Validation(NamedTuple):
    step: int
    bleu: float
    chrf: float
    perplexity: float
    samples: list[tuple[str, str]]  # source and translation


class Validator:
    """Watches `model`, which must be in eval mode."""

    def __init__(self, run: RunFolder, model: Transformer, dtype: torch.dtype) -> None:
        folder = run.model
        tokenizer, directions = folder.tokenizer, folder.languages.directions
        engine = TorchEngine(model, tokenizer.specials, dtype)
        self._translator = Translator(engine, tokenizer, folder.languages)
        pairs = list(filter(all, run.valid.read()))
        targets = tokenizer.encode_targets([target for _, target in pairs], directions[0])
        n_tokens = len(directions) * sum(map(len, targets))
        stride = max(1, round(n_tokens / MAX_TOKENS))
        self.n_tokens = n_tokens // stride
        both_ways = pairs[::stride], [(target, source) for source, target in pairs[::stride]]
        self._sets = dict(zip(directions, both_ways, strict=False))

    def __call__(self, step: int) -> Validation:
        """For a model with several directions, the mean of their scores."""
        results = [self._one_way(step, *item) for item in self._sets.items()]
        _, bleu, chrf, perplexities, samples = zip(*results, strict=True)
        return Validation(step, fmean(bleu), fmean(chrf), fmean(perplexities), [*chain(*samples)])

    def _one_way(self, step: int, direction: Direction, pairs: list[Pair]) -> Validation:
        sources, references = zip(*pairs, strict=True)
        translations = self._translator.translate(sources, to=direction.target)
        return Validation(
            step,
            *Scorer([references]).scores(translations),
            perplexity(self._translator.score(pairs, to=direction.target)),
            list(zip(sources, translations, strict=True))[:_N_SAMPLES],
        )
