"""Stand-ins for a model, small files, and each format as another parser than ours reads it."""

import json
import random
import re
from pathlib import Path

import html5lib
import polib
import pysubs2
from lxml import etree
from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin
from pyicumessageformat import Parser

from transformer_cli.documents.document import Document
from transformer_cli.text.direction import Direction
from transformer_cli.text.segment import Segment

SYNTAX = [
    *"\"'\\<>&%{}#*_`[]()|!~$@?:=+-.;/\n\t\r\0\x01\x1b\u2028\ud800\uffff ",
    *["%s", "%d", "%(x)s", "{x}", "{{x}}", "</b>", "<b>", "<!--", "-->", "]]>", "&amp;", "\\n"],
    *["**", "~~", "```", "1. ", "\n\n", "    ", "---", "[x](y)", "<script>", "''", "{\\an8}"],
    *["\n\n9\n00:00:01,000 --> 00:00:02,000\n", "word", " word ", "Wort", "水", "é", "42"],
]


def each_text(change, shuffle=None):
    """A translator that keeps the guarantees on spans, and changes all text between them."""

    def rebuilt(nodes):
        parts = []
        for node in nodes:
            if isinstance(node, str):
                parts.append(change(node))
            elif node.span.wraps:
                parts.append(rebuilt(node.children).wrapped(node.span.payload))
            else:
                parts.append(Segment.kept("".join(node.children), node.span.payload))
        if shuffle:
            shuffle(parts)
        return Segment.join(parts)

    return lambda segments: [rebuilt(segment.tree()) for segment in segments]


identity = each_text(str)
shouting = each_text(lambda text: re.sub("[a-z]+", lambda word: word[0].upper(), text))


def hostile(seed):
    rng = random.Random(seed)
    return each_text(lambda _: "".join(rng.choices(SYNTAX, k=rng.randrange(5))), rng.shuffle)


def rewrite(content, translate, languages=("en", "de"), **options):
    document = Document(content, Direction(*languages), **options)
    return document.translated(translate(document.segments))


def translated(text, format, translate=shouting, target="de"):
    return rewrite(text, translate, ("en", target), format=format).text


def sent(text, format):
    """The texts that reach the translator."""
    return [
        segment.text for segment in Document(text, Direction("en", "de"), format=format).segments
    ]


def meaning(text, format):
    """All that a reader or a program gets from a file, but for capitals and line wrapping."""
    return _READERS[format](text, lambda words: " ".join(words.casefold().split()), list)


def skeleton(text, format):
    """What no translation may change: tags, keys, placeholders, code and timings."""
    codes = _codes if format in ("po", "xliff", "json", "android") else lambda _: ""
    return _READERS[format](text, codes, lambda parts: sorted(filter(None, parts), key=repr))


def _codes(text):
    code = r"%(?:\d\$|\(\w+\))?-?\d*l?[sdu]|\{+[\w:.]+\}+|</?\w[^<>]*>|\$t\([\w.]+\)|\|"
    return sorted(re.findall(code, text.replace("%%", "")))


def _po(text, words, arranged):
    """An untranslated message means its source."""
    return [
        (e.msgctxt, e.msgid, e.comment, e.tcomment, e.occurrences, e.previous_msgid, e.obsolete,
         set(e.flags) - {"fuzzy"},
         words(e.msgstr_plural.get(1) or e.msgid_plural or e.msgstr or e.msgid))
        for e in polib.pofile(text)
    ]  # fmt: skip


def _xml(text):
    return etree.fromstring(text.encode(), etree.XMLParser(resolve_entities=False))


def _inline_xml(element, words, arranged):
    """An element's text, and the elements inside it."""
    text = "".join([element.text or "", *(" " + (child.tail or "") for child in element)])
    children = [
        (child.tag, dict(child.attrib), _inline_xml(child, words, arranged))
        if isinstance(child.tag, str)
        else str(child)
        for child in element
    ]
    return words(text), arranged(children)


def _xliff(text, words, arranged):
    units = []
    for unit in _xml(text).iter("{*}trans-unit", "{*}segment"):
        sides = (unit.find("{*}" + name) for name in ("target", "seg-source", "source"))
        shown = next(s for s in sides if s is not None and "".join(s.itertext()).strip())
        others = [etree.tostring(c, with_tail=False) for c in unit if "target" not in c.tag]
        units.append((unit.get("id"), others, _inline_xml(shown, _icu_or(words), arranged)))
    return units


