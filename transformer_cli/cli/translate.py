"""`transformer translate`: lines or a document in, translations out."""

import io
import json
import logging
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Annotated, BinaryIO, TextIO

from transformer_cli.cli import options
from transformer_cli.cli.options import argument, option
from transformer_cli.documents.formats import HEAD_BYTES, Format, format_of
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
    format: Annotated[
        Format, option("--format", "Default: by the input file's extension, else text.")
    ] = "auto",
    source: options.Source = None,
    to: options.To = None,
    beam: options.Beam = None,
    length_penalty: options.LengthPenalty = 1.0,
    sample: options.Sample = False,
    mbr: options.Mbr = None,
    temperature: options.Temperature = None,
    seed: options.Seed = None,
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
    """Translate text, a file or stdin: line by line, or as a document."""
    from transformer_cli.engines import Search
    from transformer_cli.translation.translator import Translator

    if texts and input_file:
        raise UserError("give text or --input, not both")
    chosen = options.search(
        beam,
        length_penalty=length_penalty,
        sample=sample,
        mbr=mbr,
        temperature=temperature,
        seed=seed,
    )
    n = 1 if n_best is None else n_best
    search = Search.for_n_best(n, chosen, scored=as_json or bool(n_best))
    name = str(input_file or ("the text" if texts else "stdin"))
    format = format_of(name, _head(input_file), format)
    if format != "text" and (as_json or n_best):
        raise UserError(f"--json and --n-best are for lines; for {name}, add --format text")
    with ExitStack() as stack:
        stream = _joined(texts) if texts else _open(input_file, stack)
        out: TextIO = sys.stdout
        if output:
            inputs = input_file or (None if texts else "/dev/stdin"), *(glossary or ())
            options.refuse_to_overwrite(output, inputs)
            out = stack.enter_context(writing_text(output))
        translator = Translator.load(options.one_model(model), engine=engine, precision=precision)
        terms = options.terms(glossary, encoding)
        if format != "text":
            from transformer_cli.translation.documents import translate_stream

            document = translate_stream(
                translator,
                stream,
                output,
                name=name,
                format=format,
                encoding=None if texts else encoding,
                source=source,
                to=to,
                glossary=terms,
                **chosen,
            )
            out.write(document.text)
            for warning in document.warnings:
                log.warning(warning)
            return

        lines = _split(texts) if texts else _lines(stream, name, encoding, input_file)
        chunks = chunked(lines)
        is_interactive = texts or out.isatty() or (not input_file and sys.stdin.isatty())
        if sys.stderr.isatty() and not is_interactive:
            chunks = _with_bar(chunks, _count_lines(input_file, encoding))

        numbers, warnings = count(1), WarningCount()
        for chunk in translator.stream(chunks, search, source, to, terms):
            out.writelines(_formatted(next(numbers), *row, as_json, bool(n_best)) for row in chunk)
            out.flush()
            warnings.add(found[0] for _, found in chunk)
    if input_file or warnings.has_any:
        log.info(warnings.describe() + " --json says where." * (warnings.has_any and not as_json))


def _split(texts: list[str]) -> list[str]:
    if len(texts) == 1 and "." in texts[0] and os.path.isfile(texts[0]):  # noqa: PTH113
        log.warning(f"Translating the words '{texts[0]}'; for the file, use --input.")
    return [line for text in texts for line in options.utf8(text).split("\n")]


def _joined(texts: list[str]) -> BinaryIO:
    return io.BytesIO("".join(f"{options.utf8(text)}\n" for text in texts).encode())


def _head(path: Path | None) -> bytes:
    """The start of a file, unless looking would use it up."""
    if not path or not path.is_file():
        return b""
    with open_input(path) as stream:
        return stream.read(HEAD_BYTES)


def _open(path: Path | None, stack: ExitStack) -> BinaryIO:
    if path:
        return stack.enter_context(open_input(path))
    # Unbuffered, because a thread waiting on a buffered stdin would hold its lock at exit.
    return os.fdopen(0, "rb", buffering=0, closefd=False)


def _lines(
    stream: BinaryIO, name: str, encoding: str | None, path: Path | None
) -> Iterable[str | None]:
    lines = read_lines(stream, name, encoding)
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
