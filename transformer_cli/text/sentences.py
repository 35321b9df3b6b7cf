"""Dividing a segment into parts that a model can take, and joining their translations."""

import re
from collections.abc import Iterable, Iterator

from transformer_cli.text.scripts import LETTER
from transformer_cli.text.segment import Segment, Span
from transformer_cli.text.sentence_ends import sentence_starts

_LAYOUT = re.compile(
    r"""^\s*+(?:[-*•–\#>]{1,6}\s++)++  # list marks
        | (?<!\s)\s*?[\t-\r\x85\u2028\u2029]\s*  # tabs and line breaks""",
    re.VERBOSE,
)
_PLACES_TO_DIVIDE = [
    re.compile(p) for p in (r"[.!?]\W? |[。！？]", r"[,;:–—] |[，、；：]", " ", ".")
]
_LONGEST_SENTENCE = 2000  # characters; later steps may take the square of that
_WIDE_STOPS = tuple("。！？，、；：")


def divided(segment: Segment, cuts: Iterable[int]) -> list[Segment]:
    """The parts between the cuts. The white space around them becomes parts of its own."""
    parts = []
    for part in segment.split(cuts):
        text = part.text
        if text.strip() in (text, ""):
            parts.append(part)
        else:
            parts += part.split([len(text) - len(text.lstrip()), len(text.rstrip())])
    return parts


def sentences(segment: Segment, language: str) -> Iterator[Segment]:
    """Its sentences, and what lies between them: white space, list marks and block tags."""
    breaks = [s for s in segment.spans if not s.wraps and s.payload.kind == "break"]
    cuts = [place for span in breaks for place in span[:2]]
    cuts += [place for match in _LAYOUT.finditer(segment.text) for place in match.span()]
    for block in segment.split(cuts):
        pending = divided(block, sentence_starts(block.text, language))[::-1]
        while pending:
            if len((sentence := pending.pop()).text) > _LONGEST_SENTENCE:
                pending += halves(sentence)[::-1]
            else:
                yield sentence


def halves(part: Segment) -> list[Segment]:
    """Divide an over-long part at the strongest break near its middle."""
    text, quarter = part.text, len(part.text) // 4
    breaks = (
        [m.end() for m in p.finditer(text, quarter, len(text) - quarter - 1)]
        for p in _PLACES_TO_DIVIDE
    )
    return divided(
        part, [min(next(filter(None, breaks)), key=lambda cut: abs(2 * cut - len(text)))]
    )


def clean_halves(part: Segment) -> list[Segment] | None:
    """Its halves, unless that would cut a word."""
    parts = halves(part)
    is_break = parts[1].text.isspace() or parts[0].text.endswith(_WIDE_STOPS)
    return parts if is_break else None


def joined(sources: list[Segment], translations: list[Segment]) -> Segment:
    """One segment again, in which the pieces of each wrap are one span."""
    spaced: list[Segment | str] = [*translations[:1]]
    for i, translation in enumerate(translations[1:], 1):
        # Chinese and Japanese put no space after a stop; other languages need one.
        was_wide, is_wide = (
            side[i - 1].text.endswith(_WIDE_STOPS) for side in (sources, translations)
        )
        if was_wide and not is_wide and LETTER.search(sources[i].text):
            spaced.append(" ")
        is_surplus = is_wide and not was_wide and translation.text == " "
        spaced.append(
            "" if is_surplus and i + 1 < len(sources) and not translation.spans else translation
        )
    text, spans = Segment.join(spaced)
    whole: dict[object, Span] = {}
    for span in spans:
        whole[span.payload] = whole.get(span.payload, span)._replace(end=span.end)
    return Segment(text, tuple(whole.values()))
