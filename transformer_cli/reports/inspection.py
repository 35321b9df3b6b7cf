"""Follows one sentence through a trained model. Forward hooks watch, so the model needs no help."""

import unicodedata
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from transformer_cli.engines import Search
from transformer_cli.engines.alignment import attention_weights
from transformer_cli.engines.pytorch import TorchEngine
from transformer_cli.errors import InputError, UserError
from transformer_cli.model.attention import Heads
from transformer_cli.model.masks import padding_mask
from transformer_cli.model.packed_batch import PackedBatch
from transformer_cli.model.transformer import Transformer
from transformer_cli.storage.model_folder import ModelFolder
from transformer_cli.storage.native_folder import NativeFolder
from transformer_cli.text.placeholders import PLACEHOLDERS
from transformer_cli.text.postprocessing import as_written
from transformer_cli.text.segment import Segment
from transformer_cli.text.vocabulary import GLUE
from transformer_cli.translation.translator import Translator

N_CANDIDATES = 5
_MIN_POSITIONS = 20  # rows of the position table; fewer would not show its waves

# Every layer has the same shapes, so the first stands for all.
_STAGES = {
    "source_embedding": "source embedding + position",
    "encoder.0.self_attention": "encoder self-attention",
    "encoder.0.feed_forward.hidden": "encoder feed-forward, inside",
    "encoder_norm": "encoder output",
    "target_embedding": "target embedding + position",
    "decoder.0.self_attention": "decoder self-attention",
    "decoder.0.cross_attention": "cross-attention",
    "decoder.0.feed_forward.hidden": "decoder feed-forward, inside",
    "decoder_norm": "decoder output",
    "projection": "logits",
}
_SPAN_NAMES = {ord(mark): f"<span{n}>" for n, mark in enumerate(PLACEHOLDERS, 1)}
_MARKS = {ord(GLUE): "‿"} | _SPAN_NAMES

Floats = NDArray[np.float32]
Kind = Literal["encoder", "decoder", "cross"]


class Side(NamedTuple):
    language: str
    text: str
    ids: list[int]
    pieces: list[str]


class Candidate(NamedTuple):
    piece: str
    probability: float
    chosen: bool


@dataclass(frozen=True)
class Inspection:
    model: str  # its folder's name
    n_parts: int  # into which `translate` divides the text; the first is followed
    is_cut_off: bool
    as_decoded: str  # the target before any postprocessing
    source: Side
    target: Side  # what the decoder wrote, a token a step
    decoder_input: list[str]  # the target's pieces, one step later
    shapes: dict[str, tuple[int, ...]]  # by stage, in the order of the forward pass
    padding_mask: NDArray[np.bool_]  # (2, S): the source, and one half as long in the same batch
    look_ahead_mask: NDArray[np.bool_]  # (T, T)
    positions: Floats  # (at least S, D)
    attention: dict[Kind, Floats]  # (layers, H, queries, keys)
    steps: list[list[Candidate]]  # likeliest first

    @property
    def alignment(self) -> Floats:
        """(T, S): cross-attention, as the mean of all layers and heads."""
        return np.asarray(self.attention["cross"].mean((0, 1)))

    @property
    def notes(self) -> list[str]:
        """Why the texts shown may differ from what was typed, or from what the steps wrote."""
        notes = []
        if self.n_parts > 1:
            notes.append(f"This model takes the text in {self.n_parts} parts; this is the first.")
        unwritten = Counter(self.source.pieces) - Counter(self.target.pieces)
        if lost := [piece for piece in unwritten if piece in _SPAN_NAMES.values()]:
            notes.append(f"No step wrote {' or '.join(lost)}, so that was mended afterwards.")
        if self.as_decoded != self.target.text:
            notes.append(
                f"The steps wrote “{self.as_decoded}”. The translation above is what translate "
                "makes of that: it fills in copied text, restores capitals and punctuation, cuts "
                "loops, and tries again in smaller parts if something was lost."
            )
        if self.is_cut_off:
            notes.append(
                f"The model had not ended its sentence after {len(self.steps)} steps, the limit "
                "for a source of this length, so the translation is cut off."
            )
        return notes


