"""How many copied, swapped and other-language pairs cleaning finds, and how many good ones go."""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import print_table
from transformer_cli.config.corpus import Corpus
from transformer_cli.corpora.cleaning import Cleaner, length_fault
from transformer_cli.corpora.reading import read_pairs
from transformer_cli.text.normalize import Pair

SHARE = 0.05  # of each kind of noise


def read(source: str, target: str, *files: Path) -> list[Pair]:
    """The distinct pairs that the rules about length let through."""
    pairs = read_pairs(Corpus(files=list(files)), source, target)
    return list(dict.fromkeys(pair for pair in pairs if not length_fault(pair)))


def americas(data: Path, language: str) -> list[Pair]:
    folder = data / "americasnlp" / language
    return read("es", language, folder / "train.es.gz", folder / f"train.{language}.gz")


def corpora(data: Path) -> Iterator[tuple[str, list[Pair], str, list[str]]]:
    """Each corpus, with a language that is neither of its own and sentences in that."""

    def ecdc(*languages: str) -> list[str]:
        memory = data / "formats" / "ecdc.tmx.gz"
        return [pair[1] for language in languages for pair in read("en", language, memory)]

    def aligned(folder: str) -> list[Pair]:
        return read("en", "de", data / folder / "train.en.gz", data / folder / "train.de.gz")

    multi30k, tatoeba = aligned("multi30k"), read("en", "de", data / "tatoeba" / "train.tsv.gz")
    french, mixed = ecdc("fr"), ecdc("fi", "hu", "it", "pl", "sv")
    spanish = [pair[0] for language in ("aym", "bzd") for pair in americas(data, language)]
    yield "Multi30k", multi30k, "French", french
    yield "Multi30k", multi30k, "Spanish", spanish
    yield "Shipibo-Konibo", americas(data, "shp"), "English", [pair[0] for pair in multi30k]
    yield "Aymara", americas(data, "aym"), "German", [pair[1] for pair in multi30k]
    yield "Bribri", americas(data, "bzd"), "English", [pair[0] for pair in tatoeba]
    yield "Wixarika", americas(data, "hch"), "French", french
    yield "Tatoeba", tatoeba, "Spanish", spanish
    yield "Europarl", aligned("europarl"), "five others", mixed
    yield "ECDC", read("en", "de", data / "ecdc" / "train.tsv"), "French", french
    news = (data / "news" / f"newstest2014.{language}" for language in ("en", "de"))
    yield "newstest2014", read("en", "de", *news), "Italian", ecdc("it")


def with_noise(pairs: list[Pair], foreign: list[str]) -> dict[Pair, str]:
    """Spoil some pairs. Gives every pair with what was done to it."""
    rng = random.Random(0)

    def other_language(pair: Pair) -> Pair:
        """On either side or both, in sentences so long that the length rules cannot tell."""
        sides = rng.choice([(0,), (1,), (0, 1)])
        source, target = (
            min(rng.sample(foreign, 20), key=lambda other: abs(len(other) - len(sentence)))
            if side in sides
            else sentence
            for side, sentence in enumerate(pair)
        )
        return source, target

    spoil = {
        "Copied": lambda pair: (rng.choice(pair),) * 2,
        "Swapped": lambda pair: pair[::-1],
        "Other language": other_language,
        "The rest": lambda pair: pair,
    }
    kinds = rng.choices(list(spoil), [SHARE, SHARE, SHARE, 1 - 3 * SHARE], k=len(pairs))
    return {spoil[kind](pair): kind for pair, kind in zip(pairs, kinds, strict=True)}


def dropped(kinds: dict[Pair, str], kept: set[Pair], *wanted: str) -> str:
    gone = [pair not in kept for pair, kind in kinds.items() if kind in wanted]
    return f"{sum(gone) / len(gone):.{2 if 'The rest' in wanted else 1}%}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cleaning", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    table = []
    for name, pairs, language, foreign in corpora(parser.parse_args().data):
        kinds = with_noise(pairs, foreign)
        kept = set(Cleaner().keep(kinds, name))
        noise = "Copied", "Swapped", "Other language"
        untouched = dict.fromkeys(pairs, "The rest")
        table.append(
            {"Corpus": name, "Mixed with": language}
            | {kind: dropped(kinds, kept, kind) for kind in noise}
            | {"All three": dropped(kinds, kept, *noise)}
            | {"The rest": dropped(kinds, kept, "The rest")}
            | {"Without noise": dropped(untouched, set(Cleaner().keep(pairs, name)), "The rest")}
        )
    print_table(table)


if __name__ == "__main__":
    main()
