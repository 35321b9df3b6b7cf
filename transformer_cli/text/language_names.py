"""Tell which language a label such as `EN-US`, `deu`, `German` or `text_de` names."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

_KINDS_OF_TEXT = "sentence|text|translation|word|phrase|term|meaning|label|string"
_FILLER = f"(?:{_KINDS_OF_TEXT})s?|source|target|src|tgt|trg"
_GAP = r"(?:[ ./_-]+|(?-i:(?<=[a-z])(?=[A-Z])))"
_FILLER_WORDS = re.compile(rf"^(?:(?:{_FILLER}){_GAP})+|(?:{_GAP}(?:{_FILLER}))+$", re.IGNORECASE)
_LANGUAGE_AND_VARIANT = re.compile(r"(.+?)((?:[-_][a-z0-9]{2,4})*| ?\(.+\))")
_PLAIN_CODE = re.compile(r"[a-z]{2}(?:[-_][a-z0-9]{2,4})*")


class Language(NamedTuple):
    code: str
    variant: str  # region or script; may be empty

    @property
    def tag(self) -> str:
        """In BCP 47's spelling: `pt-BR`, `zh-Hant`."""
        parts = (p.title() if len(p) == 4 else p.upper() for p in self.variant.split("-"))
        return "-".join([self.code, *filter(None, parts)])

    def overlaps(self, other: "Language") -> bool:
        """`pt` overlaps `pt-BR`, but `pt-PT` does not."""
        shorter, longer = sorted((self.variant, other.variant), key=len)
        return self.code == other.code and shorter in longer


def fold(label: str) -> str:
    """The form in which labels are compared."""
    return unicodedata.normalize("NFC", label).strip().casefold()


def language_code(name: str) -> str:
    """`de-AT`, `deu` and `German` all give `de`. An unknown name gives itself, folded."""
    if _PLAIN_CODE.fullmatch(folded := fold(name)):  # the usual case is spared Babel's import
        return folded[:2]
    return LanguageNames().parse(name).code


class LanguageNames:
    """Knows languages by code, and by their names in English and in the given languages."""

    def __init__(self, *languages: str) -> None:
        self._codes = _codes_by_name("en")
        own = [self.parse(language).code for language in languages]
        for code in own:
            self._codes = _codes_by_name(code) | self._codes

    def parse(self, label: str) -> Language:
        """An unknown label stands for itself, so that any two names can serve as languages."""
        label = fold(_FILLER_WORDS.sub("", label.strip()))
        if label.startswith("(") and label.endswith(")"):
            label = label[1:-1]
        parts = _LANGUAGE_AND_VARIANT.fullmatch(label)
        if not parts or parts[1] not in self._codes:
            return Language(self._codes.get(label, label), "")
        return Language(self._codes[parts[1]], parts[2].strip(" -_()").replace("_", "-"))

    def is_major(self, language: Language) -> bool:
        """Whether it has a two-letter code. Many longer codes are everyday words as well."""
        return len(language.code) == 2 and language.code in self._codes


@cache
def _codes_by_name(spoken: str) -> dict[str, str]:
    from babel import Locale, localedata
    from babel.core import get_global

    if not localedata.exists(spoken):
        return {}
    names = {code: name for code, name in Locale(spoken).languages.items() if "_" not in code}
    aliases = {
        alias: code.partition("_")[0] for alias, code in get_global("language_aliases").items()
    }
    return (
        aliases
        | {fold(name): code for code, name in names.items()}
        | {code: code for code in names}
    )
