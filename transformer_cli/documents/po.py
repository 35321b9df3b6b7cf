"""gettext's PO and POT: empty translations are filled and marked fuzzy."""

import gettext
import re
from collections.abc import Iterator
from functools import partial

from babel.messages.plurals import get_plural

from transformer_cli.documents import message
from transformer_cli.documents.bilingual import Bilingual, message_pairs, needs_target_language
from transformer_cli.documents.draft import Draft, Edit, edited
from transformer_cli.documents.job import Job
from transformer_cli.documents.po_entries import MAX_FORMS, Entry, entries, written
from transformer_cli.documents.source import Source

DECLARATION = re.compile(r'Content-Type:[^"\n]{0,40}?charset=([\w.:-]+)', re.IGNORECASE)

_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*(\d+)\s*;\s*plural\s*=([^;]+)")
_PRINTF_FLAG = re.compile(
    r"(?:awk|c|java-printf|javascript|lua|objc|perl|php|python|ruby|tcl)-format"
)
_REQUIRED = {
    "MIME-Version": "1.0",
    "Content-Type": "text/plain; charset=UTF-8",
    "Content-Transfer-Encoding": "8bit",
}


class _Plurals:
    """Which numbers each plural form serves."""

    def __init__(self, forms: str, source: Source) -> None:
        found = _PLURAL_FORMS.search(forms)
        try:
            if not found or not 0 < int(found[1]) <= MAX_FORMS:
                raise ValueError
            self.count, form_of = int(found[1]), gettext.c2py(found[2].strip())
            self.of_one, self.of_several = form_of(1), [form_of(n) for n in range(2, 200)]
        except (ValueError, ArithmeticError):
            raise source.error(f"the header's Plural-Forms is not valid: '{forms}'") from None

    def source_of(self, form: int, singular: str, plural: str) -> str:
        """A form that also serves 21, as in Russian, cannot do without the number."""
        if form != self.of_one or self.count == 1:
            return plural
        is_complete = message.placeholders(singular) == message.placeholders(plural)
        return singular if is_complete or form not in self.of_several else plural


def draft(job: Job) -> Draft:
    header, messages = _read(job.source)
    fields = _fields(header)
    new = {name: value for name, value in _REQUIRED.items() if name not in fields}
    is_started = any(any(entry.translations) for entry in messages)
    if needs_target_language(job, _source_language(fields), fields.get("Language", ""), is_started):
        new["Language"] = job.locales.target_tag.replace("-", "_")
    forms = fields.get("Plural-Forms", "")
    is_template = "Language" in new and not is_started
    if is_template or not _PLURAL_FORMS.search(forms):
        forms = get_plural(job.locales.target_locale or "en").plural_forms
        if is_template or any(len(entry.ids) > 1 for entry in messages):
            new["Plural-Forms"] = forms
    plurals = _Plurals(forms, job.source)
    edits = [_with_fields(header, new)] if new else []
    for entry in messages:
        edits += _filled(job, entry, plurals)
    return edited(job.source.text, edits)


def bilingual(source: Source) -> Iterator[Bilingual]:
    header, messages = _read(source)
    fields = _fields(header)
    forms = fields.get("Plural-Forms", "")
    plurals = _Plurals(forms if _PLURAL_FORMS.search(forms) else str(get_plural("en")), source)
    pairs = []
    for entry in messages:
        if "fuzzy" in entry.flags:
            continue
        texts = [(entry.ids[0], entry.translations[0])]
        if len(entry.ids) > 1:
            several = plurals.of_several[0]
            texts = [(entry.ids[0], entry.translations[plurals.of_one % MAX_FORMS])]
            texts = texts * (plurals.of_one != several)
            texts.append((entry.ids[1], entry.translations[several % MAX_FORMS]))
        for text, translation in filter(all, texts):
            pairs += message_pairs(source, (text, ()), (translation, ()))
    yield Bilingual(_source_language(fields), fields.get("Language", ""), pairs)


def _read(source: Source) -> tuple[Entry | None, list[Entry]]:
    found = list(entries(source))
    return next((e for e in found if e.is_header), None), [e for e in found if e.ids[0]]


def _fields(header: Entry | None) -> dict[str, str]:
    lines = header.translations[0].split("\n") if header else []
    return {name.strip(): value.strip() for name, _, value in (n.partition(":") for n in lines)}


def _source_language(fields: dict[str, str]) -> str:
    return fields.get("X-Source-Language", "").removeprefix("C")  # Qt's name for no language


def _with_fields(header: Entry | None, fields: dict[str, str]) -> Edit:
    lines = header.translations[0].splitlines() if header else []
    named = {line.partition(":")[0].strip(): line for line in lines}
    named |= {name: f"{name}: {value}" for name, value in fields.items()}
    text = written("msgstr", "".join(f"{line}\n" for line in named.values()), wrap=False)
    return Edit(header.start, header.end, text) if header else Edit(0, 0, f'msgid ""\n{text}\n\n')


def _filled(job: Job, entry: Entry, plurals: _Plurals) -> Iterator[Edit]:
    sources = {"msgstr": entry.ids[0]}
    if len(entry.ids) > 1:
        sources = {f"msgstr[{i}]": plurals.source_of(i, *entry.ids) for i in range(plurals.count)}
    if all(entry.translations[: len(sources)]) or any(entry.translations[len(sources) :]):
        return
    is_format = any(map(_PRINTF_FLAG.fullmatch, entry.flags))
    drafts = {
        text: message.draft(job, text, is_format=is_format)
        for text in dict.fromkeys(sources.values())
    }
    lines: list[str | Draft] = []
    for (keyword, text), existing in zip(sources.items(), entry.translations, strict=False):
        write = partial(written, keyword, wrap="no-wrap" not in entry.flags)
        lines += "\n", Draft([existing or drafts[text]], write)
    yield entry.mark_fuzzy
    yield Edit(entry.start, entry.end, Draft(lines[1:]))
