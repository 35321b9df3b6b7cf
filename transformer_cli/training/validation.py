"""Scores the model in training on the validation set, through the same translator as users get."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import chain
from statistics import fmean
from typing import NamedTuple

from transformer_cli.engines import Engine
from transformer_cli.evaluation.metrics import Scorer, perplexity
from transformer_cli.evaluation.validation_set import CHRF_NOISE, MAX_TOKENS, thinned
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.storage.stored_file import Pairs
from transformer_cli.text.direction import Direction, PairSets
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
    directions: dict[str, Scores] | None = None  # each one's own, if there are several

    def describe(self, is_best: bool) -> str:
        lines = [f"Step {self.step}: {_describe(self.scores)}{' (best so far)' * is_best}"]
        lines += (f"  {name}: {_describe(own)}" for name, own in (self.directions or {}).items())
        lines += (f"  {source}  ->  {translation}" for source, translation in self.samples)
        return "\n".join(lines)

    @property
    def scores(self) -> Scores:
        return {
            key: value for key, value in self._asdict().items() if isinstance(value, int | float)
        }


def _describe(scores: Scores) -> str:
    return "BLEU {bleu:.1f}, chrF {chrf:.1f}, perplexity {perplexity:.2f}".format_map(scores)


def is_better(
    ours: Scores, best: Scores, start: Scores | None, retention: float, is_last: bool = False
) -> bool:
    """chrF judges, since it is steadier than BLEU and works on very short sentences.

    Fine-tuning must first of all beat its start. Among the steps that do, general skill counts too.
    The last weights have settled, so a lower perplexity makes up for a gap within the noise.
    """

    def merit(scores: Scores, general_share: float, bonus: float = 0.0) -> tuple[float, float]:
        gap = scores.get("general_chrf", scores["chrf"]) - scores["chrf"]
        return scores["chrf"] + general_share * gap + bonus, -scores["perplexity"]

    if start and merit(ours, 0) <= merit(start, 0):
        return False
    bonus = CHRF_NOISE if is_last and ours["perplexity"] < best["perplexity"] else 0.0
    return best == start or merit(ours, retention, bonus) > merit(best, retention)


class Validator:
    def __init__(
        self, run: RunFolder, engine_now: Callable[[], AbstractContextManager[Engine]]
    ) -> None:
        """`engine_now` gives an engine with the weights of the moment."""
        self._folder, self._engine_now = run.model, engine_now
        self.n_tokens = 0
        self._own = self._thinned(run.valid, MAX_TOKENS)
        self._general = self._thinned(run.parent_valid, MAX_TOKENS // 2)

    def __call__(self, step: int) -> Validation:
        """For a model with several directions, the mean of their scores."""
        folder = self._folder
        with self._engine_now() as engine:
            translator = Translator(engine, folder.tokenizer, folder.languages, cut_loops=False)
            own = _mean(translator, step, self._own)
            if not self._general:
                return own
            general = _mean(translator, step, self._general)
        return own._replace(general_bleu=general.bleu, general_chrf=general.chrf)

    def _thinned(self, stored: Pairs, max_tokens: int) -> PairSets:
        tokenizer, directions = self._folder.tokenizer, self._folder.languages.directions
        sets, n_tokens = thinned(
            stored.by_direction(directions[0]), tokenizer, directions, max_tokens
        )
        self.n_tokens += n_tokens
        return sets


def _mean(translator: Translator, step: int, sets: PairSets) -> Validation:
    results = [_one_way(translator, step, *item) for item in sets.items()]
    _, bleu, chrf, perplexities, samples, *_ = zip(*results, strict=True)
    mean = Validation(step, fmean(bleu), fmean(chrf), fmean(perplexities), [*chain(*samples)])
    each = {str(d): result.scores for d, result in zip(sets, results, strict=True)}
    for scores in each.values():
        del scores["step"]
    return mean._replace(directions=each) if len(each) > 1 else mean


def _one_way(
    translator: Translator, step: int, direction: Direction, pairs: list[Pair]
) -> Validation:
    sources, references = zip(*pairs, strict=True)
    source, to = direction
    translations = translator.translate(sources, source=source, to=to)
    return Validation(
        step,
        *Scorer([references]).scores(translations),
        perplexity(translator.score(pairs, source=source, to=to)),
        list(zip(sources, translations, strict=True))[:_N_SAMPLES],
    )
