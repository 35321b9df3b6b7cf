"""Every format gives the same pairs, however it was saved, or says why it cannot."""

import csv
import gzip
import io
import json
import random
import sys
import unicodedata
import zipfile
from xml.sax.saxutils import escape

import pytest

from transformer_cli.config import Corpus
from transformer_cli.corpora.reading import read_pairs
from transformer_cli.errors import InputError

PAIRS = [("Hi, Tom.", "Hallo, Tom."), ("Thanks!", "Danke schön!")]
WORDS = [
    '"Yes,"',
    '"so',
    "a,",
    "b;",
    "für",
    "10⁶",
    "你好，",
    "😆",
    "<b>",
    "&",
    "\\n",
    "'",
    "x\xa0y",
]


@pytest.fixture
def read(tmp_path):
    def write_and_read(files, languages=("en", "de"), **options):
        for name, data in files.items():
            (tmp_path / name).write_bytes(as_bytes(data))
        corpus = Corpus(files=[tmp_path / name for name in files], **options)
        return list(read_pairs(corpus, *languages))

    return write_and_read


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def as_lines(lines):
    return "".join(f"{line}\n" for line in lines)


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_records(pairs):
    return [{"id": i, "translation": {"de": de, "en": en}} for i, (en, de) in enumerate(pairs)]


def as_tmx(units, prolog=""):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    body = as_lines(f"<tu>{''.join(map(variant, unit, unit.values()))}</tu>" for unit in units)
    return f"{prolog}<tmx><header/><body>{body}</body></tmx>"


def as_zip(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def as_parquet(pairs):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    data = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(as_records(pairs)), data)
    return data.getvalue()


def as_xlsx(*sheets, cells=None):
    pytest.importorskip("python_calamine")
    workbook, data = pytest.importorskip("openpyxl").Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
        for place, value in (cells or {}).items():
            sheet[place] = value
    workbook.save(data)
    return data.getvalue()


def as_aligned(pairs):
    return {"a.en": as_lines(en for en, _ in pairs), "a.de": as_lines(de for _, de in pairs)}


FORMATS = {
    "aligned": as_aligned,
    "tsv": lambda pairs: {"a.tsv": as_lines(map("\t".join, pairs))},
    "exported tsv": lambda pairs: {"a.tsv": as_csv(pairs, delimiter="\t")},
    "quoted tsv": lambda pairs: {"a.tsv": as_csv(pairs, delimiter="\t", quoting=csv.QUOTE_ALL)},
    "anki": lambda pairs: {"deu.txt": as_lines(f"{en}\t{de}\tCC-BY 2.0" for en, de in pairs)},
    "csv": lambda pairs: {"a.csv": as_csv(pairs)},
    "semicolon csv": lambda pairs: {"a.csv": as_csv(pairs, delimiter=";")},
    "headed csv": lambda pairs: {"a.CSV": as_csv([("DE", "EN"), *(p[::-1] for p in pairs)])},
    "jsonl": lambda pairs: {"a.jsonl": as_lines(map(json.dumps, as_records(pairs)))},
    "json": lambda pairs: {"a.json": json.dumps(as_records(pairs), indent=1)},
    "json rows": lambda pairs: {"a.json": json.dumps(pairs)},
    "tmx": lambda pairs: {
        "a.tmx": as_tmx({"DE-de": escape(de), "en_GB": escape(en)} for en, de in pairs)
    },
    "parquet": lambda pairs: {"a.parquet": as_parquet(pairs)},
    "xlsx": lambda pairs: {"a.xlsx": as_xlsx([("English", "German"), *pairs])},
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_every_format_gives_the_same_pairs(read, write, seed):
    rng = random.Random(seed)
    sentences = [" ".join(rng.choices(WORDS, k=rng.randint(1, 8))) for _ in range(60)]
    pairs = list(zip(sentences[::2], sentences[1::2], strict=True))
    files = write(pairs)
    assert read(files) == pairs
    assert read({f"{name}.gz": gzip.compress(as_bytes(files[name])) for name in files}) == pairs
    extras = {"README": "x", "LICENSE": "x", "_about.txt": "x", "a.ids": "x", "__MACOSX/a.de": "x"}
    members = {f"folder/{name}": files[name] for name in reversed(files)}
    assert read({"a.zip": as_zip(members | extras)}) == pairs


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffen\tde\r\n{}\t{}\r\n\r\n\t\r\n{}\t{}",
        "en\tde\r{}\t{}\r{}\t{}\r",
        "My list\n\n{}\t{}\n{}\t{}\n",
        "My list\t\n\t\n{}\t{}\n{}\t{}\n",
        "My list;;\nMade:;today;\n Englisch ;DEUTSCH;id\n{};{};1\n{};{};2\n",
        "sep=;\n{};{}\n{};{}\n",
        'id,text_de,n,English (US)\n1,"{1}",7,"{0}"\n2,{3},8,{2}\n',
        "source\tdeu\teng\nweb\t{1}\t{0}\nweb\t{3}\t{2}\n",
        "Target text\tSource text\n{1}\t{0}\n{3}\t{2}\n",
        "Term\tTranslation\n{}\t{}\n{}\t{}\n",
        "en\tde\n{}\t{}\nen\tde\n{}\t{}\n",
        '"{}"\t"{}"\n{}\t{}\n',
        "#separator:tab\n#html:false\n#deck column:1\nA1\t{}\t{}\nA1\t{}\t{}\n",
    ],
)
@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.txt"])
def test_tables_as_people_save_them(read, name, text):
    text = unicodedata.normalize("NFD", text.format(*PAIRS[0], *PAIRS[1]))
    assert read({name: text}) == PAIRS


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Yes," he said.', '"Ja", sagte er.')],
        [('"Go.', "Geh."), ("Stay.", "Bleib."), ('Now."', "Jetzt.")],
        [("Go.", '"Geh.'), ('Now."', "Jetzt."), ("Stay.", "Bleib.")],
        [('"Go."', '"Geh."'), ("Stay.", "Bleib.")],
        [("", "Geh."), ("Stay.", ""), ("Now.", "Jetzt.")],
        [("English", "Englisch"), ("source", "Quelle")],
        [("No", "Nein"), ("1", "1")],
    ],
)
def test_plain_tsv_is_read_as_written(read, pairs):
    assert read({"a.tsv": as_lines(map("\t".join, pairs))}) == pairs


