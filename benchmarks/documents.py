"""A document's speed beside that of its sentences as plain lines, and how it grows with size."""

import argparse
import html
import json
import re
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.files import read_lines
from benchmarks.results import print_ratios, print_table
from transformer_cli import Translator, translate_document
from transformer_cli.documents.document import Document
from transformer_cli.text.direction import Direction
from transformer_cli.text.segment import OBJECT

DIRECTION = Direction("en", "de")
SENTENCES = 250
REPEATS = 3
SAMPLES = [
    "allauth.de.po",
    "videojs/en.json",
    "vectors.en.srt",
    "dream.en.vtt",
    "birdwatching.html",
    "quickstart.md",
]


def marked(sentences: list[str], opening: str, closing: str) -> list[str]:
    """Every third sentence has markup around its second word."""
    return [
        re.sub(r" (\w+) ", rf" {opening}\1{closing} ", sentence, count=1)
        if i % 3 == 0
        else sentence
        for i, sentence in enumerate(sentences)
    ]


def paragraphs(sentences: list[str]) -> list[str]:
    return ["\n".join(sentences[i : i + 3]) for i in range(0, len(sentences), 3)]


def cues(sentences: list[str]) -> str:
    """Every other sentence runs over two cues."""
    texts = []
    for i, words in enumerate(map(str.split, sentences)):
        texts += [words[:4], words[4:]] if i % 2 and len(words) > 4 else [words]
    times = [time.strftime("%H:%M:%S,000", time.gmtime(2 * i)) for i in range(len(texts) + 1)]
    return "".join(
        f"{i + 1}\n{times[i]} --> {times[i + 1]}\n{' '.join(words)}\n\n"
        for i, words in enumerate(texts)
    )


def documents(sentences: list[str]) -> dict[str, str]:
    """The same sentences in each format."""
    tagged, escaped = marked(sentences, "<b>", "</b>"), [html.escape(s, False) for s in sentences]
    units = "".join(
        f'<trans-unit id="{i}"><source>{text}</source></trans-unit>\n'
        for i, text in enumerate(marked(escaped, '<g id="1">', "</g>"))
    )
    strings = "".join(
        f'<string name="s{i}">{text}</string>\n'
        for i, text in enumerate(
            marked([re.sub("['\"]", r"\\\g<0>", s) for s in escaped], "<b>", "</b>")
        )
    )
    links = marked(escaped, '<a href="/a">', "</a>")
    return {
        "po": "".join(
            f'#: a.py:1\nmsgid {json.dumps(s, ensure_ascii=False)}\nmsgstr ""\n\n' for s in tagged
        ),
        "xliff": f'<xliff version="1.2"><file><body>{units}</body></file></xliff>',
        "json": json.dumps({f"key{i}": text for i, text in enumerate(tagged)}, indent=2),
        "android": f"<resources>{strings}</resources>",
        "srt": cues(sentences),
        "html": "".join(f"<p>{text}</p>\n" for text in paragraphs(links)),
        "markdown": "\n\n".join(paragraphs(marked(sentences, "**", "**"))),
    }


def seconds(*jobs: Callable[[], object]) -> list[float]:
    """Each job's best time. They take turns, so that they meet the same noise."""
    best = [float("inf")] * len(jobs)
    for _ in range(REPEATS):
        for i, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[i] = min(best[i], time.perf_counter() - start)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.documents", description=__doc__)
    parser.add_argument("data", type=Path, help="holds multi30k/ and documents/")
    parser.add_argument("model", help="an English-German model")
    arguments = parser.parse_args()
    translator = Translator.load(arguments.model)

    def as_lines(lines: list[str]) -> Callable[[], object]:
        return lambda: translator.translate(lines, to="de")

    def as_document(text: str, format: str) -> Callable[[], object]:
        return lambda: translate_document(translator, text.encode(), format=format, to="de")

    distinct = dict.fromkeys(read_lines(arguments.data / "multi30k" / "train.en.gz"))
    sentences = list(distinct)[: 10 * SENTENCES]
    small, large = documents(sentences[::10]), documents(sentences)
    times = [
        seconds(
            as_lines(lines),
            as_lines(marked(lines, "<b>", "</b>")),
            *(as_document(text, format) for format, text in texts.items()),
        )
        for lines, texts in ((sentences[::10], small), (sentences, large))
    ]
    ratios, rows = {}, []
    for name, short, long in zip(
        ["plain lines", "lines with the tags", *large], *times, strict=True
    ):
        ratios[name] = times[1][0] / long
        rows.append(
            {
                "Format": name,
                "Sentences a second": f"{len(sentences) / long:,.0f}",
                "Of plain lines": f"{ratios[name]:.0%}",
                "Time for ten times the size": f"{long / short:.1f}x",
            }
        )
    print_table(rows)

    rows = []
    for name in SAMPLES:
        text = (arguments.data / "documents" / name).read_text(encoding="utf-8")
        if name.endswith(".po"):  # empty every translation but the header
            text = re.sub(r'(?<!msgid "")(\nmsgstr\S*) ".*(\n".*)*', r'\1 ""', text)
        document = Document(text, DIRECTION, name=name)
        lines = [
            line for s in document.segments for line in s.text.replace(OBJECT, "").splitlines()
        ]
        plain, whole = seconds(as_lines(lines), as_document(text, document.format))
        ratios[name] = plain / whole
        rows.append(
            {
                "File": name,
                "Milliseconds": f"{whole * 1000:.0f}",
                "Of plain lines": f"{ratios[name]:.0%}",
            }
        )
    print_table(rows)
    print_ratios(ratios)


if __name__ == "__main__":
    main()
