"""Translation memories in TMX. The file's own declaration names its encoding."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from transformer_cli.corpora.readers import records
from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.text.normalize import Pair

if TYPE_CHECKING:
    from lxml.etree import _Element

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_FORMATTING_CODES = {"bpt", "ept", "it", "ph", "ut"}


def read(file: CorpusFile, sides: Sides) -> Iterator[Pair]:
    return records.read(_units(file), file, sides)


def _units(file: CorpusFile) -> Iterator[records.Record]:
    from lxml import etree

    with file.open() as stream:
        units = etree.iterparse(
            stream,
            tag="{*}tu",
            # Nothing in the file may make us read another file or address.
            resolve_entities=False,
            load_dtd=False,
            no_network=True,
            remove_comments=True,
            remove_pis=True,
        )
        try:
            for _, unit in units:
                texts = _texts(unit, file)
                yield unit.sourceline, tuple(texts), list(texts.values())
                unit.clear()
                if (body := unit.getparent()) is not None:
                    del body[: body.index(unit)]
        except etree.XMLSyntaxError as error:
            reason = " ".join(error.msg.split())
            raise file.error(f"not valid TMX ({reason})", error.lineno) from None


def _texts(unit: "_Element", file: CorpusFile) -> dict[str, str]:
    """A unit's text by language; of several versions in one language, the first."""
    texts: dict[str, str] = {}
    for variant in unit.iterchildren("{*}tuv"):
        language = variant.get(_XML_LANG) or variant.get("lang", "")  # TMX 1.1 has `lang`
        for segment in variant.iterchildren("{*}seg"):
            texts.setdefault(language, _text(segment, file))
    return texts


def _text(element: "_Element", file: CorpusFile) -> str:
    text = element.text or ""
    for child in element:
        if not isinstance(child.tag, str):
            raise file.error(
                f"the entity {child.text} is not expanded; write its text in its place",
                element.sourceline,
            )
        tag, tail = child.tag.rpartition("}")[2], child.tail or ""
        if tag not in _FORMATTING_CODES:
            text += _text(child, file)
        elif tag == "ph" and tail[:1].isalnum():  # a line break or an image parts two words
            text += " "
        text += tail
    return text
