"""`transformer translate`: lines in, translations out."""

import json
import logging
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Annotated, TextIO

from transformer_cli.cli import options
from transformer_cli.cli.options import argument, option
from transformer_cli.errors import UserError
from transformer_cli.storage.atomic import writing_text
from transformer_cli.storage.streams import open_input, read_lines
from transformer_cli.translation.chunks import chunked, with_pauses
from transformer_cli.translation.result import Translation, WarningCount

log = logging.getLogger(__name__)


def translate(
    texts: Annotated[list[str] | None, argument("[TEXT]...")] = None,
    model: options.Model = None,
    input_file: Annotated[Path | None, option("--input FILE", "Translate this file.")] = None,
    output: Annotated[
        Path | None, option("--output FILE", "Write here, whole or not at all.")
    ] = None,
    source: options.Source = None,
    to: options.To = None,
    beam: options.Beam = None,
    length_penalty: options.LengthPenalty = 1.0,
    glossary: options.Glossary = None,
    engine: options.Engine = "auto",
    precision: options.Precision = "auto",
    n_best: Annotated[
        int | None,
        option("--n-best N", "Print N translations a line, as: line number, score, text."),
    ] = None,
    as_json: Annotated[bool, option("--json", "Print a JSON object for each line.")] = False,
    encoding: options.Encoding = None,
) -> None:
    """Translate text, a file or stdin, line by line."""
    from transformer_cli.engines import Search
    from transformer_cli.translation.translator import Translator

    if texts and input_file:
        raise UserError("give text or --input, not both")
    n = 1 if n_best is None else n_best
    search = Search(n if beam is None else beam, n, length_penalty, scored=as_json or bool(n_best))
    with ExitStack() as stack:
        lines = _split(texts) if texts else _read(input_file, encoding, stack)
        out: TextIO = sys.stdout
        if output:
            inputs = input_file or (None if texts else "/dev/stdin"), *(glossary or ())
            options.refuse_to_overwrite(output, inputs)
            out = stack.enter_context(writing_text(output))
        translator = Translator.load(options.one_model(model), engine=engine, precision=precision)
        chunks = chunked(lines)
        is_interactive = texts or out.isatty() or (not input_file and sys.stdin.isatty())
        if sys.stderr.isatty() and not is_interactive:
            chunks = _with_bar(chunks, _count_lines(input_file, encoding))

        numbers, warnings = count(1), WarningCount()
        for chunk in translator.stream(
            chunks, search, source, to, options.terms(glossary, encoding)
        ):
            out.writelines(_formatted(next(numbers), *row, as_json, bool(n_best)) for row in chunk)
            out.flush()
            warnings.add(found[0] for _, found in chunk)
    if input_file or warnings.has_any:
        log.info(warnings.describe() + " --json says where." * (warnings.has_any and not as_json))


def _split(texts: list[str]) -> list[str]:
    if len(texts) == 1 and "." in texts[0] and os.path.isfile(texts[0]):  # noqa: PTH113
        log.warning(f"Translating the words '{texts[0]}'; for the file, use --input.")
    return [line for text in texts for line in options.utf8(text).split("\n")]


def _read(path: Path | None, encoding: str | None, stack: ExitStack) -> Iterable[str | None]:
    if path:
        stream = stack.enter_context(open_input(path))
    else:  # unbuffered, because a thread waiting on a buffered stdin would hold its lock at exit
        stream = os.fdopen(0, "rb", buffering=0, closefd=False)
    lines = read_lines(stream, str(path or "stdin"), encoding)
    return lines if stat.S_ISREG(os.stat(path or 0).st_mode) else with_pauses(lines)  # noqa: PTH116


def _count_lines(path: Path | None, encoding: str | None) -> int | None:
    if not path or not path.is_file():
        return None
    with open_input(path) as stream:
        return sum(1 for _ in read_lines(stream, str(path), encoding))


def _with_bar(chunks: Iterator[list[str]], total: int | None) -> Iterator[list[str]]:
    from tqdm import tqdm

    with tqdm(total=total, unit=" lines", delay=1, leave=False) as bar:
        for chunk in chunks:
            yield chunk
            bar.update(len(chunk))


def _formatted(
    number: int, line: str, found: list[Translation], as_json: bool, all_of_them: bool
) -> str:
    if as_json:
        records = [
            {"translation": t.text, "score": round(t.score, 4), "warnings": t.warnings}
            for t in found
        ]
        record = {"source": line, **records[0], **({"n_best": records} if all_of_them else {})}
        return json.dumps(record, ensure_ascii=False) + "\n"
    if all_of_them:
        return "".join(f"{number}\t{t.score:.4f}\t{t.text}\n" for t in found)
    return found[0].text + "\n"
