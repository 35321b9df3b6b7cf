"""Token ids in, scored token ids out. The translator batches; an engine runs one batch a call."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from transformer_cli.errors import UserError

MAX_BEAM = 256


@dataclass(frozen=True)
class Search:
    beam: int = 1
    n_best: int = 1
    length_penalty: float = 1.0  # hypotheses compete on log-probability / length ** length_penalty
    scored: bool = True  # if not, an engine may save the work and give scores of 0
    attention: bool = False  # whether hypotheses come with their cross-attention
    prefix: tuple[int, ...] = ()  # given, not searched; it adds to the length but not to the score

    def __post_init__(self) -> None:
        if not isinstance(self.beam, int) or not 1 <= self.beam <= MAX_BEAM:
            raise UserError(f"the beam must be between 1 and {MAX_BEAM}, not {self.beam}")
        if not 1 <= self.n_best <= self.beam:
            raise UserError(
                f"{self.n_best} best translations need a beam of at least {self.n_best}"
            )
        if not 0 <= self.length_penalty <= 10:
            raise UserError(
                f"the length penalty must be between 0 and 10, not {self.length_penalty}"
            )


class Hypothesis(NamedTuple):
    ids: list[int]  # without the start token, the prefix and the end token
    score: float
    attention: list[list[float]] | None = None  # for each id, its weight on each source token


class Engine(Protocol):
    workers: int  # how many batches to run at once
    batch_tokens: int  # source tokens times beam in a good batch

    def sharing_cores(self) -> AbstractContextManager[None]:
        """Held while several workers run."""

    def translate(
        self, sources: list[list[int]], max_lengths: list[int], search: Search
    ) -> list[list[Hypothesis]]:
        """For each source, its best hypotheses, best first."""

    def score(self, sources: list[list[int]], targets: list[list[int]]) -> list[float]:
        """For each pair, the log-probability of the target, which includes its end token."""
