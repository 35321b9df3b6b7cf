"""Which words and symbols a model knows.

Its corpus's statistics say. For a model that has none, its vocabulary is the evidence.
"""

from functools import cached_property, lru_cache

from transformer_cli.text.direction import Direction
from transformer_cli.text.normalize import TYPOGRAPHIC
from transformer_cli.text.tokenizer import Tokenizer
from transformer_cli.text.word_statistics import Context, WordStatistics

_WORDS_REMEMBERED = 2**16
# Users' text has more names than most corpora, and a name lost is worse than a noun left as it is.
_LEAST_LOG_ODDS_OF_A_NAME = -2.75


class Familiarity:
    def __init__(
        self, tokenizer: Tokenizer, direction: Direction, statistics: WordStatistics | None
    ) -> None:
        self.statistics, self.copies_words = statistics, tokenizer.copies_words
        self._tokenizer, self._direction = tokenizer, direction
        self.can_spell = lru_cache(_WORDS_REMEMBERED)(tokenizer.can_spell)
        self.usual_form = lru_cache(_WORDS_REMEMBERED)(self._usual_form)

    def knows(self, word: str) -> bool:
        """Whether the model knows the word in this very letter case."""
        if self.statistics:
            return word in self.statistics.forms
        return self.usual_form(word) == word

    def is_common(self, word: str) -> bool:
        """Whether it is a known word that needs no capital."""
        return (self.usual_form(word) or "").islower()

    def knows_number(self, number: str) -> bool:
        return (self.statistics or self._tokenizer).knows_number(number)

    def knows_symbol(self, symbol: str) -> bool:
        symbol = self.plain_form(symbol)
        return self.can_spell(symbol) and (not self.statistics or self.knows(symbol))

    def is_name(self, context: Context) -> bool:
        """Whether to copy a capitalised word that the model does not know."""
        if not self.statistics:
            return False
        if context.word in self._names:
            return True
        if self._is_one_token(context.word):  # a small corpus is learnt by heart
            return False
        return self.statistics.log_odds_of_name(context) > _LEAST_LOG_ODDS_OF_A_NAME

    def plain_form(self, mark: str) -> str:
        """A typographic mark as the model knows it best. Our own learn from plain ones only."""
        plain = TYPOGRAPHIC.get(mark, mark)
        if self.statistics or plain == mark or not self.can_spell(mark):
            return plain
        return min(plain, mark, key=lambda form: (not self.can_spell(form), self._cost(f"a{form}")))

    def shortest_form(self, word: str) -> str:
        """In lower case or with a capital, whichever takes fewer tokens."""
        forms = word.capitalize(), word.lower()
        if len(word) == 1:
            return min(forms, key=self._cost)
        return min(forms if self.statistics else forms[::-1], key=lambda form: self._cost(form)[0])

    def _usual_form(self, word: str) -> str | None:
        if self.statistics:
            return self.statistics.usual_forms.get(word.casefold())
        form = self.shortest_form(word)
        return form if self._is_one_token(form) else None

    def _is_one_token(self, word: str) -> bool:
        return self._cost(word)[0] == self._cost("")[0] + 1

    def _cost(self, text: str) -> tuple[int, int]:
        """Its tokens' number and ids. A commoner token has a lower id."""
        [ids] = self._tokenizer.encode_sources([text], self._direction)
        return len(ids), sum(ids)

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.statistics.names if self.statistics else ())
