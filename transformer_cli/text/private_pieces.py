"""Keeps a corpus's sentences out of its vocabulary, which is shared with the model.

A small corpus runs out of common pieces, and SentencePiece goes on with whatever is left: names,
and in a script without spaces, whole sentences.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

from transformer_cli.text.vocabulary import Vocabulary


def without_private_pieces(vocabulary: Vocabulary, sentences: Iterable[str]) -> Vocabulary:
    """Less each piece of several characters that just one of these sentences has, in any case."""
    if vocabulary.whole_words:  # it could not spell the words that it lost
        return vocabulary
    model, words = vocabulary.as_message(), _Words(sentences)
    for i, entry in reversed(list(enumerate(model.pieces))):
        is_learnt = entry.type == entry.NORMAL and len(entry.piece.lstrip("▁")) > 1
        if is_learnt and words.one_sentence_has(entry.piece.casefold()):
            del model.pieces[i]
    return Vocabulary(model.SerializeToString())


class _Words:
    """No piece spans a space, so it is enough to search each distinct word once."""

    def __init__(self, sentences: Iterable[str]) -> None:
        split = [set(text.split(" ")) for text in dict.fromkeys(map(str.casefold, sentences))]
        counts = Counter(chain.from_iterable(split))
        lone = {word for word, count in counts.items() if count == 1}
        self._shared = _marked(word for word, count in counts.most_common() if count > 1)
        # A tab, which no sentence has, ends each sentence's own words.
        self._lone = "".join(f"{_marked(own)}\t" for words in split if (own := words & lone))

    def one_sentence_has(self, piece: str) -> bool:
        if piece in self._shared or (first := self._lone.find(piece)) < 0:
            return False
        return self._lone.rfind(piece) < self._lone.index("\t", first)


def _marked(words: Iterable[str]) -> str:
    return "".join(f"▁{word}" for word in words)
