"""Drop the pairs that would harm training, and keep count."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from transformer_cli.text.normalize import Pair
from transformer_cli.text.scripts import length

MAX_LENGTH = 1000
MAX_LENGTH_RATIO = 3
LENGTH_SLACK = 25  # short sentences differ freely: "Go." and "Machen Sie sich auf den Weg!"
EXAMPLES_PER_REASON = 3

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


class Cleaner:
    """Filters one or more training corpora; `held_out` are the validation and test pairs."""

    def __init__(self, held_out: Iterable[Pair] = ()) -> None:
        self.summary = Summary()
        self._held_out = {sentence for pair in held_out for sentence in pair}
        self._seen: set[int] = set()

    def keep(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        for pair in pairs:
            self.summary.read += 1
            if reason := self._reason_to_drop(pair):
                self.summary.record_drop(reason, pair)
            else:
                self.summary.kept += 1
                yield pair

    def _reason_to_drop(self, pair: Pair) -> str | None:
        source, target = pair
        if not source.strip() or not target.strip():
            return "empty"
        shorter, longer = sorted((length(source), length(target)))
        if longer > MAX_LENGTH:
            return "too_long"
        if longer > MAX_LENGTH_RATIO * shorter + LENGTH_SLACK:
            return "mismatched"
        if source in self._held_out or target in self._held_out:
            return "held_out"
        fingerprint = hash(pair) & _FINGERPRINT_MASK
        if fingerprint in self._seen:
            return "duplicate"
        self._seen.add(fingerprint)
        return None
