"""Distillation: a teacher's translations of the source-language text become a corpus."""

import json
import logging
import math
import zlib
from collections.abc import Iterator
from itertools import chain, islice

from transformer_cli.config import Config
from transformer_cli.config.corpus import Corpus
from transformer_cli.config.data import DataConfig
from transformer_cli.corpora.cleaning import Fingerprints, length_fault
from transformer_cli.corpora.monolingual import read_sentences, require_language
from transformer_cli.corpora.reading import read_pairs
from transformer_cli.corpora.training_text import read_sets
from transformer_cli.errors import ConfigError, InputError, UserError
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.storage.stored_file import Records
from transformer_cli.text.direction import Direction
from transformer_cli.training.request import describe_inputs
from transformer_cli.training.synthesis import deadlines, growing_chunks, translated
from transformer_cli.translation.translator import Translator

_SHARE_OF_TIME = 0.5
_SENTENCES_TO_TRY, _MOST_COPIED = 32, 0.5

log = logging.getLogger(__name__)


def teach(run: RunFolder, config: Config, teacher: ModelFolder) -> list[Corpus]:
    """A corpus for each language pair. They stay in the run folder, so no work is done twice."""
    data = config.data
    try:
        own = {pair: teacher.languages.direction(*pair) for pair in data.language_pairs}
    except UserError as error:
        raise ConfigError(f"the teacher, {teacher}: {error}") from None
    inputs = describe_inputs(config)
    read_sets(data.valid + data.test, data)  # a fault in them should not cost minutes
    work = [teacher.conversion_folder("int8").name, inputs["train"], inputs["mono"]]
    files = {pair: run.teacher_file(zlib.crc32(json.dumps([*work, pair]).encode())) for pair in own}

    translator = Translator.load(teacher.home)
    seconds = _SHARE_OF_TIME * 60 * (config.training.max_minutes or math.inf)
    for pair, deadline in zip(own, deadlines(len(own), seconds), strict=True):
        if texts := data.mono.get(pair.source):
            _require_source_language(texts, translator, own[pair])
        log.info(f"{teacher} translates {pair} for the student.")
        records, chunks = Records(files[pair]), growing_chunks(_sources(data, pair))
        n_pairs, chunks = _resumed(records, chunks)
        for pairs in translated(translator, own[pair], chunks, deadline):
            records.append(*({"source": source, "target": target} for source, target, _ in pairs))
            n_pairs += len(pairs)
        log.info(f"The teacher has translated {n_pairs:,} sentences.")
    return [
        Corpus(files=[str(file)], columns=["source", "target"], **pair._asdict())
        for pair, file in files.items()
    ]


def _require_source_language(
    texts: list[Corpus], teacher: Translator, direction: Direction
) -> None:
    """A pretrained model cannot tell languages apart, but it copies what needs no translating."""
    source, target = direction
    sample = list(islice(read_sentences(texts, source), _SENTENCES_TO_TRY))
    require_language(sample, source, texts, teacher.languages.identifier)
    translations = teacher.translate(sample, source=source, to=target)
    if sum(map(str.__eq__, sample, translations)) > _MOST_COPIED * max(len(sample), 10):
        names = ", ".join(text.name for text in texts)
        raise InputError(
            f"{names}: the teacher copies this text, so it is not {source}; correct its --mono"
        )


def _sources(data: DataConfig, pair: Direction) -> Iterator[str]:
    """The monolingual text first, since the corpus's own sources have a translation already."""
    corpora = (corpus for corpus in data.train if data.direction_of(corpus) == pair)
    pairs = chain.from_iterable(read_pairs(corpus, *pair) for corpus in corpora)
    sources = (both[0] for both in pairs if not length_fault(both))
    mono = read_sentences(data.mono.get(pair.source, []), pair.source)
    return filter(Fingerprints().add, chain(mono, sources))


def _resumed(records: Records, chunks: Iterator[list[str]]) -> tuple[int, Iterator[list[str]]]:
    """Keeps the chunks that an earlier command finished. Returns their size and the others."""
    done, n_kept = records.read(), 0
    for chunk in chunks:
        if n_kept + len(chunk) > len(done):
            chunks = chain([chunk], chunks)
            break
        n_kept += len(chunk)
    records.write(done[:n_kept])
    return n_kept, chunks
