"""Quotes and brackets wrap words. Other marks that a model hardly knows divide or are copied."""

import re
from collections.abc import Iterable, Iterator

import regex

from transformer_cli.text.familiarity import Familiarity
from transformer_cli.text.marks import Wrap, nesting
from transformer_cli.text.markup import MAX_DEPTH
from transformer_cli.text.placeholders import Protected
from transformer_cli.text.scripts import WORD_CHARACTER
from transformer_cli.text.segment import Segment, Span

DOUBLE_QUOTES = '"“”„«»「」'
BRACKETS = "()[]（）"
SINGLE_QUOTES = "'‘’‚"

_CLOSERS = (
    dict.fromkeys(DOUBLE_QUOTES, DOUBLE_QUOTES)
    | dict.fromkeys(SINGLE_QUOTES, SINGLE_QUOTES)
    | dict(zip(BRACKETS[::2], BRACKETS[1::2], strict=True))
    | {"*": "*", "**": "**"}
)
_WRITTEN_CLOSERS = (
    dict(zip(BRACKETS[::2], BRACKETS[1::2], strict=True))
    | dict.fromkeys('"“”»', '"”“«')
    | {"„": "“”", "«": "»", "「": "」"}
)
_PAIRED = re.compile(rf"\*\*?|[{re.escape(DOUBLE_QUOTES + SINGLE_QUOTES + BRACKETS)}]")
_HAS_OTHER_USES = {*SINGLE_QUOTES, '"', "*", "**"}  # so these must lean on what they hold
_WORDS_IN_AN_ASIDE = 3

_SYMBOL = regex.compile(r"[\p{P}\p{S}\p{Cc}](?<![.,'’…‐‑-])[\p{S}\p{M}*_/\\#%@&]*+")
_LABEL = re.compile(r"\w+(:)\s")  # Note: ...
_DIVIDER = regex.compile(
    r"""[\p{Terminal_Punctuation}—―¿¡|•](?<![.,]) | (?<=[ ])[–/-](?=[ ])
      | /(?<=\p{L}/)(?=\p{L})""",
    regex.VERBOSE,
)


def with_pairs_marked(segment: Segment, target_quotes: str) -> Segment:
    """A wrap over each pair of marks. The marks stay in the text, for a model that knows them."""
    if not (pairs := list(_pairs(segment.text))):
        return segment
    for pair in pairs:
        if target_quotes and pair.payload.opening in DOUBLE_QUOTES:
            pair.payload.opening, pair.payload.closing = tuple(target_quotes)
    return segment.with_spans(nesting(segment, pairs))


def is_pair(span: Span) -> bool:
    return span.wraps and span.payload.kind in ("quote", "bracket")


def dividers(sentence: Segment, model: Familiarity) -> Iterator[int]:
    """Where to cut, so that the model sees no dash, semicolon or aside that is new to it."""
    for mark in _DIVIDER.finditer(sentence.text):
        if not model.knows_symbol(mark[0].replace("-", "–")):
            yield from mark.span()
    if label := _LABEL.match(sentence.text):
        yield from label.span(1)
    for start, end, _, wrap in filter(is_pair, sentence.spans):
        inside = sentence.text[max(0, start) : end]
        is_aside = wrap.kind == "bracket" and inside.count(" ") + 1 >= _WORDS_IN_AN_ASIDE
        if is_aside and not model.knows_symbol(wrap.opening):
            yield from (place for place in (start, end) if 0 < place < len(sentence.text))


def find_symbols(sentence: Segment, model: Familiarity) -> Iterator[Protected]:
    """Those that the model does not know. Only one that copies words is trusted with strays."""
    for symbol in _unpaired_symbols(sentence):
        is_hidden_stray = _is_stray(symbol) and not model.copies_words
        if is_hidden_stray or not all(map(model.knows_symbol, symbol.output)):
            yield symbol


def find_strays(sentence: Segment) -> list[Protected]:
    """Quotes and brackets that lack a partner."""
    return list(filter(_is_stray, _unpaired_symbols(sentence)))


def are_balanced(marks: Iterable[str]) -> bool:
    """Whether a model's quotes or brackets each close the innermost one that is open."""
    awaited: list[str] = []
    for mark in marks:
        if awaited and mark in awaited[-1]:
            awaited.pop()
        else:
            awaited.append(_WRITTEN_CLOSERS.get(mark, ""))
    return not awaited


def _is_stray(symbol: Protected) -> bool:
    return symbol.output[0] in DOUBLE_QUOTES + BRACKETS


def _unpaired_symbols(sentence: Segment) -> Iterator[Protected]:
    paired = {
        place
        for start, end, _, wrap in filter(is_pair, sentence.spans)
        for edge in (start, end - len(wrap.closing))
        for place in range(edge, edge + len(wrap.closing))
    }
    for symbol in _SYMBOL.finditer(sentence.text):
        start, end = symbol.span()
        while start in paired:
            start += 1
        end = next((place for place in range(start, end) if place in paired), end)
        if start < end:
            yield Protected(start, end, sentence.text[start:end], "symbol")


def _pairs(text: str) -> Iterator[Span]:
    unclosed: list[re.Match[str]] = []
    for mark in _PAIRED.finditer(text):
        before, after = text[mark.start() - 1 : mark.start()], text[mark.end() : mark.end() + 1]
        is_free = mark[0] not in _HAS_OTHER_USES
        can_close = is_free or (before.strip() and not WORD_CHARACTER.match(after))
        depths = [i for i, opening in enumerate(unclosed) if _closes(mark[0], opening[0])]
        if can_close and depths:
            *unclosed, opening = unclosed[: depths[-1] + 1]
            if text[opening.end() : mark.start()].strip():
                is_quote = mark[0] in DOUBLE_QUOTES + SINGLE_QUOTES
                wrap = Wrap("quote" if is_quote else "bracket", opening[0], mark[0])
                yield Span(opening.start(), mark.end(), True, wrap)
        elif mark[0] in _CLOSERS and (
            is_free or (after.strip() and not WORD_CHARACTER.match(before))
        ):
            unclosed = [*unclosed[1 - MAX_DEPTH :], mark]


def _closes(mark: str, opening: str) -> bool:
    return len(mark) == len(opening) and mark in _CLOSERS[opening]