@torch.no_grad()
def inspect(folder: ModelFolder, text: str, to: str | None = None) -> Inspection:
    """Translate greedily, then watch one pass over the result.

    Because of the look-ahead mask, row t of that pass is what step t of the search computed.
    """
    if not isinstance(folder, NativeFolder):
        raise UserError(f"{folder} is a pretrained model; inspect shows only our own Transformer")
    model, tokenizer, languages = folder.read_model(), folder.tokenizer, folder.languages
    translator = Translator(TorchEngine(model, tokenizer.specials), tokenizer, languages)
    direction = languages.direction(None, to, text)
    pipeline = translator.pipeline(direction)
    if not (parts := pipeline.encoded_parts(Segment(text))):
        raise InputError("the text has no words for the model to translate; give a sentence")
    part, source = parts[0]
    limit = languages.max_length(len(source), direction)
    [[(written, *_)]] = translator.engine.translate([source], [limit], Search())
    target = [*written, tokenizer.specials.end][:limit]
    decoder_input = [tokenizer.specials.start, *target[:-1]]

    observer = _Observer()
    logits = observer.watch(model, source, decoder_input)

    def side(language: str, text: str, ids: list[int], vocabulary: list[str]) -> Side:
        return Side(language, _legible(text), ids, _pieces(vocabulary, ids))

    translation = pipeline.translate_part(part)
    uneven_batch = PackedBatch.from_lists([source, source[: len(source) // 2]])
    return Inspection(
        model=folder.home.resolve().name,
        n_parts=len(parts),
        is_cut_off=target[-1] != tokenizer.specials.end,
        as_decoded=_legible(tokenizer.decode([written])[0].translate(_SPAN_NAMES)),
        source=side(direction.source, as_written(part), source, tokenizer.source_pieces),
        target=side(direction.target, translation, target, tokenizer.target_pieces),
        decoder_input=_pieces(tokenizer.target_pieces, decoder_input),
        shapes=observer.shapes,
        padding_mask=padding_mask(uneven_batch).flatten(1).numpy(),
        look_ahead_mask=observer.masks["decoder"].numpy(),
        positions=model.source_embedding.position_table[: max(len(source), _MIN_POSITIONS)].numpy(),
        attention={kind: torch.cat(layers).numpy() for kind, layers in observer.weights.items()},
        steps=[
            _candidates(probabilities, chosen, tokenizer.target_pieces)
            for probabilities, chosen in zip(logits.softmax(1), target, strict=True)
        ],
    )


@dataclass
class _Observer:
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    weights: dict[Kind, list[Tensor]] = field(default_factory=dict)
    masks: dict[Kind, Tensor] = field(default_factory=dict)

    def watch(self, model: Transformer, source: list[int], target: list[int]) -> Tensor:
        """The model's logits, (T, V)."""
        with ExitStack() as hooks:
            for name, module in model.named_modules():
                if isinstance(module, Heads):
                    note = partial(self._note_attention, _kind(name))
                    hooks.enter_context(module.register_forward_pre_hook(note))
                elif name in _STAGES:
                    note = partial(self._note_shape, _STAGES[name])
                    hooks.enter_context(module.register_forward_hook(note))
            logits: Tensor = model(
                PackedBatch.from_lists([source]), PackedBatch.from_lists([target])
            )
        return logits

    def _note_shape(self, stage: str, _module: nn.Module, _inputs: object, output: Tensor) -> None:
        self.shapes[stage] = tuple(output.shape)

    def _note_attention(self, kind: Kind, heads: Heads, inputs: tuple[Tensor, ...]) -> None:
        weights = attention_weights(heads, *inputs)
        self.weights.setdefault(kind, []).append(weights)
        self.masks[kind] = inputs[-1]
        self.shapes[f"attention weights, {kind}"] = tuple(weights.shape[1:])


def _kind(module_name: str) -> Kind:
    if "cross_attention" in module_name:
        return "cross"
    return "encoder" if module_name.startswith("encoder") else "decoder"


def _candidates(probabilities: Tensor, chosen: int, vocabulary: list[str]) -> list[Candidate]:
    ids = probabilities.topk(N_CANDIDATES).indices.tolist()
    if chosen not in ids:  # the search never writes some tokens, however likely
        ids[-1] = chosen
    return [
        Candidate(piece, float(probabilities[token]), token == chosen)
        for token, piece in zip(ids, _pieces(vocabulary, ids), strict=True)
    ]


def _pieces(vocabulary: list[str], ids: list[int]) -> list[str]:
    return [_legible(vocabulary[token].translate(_MARKS)) for token in ids]


def _legible(text: str) -> str:
    """A control character could steer a terminal or break an SVG file, so it becomes a dot."""
    return "".join("·" if unicodedata.category(c) in ("Cc", "Cn") else c for c in text)
