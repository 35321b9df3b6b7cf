"""English-German pairs, as text for us and as pieces for the peers."""

from collections.abc import Iterable
from pathlib import Path

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from benchmarks.files import read_lines, write_lines

VOCAB_SIZE = 8000
LANGUAGES = ("en", "de")

Pair = tuple[str, str]


def read_pairs(stem: Path) -> list[Pair]:
    """Read `stem.en.gz` and `stem.de.gz`."""
    sources, targets = (read_lines(Path(f"{stem}.{language}.gz")) for language in LANGUAGES)
    return list(zip(sources, targets, strict=True))


def write_pairs(stem: Path, pairs: list[Pair]) -> list[str]:
    """Write `stem.en` and `stem.de`, and return their paths."""
    return [
        str(write_lines(Path(f"{stem}.{language}"), (pair[side] for pair in pairs)))
        for side, language in enumerate(LANGUAGES)
    ]


def lengths(pair: Pair) -> tuple[int, int]:
    """Words or pieces on each side, without end-of-sentence."""
    return len(pair[0].split()), len(pair[1].split())


class Vocabulary:
    """A SentencePiece model that turns text into space-separated pieces and back."""

    def __init__(self, file: Path) -> None:
        self.model = SentencePieceProcessor(model_proto=file.read_bytes())

    @classmethod
    def learn(cls, sentences: Iterable[str], size: int, file: Path) -> "Vocabulary":
        with file.open("wb") as writer:
            SentencePieceTrainer.train(
                sentence_iterator=iter(sentences),
                model_writer=writer,
                model_type="bpe",
                vocab_size=size,
                character_coverage=1.0,
                minloglevel=2,
            )
        return cls(file)

    def pieces(self) -> list[str]:
        """Every piece but the special ones, which each toolkit adds under its own names."""
        model = self.model
        ids = (i for i in range(len(model)) if not (model.is_control(i) or model.is_unknown(i)))
        return [model.id_to_piece(i) for i in ids]

    def encode(self, text: str) -> str:
        return " ".join(self.model.encode(text, out_type=str))

    def encode_pairs(self, pairs: list[Pair]) -> list[Pair]:
        return [(self.encode(source), self.encode(target)) for source, target in pairs]

    def decode(self, pieces: str) -> str:
        return self.model.decode(pieces.split())
