"""Score models, and other systems' output, on one test set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from transformer_cli.config_file import load_corpora
from transformer_cli.engines import Search, SearchOptions
from transformer_cli.errors import UserError
from transformer_cli.evaluation.metrics import Scorer, perplexity
from transformer_cli.evaluation.overlap import Overlap, find_overlap
from transformer_cli.evaluation.significance import Estimate, estimate
from transformer_cli.evaluation.test_set import read_aligned, read_test_set
from transformer_cli.storage.run_folder import find_model
from transformer_cli.text.direction import Direction
from transformer_cli.text.normalize import Pair, normalize
from transformer_cli.translation.chunks import MAX_LINES
from transformer_cli.translation.translator import PairScore, Terms, Translator

_N_WORST = 3
_MIN_UNSEEN = 20  # the bootstrap finds a real difference between any two handfuls

Lines = str | Path | Sequence[str]  # a file, or the lines themselves


@dataclass(frozen=True)
class Unseen:
    """A system's scores on the sentences that no compared model is known to have trained on."""

    sentences: int
    bleu: float
    chrf: float


@dataclass(frozen=True)
class Evaluation:
    """A margin is half the 95% confidence interval.

    A p-value is against the first system, on the `unseen` sentences.
    """

    model: str
    direction: Direction | None  # unknown if only files were scored
    sentences: int
    bleu: float
    bleu_margin: float | None
    bleu_p_value: float | None
    chrf: float
    chrf_margin: float | None
    chrf_p_value: float | None
    perplexity: float | None
    trained_on: int  # test sentences found in the model's training examples
    training_data_checked: bool  # False if they are not all at hand, so there may be more
    unseen: Unseen | None  # None if there are too few such sentences
    signature: str
    chrf_signature: str
    by_length: list[dict[str, Any]]
    worst: list[dict[str, Any]]
    translations: list[str] = field(repr=False)


class _System(NamedTuple):
    name: str
    translations: list[str]
    perplexity: float | None = None
    overlap: Overlap = Overlap(set(), is_complete=False)


def evaluate(model: str | Path | None = None, corpus: Any = None, **options: Any) -> Evaluation:
    """Score one model, with the options of `compare`."""
    return compare([model or find_model().home], corpus, **options)[0]


def compare(
    models: Sequence[str | Path] = (),
    corpus: Any = None,
    *,
    hypotheses: Mapping[str, Lines] | None = None,
    references: Iterable[Lines] = (),
    source: str | None = None,
    to: str | None = None,
    glossary: Terms = None,
    engine: str = "auto",
    precision: str = "auto",
    tokenize: str | None = None,
    encoding: str | None = None,
    **search: Unpack[SearchOptions],
) -> list[Evaluation]:
    """Score each model, and then each of the named `hypotheses`.

    `corpus` has any form that `data.test` may have. It defaults to the first model's test set.
    """
    if isinstance(models, str | Path):
        raise UserError("give a list of models, or use evaluate() for one")
    Search(**search)  # refuses bad options before the work begins
    corpora, folders = load_corpora(corpus), [find_model(model) for model in models]
    first = folders[0] if folders else None if corpora and hypotheses else find_model()
    if first and not folders and not hypotheses:
        folders = [first]
    direction = first.languages.direction(source, to) if first else None
    named = direction or Direction(source or "source", to or "target")
    pairs = list(read_test_set(corpora, named, first))
    sources = [pair[0] for pair in pairs]

    def read(lines: Lines) -> list[str]:
        if isinstance(lines, str | Path):
            return read_aligned(lines, encoding, len(pairs))
        return list(map(normalize, lines))

    others = [_System(name, read(lines)) for name, lines in (hypotheses or {}).items()]
    scorer = Scorer([[pair[1] for pair in pairs], *map(read, references)], tokenize)
    systems = []
    for folder in folders:
        translator = Translator.load(folder.home, engine=engine, precision=precision)
        own = folder.languages.direction(*named)
        translations = translator.translate(
            sources, source=own.source, to=own.target, glossary=glossary, **search
        )
        fit = perplexity(translator.score(pairs, source=own.source, to=own.target))
        overlap = find_overlap(folder.home, pairs, own)
        systems.append(_System(str(folder), translations, fit, overlap))
    return _scored(systems + others, scorer, sources, direction)


def score_pairs(
    model: str | Path | None, corpus: Any, source: str | None, to: str | None, **loading: str
) -> Iterator[tuple[Pair, PairScore]]:
    """Stream a corpus's pairs, each with how likely the model finds it."""
    folder = find_model(model)
    direction = folder.languages.direction(source, to)
    pairs = read_test_set(load_corpora(corpus), direction, folder)
    translator = Translator.load(folder.home, **loading)
    while chunk := list(islice(pairs, MAX_LINES)):
        yield from zip(
            chunk,
            translator.score(chunk, source=direction.source, to=direction.target),
            strict=True,
        )


def _scored(
    systems: list[_System], scorer: Scorer, sources: list[str], direction: Direction | None
) -> list[Evaluation]:
    outputs = [system.translations for system in systems]
    seen = set().union(*(system.overlap.rows for system in systems))
    rows = [row for row in range(len(sources)) if row not in seen]
    on_all = estimate(scorer, outputs)
    on_unseen: Sequence[tuple[Estimate, Estimate] | None] = on_all
    if seen:
        is_enough = len(rows) >= _MIN_UNSEEN
        on_unseen = estimate(scorer, outputs, rows) if is_enough else [None] * len(systems)
    return [
        Evaluation(
            system.name,
            direction,
            len(sources),
            *bleu._replace(p_value=fair[0].p_value if fair else None),
            *chrf._replace(p_value=fair[1].p_value if fair else None),
            system.perplexity,
            len(system.overlap.rows),
            system.overlap.is_complete,
            Unseen(len(rows), fair[0].score, fair[1].score) if fair else None,
            *scorer.signatures(),
            by_length=scorer.by_length(sources, system.translations),
            worst=scorer.worst(sources, system.translations, _N_WORST),
            translations=system.translations,
        )
        for system, (bleu, chrf), fair in zip(systems, on_all, on_unseen, strict=True)
    ]