@pytest.mark.parametrize("delimiter", "\t,;")
def test_a_spreadsheet_cell_may_span_lines(read, delimiter):
    text = as_csv([("Hi,\nTom.", "Hallo,\r\nTom."), PAIRS[1]], delimiter=delimiter)
    assert read({"a.tsv": text}) == PAIRS


@pytest.mark.parametrize("columns", [["REF", "src"], ["3", "1"], ["ref", "1"]])
def test_columns_by_name_or_number(read, columns):
    text = as_csv([("src", "mt", "ref"), *((de, "x", en) for en, de in PAIRS)])
    assert read({"a.csv": text}, columns=columns) == PAIRS


@pytest.mark.parametrize(
    ("header", "languages"),
    [
        ("pt-BR\tpt-PT", ("pt-PT", "pt-BR")),
        ("pt-BR\tpt", ("pt", "pt-BR")),
        ("cmn_Hans\teng_Latn", ("en", "zh")),
        ("français\tanglais", ("en", "fr")),
        ("Modern\tShakespeare", ("shakespeare", "modern")),
    ],
)
def test_languages_by_any_name(read, header, languages):
    assert read({"a.tsv": f"{header}\nsecond\tfirst\n"}, languages) == [("first", "second")]


def test_aligned_files_never_shift(read):
    files = {"a.en": "a\rb\n\nc\x85d\n", "a.de": "x\r\ny\r\nz\r\n\r\n"}
    assert read(files) == [("a b", "x"), ("", "y"), ("c d", "z")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding(read, encoding):
    assert read({"a.csv": as_csv(PAIRS).encode(encoding)}, encoding=encoding) == PAIRS


@pytest.mark.parametrize("encoding", ["UTF-16", "ISO-8859-1"])
def test_tmx_with_inline_tags_and_other_languages(read, encoding):
    units = [
        {"EN-US": "Hi, <bpt>&lt;b></bpt>Tom<ept>&lt;/b></ept>.", "de": "<hi>Hallo,\n</hi> Tom."},
        {"en": "Yes.", "fr": "Oui."},
        {"fr": "Merci", "en": "Thanks<ph>{1}</ph>!", "de": "Danke<!-- c --> schön!"},
    ]
    prolog = f'<?xml version="1.0" encoding="{encoding}"?>'
    assert read({"a.tmx": as_tmx(units, prolog).encode(encoding)}) == PAIRS


def test_a_tmx_placeholder_parts_words_and_formatting_does_not(read):
    unit = {"en": "one<ph>&lt;br/></ph>two<ph/>.", "de": "ei<bpt>b</bpt>ns<ept>b</ept>"}
    assert read({"a.tmx": as_tmx([unit])}) == [("one two.", "eins")]


def test_tmx_reads_no_other_file(read, tmp_path):
    other = tmp_path / "other"
    other.write_text("<not a DTD")
    assert read({"a.tmx": as_tmx([{"en": "a", "de": "b"}], f'<!DOCTYPE tmx SYSTEM "{other}">')})
    prolog = f'<!DOCTYPE tmx [<!ENTITY x SYSTEM "{other.as_uri()}">]>'
    with pytest.raises(InputError, match="&x; is not expanded"):
        read({"a.tmx": as_tmx([{"en": "&x;", "de": "b"}], prolog)})


def test_a_json_array_may_be_one_very_long_line(read):
    pairs = [(f"{i} {'a' * 999}", "b") for i in range(5000)]
    assert read({"a.json": json.dumps(as_records(pairs))}) == pairs


def test_json_records_without_both_languages_are_skipped(read):
    records = [{"en": "a", "fr": "b"}, {"en": "a", "de": None}, {"EN": 12, "DE": ""}]
    assert read({"a.json": json.dumps(records)}) == [("12", "")]


def test_json_as_python_writes_a_data_frame(read):
    records = [{"en": "a", "de": float("nan")}, {"en": '": NaN', "de": "\\ud83d 😆"}]
    assert read({"a.json": json.dumps(records)}) == [('": NaN', "\\ud83d 😆")]


def test_xlsx_sheets(read):
    sheets = [["Notes"]], [["Title"], [], ["en", "de"], PAIRS[0]], [["de", "en"], ["zwölf", 12]]
    assert read({"a.xlsx": as_xlsx(*sheets)}) == [PAIRS[0], ("12", "zwölf")]
    with pytest.raises(InputError, match="none of the sheets"):
        read({"a.xlsx": as_xlsx(PAIRS, PAIRS)})
    with pytest.raises(InputError, match="XFD9999, past the limit"):
        read({"a.xlsx": as_xlsx(PAIRS, cells={"XFD9999": "stray"})})


@pytest.mark.parametrize(
    ("name", "module"), [("a.xlsx", "python_calamine"), ("a.parquet", "pyarrow")]
)
def test_a_missing_extra_is_named(read, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match="pip install"):
        read({name: b""})


REFUSALS = {
    "a.en has 3 lines but .*a.de has 1": {"a.en": "a\nb\nc\n", "a.de": "x\n"},
    "give the en file first": {"a.de": "x\n", "a.en": "a\n"},
    "CR alone": {"a.en": "a\rb\r", "a.de": "x\ry\r"},
    "other side is missing": {"a.txt": "Hi, Tom.\nBye, Tom.\n"},
    "no two columns": {"a.tsv": "Hi, Tom.\nBye, Tom.\n"},
    "line 2: not UTF-8.*--encoding": {"a.tsv": "a\tb\nc\tö\n".encode("cp1252")},
    "line 1: not UTF-8.*utf-16": {"a.tsv": "a\tb\n".encode("utf-16-le")},
    "among 'en', 'fr'.*--columns": {"a.tsv": "en\tfr\na\tb\n"},
    "among 'English', 'Other'": {"a.tsv": "English\tOther\na\tb\n"},
    "among 'src', 'mt', 'ref'": {"a.csv": "src,mt,ref\na,b,c\n"},
    "'en-US', 'en-GB' could each be en": {"a.csv": "en-US,en-GB,de\na,b,c\n"},
    "column 1 holds no text": {"a.tsv": "1\tHi.\tHallo.\n2\tBye.\tTschüs.\n"},
    "line 3: 3 cells in a table of 2": {"a.csv": "en,de\nYes,Ja\nHi, Tom,Hallo\n"},
    "line 2: a quoted cell does not end": {"a.csv": 'en,de\n"Yes,Ja\nNo,Nein\n'},
    "line 3: not valid JSON": {"a.jsonl": '{"en": "a", "de": "b"}\n\n{"en": }\n'},
    "cut short": {"a.json": '[{"en": "a", "de": "b"},'},
    "among 'translation.en', 'translation.ro'": {"a.json": '{"translation":{"en":"a","ro":"b"}}'},
    "'en' must hold one text": {"a.json": '{"en": ["a"], "de": ["b"]}'},
    "half of a character": {"a.json": '{"en": "\\ud83d", "de": "b"}'},
    "nested too deeply": {"a.json": "[" * 500_000},
    "record is longer than the limit": {"a.json": '{"en": "' + "a" * 3_000_000 + '"}'},
    "not valid TMX": {"a.tmx": "<tmx><body><tu>"},
    "among 'en', 'ro'": {"a.tmx": as_tmx([{"en": "a", "ro": "b"}])},
    "found 'train.tsv', 'test.tsv'": {"a.zip": as_zip({"train.tsv": "", "test.tsv": ""})},
    "not really .zip": {"a.zip": "<html>"},
    "200 times": {"a.zip": as_zip({"a.tsv": "\n" * 9_000_000})},
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_cannot_be_read_is_explained(read, message):
    with pytest.raises(InputError, match=message):
        read(REFUSALS[message])
