import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from transformer_cli.cli import options

if TYPE_CHECKING:
    from transformer_cli.config import Corpus
    from transformer_cli.run_folder import RunFolder
    from transformer_cli.text.normalize import Pair

log = logging.getLogger(__name__)


def evaluate(
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="[CORPUS]...",
            help="As for train. Default: the run's test set, else its validation set.",
        ),
    ] = None,
    models: Annotated[
        list[Path] | None,
        Option(
            "--model",
            metavar="DIR",
            help="A run folder; repeat it for several. Default: as for translate.",
        ),
    ] = None,
    to: Annotated[
        str | None, Option(metavar="LANG", help="The language wanted. Default: the model's target.")
    ] = None,
    beam: options.Beam = None,
    length_penalty: options.LengthPenalty = 1.0,
    tokenize: Annotated[
        str | None,
        Option(metavar="NAME", help="sacreBLEU's tokeniser. Default: by the references' script."),
    ] = None,
    per_pair: Annotated[
        bool,
        Option(
            "--per-pair", help="Instead print how likely the model finds each pair, as JSON lines."
        ),
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object for each model.")] = False,
    glossary: options.GlossaryFile = None,
    engine: options.EngineName = "auto",
    precision: options.Precision = "auto",
    columns: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Score a model's translations with BLEU, chrF and perplexity."""
    from transformer_cli import evaluation
    from transformer_cli.engines import Search
    from transformer_cli.run_folder import RunFolder
    from transformer_cli.translator import Translator

    search = Search(1 if beam is None else beam, 1, length_penalty, scored=False)
    for run in [RunFolder.trained(path) for path in models or [None]]:
        translator = Translator.load(run.path, engine=engine, precision=precision)
        source, target = translator.languages.direction(to)
        pairs = _pairs(run, options.corpora(files or [], columns, encoding), to)
        result = evaluation.evaluate(
            translator,
            pairs,
            target,
            search,
            tokenize,
            options.read_glossary(glossary, source, target),
        )
        if as_json:
            print(
                json.dumps(
                    {
                        "model": str(run),
                        "sentences": len(pairs),
                        **{k: v for k, v in vars(result).items() if k != "translations"},
                    }
                )
            )
        else:
            print(
                f"BLEU {result.bleu:.1f} {result.signature}\nchrF {result.chrf:.1f} {result.chrf_signature}\nperplexity {result.perplexity:.2f}"
            )


def _pairs(run: "RunFolder", corpora: "list[Corpus]", to: str | None) -> "list[Pair]":
    from transformer_cli.text.corpus import read_pairs

    languages = run.read_languages()
    pairs = [
        pair
        for corpus in corpora
        for pair in read_pairs(corpus, languages.source, languages.target)
    ]
    if not corpora:
        pairs = run.read_pairs("test") or run.read_pairs("valid")
    return [pair[::-1] for pair in pairs] if languages.is_reversed(to) else pairs
