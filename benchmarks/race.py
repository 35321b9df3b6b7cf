"""Our command and a peer's on the same sentences, the peer at its best settings."""

from dataclasses import dataclass
from functools import cache

from benchmarks.decoders import Decoder, Output, Settings
from benchmarks.process import progress

SWEPT_SHARE = 3  # settings are tried on every third sentence


@dataclass(frozen=True)
class Case:
    name: str
    sentences: list[str]
    beam: int


@dataclass(frozen=True)
class Race:
    case: Case
    setting: str
    ours: Output
    peer: Output
    start_ups: list[float]  # ours and the peer's; part of the times above

    @property
    def ratio(self) -> float:
        """Of the whole commands."""
        return self.peer.seconds / self.ours.seconds

    def row(self) -> dict[str, str]:
        both = self.ours, self.peer
        words = (sum(len(line.split()) for line in output.lines) for output in both)
        ours, peer = (o.seconds - start for o, start in zip(both, self.start_ups, strict=True))
        return {
            "Case": self.case.name,
            "Sentences": f"{len(self.case.sentences):,}",
            "Seconds, ours / peer's": " / ".join(f"{output.seconds:.2f}" for output in both),
            "Start-up, ours / peer's": " / ".join(f"{s:.2f}" for s in self.start_ups),
            "Our speed over the peer's": f"{self.ratio:.2f}",
            "Without start-up": f"{peer / ours:.2f}" if min(ours, peer) > 0 else "",
            "Words written, ours / peer's": " / ".join(f"{n:,}" for n in words),
            "Peer's settings": self.setting,
        }


class Peer:
    def __init__(self, settings: Settings, repeats: int) -> None:
        self.settings = settings
        self.repeats = repeats
        self._best: dict[str, str] = {}

    def race(self, ours: Decoder, case: Case) -> Race:
        """The two take turns, so that a slow spell of the machine falls on both."""
        progress(f"  {case.name}")
        start_ups = [_start_up(decode) for decode in (ours, next(iter(self.settings.values())))]
        if case.name not in self._best:
            self._best[case.name] = self._sweep(case)
        setting = self._best[case.name]
        rounds = [
            [decode(case.sentences, case.beam) for decode in (ours, self.settings[setting])]
            for _ in range(self.repeats)
        ]
        return Race(case, setting, *map(min, zip(*rounds, strict=True)), start_ups)

    def _sweep(self, case: Case) -> str:
        sample = case.sentences[::SWEPT_SHARE]
        return min(self.settings, key=lambda name: self.settings[name](sample, case.beam).seconds)


@cache
def _start_up(decode: Decoder) -> float:
    """Seconds for one sentence. The first try also compiles, converts and fills the disk cache."""
    return min(decode(["A man."], 1).seconds for _ in range(3))


def agreement(first: Output, second: Output) -> float:
    return sum(a == b for a, b in zip(first.lines, second.lines, strict=True)) / len(first.lines)