def _icu_or(words):
    def read(items):
        arguments = [
            (item["name"], item.get("type"), item.get("format"), item.get("offset"),
             [(selector, read(branch)) for selector, branch in item.get("options", {}).items()])
            for item in items if isinstance(item, dict)
        ]  # fmt: skip
        text = " ".join(item for item in items if isinstance(item, str))
        return words(re.sub("[{}]", " ", text).replace("’", "'")), sorted(arguments, key=repr)

    is_icu = re.compile(r"\{\w+, (plural|select),").search
    return lambda text: read(Parser().parse(text)) if is_icu(text) else words(text)


def _json(text, words, arranged):
    def read(value):
        if isinstance(value, dict):
            return [(key, read(item)) for key, item in value.items()]
        if isinstance(value, list):
            return list(map(read, value))
        return _icu_or(words)(value) if isinstance(value, str) else value

    return read(json.loads(text))


def _android(text, words, arranged):
    def unescaped(written):
        bare = re.sub(r'\\.|"(?:[^"\\]|\\.)*"', "", written)
        assert not re.search(r"""['"\\]""", bare), f"aapt rejects or misreads {written!r}"
        written = re.sub(r"\\u(....)", lambda escape: chr(int(escape[1], 16)), written)
        escapes = {"n": "\n", "t": "\t", None: ""}
        return words(re.sub(r'\\(.)|"', lambda found: escapes.get(found[1], found[1]), written))

    return [
        (e.tag, dict(e.attrib), (e.text or "").startswith(("@", "?")),
         _inline_xml(e, unescaped, arranged))
        for e in _xml(text).iter("string", "item", "color")
    ]  # fmt: skip


def _subtitles(text, words, arranged):
    """Words and tags may move between the cues of a sentence."""
    cues = pysubs2.SSAFile.from_string(text, keep_unknown_html_tags=True)
    assert not re.search(r"-->.*\n\s*(\n|\Z)", text), "a cue is empty"
    return (
        [(cue.start, cue.end) for cue in cues],
        re.findall(r"^.*-->.*|^NOTE.*|^::cue.*|<\d\d:[\d:.]+>", text, re.MULTILINE),
        sorted(re.findall(r"</?[a-z][^<>]*>" + r"|\{\\.*?\}" * ("WEBVTT" not in text), text)),
        words(re.sub(r"<[^<>]*>|^.*-->.*|^\d+\s*$", "", text, flags=re.MULTILINE)),
    )


_FOR_READERS = {"alt", "title", "placeholder", "content", "value", "summary", "aria-label"}
_CODE = {"code", "kbd", "pre", "script", "style", "textarea"}


def _html(text, words, arranged):
    def read(element, is_code):
        is_code = is_code or element.tag in _CODE
        attributes = [
            (name, words(value) if name in _FOR_READERS else value)
            for name, value in sorted(element.attrib.items())
            if name != "lang"
        ]
        content = [element.text, *(part for child in element for part in (child, child.tail))]
        as_read = str if is_code or not isinstance(element.tag, str) else words
        parts = [
            as_read(part) if isinstance(part, str) else read(part, is_code)
            for part in content
            if part is not None
        ]
        return str(element.tag), attributes, arranged(filter(None, parts))

    return read(html5lib.parse(text, namespaceHTMLElements=False), False)


_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(footnote_plugin)


def rendered(markdown):
    return _MARKDOWN.render(markdown)


def _markdown(text, words, arranged):
    html = re.sub(r'(<h\d>)<a id="[\w-]+"></a>', r"\1", rendered(text))  # a heading's old anchor
    return _html(re.sub("<(/?)del>", r"<\1s>", html), words, arranged)


_READERS = {
    "po": _po,
    "xliff": _xliff,
    "json": _json,
    "android": _android,
    "srt": _subtitles,
    "vtt": _subtitles,
    "html": _html,
    "markdown": _markdown,
}


reversing = each_text(str.upper, list.reverse)


def sample(name):
    return (Path(__file__).with_name("samples") / name).read_text(encoding="utf-8")


def saying(text):
    return lambda segments: [Segment(text) for _ in segments]


def catalog(body, header=""):
    return f'msgid ""\nmsgstr "Language: de\\n{header}"\n\n{body}\n'


def resources(string):
    return f'<resources><string name="a">{string}</string></resources>'


def srt(*texts):
    cue = "{0}\n00:00:0{0},000 --> 00:00:0{0},900\n{1}\n\n"
    return "".join(cue.format(number, text) for number, text in enumerate(texts, 1))
