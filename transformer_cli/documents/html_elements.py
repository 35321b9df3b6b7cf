"""What HTML's elements and attributes mean for translation."""

import re


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


VOID = _names("area base br col embed hr img input link meta param source track wbr")
VERBATIM = _names("code kbd math pre samp script style textarea tt var xmp iframe")
# An icon font draws the word `home` as a house, and `Haus` as letters.
UNTRANSLATED_CLASS = re.compile(r"(?<!\S)(?:notranslate|material-(?:icons|symbols)[\w-]*)(?!\S)")

_ENDS_PARAGRAPH = _names(
    """address article aside blockquote center dd details dialog div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre search section
    summary table ul"""
)
# No sentence runs across these. All others, custom elements too, are inline, as in a browser.
BREAKING = _ENDS_PARAGRAPH | _names(
    """body br button caption col colgroup datalist desc head html legend link meta noscript
    optgroup option rp rt select tbody td template text tfoot th thead title tr"""
)

# End tags may be left out: each of these elements also ends where one of those starts.
_ROWS = _names("tr tbody tfoot thead")
ENDED_BY = {
    "a": _names("a"),
    "dd": _names("dd dt"),
    "dt": _names("dd dt"),
    "head": _names("body"),
    "li": _names("li"),
    "option": _names("option optgroup"),
    "p": _ENDS_PARAGRAPH | _ROWS | {"td", "th"},
    "td": _ROWS | {"td", "th"},
    "th": _ROWS | {"td", "th"},
    "tr": _ROWS,
}

_FOR_READERS = _names(
    """abbr alt aria-description aria-label aria-placeholder aria-roledescription aria-valuetext
    label placeholder summary title"""
)
_META_FOR_READERS = _names(
    """description keywords og:description og:image:alt og:title twitter:description
    twitter:image:alt twitter:title"""
)


def is_for_readers(attribute: str, element: str, attributes: dict[str, str]) -> bool:
    if element == "meta":
        name = attributes.get("name") or attributes.get("property", "")
        return attribute == "content" and name.lower() in _META_FOR_READERS
    if attribute == "value":
        return element == "input" and attributes.get("type", "").lower() in (
            "button",
            "reset",
            "submit",
        )
    return attribute in _FOR_READERS and element not in ("link", "style")
