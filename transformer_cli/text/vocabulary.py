"""One SentencePiece vocabulary: learning it, and spelling text with it."""

import io
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import regex
import sentencepiece

from transformer_cli.errors import ConfigError
from transformer_cli.text.normalize import normalize
from transformer_cli.text.placeholders import PLACEHOLDERS

if TYPE_CHECKING:
    from transformer_cli.config import VocabConfig

PAD, UNKNOWN, START, END, REVERSE = range(5)

_WORDS_REMEMBERED = 2**17
GLUE = "\ufde0"  # in a word vocabulary: this punctuation mark touched its neighbour
_PUNCTUATION = rf"((?<! ))?([\p{{P}}\p{{S}}{PLACEHOLDERS}])((?! ))?"
_TOO_SMALL = "vocab.size {} cannot hold this corpus's characters; raise it to at least {}"


class Vocabulary:
    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=serialized)
        self.pieces: list[str] = self._processor.id_to_piece(list(range(len(self._processor))))
        if not self.pieces:
            raise ValueError("an empty vocabulary")
        self.whole_words = self._processor.piece_to_id("<0x00>") == UNKNOWN
        self._look_up = lru_cache(_WORDS_REMEMBERED)(self._encode)

    @classmethod
    def train(cls, sentences: Iterable[str], config: "VocabConfig") -> Self:
        whole_words = config.type == "word"
        reserved = REVERSE + 1 + (0 if whole_words else 256 + len(PLACEHOLDERS))
        if config.size <= reserved:
            raise ConfigError(_TOO_SMALL.format(config.size, reserved + 100))
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=(_escape(sentence, whole_words) for sentence in sentences),
                model_writer=model,
                model_type=config.type,
                vocab_size=config.size,
                hard_vocab_limit=False,
                normalization_rule_name="identity",  # the default would turn 10⁶ into 106
                byte_fallback=not whole_words,
                character_coverage=1.0 if whole_words else 0.9999,
                max_sentence_length=1 << 20,
                pad_id=PAD,
                unk_id=UNKNOWN,
                bos_id=START,
                eos_id=END,
                control_symbols=["<reverse>"],
                user_defined_symbols=[] if whole_words else list(PLACEHOLDERS),
                num_threads=4,  # fixed, because unigram ids change with it
                minloglevel=2,
            )
        except RuntimeError as error:
            if needed := re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error)):
                raise ConfigError(_TOO_SMALL.format(config.size, needed[1])) from error
            raise
        return cls(model.getvalue())

    def __len__(self) -> int:
        return len(self.pieces)

    def as_message(self) -> Any:
        """SentencePiece's own description of it, to be changed and serialised again."""
        from sentencepiece import sentencepiece_model_pb2

        return sentencepiece_model_pb2.ModelProto.FromString(self.serialized)  # type: ignore[attr-defined]

    def encode(self, sentence: str) -> Iterable[int]:
        """A normalised sentence's ids. No token spans a space, so words can be looked up."""
        if self.whole_words:  # there a run of unknown words is one token
            return self._encode(sentence)
        return chain.from_iterable(map(self._look_up, sentence.split(" ")))

    def decode(self, sentences: list[list[int]]) -> list[str]:
        texts = self._processor.decode(sentences, num_threads=1) if sentences else []
        return [normalize(_unescape(text, self.whole_words)) for text in texts]

    def _encode(self, text: str) -> tuple[int, ...]:
        return tuple(self._processor.encode(_escape(text, self.whole_words)))


def _escape(text: str, whole_words: bool) -> str:
    if whole_words:
        text = regex.sub(_PUNCTUATION, _split_off, f" {text} ")
    # SentencePiece reads ▁ as a space. A normalised sentence has no newline, so that can stand in.
    return text.replace("▁", "\n")


def _split_off(mark: regex.Match[str]) -> str:
    before, after = ("" if mark[side] is None else GLUE for side in (1, 3))
    return f" {before}{mark[2]}{after} "


def _unescape(text: str, whole_words: bool) -> str:
    if whole_words:
        text = re.sub(f" ?{GLUE} ?", "", text)
    return text.replace("\n", "▁")
