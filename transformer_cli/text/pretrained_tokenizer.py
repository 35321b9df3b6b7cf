"""A pretrained model's tokenizer, without Transformers, whose import takes seconds.

The model's own segmenter cuts text into pieces, and one table gives their ids.
"""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, Protocol

import regex
import sentencepiece

from transformer_cli.text.direction import Direction
from transformer_cli.text.language_tags import LanguageTags
from transformer_cli.text.normalize import normalize
from transformer_cli.text.placeholders import PLACEHOLDERS
from transformer_cli.text.tokenizer import SpecialTokens

# These models never saw our placeholders, but they carry a name such as X1 to its place.
_STAND_INS = {placeholder: f"X{n}" for n, placeholder in enumerate(PLACEHOLDERS, 1)}
_TO_STAND_INS = str.maketrans(_STAND_INS)
_STAND_IN = regex.compile(rf"X([1-{len(PLACEHOLDERS)}])(?!\d)")

_DIGITS = r"[0-9]{1,4}(?:[.,][0-9]{1,3}){0,2}"
_PLAIN_NUMBER = regex.compile(
    rf"{_DIGITS}(?:[-–/]{_DIGITS})?%? | [$€£]{_DIGITS}(?:m|bn)? | [0-9]{{1,3}}(?:st|nd|rd|th)",
    regex.VERBOSE,
)
_SPACING = regex.compile(r"[\s\p{Cf}]+")
# Their normalisation, NFKC, changes what these mean: 10⁶ becomes 106.
_FLATTENED = regex.compile(r"[\p{dt=super}\p{dt=sub}\p{dt=fraction}\p{dt=circle}\p{dt=font}]")


class Segmenter(Protocol):
    def split(self, text: str) -> list[str]:
        """Text for which there is no piece comes as it is."""

    def join(self, pieces: list[str]) -> str: ...


class SentencePieceSegmenter:
    def __init__(self, serialized: bytes) -> None:
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=serialized)

    def split(self, text: str) -> list[str]:
        return list(self._processor.encode(text, out_type=str))

    def join(self, pieces: list[str]) -> str:
        # Marian writes its source side's pieces too, which this side returns as they are.
        return str(self._processor.decode_pieces(pieces)).replace("▁", " ")


class TokenizersSegmenter:
    def __init__(self, serialized: bytes) -> None:
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_buffer(serialized)

    def split(self, text: str) -> list[str]:
        found = self._tokenizer.encode(text, add_special_tokens=False)
        pieces: list[str] = found.tokens
        if "<unk>" not in pieces:
            return pieces
        places = zip(pieces, found.offsets, strict=True)
        return [text[start:end] if piece == "<unk>" else piece for piece, (start, end) in places]

    def join(self, pieces: list[str]) -> str:
        return str(self._tokenizer.decoder.decode(pieces))


_SEGMENTERS: dict[str, Callable[[bytes], Segmenter]] = {
    "sentencepiece": SentencePieceSegmenter,
    "tokenizers": TokenizersSegmenter,
}


class PretrainedTokenizer:
    copies_words = True

    def __init__(self, record: dict[str, Any], segmenters: Sequence[bytes]) -> None:
        """`segmenters` are the source's and, if it has its own, the target's."""
        loaded = [_SEGMENTERS[record["segmenter"]](serialized) for serialized in segmenters]
        self._source, self._target = loaded[0], loaded[-1]
        self.source_pieces = self.target_pieces = list[str](record["pieces"])
        self.specials = SpecialTokens(record["start"], record["end"], tuple(record["suppressed"]))
        self.max_tokens: int = record["max_tokens"]
        self.tags = LanguageTags.from_json(record["tags"])
        self._tags_of = cache(self.tags.of)
        self._unknown: int = record["unknown"]
        # A user's text is only ever text, even if it reads `</s>`.
        reserved = {self.specials.end, *self.specials.suppressed}
        self._ids = {piece: i for i, piece in enumerate(self.source_pieces) if i not in reserved}

    def encode_sources(self, sentences: Iterable[str], direction: Direction) -> list[list[int]]:
        source, target = self._tags_of(direction)
        before = source.before_source + target.before_source
        after = [self.specials.end, *source.after_source]
        return [before + self._encode(sentence, self._source) + after for sentence in sentences]

    def encode_targets(self, sentences: Iterable[str], direction: Direction) -> list[list[int]]:
        """Without unknown tokens, which a model must not learn to write."""
        prefix, end = self.target_prefix(direction), self.specials.end
        encoded = (self._encode(sentence, self._target) for sentence in sentences)
        return [[*prefix, *(i for i in ids if i != self._unknown), end] for ids in encoded]

    def target_prefix(self, direction: Direction) -> tuple[int, ...]:
        return tuple(self._tags_of(direction)[1].before_target)

    def decode(self, targets: list[list[int]]) -> list[str]:
        texts = (self._spell(ids, self._target) for ids in targets)
        return [
            normalize(_STAND_IN.sub(lambda found: PLACEHOLDERS[int(found[1]) - 1], text))
            for text in texts
        ]

    def can_spell(self, text: str) -> bool:
        text = _SPACING.sub(" ", text.translate(_TO_STAND_INS))
        ids = self._encode(text, self._source)
        spelt = self._spell(ids, self._source)
        return self._unknown not in ids and _essence(spelt) == _essence(text)

    def knows_number(self, number: str) -> bool:
        """It tells a date from an amount, which it cannot from X1. What it writes is checked."""
        return bool(_PLAIN_NUMBER.fullmatch(number)) and self.can_spell(number)

    def lacks(self, character: str) -> bool:
        """Whether a token for it would be used: normalisation leaves it, and it has none."""
        is_left = character.isprintable() and unicodedata.is_normalized("NFKC", character)
        return is_left and self._unknown in self._encode(character, self._target)

    def _encode(self, text: str, segmenter: Segmenter) -> list[int]:
        ids = []
        for piece in segmenter.split(text.translate(_TO_STAND_INS)):
            if piece in self._ids:
                ids.append(self._ids[piece])
            else:  # characters that were added to the table are unknown to the segmenter
                ids += [self._ids.get(character, self._unknown) for character in piece]
        return ids

    def _spell(self, ids: list[int], segmenter: Segmenter) -> str:
        return segmenter.join([self.target_pieces[token] for token in ids])


def _essence(text: str) -> tuple[str, list[str]]:
    """All of a text that must come through."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", text)), _FLATTENED.findall(text)
