"""Text that must reach the translation unchanged: addresses, numbers, emoji and placeholders.

Each such span is swapped for a slot, one token that the model has learnt to carry to its place in
the translation. Afterwards the spans are put back, and any slot that the model lost is mended.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import regex

from transformer_cli.text.scripts import UNSPACED, WIDE_PUNCTUATION, WORD_CHARACTER

# Unicode sets these code points aside for a program's own use. A fifth span reuses the first.
PLACEHOLDERS = "\ufdd0\ufdd1\ufdd2\ufdd3"
PLACEHOLDER = regex.compile(f"[{PLACEHOLDERS}]")

_WORD = WORD_CHARACTER.pattern
_EMOJI = (
    r"\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\u2190-\u21ff\u25a0-\u27bf"
)
_EMOJI_PART = "\u200d\u20e3\ufe0e\ufe0f\U000e0020-\U000e007f"
_RAISED = "²³¹¼-¾\u2070-\u208e\u2150-\u215e"  # superscripts, subscripts and fractions
_RESERVED = "\ufdd0-\ufdef"
_IN_URL = rf"""[^\s<>"“”„«»–—…()\[\]{UNSPACED}]"""
_UNSPACED_LETTER = rf"(?![{WIDE_PUNCTUATION}])[{UNSPACED}]"
_DOMAINS = "com|org|net|edu|gov|info|io|br|ch|cn|de|eu|fr|jp|nl|ru|uk"  # few are also words
_DIGIT = rf"[\d{_RAISED}]"

_KINDS = [
    rf"(?<!{_WORD}){_WORD}(?:{_WORD}|[.+%'-]){{0,63}}+@[\w-]+(?:\.{_WORD}(?:{_WORD}|-)*)+",
    # A URL may hold balanced brackets, but not the punctuation that follows it. Chinese or Thai
    # belongs to it only where it starts a part of the path and does not run on into a sentence.
    rf"""(?<![A-Za-z.-])
         (?: [A-Za-z]{{2,10}}:// | (?i:www)\.
           | (?=(?:[a-z\d-]{{1,63}}+\.){{1,5}}(?:(?:{_DOMAINS})\b|[a-z]{{2,10}}/)) )
         (?: {_IN_URL} | \({_IN_URL}*+\) | \[{_IN_URL}*+\]
           | (?<=[/=\#_])(?:{_UNSPACED_LETTER})++(?![{UNSPACED}]) )+ (?<![.,;:!?'’])""",
    r"\$?\{\{[^{}]{0,100}\}\} | \$?\{[ ]?[^{}\s]{0,100}[ ]?\}",
    r"(?<!\d)%[A-Za-z_]{3,40}% | %[A-Z_]{2,40}% | (?<![A-Za-z\d])\$[A-Za-z_][A-Za-z_\d]*",
    r"(?<!\d)%(?:\d+\$|\(\w{1,40}\))?[-+\#]?\d*+(?:\.\d+)?(?:ll?|z)?[sdifuxXegc@]",
    r"</?[A-Za-z][\w:-]{0,40}(?:[ ][\w:-]{1,40}=[^<>]{0,500})?[ ]?/?> | &\#?\w{1,10};",
    r"[\da-fA-F]{8}(?:-[\da-fA-F]{4}){4}[\da-fA-F]{8}",
    rf"(?<!{_WORD})\d*+[A-Za-z]++{_DIGIT}(?:[A-Za-z]|{_DIGIT})*(?:[.,]\d+)*",  # A4, mp3, m², 0x1F
    rf"""(?:(?<![^\s(])[-+−])? [$€£¥]? (?: \d{{1,3}}(?:[ \u00a0\u202f]\d{{3}}(?!\d))+ | {_DIGIT}+ )
         (?:[.,:/-]\d+)* [{_RAISED}{_EMOJI_PART}]* (?:[ \u00a0\u202f]?[%€£](?![A-Za-z\d(]))?""",
    r"[\#*]\ufe0f?\u20e3",  # keycaps
    rf"[{_EMOJI}](?:[{_EMOJI_PART}]|[ ]?[{_EMOJI}])*",
    rf"[{_RESERVED}]",
]
# The small class in front lets the search skip plain letters quickly.
_HINT = regex.compile(
    rf"[^A-Za-z ](?<=[.\d@{{%$<&/\u20e3{_EMOJI}{_RAISED}{_RESERVED}])(?:(?<!\.)|[A-Za-z])"
)


@cache
def _spans_pattern() -> regex.Pattern[str]:
    """Compiled on first use, as that takes longer than translating a sentence."""
    return regex.compile("|".join(_KINDS), regex.VERBOSE)


class Span(NamedTuple):
    start: int
    end: int
    output: str  # what the translation must contain


def find_spans(text: str) -> list[Span]:
    if not _HINT.search(text):  # true of most sentences, and much quicker
        return []
    return [Span(*match.span(), match[0]) for match in _spans_pattern().finditer(text)]


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """In order; of overlapping spans the earliest stays, then the longest, then the first given."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def mask(text: str, spans: list[Span]) -> str:
    """Replace the list's first span with the first slot, and so on, wherever they stand."""
    parts: list[str] = []
    end = 0
    for span, slot in sorted((span, slot) for slot, span in enumerate(spans)):
        parts += text[end : span.start], PLACEHOLDERS[slot % len(PLACEHOLDERS)]
        end = span.end
    return "".join(parts) + text[end:]


def shift_placeholders(text: str, shift: int) -> str:
    """Turn each slot into the one `shift` places further on, going round."""
    shift %= len(PLACEHOLDERS)
    return text.translate(str.maketrans(PLACEHOLDERS, PLACEHOLDERS[shift:] + PLACEHOLDERS[:shift]))


def restore(translation: str, source: str, outputs: list[str]) -> tuple[str, int]:
    """Fill a masked source's translation with `outputs`. Also returns how many had been lost."""
    wanted = list(PLACEHOLDER.finditer(source))
    waiting = {
        slot: [i for i, found in enumerate(wanted) if found[0] == slot] for slot in PLACEHOLDERS
    }
    places = [
        (found.start(), waiting[found[0]].pop(0))
        for found in PLACEHOLDER.finditer(translation)
        if waiting[found[0]]
    ]
    lost = [i for indices in waiting.values() for i in indices]
    places += [(_likely_place(translation, wanted[i].start() / len(source)), i) for i in lost]

    text, order, end = "", [], 0
    for place, i in sorted(places):
        before, after = source[: wanted[i].start()][-1:], source[wanted[i].end() :][:1]
        text += PLACEHOLDER.sub("", translation[end:place])
        # A span must not grow by touching a word or another span that it did not touch before.
        if i in lost or (_is_word(text[-1:]) and not _is_word(before)):
            text += " "
        following = translation[place + (i not in lost) :][:1]
        text += PLACEHOLDERS[0] + " " * (_is_word(following) and (i in lost or not _is_word(after)))
        order.append(i)
        end = place
    text = regex.sub(" +", " ", text + PLACEHOLDER.sub("", translation[end:])).strip(" ")
    # Opening and closing tags keep their order, wherever the model has put their slots.
    tags = iter(sorted(i for i in order if outputs[i].startswith("<")))
    filling = (outputs[next(tags) if outputs[i].startswith("<") else i] for i in order)
    return PLACEHOLDER.sub(lambda _: next(filling), text), len(lost)


def _is_word(character: str) -> bool:
    return bool(WORD_CHARACTER.match(character) or PLACEHOLDER.match(character))


def _likely_place(translation: str, share: float) -> int:
    """The gap between words that lies about as far into the translation as `share`."""
    gaps = [0, *(gap.start() for gap in regex.finditer(r" |[.!?。！？]*$", translation))]
    return min(gaps, key=lambda gap: abs(gap - share * len(translation)))


def shared_spans(source: str, target: str) -> tuple[list[Span], list[Span]]:
    """The spans that both sides of a pair have, in the source's order. 1,000.5 equals 1.000,5."""

    def key(span: Span) -> str:
        return regex.sub(r"[.,:\s]", "", span.output)

    in_source, in_target = [], []
    if candidates := find_spans(source):
        unmatched: dict[str, deque[Span]] = defaultdict(deque)
        for span in find_spans(target):
            unmatched[key(span)].append(span)
        for span in candidates:
            if twins := unmatched[key(span)]:
                in_source.append(span)
                in_target.append(twins.popleft())
    return in_source, in_target


def mask_pair(source: str, target: str) -> tuple[str, str]:
    """A pair as the model learns and scores it."""
    in_source, in_target = shared_spans(source, target)
    return (mask(source, in_source), mask(target, in_target)) if in_source else (source, target)
