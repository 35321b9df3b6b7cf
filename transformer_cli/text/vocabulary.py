"""Text to token ids and back, with SentencePiece."""

import io
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import sentencepiece

from transformer_cli.errors import ConfigError
from transformer_cli.text.normalize import normalize
from transformer_cli.text.spans import PLACEHOLDERS

if TYPE_CHECKING:
    import regex

    from transformer_cli.config import VocabConfig

# A source ends in EOS, or in REVERSE to ask a two-way model for the opposite direction.
PAD, UNKNOWN, BOS, EOS, REVERSE = range(5)
NEVER_WRITTEN = [PAD, UNKNOWN, BOS, REVERSE]
MAX_TOKENS = 1024  # in one sentence

GLUE = "\ufde0"  # in a word vocabulary: this punctuation mark touched its neighbour
_PUNCTUATION = rf"((?<! ))?([\p{{P}}\p{{S}}{PLACEHOLDERS}])((?! ))?"
_TOO_SMALL = "vocab.size {} cannot hold this corpus's characters; raise it to at least {}"


class Vocabulary:
    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=serialized)
        self.whole_words = self._processor.piece_to_id("<0x00>") == UNKNOWN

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
                bos_id=BOS,
                eos_id=EOS,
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
        return int(self._processor.get_piece_size())

    def pieces(self, ids: Iterable[int]) -> list[str]:
        return list(self._processor.id_to_piece(list(ids)))

    def encode(self, sentences: Sequence[str]) -> list[list[int]]:
        """The ids of normalised sentences, without BOS or EOS."""
        return list(self._processor.encode([_escape(s, self.whole_words) for s in sentences]))

    def encode_one(self, text: str) -> list[int]:
        """The same for one text, without the threads that `encode` starts."""
        return list(self._processor.encode(_escape(text, self.whole_words)))

    def decode(self, sentences: list[list[int]]) -> list[str]:
        texts = self._processor.decode(sentences) if sentences else []
        return [normalize(_unescape(text, self.whole_words)) for text in texts]


class Vocabularies(NamedTuple):
    """The same object twice when the vocabulary is shared."""

    source: Vocabulary
    target: Vocabulary

    @property
    def sizes(self) -> tuple[int, int | None]:
        return len(self.source), None if self.source is self.target else len(self.target)


def _escape(text: str, whole_words: bool) -> str:
    if whole_words:
        import regex

        text = regex.sub(_PUNCTUATION, _split_off, f" {text} ")
    # SentencePiece reads ▁ as a space. A normalised sentence has no newline, so that can stand in.
    return text.replace("▁", "\n")


def _split_off(mark: "regex.Match[str]") -> str:
    before, after = ("" if mark[side] is None else GLUE for side in (1, 3))
    return f" {before}{mark[2]}{after} "


def _unescape(text: str, whole_words: bool) -> str:
    if whole_words:
        text = re.sub(f" ?{GLUE} ?", "", text)
    return text.replace("\n", "▁")
