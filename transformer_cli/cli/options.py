"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from transformer_cli.errors import InputError, UserError

if TYPE_CHECKING:
    from transformer_cli.config.corpus import Corpus
    from transformer_cli.engines import SearchOptions
    from transformer_cli.translation.translator import Terms


def option(usage: str, explanation: str, **settings: Any) -> Any:
    """`usage` is as --help shows it, such as `--beam N`."""
    name, _, metavar = usage.partition(" ")
    settings |= {"show_default": False, "readable": False}  # our own words say more
    if name == "--output":
        settings["callback"] = _spare_runs_and_models
    return typer.Option(name, metavar=metavar or None, help=explanation, **settings)


def _spare_runs_and_models(output: Path | None) -> Path | None:
    if output:
        from transformer_cli.storage.ownership import owner

        if folder := owner(output):
            raise UserError(f"--output {output} is a part of {folder}; write to another file")
    return output


def argument(usage: str) -> Any:
    return typer.Argument(metavar=usage, show_default=False, readable=False, hidden=True)


Model = Annotated[
    list[str] | None,
    option(
        "--model MODEL",
        "A run or model folder, or hf:NAME. Default: $TRANSFORMER_MODEL, else the latest run.",
    ),
]
Source = Annotated[str | None, option("--from LANG", "The language of the text.")]
To = Annotated[str | None, option("--to LANG", "The language wanted.")]
Columns = Annotated[
    str | None,
    option("--columns A,B", "A table's source and target columns, by name or by number from 1."),
]
Encoding = Annotated[str | None, option("--encoding NAME", "The text's encoding, if not UTF-8.")]
Beam = Annotated[int | None, option("--beam N", "Search with N hypotheses. Default: greedy.")]
LengthPenalty = Annotated[
    float,
    option(
        "--length-penalty X", "With a beam, above the default of 1 favours longer translations."
    ),
]
Sample = Annotated[bool, option("--sample", "Draw a translation at random instead of searching.")]
Mbr = Annotated[
    int | None,
    option("--mbr N", "Draw N samples, and keep the most typical by chrF. Slow; try 32."),
]
Temperature = Annotated[
    float | None,
    option("--temperature X", "In sampling, above the default of 1 gives more variety."),
]
Seed = Annotated[int | None, option("--seed N", "Another seed gives other samples. Default: 0.")]
Glossary = Annotated[
    list[Path] | None,
    option("--glossary FILE", "Terms and the translations that they must get; may be repeated."),
]
Engine = Annotated[
    Literal["auto", "torch", "ctranslate2"],
    option("--engine", "Default: torch on a CUDA GPU, else ctranslate2."),
]
Precision = Annotated[
    Literal["auto", "float32", "bfloat16", "int8"],
    option("--precision", "Default: the engine's fastest."),
]


def search(beam: int | None, **others: Any) -> "SearchOptions":
    return cast("SearchOptions", others if beam is None else others | {"beam": beam})


def one_model(models: list[str] | None) -> str | None:
    if models and len(models) > 1:
        raise UserError(f"--model is given {len(models)} times, but this command takes one model")
    return models[0] if models else None


def utf8(argument: str) -> str:
    """In an ASCII locale Python hands over an argument's other bytes undecoded."""
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise InputError(
            "the text given is not UTF-8; put it in a file and use --input with --encoding"
        ) from None


def corpora(
    files: Iterable[str] | None, columns: str | None, encoding: str | None
) -> "list[Corpus]":
    """The corpora that a command's file arguments make up."""
    from transformer_cli.config_file import load_corpora

    options: dict[str, Any] = {"encoding": encoding}
    if columns is not None:
        options["columns"] = [name.strip() for name in columns.split(",")]
        if len(options["columns"]) != 2:
            raise UserError(
                f"--columns {columns}: give two, as in --columns 1,3 or --columns src,ref"
            )
    return [corpus.model_copy(update=options) for corpus in load_corpora(list(files or ()))]


def terms(files: list[Path] | None, encoding: str | None) -> "Terms":
    if not files:
        return None
    from transformer_cli.corpora.terms import read_terms

    return lambda direction: read_terms(files, *direction, encoding=encoding)


def refuse_to_overwrite(output: Path, inputs: Iterable[Path | str | None]) -> None:
    for file in inputs:
        if file and output.is_file() and Path(file).exists() and output.samefile(file):
            raise UserError(f"--output {output} is also the input; write to another file")
