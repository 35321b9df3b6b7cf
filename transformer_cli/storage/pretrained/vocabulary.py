"""Takes from a Transformers tokenizer all that `PretrainedTokenizer` needs to do without it."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import babel

from transformer_cli.errors import RunError
from transformer_cli.storage.pretrained.library import no_translator
from transformer_cli.text.language_names import language_code
from transformer_cli.text.language_tags import ANY, LanguageTags, Tag
from transformer_cli.text.tokenizer import MAX_TOKENS

_T5_TASK = re.compile(r"translation_(\w+)_to_(\w+)")
_TARGET_TAG = re.compile(r">>(\w+)<<|<2([a-z]{2,3}(?:_\w+)?)>")  # OPUS-MT's and MADLAD's
_LANGUAGE_TAG = re.compile(r"__([a-z]{2,3})__|([a-z]{2,3}_[A-Z]\w+)")  # M2M100's; NLLB's, mBART's
_VOCABULARY_SIZES = "vocab_size", "decoder_vocab_size"
_SPARE_POSITIONS = 8  # search looks up only every few steps


def describe_tokenizer(tokenizer: Any, config: Any, name: str) -> dict[str, Any]:
    if getattr(tokenizer, "separate_vocabs", False):
        raise RunError(f"{name} has a vocabulary a side; name a model with one for both sides")
    ids = tokenizer.get_vocab() | getattr(tokenizer, "lang_token_to_id", {})
    by_id = {i: piece for piece, i in ids.items() if i < config.vocab_size}
    if len(by_id) < config.vocab_size / 2:  # the library makes up a tokenizer where it finds none
        raise RunError(f"{name} lacks its tokenizer's files; save the tokenizer beside the model")
    tags = _language_tags(tokenizer, config, ids)
    if not tags.targets:
        raise no_translator(name, "it names no language that it translates into")
    unused = set(range(config.vocab_size)) - set(by_id)
    marks = {i for i, piece in by_id.items() if _TARGET_TAG.fullmatch(piece)}
    marks.update(tokenizer.all_special_ids, *(tag.before_target for tag in tags.targets.values()))
    start, positions = config.decoder_start_token_id, getattr(config, "max_position_embeddings", 0)
    return {
        "segmenter": "tokenizers" if hasattr(tokenizer, "backend_tokenizer") else "sentencepiece",
        "start": tokenizer.pad_token_id if start is None else start,
        "end": tokenizer.eos_token_id,
        "unknown": tokenizer.unk_token_id,
        "suppressed": sorted(((marks & set(by_id)) | unused) - {tokenizer.eos_token_id}),
        "max_tokens": min(positions - _SPARE_POSITIONS, MAX_TOKENS) if positions else MAX_TOKENS,
        "tags": asdict(tags),
        "pieces": [by_id.get(i, f"<unused {i}>") for i in range(config.vocab_size)],
    }


def add_tokens(tokenizer: Any, config: Any, tokens: Sequence[str]) -> None:
    """They take the spare rows of the embeddings first, and then new ones."""
    if tokens:
        # M2M100's tokenizer may not count its tags, and would give their ids out again.
        tokenizer.add_tokens(list(getattr(tokenizer, "lang_token_to_id", ())), special_tokens=True)
        tokenizer.add_tokens(list(tokens))
        size = max(config.vocab_size, 1 + max(tokenizer.convert_tokens_to_ids(list(tokens))))
        config.update({key: size for key in _VOCABULARY_SIZES if hasattr(config, key)})


def segmenters(tokenizer: Any) -> list[bytes]:
    """The source's and, if it has its own, the target's."""
    if hasattr(tokenizer, "backend_tokenizer"):
        plain: Any = dict.fromkeys(["post_processor", "truncation", "padding"])
        plain["added_tokens"] = []
        return [json.dumps(json.loads(tokenizer.backend_tokenizer.to_str()) | plain).encode()]
    models = (getattr(tokenizer, name, None) for name in ("spm_source", "spm_target", "sp_model"))
    return [model.serialized_model_proto() for model in models if model is not None]


def _language_tags(tokenizer: Any, config: Any, ids: dict[str, int]) -> LanguageTags:
    if hasattr(tokenizer, "set_src_lang_special_tokens"):
        return _on_both_sides(tokenizer, config, ids)
    targets = dict(
        _tag(found[1] or found[2], before_source=tokenizer.encode(piece, add_special_tokens=False))
        for piece in sorted(filter(_TARGET_TAG.fullmatch, ids), key=ids.__getitem__)
        if (found := _TARGET_TAG.fullmatch(piece))
    )
    if config.model_type == "marian":
        return LanguageTags(_named(tokenizer.source_lang), targets or _named(tokenizer.target_lang))
    return LanguageTags(_named(None), targets) if targets else _from_tasks(tokenizer, config)


def _on_both_sides(tokenizer: Any, config: Any, ids: dict[str, int]) -> LanguageTags:
    """M2M100, NLLB and mBART tag the source, and begin the translation with its own tag."""
    sources, targets, only_target = (dict[str, Tag]() for _ in range(3))
    for piece in [*getattr(tokenizer, "lang_token_to_id", ()), *tokenizer.all_special_tokens]:
        if found := _LANGUAGE_TAG.fullmatch(piece):
            name = tokenizer.src_lang = found[1] or found[2]
            before, after = tokenizer.prefix_tokens, tokenizer.suffix_tokens[1:]
            sources.update([_tag(name, before_source=before, after_source=after)])
            if ids[piece] == config.decoder_start_token_id:  # the first mBART, once it is tuned
                only_target.update([_tag(name)])
            elif config.decoder_start_token_id == tokenizer.eos_token_id:
                targets.update([_tag(name, before_target=[ids[piece]])])
    return LanguageTags(sources, only_target or targets)


def _from_tasks(tokenizer: Any, config: Any) -> LanguageTags:
    """T5 is asked in words: `translate English to German: `."""
    sources, targets = dict[str, Tag](), dict[str, Tag]()
    for task, settings in (getattr(config, "task_specific_params", None) or {}).items():
        if (found := _T5_TASK.fullmatch(task)) and (not sources or found[1] in sources):
            request = tokenizer.encode(settings.get("prefix", "").strip(), add_special_tokens=False)
            sources.update([_tag(found[1])])
            targets.update([_tag(found[2], before_source=request)])
    return LanguageTags(sources, targets)


def _named(languages: str | None) -> dict[str, Tag]:
    """Marian names a language, several as in `fr+es`, or a family whose members it leaves open."""
    tags = dict(map(_tag, (languages or ANY).split("+")))
    known = babel.Locale("en").languages
    return tags if all(tag.code in known for tag in tags.values()) else dict([_tag(ANY)])


def _tag(name: str, **tokens: Any) -> tuple[str, Tag]:
    return name, Tag(language_code(name), [], [], [])._replace(**tokens)
