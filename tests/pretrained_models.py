"""A tiny random model of each family, with a real tokenizer, as Transformers saves them."""

import io
import json

import sentencepiece
import torch
import transformers
from tokenizers import SentencePieceBPETokenizer

from tests.conftest import DATA

FAMILIES = ["marian", "t5", "m2m100", "nllb", "mbart50"]
# One that is told its target by a tag, one with a head of its own, one that starts from a tag.
VARIANTS = ["marian-multi", "t5-gated", "mbart"]
CODES = {"m2m100": ("en", "de"), "nllb": ("eng_Latn", "deu_Latn"), "mbart50": ("en_XX", "de_DE")}
CODES["mbart"] = CODES["mbart50"]
REQUESTS = {"t5": "translate English to German: ", "marian-multi": ">>deu<< "}
REQUESTS["t5-gated"] = REQUESTS["t5"]

PAIRS = [tuple(row.split("\t")) for row in (DATA / "valid.tsv").read_text("utf-8").splitlines()]
_EXTRA = ["translate English to German French: X1 X2 X3 X4 0123456789,"]
_SOURCES, _TARGETS = ([*side, *_EXTRA] for side in zip(*PAIRS, strict=True))
_SHAPE = {"d_model": 32, "max_position_embeddings": 128, "scale_embedding": True} | {
    f"{stack}_{key}": value
    for stack in ("encoder", "decoder")
    for key, value in {"layers": 2, "attention_heads": 4, "ffn_dim": 48}.items()
}


def save_tiny_model(family, folder):
    folder.mkdir(parents=True)
    tokenizer, config = _BUILDERS[family.partition("-")[0]](family, folder)
    torch.manual_seed(0)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    if family == "t5-gated":
        model.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn_like(model.lm_head.weight))
    with torch.no_grad():
        for name, weight in model.state_dict().items():  # norms and biases too
            if "embed_positions" not in name or family.startswith("mbart"):
                is_table = weight.size(0) == config.vocab_size
                weight += (0.1 if is_table else 0.3) * torch.randn_like(weight)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def load_library(family, folder):
    """The tokenizer and the model, as a user of Transformers would set them up."""
    languages = dict(zip(("src_lang", "tgt_lang"), CODES.get(family, ()), strict=False))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **languages)
    return tokenizer, transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()


def _sentencepiece(sentences, path=None):
    """Each piece with its score, the first three being <unk>, <s> and </s>."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=model,
        vocab_size=260,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
    )
    if path:
        path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [(processor.id_to_piece(i), processor.get_score(i)) for i in range(len(processor))]


def _write_vocabulary(pieces, folder):
    ids = {piece: i for i, piece in enumerate(dict.fromkeys(pieces))}
    (folder / "vocab.json").write_text(json.dumps(ids))
    return str(folder / "vocab.json")


def _marian(family, folder):
    source, target = folder / "source.spm", folder / "target.spm"
    pieces = _sentencepiece(_SOURCES, source)[3:] + _sentencepiece(_TARGETS, target)[3:]
    tags = [">>nld<<", ">>deu<<"] if family == "marian-multi" else []
    vocabulary = _write_vocabulary(["</s>", "<unk>", *tags, *dict(pieces), "<pad>"], folder)
    tokenizer = transformers.MarianTokenizer(
        str(source), str(target), vocabulary, source_lang="en", target_lang="gmw" if tags else "de"
    )
    pad = tokenizer.pad_token_id
    return tokenizer, transformers.MarianConfig(
        vocab_size=pad + 1,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        activation_function="swish",
        **_SHAPE,
    )


def _t5(family, folder):
    specials = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0)]
    marks = ['WHO-EURO HIV/AIDS U.S. ($) "'] if family == "t5-marks" else []
    pieces = specials + _sentencepiece(_SOURCES + _TARGETS + marks)[3:]
    tokenizer = transformers.T5Tokenizer(pieces, extra_ids=4)
    tasks = {
        f"translation_en_to_{code}": {"prefix": f"translate English to {name}: "}
        for code, name in {"de": "German", "fr": "French"}.items()
    }
    gated = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "d_kv": 6}
    return tokenizer, transformers.T5Config(
        **{"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
        | (gated if family == "t5-gated" else {}),
        vocab_size=len(tokenizer) + 2,
        decoder_start_token_id=0,
        task_specific_params=tasks,
    )


def _m2m100(family, folder):
    model = folder / "sentencepiece.bpe.model"
    pieces = dict(_sentencepiece(_SOURCES + _TARGETS, model)[3:])
    vocabulary = _write_vocabulary(["<s>", "<pad>", "</s>", "<unk>", *pieces], folder)
    tokenizer = transformers.M2M100Tokenizer(vocabulary, str(model))
    size = max(tokenizer.lang_token_to_id.values()) + 1 + tokenizer.num_madeup_words
    return tokenizer, transformers.M2M100Config(vocab_size=size, **_SHAPE)


def _nllb(family, folder):
    learner = SentencePieceBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    learner.train_from_iterator(
        _SOURCES + _TARGETS, 260, special_tokens=specials, show_progress=False
    )
    learnt = json.loads(learner.to_str())["model"]
    tokenizer = transformers.NllbTokenizer(learnt["vocab"], list(map(tuple, learnt["merges"])))
    return tokenizer, transformers.M2M100Config(vocab_size=len(tokenizer) + 2, **_SHAPE)


def _mbart(family, folder):
    specials = [(piece, 0.0) for piece in ("<s>", "<pad>", "</s>", "<unk>")]
    pieces = specials + _sentencepiece(_SOURCES + _TARGETS)[3:]
    if family == "mbart50":
        tokenizer = transformers.MBart50Tokenizer(pieces[1:])
        start = tokenizer.eos_token_id
    else:
        tokenizer = transformers.MBartTokenizer(pieces)
        start = tokenizer.convert_tokens_to_ids("de_DE")
    return tokenizer, transformers.MBartConfig(
        vocab_size=len(tokenizer), decoder_start_token_id=start, **_SHAPE
    )


_BUILDERS = {
    "marian": _marian,
    "t5": _t5,
    "m2m100": _m2m100,
    "nllb": _nllb,
    "mbart50": _mbart,
    "mbart": _mbart,
}
