"""Every format gives the same pairs, however it was saved, or says why it cannot."""

import csv
import gzip
import io
import json
import random
import sys
import tracemalloc
import unicodedata
import zipfile
from datetime import date
from xml.sax.saxutils import escape

import pytest

from transformer_cli.config.corpus import Corpus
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


def as_parquet(records):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    data = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(records), data)
    return data.getvalue()


def as_xlsx(*sheets, cells=None):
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
    "parquet": lambda pairs: {"a.parquet": as_parquet(as_records(pairs))},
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
        "#separator:tab\n#columns:German\tEnglish\n#html:false\n{1}\t{0}\n{3}\t{2}\n",
        "#columns:Front\tBack\n{}\t{}\n{}\t{}\n",
        "#separator:Semicolon\n#columns:Deck;de;en\n#deck column:1\nA;{1};{0}\nA;{3};{2}\n",
        "deu\teng\t{1}\t{0}\ndeu\teng\t{3}\t{2}\n",
        "deu\teng\t{1}\t{0}\nfra\teng\tOui.\tYes.\neng\tdeu\t{2}\t{3}\n",
        "17\t{}\t42\t{}\n18\t{}\t7\t{}\n",
        "17\tdeu\t{1}\t42\teng\t{0}\n18\tdeu\t{3}\t7\teng\t{2}\n",
        "menu.hi\t\t{}\t{}\t0.9\nmenu_thanks\t\t{}\t{}\t0.8\n",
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
        [("English", "Englisch"), ("German", "Deutsch"), ("French", "Französisch")],
        [("3 1 2", "2 1 3"), ("5 4", "4 5")],
        [("12", "zwölf"), ("7", "sieben")],
    ],
)
def test_plain_tsv_is_read_as_written(read, pairs):
    assert read({"a.tsv": as_lines(map("\t".join, pairs))}) == pairs


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    ("name", "separator"), [("a.tsv", "\t"), ("a.txt", "\t"), ("a.csv", "\t"), ("a.csv", ";")]
)
def test_a_sentence_that_lists_our_languages_is_no_header(read, name, separator, place):
    pairs = PAIRS.copy()
    pairs.insert(place, ("We teach maths, English, German, and art.", "Wir lehren vieles."))
    assert read({name: as_lines(map(separator.join, pairs))}) == pairs


@pytest.mark.parametrize("directives", ["", "#separator:tab\n"])
def test_anki_quotes_a_cell_with_its_comment_sign(read, directives):
    text = f'{directives}"room #5"\tZimmer 5\nHi, Tom.\tHallo.\n'
    assert read({"a.txt": text}) == [("room #5", "Zimmer 5"), ("Hi, Tom.", "Hallo.")]


LABELLED = {
    "a.csv": lambda records: as_csv([records[0], *(record.values() for record in records)]),
    "a.xlsx": lambda records: as_xlsx([[*records[0]], *([*record.values()] for record in records)]),
    "a.json": json.dumps,
    "a.parquet": as_parquet,
}


@pytest.mark.parametrize("name", LABELLED)
@pytest.mark.parametrize(
    ("target", "columns"),
    [
        ("id", {"id": [1, 2], "English": 0, "Indonesian": 1}),
        ("id", {"ID": ["s-1", "s-2"], "ind": 1, "en": 0}),
        ("id", {"id": ["greeting", "thanks"], "en": 0, "Indonesian": 1}),
        ("id", {"No": [1, 2], "id": 1, "en": 0}),
        ("no", {"No": [1, 2], "English": 0, "Norwegian": 1}),
        ("de", {"en": [7, 8], "de": [9, 3], "text_en": 0, "text_de": 1}),
        ("de", {"src": ["deu"] * 2, "tgt": ["eng"] * 2, "src_text": 1, "tgt_text": 0}),
        ("de", {"target_lang": ["en"] * 2, "source_lang": ["de"] * 2, "source": 1, "target": 0}),
        ("de", {"lp": ["de-en"] * 2, "source": 1, "target": 0}),
        ("de", {"German words/sentences": 1, "English words/sentences": 0}),
        ("de", {"deText": 1, "enText": 0}),
        ("de", {"label_de": 1, "English meaning": 0}),
    ],
)
def test_a_side_is_a_column_that_holds_text(read, name, target, columns):
    """A 0 stands for the sources and a 1 for the targets."""
    records = [
        {label: pair[cells] if cells in (0, 1) else cells[row] for label, cells in columns.items()}
        for row, pair in enumerate(PAIRS)
    ]
    assert read({name: LABELLED[name](records)}, ("en", target)) == PAIRS


