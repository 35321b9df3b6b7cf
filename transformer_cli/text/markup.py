"""Tags in plain text. An inline pair wraps words, a block tag divides them, and code is kept."""

import html
import re
from collections.abc import Iterator

from transformer_cli.text.familiarity import Familiarity
from transformer_cli.text.marks import Wrap, masked, nesting, without_marks
from transformer_cli.text.placeholders import Protected
from transformer_cli.text.segment import Edit, Segment, Span

MAX_DEPTH = 32  # a pair with more pairs nested inside it is carried along as two lone tags

_VALUE = r"""(?:"[^"<\ufdd0]*+"|'[^'<\ufdd0]*+'|[^\s<>\ufdd0]*)"""
# The first attribute must have a value, or `a<b or c>d` would hold a tag.
_ATTRIBUTES = rf"(?:\s++[\w:-]{{1,40}}={_VALUE}(?:\s++[\w:-]{{1,40}}(?:={_VALUE})?){{0,40}}+)?"
_TAG = re.compile(
    rf"""<(?P<code>code|kbd|samp|script|style)\b[^\ufdd0]{{0,2000}}?</(?P=code)>
       | <!--[^\ufdd0]{{0,2000}}?-->
       | <(?P<closes>/)?(?P<name>[A-Za-z][\w:-]{{0,40}}|\d{{1,2}}){_ATTRIBUTES}\s?(?P<empty>/)?>""",
    re.VERBOSE | re.IGNORECASE,
)
_BLOCK = re.compile(
    "address|article|aside|blockquote|body|br|button|caption|d[dlt]|div|figcaption|figure|footer"
    "|form|h[1-6r]|head|header|html|li|main|nav|[ou]l|option|p|pre|section|summary|table|t[dhr]"
    "|tbody|tfoot|thead|title"
)
_ENTITY = re.compile(r"(?<=\w)&\#?\w{1,10};|&\#?\w{1,10};(?=\w)")
_ACCELERATOR = re.compile(r"(?<![\w&])(?![A-Z]{1,3}&[A-Z])[^\W\d]*+(&)[^\W\d]++(?![;&=])")


def with_tags_marked(segment: Segment) -> Segment:
    if "<" not in segment.text:
        return segment
    tags = list(_TAG.finditer(segment.text))
    wraps = nesting(segment, _pairs(tags))
    paired = {
        place for wrap in wraps for place in (wrap.start, wrap.end - len(wrap.payload.closing))
    }
    lone = [
        Protected(*tag.span(), tag[0], "break" if _is_block(tag) else "tag")
        for tag in tags
        if tag.start() not in paired
    ]
    segment = masked(segment.with_spans(wraps), lone)
    return without_marks(segment, [s for s in segment.spans if s.wraps and s.payload.kind == "tag"])


def with_entities_read(segment: Segment) -> Segment:
    """An entity for a letter, an apostrophe or a space that touches a word is read as such."""
    found = _ENTITY.finditer(segment.text) if "&" in segment.text else ()
    edits = (Edit(*entity.span(), html.unescape(entity[0])) for entity in found)
    return segment.edited(
        [edit for edit in edits if edit.text.isalpha() or edit.text in ("'", "’", "\xa0")]
    )


def with_accelerator_marked(segment: Segment, model: Familiarity) -> Segment:
    """The lone & of a menu entry such as `Sa&ve` goes before that word's translation."""
    if segment.text.count("&") != 1 or not (word := _ACCELERATOR.search(segment.text)):
        return segment
    if not word[0].startswith("&") and not model.usual_form(word[0].replace("&", "")):  # Ben&Jerry
        return segment
    wraps = nesting(segment, [Span(*word.span(), True, Wrap("tag", "&"))])
    if not wraps or any(word.start() < s.start < word.end() for s in segment.spans):
        return segment
    return segment.with_spans(wraps).edited([Edit(*word.span(1), "")])


def _pairs(tags: list[re.Match[str]]) -> Iterator[Span]:
    """A span over each pair of inline tags that holds something."""
    unclosed: list[re.Match[str]] = []
    for tag in tags:
        if not tag["name"] or tag["empty"] or _is_block(tag):
            continue
        if not tag["closes"]:
            unclosed = [*unclosed[1 - MAX_DEPTH :], tag]
            continue
        names = [opening["name"].lower() for opening in reversed(unclosed)]
        if tag["name"].lower() in names:
            *unclosed, opening = unclosed[: len(unclosed) - names.index(tag["name"].lower())]
            if opening.end() < tag.start():
                yield Span(opening.start(), tag.end(), True, Wrap("tag", opening[0], tag[0]))


def _is_block(tag: re.Match[str]) -> bool:
    return bool(_BLOCK.fullmatch((tag["name"] or "").lower()))
