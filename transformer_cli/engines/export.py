"""A model folder to hand to others. Programs with only CTranslate2 and SentencePiece can use it."""

from pathlib import Path

from transformer_cli.engines.conversion_cache import write_conversion
from transformer_cli.errors import UserError
from transformer_cli.storage.atomic import replacing_folder
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.text.tokenizer import MAX_TOKENS
from transformer_cli.text.vocabulary import GLUE

_NOTE = """\
# Translation model: {directions}

`transformer translate --model FOLDER` translates with it, and so does `Translator.load(FOLDER)`.

The folder is also a CTranslate2 model in int8, with its SentencePiece vocabularies. Run this in it:

```python
{script}```

Give this script one sentence at a time, in Unicode's NFC form. Splitting lines into sentences and
protecting names, numbers and addresses is then up to you.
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
    [result] = model.translate_batch(
        [pieces],
        beam_size=1,
        max_decoding_length=min(round({ratio} * len(pieces)) + 6, {max_tokens}),
        suppress_sequences={suppressed},
    )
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


def export(model: ModelFolder, folder: Path) -> None:
    """Write the model, its conversion and a usage note into a new or empty folder."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists already; name a new or empty folder")
    if folder.resolve() == Path.cwd():
        raise UserError("name a folder other than the current one")
    note = _NOTE.format(
        directions=" and ".join(map(str, model.languages.directions)), script=_script(model)
    )
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with replacing_folder(folder) as unfinished:
            write_conversion(model.copy_to(unfinished), "int8", unfinished)
            (unfinished / "README.md").write_text(note, encoding="utf-8")
    except OSError as error:
        raise UserError(f"{folder} cannot be written: {error.strerror}") from None


def _script(model: ModelFolder) -> str:
    tokenizer, languages = model.tokenizer, model.languages
    words, decoded = tokenizer.source.whole_words, "target.decode(result.hypotheses[0])"
    return _SCRIPT.format(
        imports="import re\nimport unicodedata\n\n" if words else "",
        target=languages.directions[0].target,
        ends={d.target: tokenizer.source_pieces[end] for d, end in tokenizer.source_ends.items()},
        split=_SPLIT if words else "",
        ratio=round(2 * max(languages.length_ratios.values()), 2),
        max_tokens=MAX_TOKENS,
        suppressed=[[tokenizer.target_pieces[token]] for token in tokenizer.specials.suppressed],
        decoded=f're.sub({f" ?{GLUE} ?"!a}, "", {decoded})' if words else decoded,
    )
