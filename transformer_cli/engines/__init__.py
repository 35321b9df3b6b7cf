"""Token ids in, scored token ids out. The translator batches; an engine runs one batch a call."""

import math
import zlib
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, TypedDict

from transformer_cli.errors import UserError

MAX_BEAM = 256
# Label smoothing spreads a tenth of the probability over all tokens, so the tail is noise.
SAMPLED_TOKENS = 10


class SearchOptions(TypedDict, total=False):
    """The part of `Search` that users choose."""

    beam: int
    length_penalty: float
    sample: bool
    mbr: int | None
    temperature: float | None
    seed: int | None


@dataclass(frozen=True)
class Search:
    beam: int = 1
    n_best: int = 1
    length_penalty: float = 1.0  # hypotheses compete on log-probability / length ** length_penalty
    sample: bool = False  # draw each token from the likeliest `SAMPLED_TOKENS`
    mbr: int | None = None  # draw this many samples, of which the translator keeps the most typical
    temperature: float | None = None
    seed: int | None = None
    scored: bool = True  # if not, an engine may save the work and give scores of 0
    attention: bool = False  # whether hypotheses come with their cross-attention
    prefix: tuple[int, ...] = ()  # given, not searched; it adds to the length but not to the score

    def __post_init__(self) -> None:
        _require_count("the number of translations", self.n_best)
        _require_count("the beam", self.beam)
        _require_between("the length penalty", self.length_penalty, 0, 10)
        if self.sample or self.mbr is not None:
            self._check_sampling()
        elif self.temperature is not None or self.seed is not None:
            raise UserError("a temperature or a seed is for sampling; add --sample or --mbr N")
        elif self.n_best > self.beam:
            raise UserError(
                f"{self.n_best} best translations need a beam of at least {self.n_best}"
            )

    @classmethod
    def for_n_best(cls, n: int, options: SearchOptions, scored: bool = True) -> Self:
        """A beam search gets a beam of `n`, unless it has one."""
        if not (options.get("beam") is not None or options.get("sample") or options.get("mbr")):
            options = options | {"beam": n}
        return cls(n_best=n, scored=scored, **options)

    @property
    def n_samples(self) -> int:
        """For each sentence; 0 in a beam search."""
        return self.mbr or (self.n_best if self.sample else 0)

    @property
    def width(self) -> int:
        """How many hypotheses of a sentence grow at once."""
        return self.n_samples or self.beam

    def seed_for(self, source: list[int]) -> int:
        """Each sentence has its own, so that its samples do not depend on the rest of the input."""
        return zlib.crc32(f"{self.seed or 0} {source}".encode()) >> 1

    def log_probability_a_token(self, hypothesis: "Hypothesis") -> float:
        """Its score, as under a length penalty of 1."""
        length = len(self.prefix) + len(hypothesis.ids) + 1
        return hypothesis.score * math.pow(length, self.length_penalty - 1)

    def _check_sampling(self) -> None:
        if self.mbr is not None:
            _require_count("the number of samples for --mbr", self.mbr, least=2)
            if self.n_best > 1:
                raise UserError("--mbr gives one translation; for several, use --sample --n-best N")
        if self.beam > 1:
            raise UserError("sampling takes the place of a beam; leave out --beam")
        if self.temperature is not None:
            _require_between("the temperature", self.temperature, 0.001, 100)
        if not isinstance(self.seed, int | None):
            raise UserError(f"the seed must be a whole number, not {self.seed!r}")


def _require_count(name: str, value: int, least: int = 1) -> None:
    if not isinstance(value, int) or not least <= value <= MAX_BEAM:
        raise UserError(f"{name} must be between {least} and {MAX_BEAM}, not {value!r}")


def _require_between(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise UserError(f"{name} must be between {least} and {most}, not {value}")


class Hypothesis(NamedTuple):
    ids: list[int]  # without the start token, the prefix and the end token
    score: float
    attention: list[list[float]] | None = None  # for each id, its weight on each source token


class Engine(Protocol):
    workers: int  # how many batches to run at once
    has_queue: bool  # batches beyond that many wait in it, so callers need not take turns
    batch_tokens: int  # source tokens times the search's width in a good batch

    def sharing_cores(self) -> AbstractContextManager[None]:
        """Held while several workers run."""

    def translate(
        self, sources: list[list[int]], max_lengths: list[int], search: Search
    ) -> list[list[Hypothesis]]:
        """For each source, its best hypotheses or all its samples, best first."""

    def score(self, sources: list[list[int]], targets: list[list[int]]) -> list[float]:
        """For each pair, the log-probability of the target, which includes its end token."""
