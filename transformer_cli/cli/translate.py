import json
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Argument, Option

from transformer_cli.cli import options
from transformer_cli.errors import InputError, UserError
from transformer_cli.text.chunks import chunked, with_pauses
from transformer_cli.text.files import open_input, read_lines, replacing

if TYPE_CHECKING:
    from transformer_cli.translator import Translation


def translate(
    texts: Annotated[
        list[str] | None, Argument(metavar="[TEXT]...", help="Lines to translate. Default: stdin.")
    ] = None,
    model: options.Model = None,
    input_file: Annotated[
        Path | None, Option("--input", metavar="FILE", help="Translate this file.")
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Write here, whole or not at all.")
    ] = None,
    to: Annotated[
        str | None,
        Option(metavar="LANG", help="The language wanted. Default: told from the input."),
    ] = None,
    beam: options.Beam = None,
    length_penalty: options.LengthPenalty = 1.0,
    n_best: Annotated[
        int | None,
        Option(metavar="N", help="Print N translations a line, as: line number, score, text."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object for each line.")] = False,
    glossary: options.GlossaryFile = None,
    engine: options.EngineName = "auto",
    precision: options.Precision = "auto",
    encoding: options.Encoding = None,
) -> None:
    """Translate text: one line out for each line in."""
    from transformer_cli.engines import Search
    from transformer_cli.translator import Translator

    if texts and input_file:
        raise UserError("give text or --input, not both")
    n = 1 if n_best is None else n_best
    search = Search(n if beam is None else beam, n, length_penalty, scored=as_json or bool(n_best))
    with ExitStack() as stack:
        lines = _decoded(texts) if texts else _read(input_file, encoding, stack)
        out: TextIO = sys.stdout
        if output:
            options.refuse_to_overwrite(
                output, [input_file or (None if texts else "/dev/stdin"), glossary]
            )
            out = stack.enter_context(
                stack.enter_context(replacing(output)).open("w", encoding="utf-8", newline="\n")
            )
        translator = Translator.load(model, engine=engine, precision=precision)
        translator.languages.is_reversed(to)  # refuse a wrong --to before waiting for input
        chunks = chunked(lines)
        if (
            not texts
            and sys.stderr.isatty()
            and not out.isatty()
            and (input_file or not sys.stdin.isatty())
        ):
            chunks = _with_bar(chunks)

        terms, number = None, 0
        for chunk in chunks:
            if not to and any(map(str.strip, chunk)):
                to = translator.choose_target(chunk)
            if to:
                terms = terms or options.read_glossary(
                    glossary, *translator.languages.direction(to)
                )
            found = translator.search(chunk, search, to or translator.languages.target, terms)
            for line, translations in zip(chunk, found, strict=True):
                number += 1
                out.write(_formatted(number, line, translations, as_json, bool(n_best)))
            out.flush()


def _decoded(arguments: list[str]) -> list[str]:
    try:  # in an ASCII locale Python hands over other bytes undecoded
        return [argument.encode(errors="surrogateescape").decode() for argument in arguments]
    except UnicodeError:
        raise InputError(
            "the text given is not UTF-8; put it in a file and use --input with --encoding"
        ) from None


def _read(path: Path | None, encoding: str | None, stack: ExitStack) -> Iterable[str | None]:
    # Unbuffered, because a thread waiting on a buffered stdin would hold its lock at exit.
    stream = (
        stack.enter_context(open_input(path))
        if path
        else os.fdopen(0, "rb", buffering=0, closefd=False)
    )
    lines = read_lines(stream, str(path or "stdin"), encoding)
    return lines if stat.S_ISREG(os.stat(path or 0).st_mode) else with_pauses(lines)  # noqa: PTH116


def _with_bar(chunks: Iterator[list[str]]) -> Iterator[list[str]]:
    from tqdm import tqdm

    with tqdm(unit=" lines", delay=1, leave=False) as bar:
        for chunk in chunks:
            yield chunk
            bar.update(len(chunk))


def _formatted(
    number: int, line: str, found: "list[Translation]", as_json: bool, all_of_them: bool
) -> str:
    if as_json:
        records = [{"translation": t.text, "score": round(t.score, 4)} for t in found]
        record = {"source": line, **records[0], **({"n_best": records} if all_of_them else {})}
        return json.dumps(record, ensure_ascii=False) + "\n"
    if all_of_them:
        return "".join(f"{number}\t{t.score:.4f}\t{t.text}\n" for t in found)
    return found[0].text + "\n"
