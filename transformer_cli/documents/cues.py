"""The cues of an SRT or WebVTT file, each with the place of its text."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from transformer_cli.documents.source import Source

_TIME = r"((?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,:]\d{1,3})?)"
_TIMING = re.compile(rf"[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}(?!\S)")
_TIMING_LINE = re.compile(
    r"^[ \t]*+-?\d++:\d++[:.,]\d[\d:.,]*+\W++\d++:\d.*|^[ \t]*+\d.*-->.*", re.MULTILINE
)
_NEXT_NUMBER = re.compile(r"\n[ \t\ufeff]*+\d++[ \t]*\n\Z")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_TAG = re.compile(r"<[^<>]*>")

WORD_TIME = re.compile(r"<(?:\d+:)?\d\d:\d\d\.\d{3}>")  # for karaoke
_TIMED_WORD = re.compile(rf"{WORD_TIME.pattern}(?:<c>([^<>]*)</c>)?")


class Cue(NamedTuple):
    start_time: float  # in seconds
    end_time: float
    offset: int
    text: str
    echo: str = ""  # in rolling captions: the line before `text`, which the last cue showed too

    @property
    def untimed_text(self) -> str:
        return _TIMED_WORD.sub(r"\1", self.text)


def is_webvtt(source: Source) -> bool:
    return source.text.lstrip().startswith("WEBVTT")


def cues(source: Source) -> Iterator[Cue]:
    """YouTube's automatic captions roll: each line is shown again, above the next one."""
    is_rolling, shown = is_webvtt(source) and "><c>" in source.text, None
    for cue in _written_cues(source):
        first, _, rest = cue.text.partition("\n")
        if is_rolling and first == shown:
            cue = cue._replace(offset=cue.offset + len(cue.text) - len(rest), text=rest, echo=first)
        if cue.text:
            shown = without_tags(cue.text)
        yield cue


def without_tags(text: str) -> str:
    return _TAG.sub("", text)


def _written_cues(source: Source) -> Iterator[Cue]:
    """In WebVTT a blank line ends a cue, and notes or styles may follow; in SRT, the next cue."""
    text, is_vtt = source.text, is_webvtt(source)
    lines = list(_TIMING_LINE.finditer(text))
    if not lines and text.strip() and not is_vtt:
        raise source.error("holds no subtitles: no line is like 00:00:01,000 --> 00:00:02,500")
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        if not (times := _TIMING.match(line[0])):
            problem = "expected two times, as in 00:00:01,000 --> 00:00:02,500"
            raise source.error(problem, source.line_at(line.start()))
        block = text[line.end() : following.start() if following else None]
        if following:
            block = _NEXT_NUMBER.sub("", block)
        if is_vtt:  # a line of one space opens each of YouTube's cues
            blank = _BLANK_LINE.search(block, 2 * block.startswith("\n "))
            block = block[: blank.start() if blank else None]
        offset = line.end() + len(block) - len(block.lstrip())
        yield Cue(_seconds(times[1]), _seconds(times[2]), offset, block.strip())


def nearest(ascending: Sequence[float], aim: float) -> int:
    """The index of the value that is nearest to `aim`."""
    after = bisect_left(ascending, aim)
    around = range(max(0, after - 1), min(after + 1, len(ascending)))
    return min(around, key=lambda index: abs(ascending[index] - aim))


def _seconds(time: str) -> float:
    parts = time.replace(",", ".").split(":")
    if len(parts) > 3:  # a colon before the milliseconds
        parts[2:] = [".".join(parts[2:])]
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(parts)))
