"""A model folder to hand to others. Programs without this package can use it too."""

from pathlib import Path

from transformer_cli.engines.conversion_cache import write_conversion
from transformer_cli.errors import UserError
from transformer_cli.storage.atomic import replacing_folder
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.native_folder import NativeFolder
from transformer_cli.storage.pretrained.folder import PretrainedFolder
from transformer_cli.text.tokenizer import MAX_TOKENS
from transformer_cli.text.vocabulary import GLUE

_NOTE = """\
# Translation model: {directions}

`transformer translate --model FOLDER` translates with it, and so does `Translator.load(FOLDER)`.

{for_others} Run this in it:

```python
{script}```

Give this script one sentence at a time, in Unicode's NFC form. Splitting lines into sentences and
protecting names, numbers and addresses is then up to you.
"""

_NATIVE = "The folder is also a CTranslate2 model in int8, with its SentencePiece vocabularies."
_PRETRAINED = """\
It comes from {origin}, whose licence applies. The folder is also a Transformers model, and
`ctranslate2/` holds it as a CTranslate2 model in int8."""

_LIBRARY_SCRIPT = """\
import ctranslate2
import transformers

model = ctranslate2.Translator("ctranslate2")
tokenizer = transformers.AutoTokenizer.from_pretrained(".")


def translate(sentence):  # from {direction}
    pieces = {before} + tokenizer.tokenize(sentence) + {after}
    [result] = model.translate_batch(
        [pieces],
        target_prefix=[{prefix}],
        beam_size=1,
        max_decoding_length=min(3 * len(pieces) + 6, {max_tokens}),
        suppress_sequences=[[token] for token in tokenizer.all_special_tokens if token != {end!r}],
    )
    return tokenizer.convert_tokens_to_string(result.hypotheses[0][{given}:])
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
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with replacing_folder(folder) as unfinished:
            copy = model.copy_to(unfinished)
            copy.export_folder.mkdir(exist_ok=True)
            write_conversion(copy, "int8", copy.export_folder)
            (unfinished / "README.md").write_text(_note(copy), encoding="utf-8")
    except OSError as error:
        raise UserError(f"{folder} cannot be written: {error.strerror}") from None


def _note(model: ModelFolder) -> str:
    directions = model.languages.directions
    named = " and ".join(map(str, directions)) if len(directions) <= 4 else "many languages"
    if isinstance(model, NativeFolder):
        return _NOTE.format(directions=named, for_others=_NATIVE, script=_script(model))
    assert isinstance(model, PretrainedFolder)
    for_others = _PRETRAINED.format_map(model.description)
    return _NOTE.format(directions=named, for_others=for_others, script=_library_script(model))


def _library_script(model: PretrainedFolder) -> str:
    tokenizer, direction = model.tokenizer, model.languages.directions[0]
    pieces, end = tokenizer.source_pieces, tokenizer.specials.end
    [frame] = tokenizer.encode_sources([""], direction)
    prefix = tokenizer.target_prefix(direction)
    return _LIBRARY_SCRIPT.format(
        direction=direction,
        before=[pieces[token] for token in frame[: frame.index(end)]],
        after=[pieces[token] for token in frame[frame.index(end) :]],
        prefix=[pieces[token] for token in prefix],
        given=len(prefix),
        max_tokens=tokenizer.max_tokens,
        end=pieces[end],
    )


def _script(model: NativeFolder) -> str:
    tokenizer, languages = model.tokenizer, model.languages
    words, decoded = tokenizer.source.whole_words, "target.decode(result.hypotheses[0])"
    return _SCRIPT.format(
        imports="import re\nimport unicodedata\n\n" if words else "",
        target=languages.directions[0].target,
        ends={to: tokenizer.source_pieces[tokenizer.tags[to]] for _, to in languages.directions},
        split=_SPLIT if words else "",
        ratio=round(2 * max(languages.length_ratios.values()), 2),
        max_tokens=MAX_TOKENS,
        suppressed=[[tokenizer.target_pieces[token]] for token in tokenizer.specials.suppressed],
        decoded=f're.sub({f" ?{GLUE} ?"!a}, "", {decoded})' if words else decoded,
    )
