"""SRT and WebVTT: each sentence is translated whole, and shared out over its cues."""

import html
import re
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import accumulate, pairwise

import regex

from transformer_cli.documents.cue_sentences import Fragment, Run, divided_cues, sentences
from transformer_cli.documents.cues import WORD_TIME, is_webvtt, nearest, without_tags
from transformer_cli.documents.draft import Draft, Edit, edited
from transformer_cli.documents.job import Job
from transformer_cli.documents.passage import Escape
from transformer_cli.documents.tokens import TEXT, Token, on_one_line, outermost
from transformer_cli.text.scripts import UNSPACED

_LINE_LENGTH = 42  # the usual limit
_LANGUAGE = re.compile(r"\AWEBVTT.*\n(?:.+\n)*?Language: *(\S+)")
_GAP = regex.compile(rf"(?<= )(?=\S)|(?<=[{UNSPACED}])(?=[{UNSPACED}])(?=\p{{L}})")
_LINE_GAP = regex.compile(rf"(?:<[^<>]*>)(*SKIP)(*FAIL)|(?:{_GAP.pattern})(?=\p{{L}}|[<„“«¿¡(])")
_TRAILING_DOTS = re.compile(r"(?:\.\.\.|…)\Z")
_LEADING_DOTS = re.compile(r"\A(?:\.\.\.|…) ?")
_SRT_SYNTAX = re.compile(r"<(?! )|\{(?![^\\])|(?<![^-—])>|(?<=\d:\d\d):(?=\d\d[.,]\d)")
_PUNCTUATION_BONUS = 8  # in characters: how far a cut moves to fall after a comma


def draft(job: Job) -> Draft:
    source, language = job.source, job.direction.source
    escape = _escape_vtt if is_webvtt(source) else _escape_srt
    cues = list(divided_cues(source, language))
    shares: dict[Fragment, Draft] = {}
    for fragments in sentences((part for _, parts in cues for part in parts), language):
        sentence = _Sentence(job, fragments, escape)
        shares |= {fragment: _Share(sentence, index) for index, fragment in enumerate(fragments)}

    def run_draft(run: Run, is_alone: bool) -> Draft:
        parts = [part for fragment in run.fragments for part in (" ", shares[fragment])]
        return Draft(parts[1:], partial(_in_lines, run.written, is_alone), run.written)

    edits, shown, is_rolling = [], Draft([]), any(cue.echo for cue, _ in cues)
    for cue, parts in cues:
        if cue.echo:
            end = cue.offset - bool(cue.text)
            edits.append(Edit(end - len(cue.echo), end, Draft([shown], without_tags, cue.echo)))
        is_alone = not is_rolling and sum(isinstance(part, Run) for part in parts) == 1
        drafts = [run_draft(part, is_alone) if isinstance(part, Run) else part for part in parts]
        timed = Draft(drafts, partial(_with_word_times, WORD_TIME.findall(cue.text)), cue.text)
        edits.append(Edit(cue.offset, cue.offset + len(cue.text), timed))
        shown = timed if cue.text else shown
    if (header := _LANGUAGE.match(source.text)) and not job.locales.is_target(header[1]):
        edits.append(Edit(*header.span(1), job.locales.target_tag))
    return edited(source.text, edits)


