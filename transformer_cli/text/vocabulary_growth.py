"""Adding to a vocabulary. Its entries keep their ids, so a model's weights still fit."""

from collections.abc import Iterable
from typing import Any

from transformer_cli.text.vocabulary import Vocabulary


def with_control_symbols(vocabulary: Vocabulary, symbols: Iterable[str]) -> Vocabulary:
    """No text is ever spelt with these."""
    model = vocabulary.as_message()
    for symbol in symbols:
        model.pieces.add(piece=symbol, type=model.SentencePiece.CONTROL)
    return Vocabulary(model.SerializeToString())


def with_pieces_of(vocabulary: Vocabulary, other: Vocabulary, words: Iterable[str]) -> Vocabulary:
    """Adds those of the other's pieces that leave the spelling of these words as it is."""
    model, known = vocabulary.as_message(), "".join(f"▁{word}" for word in words)
    taken = set(vocabulary.pieces)
    # BPE merges in the order of the scores, and the new merges come last.
    is_bpe = model.trainer_spec.model_type == model.trainer_spec.BPE
    shift = min(entry.score for entry in model.pieces) - 1 if is_bpe else 0.0
    entry: Any
    for entry in other.as_message().pieces:
        if entry.type == entry.NORMAL and entry.piece not in taken and entry.piece not in known:
            model.pieces.add(piece=entry.piece, score=entry.score + shift)
    return Vocabulary(model.SerializeToString())
