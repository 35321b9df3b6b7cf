"""From real text to sentences that a model knows how to read. docs/text.md gives the rules."""

from itertools import pairwise

from transformer_cli.text import markup, punctuation
from transformer_cli.text.direction import Direction
from transformer_cli.text.familiarity import Familiarity
from transformer_cli.text.glossary import Glossary
from transformer_cli.text.marks import Wrap, marked, masked
from transformer_cli.text.model_input import Sentence, model_input
from transformer_cli.text.normalize import composed
from transformer_cli.text.numbers import find_numbers, values
from transformer_cli.text.placeholders import Protected, without_overlaps
from transformer_cli.text.postprocessing import changed_values
from transformer_cli.text.scripts import LETTER
from transformer_cli.text.segment import Edit, Segment, Span, mover
from transformer_cli.text.sentences import divided, sentences
from transformer_cli.text.simple_lines import SimpleLines
from transformer_cli.text.verbatim import find_verbatim
from transformer_cli.text.words import find_slashed_units, is_unit_like, read_words


class Preprocessor:
    def __init__(self, model: Familiarity, direction: Direction, target_quotes: str) -> None:
        self._model, self._direction, self._target_quotes = model, direction, target_quotes
        self.simple_lines = SimpleLines(model)

    def parts(self, segment: Segment, glossary: Glossary | None = None) -> list[Segment]:
        """Sentences or their parts, masked, and between them text that needs no model."""
        segment = _composed(markup.with_entities_read(markup.with_tags_marked(marked(segment))))
        protected = find_verbatim(segment.text)
        if glossary:
            inside = {place for span in protected for place in range(span.start + 1, span.end)}
            terms = (term for term in glossary.find(segment.text) if inside.isdisjoint(term[:2]))
            protected = without_overlaps([*terms, *protected])
        segment = markup.with_accelerator_marked(masked(segment, protected), self._model)
        segment = punctuation.with_pairs_marked(segment, self._target_quotes)
        return [
            self._as_known(part)
            for sentence in sentences(segment, self._direction.source)
            for part in self._divided(sentence)
        ]

    def sentence(self, part: Segment) -> Sentence:
        return model_input(part, self._model, self._direction)

    def stricter(self, part: Segment, written: str) -> list[Segment]:
        """For a part that the model got wrong: parts that leave it less freedom."""
        if changed := changed_values(self.sentence(part), written):
            numbers = find_numbers(part.text, self._direction, self._model.is_common)
            wrong = [n for n in numbers if changed & set(values(part.text[n.start : n.end]))]
            return [masked(part, wrong or numbers)]
        ordered = [span for span in part.spans if not span.wraps and span.payload.keeps_order]
        cuts = [span.end for span in ordered[:-1]]
        edges = (place for span in part.spans if span.wraps for place in span[:2])
        parts = divided(part, cuts or [place for place in edges if 0 < place < len(part.text)])
        return parts if len(parts) > 1 else [masked(part, punctuation.find_strays(part))]

    def _divided(self, sentence: Segment) -> list[Segment]:
        text = sentence.text
        whole = _places(
            [*find_numbers(text, self._direction), *find_slashed_units(text, self._model)]
        )
        cuts = punctuation.dividers(sentence, self._model)
        return divided(sentence, (cut for cut in cuts if not {cut - 1, cut} <= whole))

    def _as_known(self, part: Segment) -> Segment:
        """With its words in their usual case, and all that the model does not know masked."""
        text, model = part.text, self._model
        numbers = find_numbers(text, self._direction, model.is_common)
        if not LETTER.search(text):
            return masked(part, [n for n in numbers if n.output != text[n.start : n.end]])
        copied, recased, capitals = read_words(text, model)
        if model.copies_words:  # it also knows that the WHO is feminine, and the U.S. are die USA
            copied = [w for w in copied if _is_compound_unit(w) or not model.can_spell(w.output)]
        unit_starts = {span.start for span in copied if is_unit_like(span.output)}
        hidden = [
            number
            for number in numbers
            if not model.knows_number(text[number.start : number.end])
            or number.end + 1 in unit_starts
        ]
        protected = without_overlaps([*hidden, *copied, *punctuation.find_symbols(part, model)])
        taken = _places(protected)
        part = part.with_spans(_nesting_capitals(part, capitals, taken))
        edits = [edit for edit in recased if edit.start not in taken]
        part, moved = part.edited(edits), mover(edits)
        protected = [p._replace(start=moved(p.start), end=moved(p.end)) for p in protected]
        return masked(part, _with_neighbours_joined(protected, part.text))


def _is_compound_unit(word: Protected) -> bool:
    """mg/kg, but not EU/EEA."""
    return "/" in word.output and not word.output.isupper()


def _places(stretches: list[Protected]) -> set[int]:
    return {place for stretch in stretches for place in range(stretch.start, stretch.end)}


def _composed(segment: Segment) -> Segment:
    text = composed(segment.text)
    if text == segment.text or not segment.spans:
        return Segment(text, segment.spans)
    edges = {0, len(segment.text), *(place for span in segment.spans for place in span[:2])}
    pieces = pairwise(sorted(edges))
    return segment.edited([Edit(a, b, composed(segment.text[a:b])) for a, b in pieces])


def _nesting_capitals(
    part: Segment, stretches: list[tuple[int, int]], taken: set[int]
) -> list[Span]:
    """Wraps for these stretches that cross no other span."""
    length = len(part.text)
    if stretches == [(0, length)]:
        overhanging = (span for span in part.spans if span.start < 0 or span.end > length)
        cuts = {place for span in overhanging for place in span[:2] if 0 < place < length}
        stretches = [
            s for s in pairwise(sorted({0, length, *cuts})) if LETTER.search(part.text, *s)
        ]
    else:
        edges = {place for span in part.spans for place in span[:2]}
        stretches = [
            (a, b) for a, b in stretches if a not in taken and edges.isdisjoint(range(a + 1, b))
        ]
    return [Span(*stretch, True, Wrap("capitals")) for stretch in stretches]


def _with_neighbours_joined(spans: list[Protected], text: str) -> list[Protected]:
    """One placeholder for a name of several words, and for a number with its unit."""
    joined: list[Protected] = []
    for span in spans:
        last = joined[-1] if joined and (span.kind == "word" or span.output == "&") else None
        gap = text[last.end : span.start] if last else None
        is_unit = last and last.kind == "number" and (not gap or is_unit_like(span.output))
        if last and gap in ("", " ", "-") and (last.kind == "word" or is_unit):
            joined[-1] = last._replace(end=span.end, output=f"{last.output}{gap}{span.output}")
        else:
            joined.append(span)
    return joined