@pytest.mark.parametrize("name", LABELLED)
@pytest.mark.parametrize(
    ("label", "ours", "other"),
    [
        ("lp", "en-de_DE", "en-fr_FR"),
        ("language_pair", "en_de", "en_fr"),
        ("target_language", "German", "French"),
        ("src_lang", "en", "fr"),
    ],
)
def test_one_column_can_tell_that_a_row_is_in_other_languages(read, name, label, ours, other):
    rows = [(other, "Bonjour !", "Salut !"), *((ours, *pair) for pair in PAIRS)] * 2
    records = [dict(zip([label, "source", "target"], row, strict=True)) for row in rows]
    assert read({name: LABELLED[name](records)}) == PAIRS * 2


@pytest.mark.parametrize("name", LABELLED)
def test_row_numbers_never_stand_in_for_a_missing_language(read, name):
    records = [{"id": row, "en": en, "de": de} for row, (en, de) in enumerate(PAIRS)]
    with pytest.raises(InputError, match="cannot find columns for en and id"):
        read({name: LABELLED[name](records)}, ("en", "id"))


def test_one_odd_cell_does_not_make_text_of_a_column_of_ids(read):
    pairs = [(f"I see {n} dogs.", f"Ich sehe {n} Hunde.") for n in range(6)]
    rows = ((str(n or "NaN"), *pair) for n, pair in enumerate(pairs))
    assert read({"a.tsv": as_lines(map("\t".join, rows))}) == pairs


@pytest.mark.parametrize("caption", ["GEN 1:{}", "Jan {}, 2024", "Speaker {}", "http://a.de/ü{}"])
def test_a_column_of_captions_is_no_side(read, caption):
    pairs = [(f"It is {'very ' * n}old.", f"Es ist {'sehr ' * n}alt.") for n in [3, 0, 5, 1] * 3]
    rows = ((caption.format(n), *pair) for n, pair in enumerate(pairs))
    assert read({"a.tsv": as_lines(map("\t".join, rows))}) == pairs


def test_a_vocabulary_with_its_pronunciation_has_no_captions(read):
    rows = "dog 狗 gǒu,library 图书馆 túshūguǎn,I 我 wǒ,bus 公共汽车 gōnggòngqìchē,water 水 shuǐ,"
    rows += "bike 自行车 zìxíngchē,person 人 rén,tv 电视机 diànshìjī"
    rows = [row.split() for row in rows.split(",")]
    assert read({"a.tsv": as_lines(map("\t".join, rows))}, ("en", "zh")) == [
        (english, chinese) for english, chinese, _ in rows
    ]


def test_a_column_of_categories_is_no_side(read):
    pairs = [(f"I see {n} dogs.", f"Ich sehe {n} Hunde.") for n in range(40)]
    rows = (("train" if n < 30 else "test", *pair) for n, pair in enumerate(pairs))
    assert read({"a.tsv": as_lines(map("\t".join, rows))}) == pairs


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


def test_xlsx_cells_are_read_as_they_are_shown(read):
    rows = [["en", "de"], [0.1 + 0.2, date(2020, 5, 3)], ["a_x000D_\nb", "#N/A"]]
    assert read({"a.xlsx": as_xlsx(rows)}) == [("0.3", "2020-05-03"), ("a b", "")]


@pytest.mark.parametrize("header", [[], [("en", "de")]])
def test_a_stray_cell_far_out_in_a_sheet_costs_no_memory(read, header):
    workbook = as_xlsx(header + PAIRS, cells={"XFD99999": "stray"})
    tracemalloc.start()
    try:
        assert list(filter(any, read({"a.xlsx": workbook}))) == PAIRS
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_the_hosts_csv_limit_neither_binds_nor_changes(tmp_path):
    pairs = [("a" * 200_000, "b")] * 2
    (tmp_path / "a.csv").write_text(as_csv(pairs))
    reader = read_pairs(Corpus(files=[tmp_path / "a.csv"]), "en", "de")
    assert [(pair, csv.field_size_limit()) for pair in reader] == [(pairs[0], 131_072)] * 2


@pytest.mark.parametrize(("name", "module"), [("a.xlsx", "openpyxl"), ("a.parquet", "pyarrow")])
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
    "among '1', 'Hi.'": {"a.tsv": as_lines(f"{n}\tHi." for n in range(1, 9))},
    "among 'Zeile', 'Satz'": {
        "a.tsv": "Zeile\tSatz\tFassung\n" + as_lines(f"{n}\tHi.\tHallo." for n in range(9))
    },
    "among 'fra', 'eng'": {"a.tsv": "fra\teng\tOui.\tYes.\nfra\teng\tNon.\tNo.\n"},
    "needs a source and a target": {"a.jsonl": '["Hi."]\n["Bye."]\n'},
    "not really .xlsx": {"a.xlsx": as_zip({"a.txt": ""})},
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
