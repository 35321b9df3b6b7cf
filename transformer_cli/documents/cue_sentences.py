"""Subtitles as sentences: a cue may hold several, and one may run over several cues."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from transformer_cli.documents.cues import Cue, cues, is_webvtt
from transformer_cli.documents.draft import Draft
from transformer_cli.documents.source import Source
from transformer_cli.documents.tokens import (
    BREAK,
    CLOSE,
    OPEN,
    TEXT,
    Token,
    on_one_line,
    outermost,
    runs,
)
from transformer_cli.text.sentence_ends import sentence_starts

_MARKUP = re.compile(
    r"""( </?[A-Za-z][^<>\n]*+> | \{\\[^{}]*+\} | [♪♫]++
        | (?:^|(?<=[>}]))(?:[-–—](?!\d)|>>|&gt;&gt;)[ ]*+
        | \n(?=[-–—<♪♫{\[(]|>>|&gt;) | (?<=[.!?…。！？])\n | (?<=[\])])\n(?![a-z]) )""",
    re.VERBOSE | re.MULTILINE,
)
_TAG_NAME = re.compile(r"</?(\w+)")
_VOICE = re.compile(r"<v[ .][^<>]*>")
_NEW_SPEAKER = re.compile(r"[-–—]|>>|&gt;")
_ENDING = re.compile(r"""(?:[.!?…。！？؟।։።]["'”’»«“」』]*|[\])])\Z""")
_WORD = re.compile(r"\w{2,}")
_DOTS = ("...", "…")
_MAX_PAUSE = 3.0  # seconds, inside a sentence
_MAX_FRAGMENTS = 8  # automatic captions have no punctuation


@dataclass(eq=False)
class Fragment:
    """The part of a sentence that is shown at one time."""

    tokens: list[Token]
    start_time: float
    end_time: float
    starts_sentence: bool

    @cached_property
    def text(self) -> str:
        return "".join(token.text for token in self.tokens)


class Run(NamedTuple):
    written: str
    fragments: list[Fragment]


def divided_cues(source: Source, language: str) -> Iterator[tuple[Cue, list[Run | str | Draft]]]:
    """Each cue as runs of prose, and the markup around them."""
    is_vtt, voice, new_speaker = is_webvtt(source), "", True
    for cue in cues(source):
        parts: list[Run | str | Draft] = []
        found = list(runs(_tokens(cue.untimed_text, is_vtt), source))
        length = sum(len(token.text) for part in found if isinstance(part, list) for token in part)
        time, pace = cue.start_time, (cue.end_time - cue.start_time) / max(length, 1)
        for part in found:
            if not isinstance(part, list):
                parts.append(markup := str(part))
                if _VOICE.match(markup):
                    new_speaker, voice = new_speaker or markup != voice, markup
                elif _NEW_SPEAKER.match(markup) or "♪" in markup:
                    new_speaker = True
                continue
            fragments: list[Fragment] = []
            for tokens in _by_sentence(part, language):
                start, time = time, time + pace * sum(len(token.text) for token in tokens)
                fragments.append(Fragment(tokens, start, time, new_speaker or bool(fragments)))
            parts.append(Run("".join(str(token.markup) for token in part), fragments))
            new_speaker = False
        new_speaker |= not length and not cue.echo
        yield cue, parts


def sentences(parts: Iterable[Run | str | Draft], language: str) -> Iterator[list[Fragment]]:
    fragments = [fragment for part in parts if isinstance(part, Run) for fragment in part.fragments]
    words = set(_WORD.findall(" ".join(fragment.text for fragment in fragments)))
    start = 0
    for end, (first, second) in enumerate(pairwise(fragments), 1):
        if end - start == _MAX_FRAGMENTS or not _continues(first, second, language, words):
            yield fragments[start:end]
            start = end
    if fragments:
        yield fragments[start:]


def _continues(first: Fragment, second: Fragment, language: str, words: set[str]) -> bool:
    before, after = first.text, second.text
    if second.starts_sentence or abs(second.start_time - first.end_time) > _MAX_PAUSE:
        return False
    if before.endswith(_DOTS):
        return after.startswith(_DOTS) or after[:1].islower()
    if before.endswith("."):  # perhaps an abbreviation
        before = before[-40:]
        return len(before) + 1 not in sentence_starts(f"{before} {after[:40]}", language)
    if (
        before[-1:].isalpha()
        and (word := _WORD.match(after))
        and word[0].istitle()
        and word[0].lower() in words
    ):
        return False  # the file has this word in lower case too, so the capital starts a sentence
    return not _ENDING.search(before[-5:]) and not after.startswith(("[", "("))


def _tokens(text: str, is_vtt: bool) -> Iterator[Token]:
    for index, part in enumerate(_MARKUP.split(text)):
        if not index % 2:
            yield Token(TEXT, part, on_one_line(html.unescape(part) if is_vtt else part))
        elif (tag := _TAG_NAME.match(part)) and tag[1] not in ("v", "br"):
            yield Token(CLOSE if part[1] == "/" else OPEN, part, "", tag[1].lower())
        else:
            yield Token(BREAK, part)


def _by_sentence(tokens: list[Token], language: str) -> list[list[Token]]:
    divided: list[list[Token]] = [[]]
    for group in outermost(tokens):
        if group[0].kind is not TEXT:
            divided[-1] += group
            continue
        text = group[0].text
        for start, end in pairwise([0, *sentence_starts(text, language), len(text)]):
            if start:
                divided.append([])
            part = text[start:end].rstrip() if end < len(text) else text[start:]
            divided[-1].append(Token(TEXT, part, part))
    return divided
