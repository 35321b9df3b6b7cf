"""Text in one language, as the distinct sentences that are worth translating."""

import logging
from collections.abc import Container, Iterable, Iterator

from transformer_cli.config.corpus import Corpus
from transformer_cli.config.data import DataConfig
from transformer_cli.corpora.cleaning import MAX_LENGTH, Fingerprints
from transformer_cli.corpora.reading import local_files
from transformer_cli.corpora.reservoir import Reservoir
from transformer_cli.errors import InputError
from transformer_cli.storage.streams import open_input, read_lines
from transformer_cli.text.direction import PairSets, languages_of, sentences_in
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.normalize import normalize
from transformer_cli.text.scripts import LETTER, length
from transformer_cli.text.segment import Segment
from transformer_cli.text.sentence_ends import sentence_starts

_SENTENCES_TO_TELL_LANGUAGE = 200

log = logging.getLogger(__name__)


def read_sentences(
    texts: Iterable[Corpus], language: str, held_out: Container[str] = ()
) -> Iterator[str]:
    """A line may hold a paragraph."""
    seen = Fingerprints()
    for text in texts:
        [path], is_empty = local_files(text), True
        with open_input(path) as file:
            for line in map(normalize, read_lines(file, text.name, text.encoding)):
                is_empty = is_empty and not LETTER.search(line)
                for sentence in () if line in held_out else sentences_of(line, language):
                    if sentence not in held_out and seen.add(sentence):
                        yield sentence
        if is_empty:
            raise InputError(f"{text.name} has no sentences; give a file of {language} text")


def lines_and_sentences(sets: PairSets) -> set[str]:
    """What training must do without, if these pairs are to judge it."""
    return {
        text
        for language in languages_of(sets)
        for line in sentences_in(sets, language)
        for text in (line, *sentences_of(line, language))
    }


def sample_sentences(
    data: DataConfig, language: str, held_out: Container[str], most: int, seed: int
) -> list[str]:
    reservoir = Reservoir[str](most, seed)
    for sentence in read_sentences(data.mono[language], language, held_out):
        reservoir.add(sentence)
    sample = reservoir.shuffled()
    limited = f" of {reservoir.count:,}, as time allows," if len(sample) < reservoir.count else ""
    log.info(f"Using {len(sample):,}{limited} sentences in {language} for back-translation.")
    return sample


def require_language(
    sentences: list[str], language: str, texts: list[Corpus], identifier: LanguageIdentifier
) -> None:
    sample = " ".join(sentences[:_SENTENCES_TO_TELL_LANGUAGE])
    for other in identifier.log_odds if language in identifier.log_odds else ():
        if identifier.is_clearly(sample, other, rather_than=language):
            names = ", ".join(text.name for text in texts)
            raise InputError(f"{names} looks like {other}, not {language}; correct its --mono")


def sentences_of(line: str, language: str) -> Iterator[str]:
    sentences = (part.text.strip() for part in Segment(line).split(sentence_starts(line, language)))
    return (s for s in sentences if LETTER.search(s) and length(s) <= MAX_LENGTH)
