"""A new run's tokenizer: learnt from its text, or its parent's with room for new languages."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from transformer_cli.config import VocabConfig
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.corpora.training_text import TrainingText
from transformer_cli.storage.native_folder import NativeFolder
from transformer_cli.text.direction import Direction, languages_of, sentences_in
from transformer_cli.text.private_pieces import without_private_pieces
from transformer_cli.text.tokenizer import SentencePieceTokenizer, first_tags
from transformer_cli.text.vocabulary import END, Vocabulary
from transformer_cli.text.vocabulary_growth import with_control_symbols, with_pieces_of
from transformer_cli.training.fine_tuning import Parent

SAMPLE_CHARACTERS = 12_000_000
_NEW_LANGUAGES_SHARE = 0.6  # of the size of the parent's vocabulary


def learn_tokenizer(
    text: TrainingText,
    augmenters: Mapping[Direction, Augmenter],
    directions: Sequence[Direction],
    config: VocabConfig,
) -> SentencePieceTokenizer:
    sample = _Sample(text, augmenters)
    vocabularies = [sample.learn(side, config) for side in _sides(directions, config.shared)]
    return _tagged(vocabularies, first_tags(directions[0]), directions)


def extend_tokenizer(
    parent: Parent,
    text: TrainingText,
    augmenters: Mapping[Direction, Augmenter],
    directions: Sequence[Direction],
    config: VocabConfig,
) -> SentencePieceTokenizer:
    theirs = parent.folder.tokenizer
    known, wanted = (_sides(d, config.shared) for d in (parent.languages.directions, directions))
    smaller = config.model_copy(update={"size": round(_NEW_LANGUAGES_SHARE * config.size)})
    vocabularies = [theirs.source, theirs.target][: len(known)]
    for side, vocabulary in enumerate(vocabularies):
        if new := [language for language in wanted[side] if language not in known[side]]:
            # What the model reads must be spelt as before. What it writes may be spelt either way.
            read = (word for words in parent.languages.words.values() for word in words.known)
            learnt = _Sample(text, augmenters).learn(new, smaller if config.size > 2000 else config)
            vocabularies[side] = with_pieces_of(vocabulary, learnt, read if side == 0 else ())
    return _tagged(vocabularies, parent.tags, directions)


def extend_weights(parent: NativeFolder, tokenizer: SentencePieceTokenizer) -> dict[str, Tensor]:
    """The parent's weights. A new token starts as the mean of the tokens that spelt it before."""
    weights, theirs = parent.read_model().state_dict(), parent.tokenizer
    for prefixes, old, new in (
        ("source_embedding.tokens.", theirs.source, tokenizer.source),
        (("target_embedding.tokens.", "projection."), theirs.target, tokenizer.target),
    ):
        spellings = [
            [END] if i in tokenizer.tags.values() else list(old.encode(piece.lstrip("▁"))) or [END]
            for i, piece in enumerate(new.pieces[len(old) :], len(old))
        ]
        for name in [name for name in weights if name.startswith(prefixes)]:
            rows = [weights[name][ids].mean(0, keepdim=True) for ids in spellings]
            weights[name] = torch.cat([weights[name], *rows])
    return weights


class _Sample:
    """Text by language, as it was given and as the model will see it."""

    def __init__(self, text: TrainingText, augmenters: Mapping[Direction, Augmenter]) -> None:
        self._sets, self._mono = text.sample(SAMPLE_CHARACTERS), text.mono_sample(SAMPLE_CHARACTERS)
        self._augmented = {
            direction: [
                (e.source, e.target) if e.direction == direction else (e.target, e.source)
                for e in augmenters[direction].examples(pairs)
            ]
            for direction, pairs in self._sets.items()
        }

    def learn(self, languages: Iterable[str], config: VocabConfig) -> Vocabulary:
        augmented, plain = list[str](), list[str]()
        for language in languages:
            mono = self._mono.get(language, [])
            augmented += sentences_in(self._augmented, language) + mono
            plain += sentences_in(self._sets, language) + mono
        return without_private_pieces(Vocabulary.train(augmented, config), plain)


def _sides(directions: Sequence[Direction], is_shared: bool) -> list[list[str]]:
    """The languages of each vocabulary."""
    if is_shared:
        return [languages_of(directions)]
    return [list(dict.fromkeys(side)) for side in zip(*directions, strict=True)]


def _tagged(
    vocabularies: list[Vocabulary], tags: dict[str, int], directions: Sequence[Direction]
) -> SentencePieceTokenizer:
    """With a tag for each target language that has none yet."""
    if lacking := list(dict.fromkeys(to for _, to in directions if to not in tags)):
        tags = tags | {to: tag for tag, to in enumerate(lacking, len(vocabularies[0]))}
        symbols = (f"<2{language}>" for language in lacking)
        vocabularies = [with_control_symbols(vocabularies[0], symbols), *vocabularies[1:]]
    return SentencePieceTokenizer(vocabularies[0], vocabularies[-1], tags)
