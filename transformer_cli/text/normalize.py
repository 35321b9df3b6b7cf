"""The one form in which all text reaches the vocabulary and the scores."""

import re
import unicodedata

import regex

Pair = tuple[str, str]

# Not \s: a no-break space means something in French and in numbers.
_SPACES = re.compile(r"[ \t-\r\x1c-\x1e\x85\u2028\u2029]+")
# Composing takes the square of a cluster's length, and no language piles up this many marks.
_PILE_OF_MARKS = regex.compile(r"(\p{M}{32,}+)")

# Differences that are form, not meaning, and would only confuse a model.
INVISIBLE = dict.fromkeys("\u00a0\u202f\u2009\u3000", " ") | dict.fromkeys(
    "\u00ad\u200b\u2060\ufeff", ""
)
TYPOGRAPHIC = (
    dict.fromkeys("‘’‚", "'") | dict.fromkeys("“”„«»", '"') | {"…": "...", "‑": "-", "‐": "-"}
)
_PLAIN = str.maketrans(INVISIBLE | TYPOGRAPHIC)
_NOT_PLAIN = re.compile(f"[{''.join(INVISIBLE | TYPOGRAPHIC)}]")


def normalize(text: str) -> str:
    """Compose accents (NFC) and turn each run of spaces or line breaks into one space."""
    if "  " in text or not text.isprintable():
        text = _SPACES.sub(" ", text)
    return composed(text.strip(" "))


def composed(text: str) -> str:
    if len(text) < 200 or text.isascii():
        return unicodedata.normalize("NFC", text)
    parts = _PILE_OF_MARKS.split(text)
    parts[::2] = [unicodedata.normalize("NFC", part) for part in parts[::2]]
    return "".join(parts)


def as_input(sentence: str) -> str:
    """A normalised sentence in plain typography, as a model learns to read it."""
    if sentence.isascii() or not _NOT_PLAIN.search(sentence):
        return sentence
    return normalize(sentence.translate(_PLAIN))
