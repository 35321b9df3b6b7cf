"""The one form in which all text reaches the vocabulary and the scores."""

import re
import unicodedata

Pair = tuple[str, str]

# Not \s: a no-break space means something in French and in numbers.
_SPACES = re.compile(r"[ \t-\r\x1c-\x1e\x85\u2028\u2029]+")


def normalize(text: str) -> str:
    """Compose accents (NFC) and turn each run of spaces or line breaks into one space."""
    if "  " in text or not text.isprintable():
        text = _SPACES.sub(" ", text)
    return unicodedata.normalize("NFC", text.strip(" "))
