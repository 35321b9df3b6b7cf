"""A sentence's words as the model knows them: in their usual letter case, or else copied."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex

from transformer_cli.text.familiarity import Familiarity
from transformer_cli.text.placeholders import Protected
from transformer_cli.text.segment import Edit
from transformer_cli.text.word_statistics import WORD, Context

_LONGEST_UNIT = 3
_LONGEST_SMALL_WORD = 4  # that a title leaves in lower case
_SHORTEST_STRESSED_WORD = 3  # a shorter one in capitals, among ordinary words, is an acronym
_AFTER_A_NUMBER = re.compile(r"(?<=\d\s)")
_STARTS_AFRESH = re.compile(r"""[:.!?"“„«‘]\W*\Z""")
_GOES_ON = re.compile(r"\. ")  # inside a sentence, this ends an abbreviation
_SLASHED = regex.compile(r"(?<![\w/])\p{L}++(?:/\p{L}++)++")
# WHO-EURO and HIV/AIDS are names, where two words in capitals would be a stressed phrase.
_WORD_OR_ACRONYMS = regex.compile(rf"\p{{Lu}}{{2,}}+(?:[-/]\p{{Lu}}{{2,}}+)++(?!\w)|{WORD.pattern}")

Style = Literal["plain", "title", "capitals"]


class Reading(NamedTuple):
    copied: list[Protected]
    recased: list[Edit]
    capitals: list[tuple[int, int]]  # the stretches whose translation must be in capitals


def read_words(text: str, model: Familiarity) -> Reading:
    words = list((_WORD_OR_ACRONYMS if model.copies_words else WORD).finditer(text))
    style = _style([word[0] for word in words], text.endswith("."), model)
    forms = [word[0] if style == "plain" else _recased(word[0], style, model) for word in words]
    reading = Reading(
        [*find_slashed_units(text, model)], [], [(0, len(text))] * (style == "capitals")
    )
    for i, (word, form) in enumerate(zip(words, forms, strict=True)):
        if style == "plain" and model.knows(form) and model.can_spell(form):
            continue
        is_first = i == 0 or _STARTS_AFRESH.search(text, words[i - 1].end(), word.start())
        context = Context(None if is_first else forms[i - 1], form, "".join(forms[i + 1 : i + 2]))
        if model.statistics and _GOES_ON.match(text, word.end()) and not model.usual_form(form):
            reading.copied.append(Protected(word.start(), word.end() + 1, f"{word[0]}.", "word"))
            continue
        if (shown := _shown(context, model)) is None or _is_unit(word, model):
            reading.copied.append(Protected(*word.span(), word[0], "word"))
            continue
        if is_first and not word[0].islower():
            shown = shown[0].upper() + shown[1:]
        if shown != word[0]:
            reading.recased.append(Edit(*word.span(), shown))
            if style != "capitals" and word[0].isupper() and len(shown) > 1:
                reading.capitals.append(word.span())
    return reading


def is_unit_like(text: str) -> bool:
    return text.isascii() and all(len(part) <= _LONGEST_UNIT for part in text.split("/"))


def _style(words: list[str], has_stop: bool, model: Familiarity) -> Style:
    letters = "".join(words)
    if letters.isupper() and max(map(len, words)) > 1:
        is_acronym = len(words) == 1 and not model.usual_form(letters)
        return "plain" if is_acronym else "capitals"
    # An apostrophe's s or t says nothing.
    lower = [word for word in words[1:] if word.islower() and (len(word) > 2 or word in "a")]
    if (lower and has_stop) or any(len(word) > _LONGEST_SMALL_WORD for word in lower):
        return "plain"
    n_raised = sum(
        word.istitle() and model.is_common(word) and not model.knows(word) for word in words[1:]
    )
    is_like_a_label = words and not lower and model.is_common(words[0])  # Open File, not Tom Cook
    return "title" if n_raised >= (1 if is_like_a_label else max(2, len(lower))) else "plain"


def _recased(word: str, style: Style, model: Familiarity) -> str:
    if style == "title" and not word.istitle():
        return word
    return model.usual_form(word) or model.shortest_form(word)


def _shown(context: Context, model: Familiarity) -> str | None:
    """The form in which the model should see a word, or None if it should be copied."""
    word = context.word
    if model.knows(word) or not any(map(str.isupper, word)):
        is_abbreviation = model.statistics and "." in word and not model.knows(word)
        return word if model.can_spell(word) and not is_abbreviation else None
    usual = model.usual_form(word)
    if len(word) > 1 and not word.istitle():  # NASA, iPhone
        beside = context.previous, context.following
        neighbours = "".join(w for w in beside if w and w.isupper() and w[1:])
        if model.copies_words and not neighbours:  # it tells the WHO from a stressed word itself
            return None
        is_stressed = word.isupper() and len(word + neighbours) >= _SHORTEST_STRESSED_WORD
        return usual if is_stressed and model.is_common(word) else None
    if context.previous is None and usual and model.knows(usual):
        return word
    if model.is_name(context) or not model.can_spell(word) or "." in word:
        return None
    return (model.statistics and usual) or word


def _is_unit(word: regex.Match[str], model: Familiarity) -> bool:
    follows_number = is_unit_like(word[0]) and _AFTER_A_NUMBER.match(word.string, word.start())
    return bool(follows_number and model.statistics and not model.usual_form(word[0]))


def find_slashed_units(text: str, model: Familiarity) -> Iterator[Protected]:
    """mg/kg is one unit, while table/chair is two words."""
    for match in _SLASHED.finditer(text) if "/" in text else ():
        are_words = all(len(part) > 1 and model.usual_form(part) for part in match[0].split("/"))
        if is_unit_like(match[0]) and not are_words:
            yield Protected(*match.span(), match[0], "word")
