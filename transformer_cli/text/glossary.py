"""Terms whose translation the user has fixed. They travel in placeholders, as other spans do."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import regex

from transformer_cli.text.normalize import normalize
from transformer_cli.text.placeholders import Protected
from transformer_cli.text.scripts import WORD_CHARACTER

_TERM_START = regex.compile(rf"{WORD_CHARACTER.pattern}+|\S")
_IN_NUMBER = regex.compile(r"(?<=\d)[.,:]\d|(?<=\d[.,:])\d")
_PLAIN = str.maketrans("\u00a0\u202f’", "  '")


class Glossary:
    """Matches whole words in any letter case, except that a term in capitals (IT) needs them."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        self._exact = {
            normalize(term).translate(_PLAIN): normalize(output) for term, output in terms.items()
        }
        self._folded = {t.lower(): output for t, output in self._exact.items() if not t.isupper()}
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by a term's first word
        for term in self._exact:
            if first := _TERM_START.match(term):
                self._lengths[first[0].lower()].add(len(term))

    def find(self, text: str) -> Iterator[Protected]:
        text = text.translate(_PLAIN)
        for word in _TERM_START.finditer(text):
            for length in self._lengths.get(word[0].lower(), ()):
                start, end = word.start(), word.start() + length
                term = text[start:end]
                output = self._exact.get(term) or self._folded.get(term.lower())
                mid_word = WORD_CHARACTER.match(term[-1]) and WORD_CHARACTER.match(text, end)
                mid_number = any(_IN_NUMBER.match(text, place) for place in (start, end))
                if output and len(term) == length and not (mid_word or mid_number):
                    yield Protected(start, end, output)
