"""Options that several commands share."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from transformer_cli.errors import InputError, UserError

if TYPE_CHECKING:
    from transformer_cli.config import Corpus
    from transformer_cli.translation.translator import Terms

PATH = click.Path(path_type=Path, readable=False)  # our own messages say more

model = click.option(
    "--model",
    type=PATH,
    metavar="DIR",
    help="A run folder. Default: $TRANSFORMER_MODEL, else the latest under ./runs.",
)
to = click.option("--to", metavar="LANG", help="The language wanted. Default: told from the input.")
columns = click.option(
    "--columns",
    metavar="A,B",
    help="A table's source and target columns, by name or by number from 1.",
)
encoding = click.option("--encoding", metavar="NAME", help="The text's encoding, if not UTF-8.")

_DECODING = [
    click.option(
        "--beam", type=int, metavar="N", help="Search with N hypotheses. Default: greedy."
    ),
    click.option(
        "--length-penalty",
        default=1.0,
        metavar="X",
        help="With a beam, above the default of 1 favours longer translations.",
    ),
    click.option(
        "--glossary",
        type=PATH,
        metavar="FILE",
        help="A table of terms and the translations that they must get.",
    ),
    click.option(
        "--engine",
        type=click.Choice(["auto", "torch", "ctranslate2"]),
        default="auto",
        help="Default: torch on a CUDA GPU, else ctranslate2.",
    ),
    click.option(
        "--precision",
        type=click.Choice(["auto", "float32", "bfloat16", "int8"]),
        default="auto",
        help="Default: the engine's fastest.",
    ),
]


def decoding(command: Any) -> Any:
    for option in reversed(_DECODING):
        command = option(command)
    return command


def utf8(argument: str) -> str:
    """In an ASCII locale Python hands over an argument's other bytes undecoded."""
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise InputError(
            "the text given is not UTF-8; put it in a file and use --input with --encoding"
        ) from None


def corpora(files: Iterable[str], columns: str | None, encoding: str | None) -> "list[Corpus]":
    """The corpora that a command's file arguments make up."""
    from pydantic import TypeAdapter

    from transformer_cli.config import Corpora

    options: dict[str, Any] = {"encoding": encoding}
    if columns is not None:
        options["columns"] = [name.strip() for name in columns.split(",")]
        if len(options["columns"]) != 2:
            raise UserError(
                f"--columns {columns}: give two, as in --columns 1,3 or --columns src,ref"
            )
    return [
        corpus.model_copy(update=options)
        for corpus in TypeAdapter(Corpora).validate_python(list(files))
    ]


def terms(path: Path | None, encoding: str | None) -> "Terms | None":
    if not path:
        return None
    from transformer_cli.corpora.terms import read_terms

    return partial(read_terms, path, encoding=encoding)


def refuse_to_overwrite(output: Path, inputs: Iterable[Path | str | None]) -> None:
    for file in inputs:
        if file and output.is_file() and Path(file).exists() and output.samefile(file):
            raise UserError(f"--output {output} is also the input; write to another file")
