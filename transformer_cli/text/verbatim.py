"""Text that its shape shows to be no prose: addresses, format arguments, identifiers and emoji."""

import re
from functools import cache

import regex

from transformer_cli.text.placeholders import Protected
from transformer_cli.text.scripts import UNSPACED, WIDE_PUNCTUATION, WORD_CHARACTER

RAISED = "²³¹¼-¾\u2070-\u208e\u2150-\u215e"  # superscripts, subscripts and fractions
CURRENCY = "USD|EUR|GBP|CHF|CAD|AUD"

_WORD = WORD_CHARACTER.pattern
_EMOJI = (
    r"\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\u2190-\u21ff\u25a0-\u27bf"
)
_EMOJI_PART = "\u200d\u20e3\ufe0e\ufe0f\U000e0020-\U000e007f"
_IN_URL = rf"""[^\s<>"“”„«»–—…()\[\]\ufdd0{UNSPACED}]"""
_DOMAINS = "com|org|net|edu|gov|info|io|br|ch|cn|de|eu|fr|jp|nl|ru|uk"  # few are also words
_CONVERSION = r"[-+\#]?\d*+(?:\.\d+)?(?:ll?|z)?[sdifuxXegc@]"
_NAME = r"[A-Za-z\d_]"

# A program fills these in the order in which they stand.
UNNUMBERED_ARGUMENT = re.compile(rf"%{_CONVERSION}|\{{(?:[:!][^{{}}]*)?\}}")

_ADDRESSES = rf"""
    {_WORD}(?:{_WORD}|[.+%'-]){{0,63}}+@[\w-]+(?:\.{_WORD}(?:{_WORD}|-)*)+
    # A URL may hold balanced brackets, but not the punctuation that follows it. Chinese or Thai
    # belongs to it only where it starts a part of the path and does not run on into a sentence.
  | (?<![.-]) (?: [A-Za-z]{{2,10}}:// | (?i:www)\.
      | (?=(?:[a-z\d-]{{1,63}}+\.){{1,5}}(?:(?:{_DOMAINS})\b|[a-z]{{2,10}}/)) )
    (?: {_IN_URL} | \({_IN_URL}*+\) | \[{_IN_URL}*+\]
      | (?<=[/=\#_])(?:(?![{WIDE_PUNCTUATION}])[{UNSPACED}])++(?![{UNSPACED}]) )+ (?<![.,;:!?'’])
  | (?<![/\\.]) (?: (?:~|\.\.?)?/ | [A-Z]:\\ ) {_NAME}[A-Za-z\d_./\\~-]* (?<![.-])  # paths
"""
_IDENTIFIERS = rf"""
    [\da-fA-F]{{8}}(?:-[\da-fA-F]{{4}}){{4}}[\da-fA-F]{{8}}
  | [@\#]{_WORD}++(?<!\#\d+) | [A-Z]{{1,3}}&[A-Z]{{1,3}}\b | [A-Z](?:\+\+|\#)
    # Options. A dash that opens a sentence may mark a speaker instead.
  | (?<!-) (?:-[A-Za-z],[ ])? --[a-z][a-z\d-]*+ | (?<=[\p{{L}},][ ])-[a-z](?![\w'’])
  | \p{{Lu}}++-\d++(?!{_WORD})  # COVID-19
    # A4, m², 0x1F
  | (?<!\d[.,]) (?!(?:{CURRENCY})\d) \d*+[A-Za-z]++[\d{RAISED}][A-Za-z\d{RAISED}]*+(?:[.,]\d+)*+
    (?:(?:_|\.(?=[a-z])){_NAME}++)*+
  | (?<!\.) {_NAME}++ (?:\.{_NAME}++)*+ (?: \(\)  # calls, snake_case and file names
      | (?<=_{_NAME}*)
      | (?<=[A-Za-z]{{2}}\.(?:[a-z][a-z\d]+|{_NAME}+\.{_NAME}+)) ) (?!{_WORD})
"""
_ARGUMENTS = rf"""
    \$?\{{\{{[^{{}}\ufdd0]{{0,100}}\}}\}} | \$?\{{[^{{}}\ufdd0]{{0,100}}\}}
  | `[^`\ufdd0]{{1,500}}`(?!(?<=\s`)\w)  # the second one may open `a quote'
  | (?<!\d)%[A-Za-z_]{{3,40}}% | %[A-Z_]{{2,40}}% | (?<![A-Za-z\d])\$[A-Za-z_]{_NAME}*
  | (?<!\d)%(?:\d+\$|\(\w{{1,40}}\))?{_CONVERSION} | (?<![\d%])%\d\d?+(?![\da-z])
  | %% | &\#?\w{{1,10}}; | \\[nrt] | (?<=\p{{L}})\([a-z]{{1,2}}\)  # file(s)
"""
_PICTURES = rf"[\d\#*]\ufe0f?\u20e3 | [{_EMOJI}](?:[{_EMOJI_PART}]|[ ]?[{_EMOJI}])*"
_SMILEY = r"(?<!\S)[:;]-?[()DP](?!\w)"
_LIST_MARK = r"(?P<list_mark>(?<=^\s{0,40})\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})\))(?=\s)"

# Only a word that holds one of these can be verbatim text, which spares most sentences the search.
_HINT = re.compile(
    r"[^A-Za-z ](?:(?<=[@#{%$&/\\_`+\u00a9-\u00be\u203c-\u2bff\u3030-\u3299\U0001f000-\U0001faff])"
    r"|(?<=\.)[A-Za-z]|(?<=\))|(?<=[:;])[-(DP]|(?<=[- ]-)|(?<=[A-Za-z-]\d)|(?<=\d)[A-Za-z-])"
)


def find_verbatim(text: str) -> list[Protected]:
    if not _HINT.search(text):
        return []
    return [
        Protected(*match.span(), match[0], "break" if match["list_mark"] else "verbatim")
        for match in _pattern().finditer(text)
    ]


@cache
def _pattern() -> regex.Pattern[str]:
    """Compiled on first use, as that takes longer than translating a sentence."""
    words = rf"(?<!{_WORD})(?:{_ADDRESSES}|{_IDENTIFIERS})"
    return regex.compile(f"{_LIST_MARK}|{_SMILEY}|{_PICTURES}|{words}|{_ARGUMENTS}", regex.VERBOSE)