class _Sentence:
    def __init__(self, job: Job, fragments: list[Fragment], escape: Escape) -> None:
        self._escape = escape
        self._lengths: list[int] = []
        self._dots: list[tuple[str, str]] = []  # which show that it goes on in the next cue
        tokens: list[Token] = []
        for fragment in fragments:
            own, leading, trailing = list(fragment.tokens), "", ""
            if tokens:
                own[0], leading = _without(_LEADING_DOTS, own[0])
                tokens.append(Token(TEXT, " ", " "))
            if fragment is not fragments[-1]:
                own[-1], trailing = _without(_TRAILING_DOTS, own[-1])
            tokens += own
            self._lengths.append(sum(len(token.text) for token in own) + 1)
            self._dots.append((leading, trailing))
        self.passage = job.passage(tokens, escape)

    @cached_property
    def shares(self) -> list[str]:
        """In proportion to the fragments. With too few words, the last stay on the screen."""
        words = list(self._words()) if len(self._lengths) > 1 else [list(self.passage.translated)]
        cuts = _cuts(["".join(token.text for token in word) for word in words], self._lengths)
        shares, shown = [], ""
        for (start, end), (leading, trailing) in zip(pairwise(cuts), self._dots, strict=True):
            tokens = [token for word in words[start:end] for token in word]
            written = (self._escape(t.text) if t.kind is TEXT else str(t.markup) for t in tokens)
            shares.append(leading + ("".join(written).strip() or shown) + trailing)
            shown = self._escape("".join(token.text for token in tokens)).strip() or shown
        return shares

    def _words(self) -> Iterator[list[Token]]:
        """The translation in the pieces between which it may be cut: never inside a tag."""
        word: list[Token] = []
        for group in outermost(self.passage.translated):
            pieces = [group]
            if group[0].kind is TEXT:
                pieces = [[Token(TEXT, text, text)] for text in _GAP.split(group[0].text)]
            for index, piece in enumerate(pieces):
                has_words = any(token.text.strip() for token in word)
                if has_words and piece[0].text != " " and (index or word[-1].text.endswith(" ")):
                    yield word
                    word = []
                word += piece
        yield word


class _Share(Draft):
    def __init__(self, sentence: _Sentence, index: int) -> None:
        super().__init__([sentence.passage])
        self._sentence = sentence
        self._index = index

    def __str__(self) -> str:
        return self._sentence.shares[self._index]


def _without(dots: re.Pattern[str], token: Token) -> tuple[Token, str]:
    if token.kind is not TEXT or not (found := dots.search(token.text)):
        return token, ""
    return Token(TEXT, text := dots.sub("", token.text), text), found[0]


def _cuts(words: list[str], lengths: list[int]) -> list[int]:
    """Where each share starts, and the last one ends. None is empty while words remain."""
    ends = list(accumulate(map(len, words), initial=0))
    cuts = [0]
    for done, length in enumerate(accumulate(lengths[:-1]), 1):
        aim = ends[-1] * length / sum(lengths)
        first = min(cuts[-1] + 1, len(words))
        candidates = range(first, max(first, len(words) - len(lengths) + done) + 1)
        costs = {
            cut: abs(ends[cut] - aim) - _PUNCTUATION_BONUS * _ends_clause(words[cut - 1])
            for cut in candidates
        }
        cuts.append(min(costs, key=costs.__getitem__))
    return [*cuts, len(words)]


def _ends_clause(word: str) -> bool:
    return word.rstrip().endswith(tuple(",;:.!?–—，、；：。"))


def _in_lines(original: str, is_alone: bool, text: str) -> str:
    """In as many even lines as before; a cue that has outgrown its one line gets a second."""
    has_outgrown = is_alone and len(original) <= _LINE_LENGTH < len(text)
    count = max(original.count("\n") + 1, 1 + has_outgrown)
    gaps = [gap.start() for gap in _LINE_GAP.finditer(text, 1)] if count > 1 else []
    aims = (len(text) * line / count for line in range(1, count) if gaps)
    cuts = {gaps[nearest(gaps, aim)] for aim in aims}
    lines = (text[start:end].strip() for start, end in pairwise([0, *sorted(cuts), len(text)]))
    return "\n".join(filter(None, lines))


def _with_word_times(times: list[str], text: str) -> str:
    """Karaoke's timestamps keep their cue and their order, spread evenly over the new words."""
    if not times:
        return text
    gaps = [gap.start() for gap in _LINE_GAP.finditer(text)] or [len(text)]
    places = [gaps[index * len(gaps) // len(times)] for index in range(len(times))]
    return str(edited(text, (Edit(p, p, time) for p, time in zip(places, times, strict=True))))


def _escape_vtt(text: str) -> str:
    return html.escape(on_one_line(text), quote=False)


def _escape_srt(text: str) -> str:
    """SRT has no escapes, so what would start a tag or a timing gives way to a look-alike."""
    look_alikes = {"<": "‹", ">": "›", "{": "(", ":": "∶"}
    return _SRT_SYNTAX.sub(lambda found: look_alikes[found[0]], on_one_line(text))
