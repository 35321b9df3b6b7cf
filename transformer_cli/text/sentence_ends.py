"""Where one sentence ends and the next begins."""

import re
from collections.abc import Iterator

import sentencex

from transformer_cli.text.language_names import language_code

_CLOSERS = r"""["'”’“»«)\]」』）]*+"""
_END = re.compile(
    rf"""(?<![.!?…。！？])(?:
        (?P<stop>[.!?…։؟۔।॥።፧។။]++|(?<=[\u0370-\u03ff]);)(?P<closers>{_CLOSERS})\s++
        | (?:[。！？]++|．(?!\d))(?P<wide_closers>{_CLOSERS})\s*+
    )(?=\S)""",
    re.VERBOSE,
)
_WORD = re.compile(r"[^\w\ufdd0]{0,9}(\w{0,40})")
_NEVER_ENDS = re.compile(r"(?<!\w)(?:[^\W\d]\.[^\W\d]|Ms)\Z")  # e.g, U.S
# Abbreviations that sentencex lacks, or that it never lets end a sentence.
_MAY_END_A_SENTENCE = re.compile(
    r"(?i)(?<![^\W\d])(?:[ap]\.m|approx|appr|ca|incl|excl|max|min|est|dept|ref|resp|pp|etc)\Z"
)
_SHORT_NUMBER = re.compile(r"(?:^|[ (])\d{1,3}\Z")
_GERMAN_SENTENCE_START = re.compile(
    r"ich|du|er|sie|es|wir|ihr|man|der|die|das|de[mn]|dies(?:e[mnrs]?)?|[dkms]?ein(?:e[mnrs]?)?|und|aber|"
    r"doch|dann|da|danach|so|nun|jetzt|heute|hier|i[mn]|a[mn]|auf|mit|wenn|als|wa[rs]|wer|wie|wo|warum|ist"
)


def sentence_starts(text: str, language: str) -> Iterator[int]:
    """The offset of each sentence but the first."""
    for end in _END.finditer(text):
        following = _WORD.match(text, end.end())
        word, before = (
            following[1] if following else "",
            text[max(0, end.start() - 40) : end.start()],
        )
        if not _continues(before, end, word, language):
            yield end.end()


def _continues(before: str, end: re.Match[str], word: str, language: str) -> bool:
    if end["wide_closers"]:  # 彼は「行く。」と言った。
        return word.startswith(("と", "って"))
    if word[:1].islower() and (end["closers"] or end["stop"] in ("...", "…")):  # "Go!" he said.
        return True
    if end["stop"] != "." or end["closers"]:
        return False
    if _MAY_END_A_SENTENCE.search(before):
        return not word[:1].isupper()
    if _NEVER_ENDS.search(before):
        return True
    code = language_code(language)
    if _SHORT_NUMBER.search(before):  # an ordinal, in many languages: im 19. Jahrhundert
        is_noun = code == "de" and not _GERMAN_SENTENCE_START.fullmatch(word.lower())
        return is_noun or word[:1].islower()
    # sentencex knows abbreviations. It gets a few words only, as it would not split inside quotes.
    following = word if word[:1].isupper() else "Name"  # people type without capitals
    excerpt = " ".join(re.findall(r"[\w.]+", before)[-2:]) + f". {following}"
    return "." in sentencex.segment(code, excerpt)[-1]
