"""What a model makes of real text: names, letter case, quotes, tags and protected spans."""

import argparse
import random
import re
from collections.abc import Callable
from pathlib import Path

from lxml import etree
from sacrebleu import corpus_bleu, corpus_chrf

from benchmarks import spans
from benchmarks.corpus import Pair
from benchmarks.files import read_lines
from benchmarks.results import print_table
from transformer_cli import Translator
from transformer_cli.corpora.alignment import build_lexicon
from transformer_cli.text.direction import Direction

N_NEWS, N_TAGGED = 1000, 500
CAPITALISED = re.compile(r"\b[A-ZÀ-Þ][a-zß-ÿ]{2,}\b")
QUOTES = re.compile('["“”„]')
FORMS: dict[str, Callable[[str], str]] = {
    "plain": str,
    "in capitals": str.upper,
    "in title case": lambda line: " ".join(word[:1].upper() + word[1:] for word in line.split()),
    "in curly quotes": lambda line: "“" + line.replace("'", "’") + "”",
}

Translate = Callable[[list[str]], list[str]]


def chrf(translations: list[str], references: list[str]) -> float:
    return corpus_chrf(translations, [references]).score


def news(translate: Translate, pairs: list[Pair], english_side: int) -> dict[str, str]:
    """A name is a capitalised word that both sides have, but not the English side's first."""
    outputs = translate([source for source, _ in pairs])
    kept = [
        name in output
        for pair, output in zip(pairs, outputs, strict=True)
        for name in set(CAPITALISED.findall(pair[english_side], 1))
        if name in CAPITALISED.findall(pair[1 - english_side])
    ]
    return {
        f"News: names kept, of {len(kept):,}": f"{sum(kept) / len(kept):.1%}",
        "News: chrF": f"{chrf(outputs, [target for _, target in pairs]):.1f}",
    }


def forms(translate: Translate, pairs: list[Pair]) -> dict[str, str]:
    """chrF ignores letter case and quotation marks here."""

    def bare(lines: list[str]) -> list[str]:
        return [QUOTES.sub("", line).casefold() for line in lines]

    sources, references = map(list, zip(*pairs, strict=True))
    outputs = {name: translate(list(map(form, sources))) for name, form in FORMS.items()}
    return {"Validation: BLEU": f"{corpus_bleu(outputs['plain'], [references]).score:.2f}"} | {
        f"Validation {name}: chrF": f"{chrf(bare(lines), bare(references)):.1f}"
        for name, lines in outputs.items()
    }


def tags(translate: Translate, sentences: list[str], lexicon: dict[str, str]) -> dict[str, str]:
    """A pair goes around a random word. The lexicon can tell if its entry is in the output."""
    draw, sentences = random.Random(0), [s for s in sentences if not {"<", "&"} & set(s)][:N_TAGGED]
    words = [draw.choice(list(re.finditer(r"\w+", sentence))) for sentence in sentences]
    tagged = translate(
        [f"{w.string[: w.start()]}<b>{w[0]}</b>{w.string[w.end() :]}" for w in words]
    )
    same, formed, right = [], [], []
    for word, plain, output in zip(words, translate(sentences), tagged, strict=True):
        same.append(re.sub("</?b>", "", output) == plain)
        parser = etree.XMLParser(recover=True)
        held = etree.fromstring(f"<p>{output}</p>", parser).findtext("b")
        formed.append(bool(held) and not parser.error_log)
        if (wanted := lexicon.get(word[0])) in re.findall(r"\w+", plain):
            right.append(wanted in re.findall(r"\w+", held or ""))
    counts = {"text as without tags": same, "well formed": formed, "around the right word": right}
    return {f"Tags: {name}": f"{sum(c) / len(c):.1%} of {len(c)}" for name, c in counts.items()}


def measure(translator: Translator, direction: Direction, data: Path, year: int) -> dict[str, str]:
    def translate(lines: list[str]) -> list[str]:
        return translator.translate(lines, to=direction.target)

    def tatoeba(name: str) -> list[Pair]:
        rows = (line.split("\t") for line in read_lines(data / "tatoeba" / name))
        return [(row[english_side], row[1 - english_side]) for row in rows]

    english_side = direction.index("en")
    valid = tatoeba("valid.tsv")
    sides = (read_lines(data / "news" / f"newstest{year}.{language}") for language in direction)
    rows = news(translate, list(zip(*sides, strict=True))[:N_NEWS], english_side)
    rows |= forms(translate, valid)
    rows |= tags(
        translate, [source for source, _ in valid], build_lexicon(tatoeba("train.tsv.gz")[::5])
    )
    return rows | (spans.measure(translator) if english_side == 0 else {})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.text", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds tatoeba/ and news/")
    parser.add_argument("model", help="one that translates English to German, or the other way")
    parser.add_argument("--year", type=int, default=2014, help="of the news; tune on 2009")
    parser.add_argument("--engines", nargs="+", default=["ctranslate2", "torch"])
    args = parser.parse_args()
    translators = {engine: Translator.load(args.model, engine=engine) for engine in args.engines}
    for direction in translators[args.engines[0]].languages.directions:
        if set(direction) == {"en", "de"}:
            columns = {
                name: measure(t, direction, args.data, args.year) for name, t in translators.items()
            }
            print_table(
                [
                    {str(direction): row} | {name: column[row] for name, column in columns.items()}
                    for row in columns[args.engines[0]]
                ]
            )


if __name__ == "__main__":
    main()
