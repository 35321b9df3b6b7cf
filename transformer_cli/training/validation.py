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

Scores = dict[str, float]


class Validation(NamedTuple):
    step: int
    bleu: float
    chrf: float
    perplexity: float
    samples: list[tuple[str, str]]  # source and translation
    general_bleu: float | None = None  # in fine-tuning, on the parent's validation set
    general_chrf: float | None = None

    @property
    def scores(self) -> Scores:
        return {
            key: value for key, value in self._asdict().items() if isinstance(value, int | float)
        }


def is_better(ours: Scores, best: Scores, start: Scores | None, retention: float) -> bool:
    """chrF judges, since it is steadier than BLEU and works on very short sentences.

    Fine-tuning must first of all beat its start. Among the steps that do, general skill counts too.
    """

    def merit(scores: Scores, general_share: float) -> tuple[float, float]:
        gap = scores.get("general_chrf", scores["chrf"]) - scores["chrf"]
        return scores["chrf"] + general_share * gap, -scores["perplexity"]

    if start and merit(ours, 0) <= merit(start, 0):
        return False
    return best == start or merit(ours, retention) > merit(best, retention)


class Validator:
    """Watches the model behind `translator`, whatever its kind."""

    def __init__(self, run: RunFolder, translator: Translator) -> None:
        self._translator = translator
        self.n_tokens = 0
        self._own = self._thinned(run.valid.read(), MAX_TOKENS)
        self._general = self._thinned(run.parent_valid.read(), MAX_TOKENS // 2)

    def __call__(self, step: int) -> Validation:
        """For a model with several directions, the mean of their scores."""
        own = self._mean(step, self._own)
        if not self._general:
            return own
        general = self._mean(step, self._general)
        return own._replace(general_bleu=general.bleu, general_chrf=general.chrf)

    def _mean(self, step: int, sets: dict[Direction, list[Pair]]) -> Validation:
        results = [self._one_way(step, *item) for item in sets.items()]
        _, bleu, chrf, perplexities, samples, *_ = zip(*results, strict=True)
        return Validation(step, fmean(bleu), fmean(chrf), fmean(perplexities), [*chain(*samples)])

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
