"""What we need to know of writing systems, as classes for the `regex` module."""

import regex

HAN = r"\p{Han}"
KANA = r"\p{Hiragana}\p{Katakana}ー"
HANGUL = r"\p{Hangul}"
SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}"
WIDE_PUNCTUATION = r"\p{InCJKSymbolsAndPunctuation}\p{InHalfwidthAndFullwidthForms}・"
UNSPACED = HAN + KANA + SOUTHEAST_ASIAN + WIDE_PUNCTUATION  # written without spaces between words

STOPS = ".!?。！？"

LETTER = regex.compile(r"\p{L}")
WORD_CHARACTER = regex.compile(rf"[^\W{UNSPACED}]")  # in a script where spaces part the words

_IDEOGRAPH = regex.compile(HAN)
_SYLLABLE = regex.compile(f"[{KANA}{HANGUL}]")


def length(sentence: str) -> int:
    """Length in letters; an ideograph says as much as three, a kana or Hangul syllable as two."""
    if sentence.isascii() or len(sentence.encode("latin-1", "ignore")) == len(sentence):
        return len(sentence)
    return len(sentence) + 2 * len(_IDEOGRAPH.findall(sentence)) + len(_SYLLABLE.findall(sentence))
