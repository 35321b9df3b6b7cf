"""Back-translation: the run's own model writes sources for monolingual text."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from transformer_cli.config import DataConfig
from transformer_cli.corpora.augmentation import Augmenter
from transformer_cli.corpora.cleaning import length_fault
from transformer_cli.corpora.dataset import Encoded, Examples, encoded
from transformer_cli.corpora.sampler import Sampler, upsampling
from transformer_cli.engines.choice import load_engine
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.storage.stored_file import reading
from transformer_cli.storage.tensor_file import read_tensors, write_tensors
from transformer_cli.training.synthesis import deadlines, growing_chunks, translated
from transformer_cli.translation.translator import Translator

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BackTranslator:
    run: RunFolder
    data: DataConfig
    seed: int

    def translate(self, seconds: float, is_interrupted: Callable[[], bool]) -> None:
        """Replace the synthetic examples, by way of the best weights so far."""
        log.info("Back-translating the monolingual text.")
        examples = []
        for some in self._examples(seconds):
            if is_interrupted():
                return
            examples += some
        synthetic = Examples.of(examples, self.run.model.tokenizer.specials)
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

    def _examples(self, seconds: float) -> Iterator[list[Encoded]]:
        folder, directions = self.run.model, self.data.back_translations
        tokenizer, languages = folder.tokenizer, folder.languages.with_reverse_directions()
        translator = Translator(load_engine(folder, "auto", "auto"), tokenizer, languages)
        with reading(self.run.mono.path):
            mono = {language: (self.run.mono.read() or {})[language] for language, _ in directions}
        for backward, deadline in zip(directions, deadlines(len(directions), seconds), strict=True):
            knows_number = (languages.words.get(backward.target) or tokenizer).knows_number
            augmenter = Augmenter(
                backward.reversed(), (), self.data.source_noise, {}, self.seed, knows_number
            )
            chunks = growing_chunks(mono[backward.source])
            for pairs in translated(translator, backward, chunks, deadline):
                usable = ((b, a) for a, b in pairs if a != b and not length_fault((a, b)))
                # No real source has the start token, so it can mark these as synthetic.
                yield [
                    ([tokenizer.specials.start, *source], target)
                    for source, target in encoded(augmenter.examples(usable), tokenizer)
                ]
