"""Back-translation: the run's own model writes sources for monolingual text."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import torch

from transformer_cli.config import Config
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.corpora.cleaning import length_fault
from transformer_cli.corpora.dataset import Encoded, Examples, encoded
from transformer_cli.corpora.sampler import Sampler, upsampling
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.storage.stored_file import reading
from transformer_cli.storage.tensor_file import read_tensors, write_tensors
from transformer_cli.training.snapshot import snapshot
from transformer_cli.training.synthesis import deadlines, growing_chunks, translated
from transformer_cli.translation.translator import Translator

if TYPE_CHECKING:
    from transformer_cli.model import Model

# The mark sets noise apart, so it goes on the least certain. With all of them marked, a user's
# text would look like the small corpus alone, which the model knows by heart.
_SHARE_MARKED = 1 / 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BackTranslator:
    run: RunFolder
    plan: Config
    model: "Model"  # the one in training

    def translate(self, seconds: float, is_interrupted: Callable[[], bool]) -> None:
        """Replace the synthetic examples, by way of the present weights."""
        log.info("Back-translating the monolingual text.")
        examples, folder = [], self.run.model
        languages = folder.languages.with_reverse_directions()
        # Not the run's best model: validation judges the forward direction alone.
        with snapshot(folder, self.model) as engine:
            translator = Translator(engine, folder.tokenizer, languages)
            for some in self._examples(translator, seconds):
                if is_interrupted():
                    return
                examples += some
        synthetic = Examples.of(examples, translator.tokenizer.specials)
        arrays = {"tokens": synthetic.tokens, "lengths": synthetic.lengths}
        write_tensors(
            self.run.synthetic_file, {k: torch.from_numpy(a) for k, a in arrays.items()}, {}
        )
        log.info(f"Training on with {len(synthetic):,} synthetic examples.")

    def mixed_into(self, sampler: Sampler) -> Sampler:
        real = sampler.dataset
        with reading(self.run.synthetic_file) as file:
            arrays = {name: tensor.numpy() for name, tensor in read_tensors(file)[0].items()}
            synthetic = Examples(arrays["tokens"], arrays["lengths"], real.specials)
        times = upsampling(real.tokens_an_epoch(sampler.parts)[1], synthetic.n_target_tokens)
        parts = [(size, weight * times) for size, weight in sampler.parts]
        both = Examples(
            np.concatenate([real.tokens, synthetic.tokens]),
            np.concatenate([real.lengths, synthetic.lengths]),
            real.specials,
        )
        return replace(sampler, dataset=both, parts=[*parts, (len(synthetic), 1.0)])

    def _examples(self, translator: Translator, seconds: float) -> Iterator[list[Encoded]]:
        data, tokenizer, languages = self.plan.data, translator.tokenizer, translator.languages
        directions = data.back_translations
        with reading(self.run.mono.path):
            mono = {language: (self.run.mono.read() or {})[language] for language, _ in directions}
        for backward, deadline in zip(directions, deadlines(len(directions), seconds), strict=True):
            knows_number = (languages.words.get(backward.target) or tokenizer).knows_number
            augmenter = Augmenter(
                backward.reversed(),
                (),
                data.source_noise,
                {},
                self.plan.training.seed,
                knows_number,
            )
            chunks = growing_chunks(mono[backward.source])
            for chunk in translated(translator, backward, chunks, deadline):
                usable = [s for s in chunk if s.text != s.translation and not length_fault(s[:2])]
                usable.sort(key=lambda synthetic: synthetic.score)
                pairs = [(synthetic.translation, synthetic.text) for synthetic in usable]
                n_marked = round(_SHARE_MARKED * len(pairs))
                doubtful, likely = (
                    encoded(augmenter.examples(some), tokenizer)
                    for some in (pairs[:n_marked], pairs[n_marked:])
                )
                mark = tokenizer.specials.start  # which no real source has
                yield [*(([mark, *source], target) for source, target in doubtful), *likely]
