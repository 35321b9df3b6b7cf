"""The reference engine: our own model and search, on any device."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from transformer_cli.device import autocast, using_threads
from transformer_cli.engines import Hypothesis, Search
from transformer_cli.engines.alignment import cross_attention
from transformer_cli.engines.search import Decoding, beam_search, sample
from transformer_cli.model.cache import LayerCache
from transformer_cli.model.packed_batch import PackedBatch
from transformer_cli.model.transformer import Transformer
from transformer_cli.text.tokenizer import SpecialTokens

if TYPE_CHECKING:
    from transformer_cli.model import Model

_SCORED_ROWS_AT_ONCE = 512
_MAX_WORKERS = 4  # they take turns in Python's interpreter


class TorchEngine:
    """Runs `model`, which must be in eval mode."""

    has_queue = False

    def __init__(
        self, model: "Model", specials: SpecialTokens, dtype: torch.dtype = torch.float32
    ) -> None:
        self.model = model
        self.specials = specials
        self.dtype = dtype
        self.device = model.projection.weight.device
        on_cpu = self.device.type == "cpu"
        # A step's operations are too small to share among cores, so each core takes its own batch.
        self.workers = min(torch.get_num_threads(), _MAX_WORKERS) if on_cpu else 1
        self.batch_tokens = 6144 if on_cpu else 32768

    def sharing_cores(self) -> AbstractContextManager[None]:
        return using_threads(max(1, torch.get_num_threads() // self.workers))

    @torch.no_grad()
    def translate(
        self, sources: list[list[int]], max_lengths: list[int], search: Search
    ) -> list[list[Hypothesis]]:
        with autocast(self.device, self.dtype):
            decoding = self._decoding(self._batch(sources), max(max_lengths), search)
            limits = torch.tensor(max_lengths, device=self.device)
            if search.n_samples:
                seeds = list(map(search.seed_for, sources))
                found = sample(decoding, limits, search, self.specials, seeds)
            else:
                found = beam_search(decoding, limits, search, self.specials)
            return (
                self._with_attention(sources, found, search.prefix) if search.attention else found
            )

    @torch.no_grad()
    def score(self, sources: list[list[int]], targets: list[list[int]]) -> list[float]:
        inputs = self._batch([[self.specials.start, *target[:-1]] for target in targets])
        labels = self._batch(targets).ids[:, None]
        with autocast(self.device, self.dtype):
            memory: Any = self.model.encode(self._batch(sources))
            states = self.model.decode(inputs, memory)
            chunks = zip(*(x.split(_SCORED_ROWS_AT_ONCE) for x in (states, labels)), strict=True)
            log_probs = [_log_probs(self.model, rows).gather(1, ids) for rows, ids in chunks]
        return inputs.pad(torch.cat(log_probs)).sum((1, 2)).tolist()

    def _decoding(self, source: PackedBatch, max_length: int, search: Search) -> Decoding:
        if not isinstance(self.model, Transformer):
            return self.model.start_decoding(source, search.width)
        # Search may run a few steps past the last end before it looks.
        return _CachedDecoding(self.model, source, len(search.prefix) + max_length + 4)

    def _with_attention(
        self, sources: list[list[int]], found: list[list[Hypothesis]], prefix: tuple[int, ...]
    ) -> list[list[Hypothesis]]:
        """One more pass over the finished hypotheses costs less than carrying it through search."""
        rows = [(source, h) for source, some in zip(sources, found, strict=True) for h in some]
        inputs = self._batch([[self.specials.start, *prefix, *h.ids[:-1]] for _, h in rows])
        weights = cross_attention(self.model, self._batch([source for source, _ in rows]), inputs)
        attended = (
            h._replace(attention=its_weights[len(prefix) :][: len(h.ids), : len(source)].tolist())
            for (source, h), its_weights in zip(rows, weights.float().cpu(), strict=True)
        )
        return [[next(attended) for _ in some] for some in found]

    def _batch(self, sentences: list[list[int]]) -> PackedBatch:
        return PackedBatch.from_lists(sentences).to(self.device)


class _CachedDecoding:
    def __init__(self, model: Transformer, source: PackedBatch, max_steps: int) -> None:
        self._model = model
        self._memory = model.encode(source)
        self._cache = [LayerCache(max_steps) for _ in model.decoder]

    def step(self, tokens: Tensor) -> Tensor:
        newest = PackedBatch.one_token_each(tokens, position=self._cache[0].length)
        return _log_probs(self._model, self._model.decode(newest, self._memory, self._cache))

    def keep(self, rows: Tensor, sentences: Tensor | None = None) -> None:
        for layer_cache in self._cache:
            layer_cache.keep(rows)
        if sentences is not None:
            self._memory = self._memory.select(sentences)


def _log_probs(model: "Model", states: Tensor) -> Tensor:
    logits = model.projection(states).float()
    return torch.log_softmax(logits, 1, out=logits)
