"""A model for programs that have CTranslate2 and SentencePiece, but not this package."""

from pathlib import Path

from transformer_cli.engines.ctranslate import write_converted
from transformer_cli.errors import UserError
from transformer_cli.storage.atomic import replacing_folder
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.text.vocabulary import EOS, GLUE, REVERSE

_NOTE = """\
# Translation model: {source} to {target}{and_back}

A CTranslate2 model in int8, with its SentencePiece vocabularies. Run this in its folder:

```python
{script}```

Give it one sentence at a time, in Unicode's NFC form. `transformer translate` also splits lines
into sentences and protects numbers and addresses; here that is up to you.
"""

_SCRIPT = """\
{imports}import ctranslate2
import sentencepiece

model = ctranslate2.Translator(".")
source = sentencepiece.SentencePieceProcessor("source.model")
target = sentencepiece.SentencePieceProcessor("target.model")


def translate(sentence, to="{target}"):
    end = {ends}[to]
{split}    pieces = source.encode(sentence, out_type=str) + [end]
    [result] = model.translate_batch([pieces], beam_size=1)
    return {decoded}
"""

# A word vocabulary holds punctuation as words, marked on each side that touched a neighbour.
_SPLIT = f"""\
    glue = lambda neighbour: "" if neighbour in " " else {GLUE!a}
    sentence = "".join(
        f" {{glue(sentence[:i][-1:])}}{{c}}{{glue(sentence[i + 1 : i + 2])}} "
        if unicodedata.category(c)[0] in "PS" else c
        for i, c in enumerate(sentence)
    )
"""


def export(run: RunFolder, folder: Path) -> None:
    """Write the model, its vocabularies and a usage note into a new or empty folder."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists already; name a new or empty folder")
    if folder.resolve() == Path.cwd():
        raise UserError("name a folder other than the current one")
    vocabularies, languages = run.read_vocabularies(), run.read_languages()
    forward, reverse = vocabularies.source.pieces([EOS, REVERSE])
    ends = {languages.target: forward} | (
        {languages.source: reverse} if languages.both_directions else {}
    )
    words, decoded = vocabularies.source.whole_words, "target.decode(result.hypotheses[0])"
    script = _SCRIPT.format(
        imports="import re\nimport unicodedata\n\n" if words else "",
        target=languages.target,
        ends=ends,
        split=_SPLIT if words else "",
        decoded=f're.sub({f" ?{GLUE} ?"!a}, "", {decoded})' if words else decoded,
    )
    and_back = " and back" if languages.both_directions else ""
    note = _NOTE.format(
        source=languages.source, target=languages.target, and_back=and_back, script=script
    )
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with replacing_folder(folder) as unfinished:
            write_converted(run, "int8", unfinished)
            (unfinished / "source.model").write_bytes(vocabularies.source.serialized)
            (unfinished / "target.model").write_bytes(vocabularies.target.serialized)
            (unfinished / "README.md").write_text(note, encoding="utf-8")
    except OSError as error:
        raise UserError(f"{folder} cannot be written: {error.strerror}") from None
