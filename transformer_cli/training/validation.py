"""Scores the model in training on the validation set, through the same translator as users get."""

from itertools import chain
from statistics import fmean
from typing import NamedTuple

from transformer_cli.evaluation.metrics import Scorer, perplexity
from transformer_cli.evaluation.validation_set import MAX_TOKENS, thinned
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.direction import Direction
from transformer_cli.text.normalize import Pair
from transformer_cli.translation.translator import Translator

_N_SAMPLES = 2


class Validation(NamedTuple):
    step: int
    bleu: float
    chrf: float
    perplexity: float
    samples: list[tuple[str, str]]  # source and translation
    general_bleu: float | None = None  # in fine-tuning, on the parent's validation set

    @property
    def scores(self) -> dict[str, float]:
        return {
            key: value for key, value in self._asdict().items() if isinstance(value, int | float)
        }


class Validator:
    """Watches the model behind `translator`, whatever its kind."""

    def __init__(self, run: RunFolder, translator: Translator) -> None:
        self._translator = translator
        self.n_tokens = 0
        self._own = self._thinned(run.valid.read(), MAX_TOKENS)
        self._general = self._thinned(run.parent_valid.read(), MAX_TOKENS // 2)

    def __call__(self, step: int) -> Validation:
        """For a model with several directions, the mean of their scores."""
        results = [self._one_way(step, *item) for item in self._own.items()]
        _, bleu, chrf, perplexities, samples, _ = zip(*results, strict=True)
        general = [self._one_way(step, *item).bleu for item in self._general.items()]
        return Validation(
            step,
            fmean(bleu),
            fmean(chrf),
            fmean(perplexities),
            samples=[*chain(*samples)],
            general_bleu=fmean(general) if general else None,
        )

    def _thinned(self, pairs: list[Pair], max_tokens: int) -> dict[Direction, list[Pair]]:
        tokenizer, directions = self._translator.tokenizer, self._translator.languages.directions
        pairs, n_tokens = thinned(pairs, tokenizer, directions, max_tokens)
        self.n_tokens += n_tokens
        both_ways = pairs, [(target, source) for source, target in pairs]
        return dict(zip(directions, both_ways, strict=False)) if pairs else {}

    def _one_way(self, step: int, direction: Direction, pairs: list[Pair]) -> Validation:
        sources, references = zip(*pairs, strict=True)
        translations = self._translator.translate(sources, to=direction.target)
        return Validation(
            step,
            *Scorer([references]).scores(translations),
            perplexity(self._translator.score(pairs, to=direction.target)),
            list(zip(sources, translations, strict=True))[:_N_SAMPLES],
        )
