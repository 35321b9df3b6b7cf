"""Numbers, written as the target language writes them, so that they keep their value."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from transformer_cli.text.direction import Direction
from transformer_cli.text.language_names import language_code
from transformer_cli.text.placeholders import Protected
from transformer_cli.text.verbatim import CURRENCY, RAISED

_SPACE = "[ \u00a0\u202f]"
_DIGIT = re.compile(rf"[\d{RAISED}]")
_DIGITS = re.compile(r"\d+")
_ENGLISH_FORMS = rf"""
    (?P<hour>1[0-2]|0?[1-9]) (?:[:.](?P<minute>[0-5]\d))? {_SPACE}?
    (?P<half>[AaPp]) (?: \.{_SPACE}?[Mm](?:\.(?!$))? | [Mm]\b )
  | (?P<rank>\d++) (?i:st|nd|rd|th)\b"""
_QUANTITY = rf"""
    (?: (?:[<>]=?|[≤≥≈~±]){_SPACE}? )? (?:(?<![\w)\]%\ufdd0-])[-+−])? (?:[$€£¥\#]|\b(?:{CURRENCY}))?
    (?: \d{{1,3}}(?:{_SPACE}\d{{3}}(?!\d))++ | (?<![\w.])\.\d++ | [\d{RAISED}]++ )
    (?:[.,:/–x×-]\d++)*+ [{RAISED}]*+
    (?: {_SPACE}?(?:[%€£](?![A-Za-z\d(])|°[CF]?)
      | (?!(?<=\d{{3}}0)(?:s|er)) [A-Za-z]{{1,3}}+[{RAISED}]?+(?![^\W\d]) )?  # $5m, but not 1990s
"""
WITH_SEPARATORS = re.compile(r"\d*+(?:[.,]\d++)++")
_IP_ADDRESS = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)(?:\.|$)){4}")
# After such a word, or after a name, a point parts a label's levels: section 2.3, Python 3.11.
_LABEL_WORD = re.compile(
    r"(?i)(versions?|ver|v|releases?|(sub)?sections?|sec|chapters?|paragraphs?|para|articles?|art"
    r"|clauses?|rules?|steps?|items?|figures?|fig|tables?|appendix|annex|exercises?|no|§+)\.?"
)
_WORD_BEFORE = re.compile(r"([^\s\d(]+)\s?(?:[\d.]+(?:,|\sand|\sor|\sto)\s)?\Z")
_MEASURE = re.compile(
    r"""\s(?: [kcmµn]?[gmlVWs] | mcg | [KMGT]B | h | lbs? | oz | ft | mph | per\s?cent | [mb]illion
      | (?:dollar|euro|pound|time|hour|minute|second|day|year|mile|point|degree)s?
      | (?:kilo|centi|milli)?(?:gram|met(?:re|er)|lit(?:re|er))s? )\b""",
    re.VERBOSE,
)
_CLOCK = re.compile(r"(?<=\b[Aa]t\s)(?:[01]?\d|2[0-3])\.[0-5]\d\b")
_RANGE_BEGUN = re.compile(r"\d\s(?:and|or|to|until)\s\Z")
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
        for match in _pattern(language_code(direction.source) == "en").finditer(text)
    ]


def values(text: str) -> list[str]:
    """Each run of digits, in whatever script, in ASCII."""
    return ["".join(str(unicodedata.digit(c)) for c in run) for run in _DIGITS.findall(text)]


def ordinal_ending(digits: str, language: str) -> str:
    if (code := language_code(language)) != "en":
        return _ORDINAL_ENDINGS.get(code, "")
    is_teen = digits[-2:-1] == "1"
    return "th" if is_teen else {"1": "st", "2": "nd", "3": "rd"}.get(digits[-1], "th")


@cache
def _pattern(is_english: bool) -> re.Pattern[str]:
    forms = f"{_ENGLISH_FORMS}|{_QUANTITY}" if is_english else _QUANTITY
    return re.compile(rf"(?=[-+−.<>≤≥≈~±$€£¥\#ACEGU\d{RAISED}])(?:{forms})", re.VERBOSE)


def _written(match: re.Match[str], direction: Direction, is_common: WordTest) -> str:
    if rank := match.groupdict().get("rank"):
        return rank + ordinal_ending(rank, direction.target)
    half = match.groupdict().get("half")
    if not half and "." not in match[0] and "," not in match[0]:
        return match[0]
    ours, theirs = map(_conventions, direction)
    if not (ours and theirs):
        return match[0]
    if half:
        # In "between 3 and 4 pm", the 3 would be left in the morning.
        ends_range = _RANGE_BEGUN.search(match.string, max(0, match.start() - 9), match.start())
        if ends_range or not theirs.counts_24_hours:
            return match[0]
        return f"{int(match['hour']) % 12 + 12 * (half in 'Pp')}:{match['minute'] or '00'}"
    if _is_label(match, is_common):
        return match[0]
    return WITH_SEPARATORS.sub(lambda number: _localized(number[0], ours, theirs), match[0])


def _is_label(match: re.Match[str], is_common: WordTest) -> bool:
    text, number = match.string, match[0]
    if not re.fullmatch(r"\d+(?:\.\d+)+", number):
        return False
    if _IP_ADDRESS.fullmatch(number):
        return True
    # Left alone, three decimals might be read 1,000 times off.
    if len(number.rpartition(".")[2]) == 3 or _MEASURE.match(text, match.end()):
        return False
    if match.start() == 0:
        return bool(_HEADING.match(text))
    before = _WORD_BEFORE.search(text, max(0, match.start() - 40), match.start())
    if not before or re.fullmatch(CURRENCY, word := before[1]):
        return False
    follows_name = word.isalpha() and not word.islower() and not is_common(word)
    return follows_name or bool(_LABEL_WORD.fullmatch(word) or _CLOCK.match(text, match.start()))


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
