"""Text to token ids and back. Only a tokenizer knows which ids are special, and where they go."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

from transformer_cli.text import vocabulary
from transformer_cli.text.direction import Direction
from transformer_cli.text.vocabulary import Vocabulary

MAX_TOKENS = 1024  # in one sentence
_NO_REAL_PIECE = re.compile("<unk>|<0x..>")


class SpecialTokens(NamedTuple):
    start: int  # what the decoder reads first
    end: int  # what it writes last
    suppressed: tuple[int, ...]  # what it must never write


class Tokenizer(Protocol):
    @property
    def specials(self) -> SpecialTokens: ...

    @property
    def max_tokens(self) -> int:
        """The most that a source or a target may have."""

    @property
    def copies_words(self) -> bool:
        """Whether the model itself carries over a name or an acronym that it can spell."""

    @property
    def source_pieces(self) -> list[str]:
        """Every token's name, by id."""

    @property
    def target_pieces(self) -> list[str]: ...

    def encode_sources(self, sentences: Iterable[str], direction: Direction) -> list[list[int]]:
        """What the encoder reads, with whatever marks the end and the direction."""

    def encode_targets(self, sentences: Iterable[str], direction: Direction) -> list[list[int]]:
        """What the decoder is to write, with the target prefix and the end token."""

    def target_prefix(self, direction: Direction) -> tuple[int, ...]:
        """What every translation must begin with, such as its language's tag."""

    def decode(self, targets: list[list[int]]) -> list[str]: ...

    def can_spell(self, text: str) -> bool:
        """Whether the source vocabulary has real pieces for all of this text."""

    def knows_number(self, number: str) -> bool:
        """Whether a model without word statistics does better with it than with a placeholder."""


def first_tags(direction: Direction) -> dict[str, int]:
    """Every vocabulary has these two. Each further language needs an entry of its own."""
    return {direction.target: vocabulary.END, direction.source: vocabulary.REVERSE}


class SentencePieceTokenizer:
    """Our own models' tokenizer. A source ends in a tag, which names the language wanted."""

    max_tokens = MAX_TOKENS
    copies_words = False
    specials = SpecialTokens(
        vocabulary.START,
        vocabulary.END,
        (vocabulary.PAD, vocabulary.UNKNOWN, vocabulary.START, vocabulary.REVERSE),
    )

    def __init__(self, source: Vocabulary, target: Vocabulary, tags: Mapping[str, int]) -> None:
        """A shared vocabulary is given twice."""
        self.source, self.target = source, target
        self.source_pieces, self.target_pieces = source.pieces, target.pieces
        self.tags = dict(tags)
        if source is target:
            added = (tag for tag in tags.values() if tag > vocabulary.REVERSE)
            self.specials = self.specials._replace(suppressed=(*self.specials.suppressed, *added))

    @property
    def sizes(self) -> tuple[int, int | None]:
        """As `Transformer` takes them."""
        return len(self.source), None if self.source is self.target else len(self.target)

    def encode_sources(self, sentences: Iterable[str], direction: Direction) -> list[list[int]]:
        tag = self.tags[direction.target]
        return [[*self.source.encode(sentence), tag] for sentence in sentences]

    def encode_targets(self, sentences: Iterable[str], direction: Direction) -> list[list[int]]:
        return [[*self.target.encode(sentence), vocabulary.END] for sentence in sentences]

    def target_prefix(self, direction: Direction) -> tuple[int, ...]:
        return ()

    def decode(self, targets: list[list[int]]) -> list[str]:
        return self.target.decode(targets)

    def knows_number(self, number: str) -> bool:
        return False

    def can_spell(self, text: str) -> bool:
        pieces = (self.source_pieces[token] for token in self.source.encode(text))
        return not any(map(_NO_REAL_PIECE.fullmatch, pieces))
