"""Translation catalogs: a PO or XLIFF file, or two JSON or Android files that share their keys."""

from collections.abc import Iterator

from transformer_cli.corpora.readers.columns import Sides
from transformer_cli.corpora.readers.corpus_file import CorpusFile
from transformer_cli.documents import android, i18n_json, po, xliff
from transformer_cli.documents.bilingual import Message, message_pairs
from transformer_cli.documents.formats import SUFFIXES
from transformer_cli.documents.locales import Locales
from transformer_cli.documents.source import Source
from transformer_cli.errors import InputError
from transformer_cli.text.normalize import Pair


def read_bilingual(file: CorpusFile, sides: Sides) -> Iterator[Pair]:
    """The reviewed translations, in whichever direction the file has them."""
    format = po if SUFFIXES[file.suffix] == "po" else xliff
    locales, found = Locales(sides.source, sides.target), False
    parts = list(format.bilingual(file.document(format.DECLARATION)))
    for source, target, pairs in parts:
        if (not source or locales.is_source(source)) and (not target or locales.is_target(target)):
            yield from pairs
        elif (not source or locales.is_target(source)) and (
            not target or locales.is_source(target)
        ):
            yield from ((translation, text) for text, translation in pairs)
        else:
            continue
        found = True
    if parts and not found:
        named = " and ".join(filter(None, parts[0][:2]))
        raise file.error(
            f"its languages include {named}, not {sides.source} and {sides.target}; "
            "correct --from and --to"
        )
    if not any(part.pairs for part in parts):
        raise file.error("holds no reviewed translations; empty and fuzzy entries are left out")


def read_by_key(source: CorpusFile, target: CorpusFile, sides: Sides) -> Iterator[Pair]:
    (document, sources), (_, targets) = (_messages(file, sides) for file in (source, target))
    if not (shared := [key for key in sources if key in targets]):
        raise InputError(
            f"{source.name} and {target.name} have no key in common; "
            "give one file of messages and its translation"
        )
    for key in shared:
        yield from message_pairs(document, sources[key], targets[key])


def _messages(file: CorpusFile, sides: Sides) -> tuple[Source, dict[tuple[str, ...], Message]]:
    if SUFFIXES[file.suffix] == "android":
        return (document := file.document(android.DECLARATION)), android.messages(document)
    messages = i18n_json.messages(document := file.document())
    roots = list(dict.fromkeys(key[0] for key in messages))
    if {sides.language_of_file(root) for root in roots} >= {sides.source, sides.target}:
        raise file.error("holds both languages; write it as one record for each pair")
    if len(roots) == 1 and sides.languages_in(roots):  # {"de": {...}}, as Rails has it
        return document, {key[1:]: message for key, message in messages.items()}
    return document, messages
