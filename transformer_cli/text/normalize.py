"""The one form in which all text reaches the vocabulary and the scores."""

import re
import unicodedata

Pair = tuple[str, str]

# Not \s: a no-break space means something in French and in numbers.
_SPACES = re.compile(r"[ \t-\r\x1c-\x1e\x85\u2028\u2029]+")
_INVISIBLE = str.maketrans("\u00a0\u202f\u2009\u3000", "    ", "\u00ad\u200b\u2060\ufeff")


def normalize(text: str) -> str:
    """Compose accents (NFC) and turn each run of spaces or line breaks into one space."""
    if "  " in text or not text.isprintable():
        text = _SPACES.sub(" ", text)
    return unicodedata.normalize("NFC", text.strip(" "))


def as_input(sentence: str) -> str:
    """A normalised sentence without the invisible differences that would only confuse a model."""
    return sentence if sentence.isprintable() else normalize(sentence.translate(_INVISIBLE))
