"""Drop the pairs that would harm training, and keep count."""

from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from transformer_cli.corpora.language_filter import wrong_languages
from transformer_cli.corpora.side_order import SideOrder
from transformer_cli.errors import InputError
from transformer_cli.text.normalize import Pair
from transformer_cli.text.scripts import length

MAX_LENGTH = 1000
MAX_LENGTH_RATIO = 3
LENGTH_SLACK = 25  # short sentences differ freely: "Go." and "Machen Sie sich auf den Weg!"
EXAMPLES_PER_REASON = 3

_BLOCK_CHARACTERS = 8_000_000  # the languages are learnt anew from this much text
_OTHER_WAY_ROUND = {"": "swapped", "swapped": ""}
_FINGERPRINT_MASK = (1 << 60) - 1  # CPython stores 60 bits in 32 bytes, and 64 in 48


@dataclass
class Summary:
    """What cleaning did. `dropped` and `examples` hold only the reasons that occurred."""

    read: int = 0
    kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    examples: dict[str, list[Pair]] = field(default_factory=dict)

    def record_drop(self, reason: str, pair: Pair) -> None:
        self.dropped[reason] = self.dropped.get(reason, 0) + 1
        if self.dropped[reason] <= EXAMPLES_PER_REASON:
            self.examples.setdefault(reason, []).append(pair)

    def describe(self) -> str:
        kept = f"Kept {self.kept:,} of {self.read:,} pairs"
        reasons = [f"{n:,} {reason.replace('_', ' ')}" for reason, n in self.dropped.items()]
        return f"{kept}; dropped {', '.join(reasons)}." if reasons else f"{kept}."


class Fingerprints:
    """Remembers what it has seen in 32 bytes each."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def add(self, item: Hashable) -> bool:
        """Returns whether it is new."""
        before = len(self._seen)
        self._seen.add(hash(item) & _FINGERPRINT_MASK)
        return len(self._seen) > before


class Cleaner:
    """Filters the training corpora of one language pair.

    `held_out` are the validation and test sentences. `order` is that of a model to start from;
    without one, the first corpus sets it.
    """

    def __init__(
        self,
        held_out: Set[str] = frozenset(),
        order: SideOrder | None = None,
        summary: Summary | None = None,
    ) -> None:
        self.summary = summary or Summary()
        self._held_out, self._order, self._seen = held_out, order, Fingerprints()

    def keep(self, pairs: Iterable[Pair], name: str = "the corpus") -> Iterator[Pair]:
        for index, block in enumerate(self._blocks(pairs)):
            reasons = wrong_languages(block)
            majority = [pair for pair, reason in zip(block, reasons, strict=True) if not reason]
            if self._order is None:
                self._order = SideOrder.learn(majority, name)
            elif not index:
                self.check_order(majority, name)
            elif self._order.is_reversed_in(majority):
                reasons = [_OTHER_WAY_ROUND.get(reason, reason) for reason in reasons]
            for pair, reason in zip(block, reasons, strict=True):
                if reason:
                    self.summary.record_drop(reason, pair)
                else:
                    self.summary.kept += 1
                    yield pair

    def check_order(self, pairs: Sequence[Pair], name: str) -> None:
        if self._order and self._order.is_reversed_in(pairs):
            raise InputError(
                f"{name} has its two languages in the other order than {self._order.origin}; "
                "put the source first, by the order of two files, by a header that names the "
                "languages, or with --columns 2,1"
            )

    def _blocks(self, pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
        """The pairs that have no fault of their own, in lists large enough for statistics."""
        block, size = [], 0
        for pair in pairs:
            self.summary.read += 1
            if reason := length_fault(pair) or self._repetition(pair):
                self.summary.record_drop(reason, pair)
                continue
            block.append(pair)
            if (size := size + len(pair[0]) + len(pair[1])) >= _BLOCK_CHARACTERS:
                yield block
                block, size = [], 0
        if block:
            yield block

    def _repetition(self, pair: Pair) -> str | None:
        if not self._held_out.isdisjoint(pair):
            return "held_out"
        return None if self._seen.add(pair) else "duplicate"


def length_fault(pair: Pair) -> str | None:
    source, target = pair
    if not source.strip() or not target.strip():
        return "empty"
    shorter, longer = length(source), length(target)
    if shorter > longer:
        shorter, longer = longer, shorter
    if longer > MAX_LENGTH:
        return "too_long"
    return "mismatched" if longer > MAX_LENGTH_RATIO * shorter + LENGTH_SLACK else None
