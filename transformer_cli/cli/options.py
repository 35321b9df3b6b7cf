"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from transformer_cli.errors import UserError

if TYPE_CHECKING:
    from transformer_cli.config import Corpus
    from transformer_cli.text.glossary import Glossary

Model = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="A run folder. Default: $TRANSFORMER_MODEL, else the latest under ./runs.",
    ),
]
Beam = Annotated[int | None, Option(metavar="N", help="Search with N hypotheses. Default: greedy.")]
LengthPenalty = Annotated[
    float, Option(metavar="X", help="With a beam, higher favours longer translations.")
]
EngineName = Annotated[
    Literal["auto", "torch", "ctranslate2"],
    Option(help="auto: torch on a CUDA GPU, else ctranslate2."),
]
Precision = Annotated[
    Literal["auto", "float32", "bfloat16", "int8"], Option(help="auto: the engine's fastest.")
]
GlossaryFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table of terms and the translations that they must get."),
]
Columns = Annotated[
    str | None,
    Option(metavar="A,B", help="A table's source and target columns, by name or by number from 1."),
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The text's encoding, if not UTF-8.")]


def corpora(files: list[str], columns: str | None, encoding: str | None) -> "list[Corpus]":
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
        corpus.model_copy(update=options) for corpus in TypeAdapter(Corpora).validate_python(files)
    ]


def read_glossary(path: Path | None, source: str, target: str) -> "Glossary | None":
    if path is None:
        return None
    from transformer_cli.config import Corpus
    from transformer_cli.text.corpus import read_pairs
    from transformer_cli.text.glossary import Glossary

    return Glossary(dict(filter(all, read_pairs(Corpus(files=[str(path)]), source, target))))


def refuse_to_overwrite(output: Path, inputs: Iterable[Path | str | None]) -> None:
    for file in inputs:
        if file and output.is_file() and Path(file).exists() and output.samefile(file):
            raise UserError(f"--output {output} is also the input; write to another file")
