"""Numbers, written as the target language writes them, so that they keep their value."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from transformer_cli.text.direction import Direction
from transformer_cli.text.language_names import language_code
from transformer_cli.text.placeholders import Protected
from transformer_cli.text.verbatim import RAISED

_SPACE = "[ \u00a0\u202f]"
_DIGIT = re.compile(rf"[\d{RAISED}]")
_DIGITS = re.compile(r"\d+")
_NUMBER = re.compile(
    rf"""(?=[-+−.<>≤≥≈~±$€£¥\d{RAISED}])
    (?: (?P<hour>1[0-2]|0?[1-9]) (?:[:.](?P<minute>[0-5]\d))? {_SPACE}?
        (?P<half>[AaPp]) (?: \.{_SPACE}?[Mm](?:\.(?!$))? | [Mm]\b )
      | (?P<rank>\d++) (?i:st|nd|rd|th)\b
      | (?: (?:[<>]=?|[≤≥≈~±]){_SPACE}? )? (?:(?<![^\s(])[-+−])? [$€£¥]?
        (?: \d{{1,3}}(?:{_SPACE}\d{{3}}(?!\d))++ | (?<![\w.])\.\d++ | [\d{RAISED}]++ )
        (?:[.,:/–-]\d++)*+ [{RAISED}]*+ (?:{_SPACE}?(?:[%€£](?![A-Za-z\d(])|°[CF]?))? )""",
    re.VERBOSE,
)
WITH_SEPARATORS = re.compile(r"\d*+(?:[.,]\d++)++")
_IP_ADDRESS = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)(?:\.|$)){4}")
# After such a word, or after a name, a point parts a label's levels: section 2.3, Python 3.11.
_LABEL_WORD = re.compile(
    r"(?i)(versions?|ver|v|releases?|(sub)?sections?|sec|chapters?|paragraphs?|para|articles?|art"
    r"|clauses?|rules?|steps?|items?|figures?|fig|tables?|appendix|annex|exercises?|no|§+)\.?"
)
_WORD_BEFORE = re.compile(r"([^\s\d(]+)\s?(?:[\d.]+(?:,|\sand|\sor|\sto)\s)?\Z")
_CURRENCY = re.compile("USD|EUR|GBP|CHF|CAD|AUD")
_HEADING = re.compile(r"[\d.]+\s+[A-Z]")
_ORDINAL_ENDINGS = (
    dict.fromkeys("cs da de et fi hr hu is lv nb nn no pl sk sl sr tr".split(), ".")  # noqa: SIM905
    | dict.fromkeys(["es", "it", "pt"], "º")
    | dict.fromkeys(["fr", "nl"], "e")
)

WordTest = Callable[[str], bool]


class _Conventions(NamedTuple):
    decimal: str
    group: str
    counts_24_hours: bool


def find_numbers(
    text: str, direction: Direction, is_common: WordTest = str.islower
) -> list[Protected]:
    """`is_common` tells an ordinary word with a capital from a name."""
    if not _DIGIT.search(text):
        return []
    return [
        Protected(*match.span(), _written(match, direction, is_common), "number")
        for match in _NUMBER.finditer(text)
    ]


def values(text: str) -> list[str]:
    """Each run of digits, in whatever script, in ASCII."""
    return ["".join(str(unicodedata.digit(c)) for c in run) for run in _DIGITS.findall(text)]


def ordinal_ending(digits: str, language: str) -> str:
    if (code := language_code(language)) != "en":
        return _ORDINAL_ENDINGS.get(code, "")
    is_teen = digits[-2:-1] == "1"
    return "th" if is_teen else {"1": "st", "2": "nd", "3": "rd"}.get(digits[-1], "th")


def _written(match: re.Match[str], direction: Direction, is_common: WordTest) -> str:
    if match["rank"]:
        return match["rank"] + ordinal_ending(match["rank"], direction.target)
    if not match["half"] and "." not in match[0] and "," not in match[0]:
        return match[0]
    ours, theirs = map(_conventions, direction)
    if not (ours and theirs):
        return match[0]
    if match["half"]:
        hour = int(match["hour"]) % 12 + 12 * (match["half"] in "Pp")
        return f"{hour}:{match['minute'] or '00'}" if theirs.counts_24_hours else match[0]
    if _is_label(match, is_common):
        return match[0]
    return WITH_SEPARATORS.sub(lambda number: _localized(number[0], ours, theirs), match[0])


def _is_label(match: re.Match[str], is_common: WordTest) -> bool:
    text, number = match.string, match[0]
    if not re.fullmatch(r"\d+(?:\.\d+)+", number):
        return False
    if _IP_ADDRESS.fullmatch(number):
        return True
    is_risky = len(number.rpartition(".")[2]) == 3  # left alone, it might be read 1,000 times off
    if match.start() == 0:
        return not is_risky and bool(_HEADING.match(text))
    before = _WORD_BEFORE.search(text, max(0, match.start() - 40), match.start())
    if not before or _CURRENCY.fullmatch(word := before[1]):
        return False
    follows_name = word.isalpha() and not word.islower() and not is_common(word)
    return bool(_LABEL_WORD.fullmatch(word)) or (follows_name and not is_risky)


def _localized(number: str, ours: _Conventions, theirs: _Conventions) -> str:
    """A number that is not well formed in its own language is a date or a list, and stays."""
    group, decimal = re.escape(ours.group), re.escape(ours.decimal)
    grouped = rf"[^\D0]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}"
    if not re.fullmatch(rf"(?:{grouped}|\d*)(?:{decimal}\d+)?", number):
        return number
    return number.translate({ord(ours.group): theirs.group, ord(ours.decimal): theirs.decimal})


@cache
def _conventions(language: str) -> _Conventions | None:
    from babel import Locale, localedata, numbers

    code, region = language_code(language), re.split("[-_]", language)[-1].upper()
    if not (name := next(filter(localedata.exists, [f"{code}_{region}", code]), None)):
        return None
    locale = Locale.parse(name)
    return _Conventions(
        numbers.get_decimal_symbol(locale),
        numbers.get_group_symbol(locale),
        "H" in locale.time_formats["short"].pattern,
    )
