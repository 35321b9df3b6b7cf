"""Batched beam search and sampling. Greedy decoding is the same search with a beam of one.

A hypothesis that has ended stays in its beam, repeating its end token at no cost, until better ones
push it out. A sentence leaves the batch when its whole beam has ended.
"""

from typing import Protocol

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from transformer_cli.engines import SAMPLED_TOKENS, Hypothesis, Search
from transformer_cli.text.tokenizer import SpecialTokens

_BLOCK = 64


class Decoding(Protocol):
    """All that search needs of a model. Each sentence has `Search.width` consecutive rows."""

    def step(self, tokens: Tensor) -> Tensor:
        """Take each row's newest token; return the next one's log-probabilities, (rows, V)."""

    def keep(self, rows: Tensor, sentences: Tensor | None = None) -> None:
        """Continue with these rows, which belong to these sentences if some have left."""


def beam_search(
    decoding: Decoding, max_lengths: Tensor, search: Search, specials: SpecialTokens
) -> list[list[Hypothesis]]:
    """Each sentence's best hypotheses, none longer than its entry in `max_lengths`."""
    return _run(decoding, _Beams(max_lengths, search, specials))


def sample(
    decoding: Decoding,
    max_lengths: Tensor,
    search: Search,
    specials: SpecialTokens,
    seeds: list[int],
) -> list[list[Hypothesis]]:
    """Each sentence's samples, drawn with its entry in `seeds`."""
    return _run(decoding, _Samples(max_lengths, search, specials, seeds))


def _run(decoding: Decoding, beams: "_Beams") -> list[list[Hypothesis]]:
    results: dict[int, list[Hypothesis]] = {}
    # Reading which sentences have ended makes the host wait for a GPU.
    check_every = 1 if beams.tokens.is_cpu else 4
    while len(beams.sentences):
        rows = beams.extend(decoding.step(beams.tokens[:, :, -1].flatten()))
        done = beams.ended.all(1)
        # Dropping rows copies the cache, so wait until a fair share can go.
        if beams.n_steps % check_every == 0 and 8 * int(done.sum()) >= len(done):
            results |= beams.best(done)
            remaining = (~done).nonzero().squeeze(1)
            beams.keep(remaining)
            decoding.keep(rows[remaining].flatten(), remaining)
        elif beams.search.beam > 1:
            decoding.keep(rows.flatten())
    return [results[sentence] for sentence in range(len(results))]


class _Beams:
    """The hypotheses of the sentences still in the batch, best first. Tensors are (B, beam)."""

    def __init__(self, max_lengths: Tensor, search: Search, specials: SpecialTokens) -> None:
        shape, device = (len(max_lengths), search.width), max_lengths.device
        self.search = search
        self.end = specials.end
        self.n_given = len(search.prefix)
        self.max_lengths = max_lengths[:, None] + self.n_given
        self.sentences = torch.arange(len(max_lengths), device=device)
        self.tokens = torch.full((*shape, 1), specials.start, device=device)
        self.lengths = torch.zeros(shape, device=device)
        self.log_probs = torch.zeros(shape, device=device)
        if search.beam > 1:
            self.log_probs[:, 1:] = -torch.inf  # the rows start alike, so let only one grow
        self.ended = torch.zeros(shape, dtype=torch.bool, device=device)
        self._suppressed = torch.tensor(specials.suppressed, device=device)

    @property
    def n_steps(self) -> int:
        return self.tokens.size(2) - 1

    def extend(self, next_log_probs: Tensor) -> Tensor:
        """Add one token to each beam. Returns the row that each new hypothesis grew from."""
        n_sentences, beam = self.ended.shape
        next_log_probs.index_fill_(1, self._suppressed, -torch.inf)
        if self.n_steps < self.n_given:
            next_log_probs.fill_(-torch.inf)[:, self.search.prefix[self.n_steps]] = 0.0
        elif self.n_steps == self.n_given:
            next_log_probs[:, self.end] = -torch.inf  # a translation is never empty
        gains, tokens = (x.view(n_sentences, beam, -1) for x in self._candidates(next_log_probs))
        gains.masked_fill_(self.ended[..., None], -torch.inf)
        gains[..., 0].masked_fill_(self.ended, 0.0)
        tokens.masked_fill_(self.ended[..., None], self.end)

        log_probs, lengths = self.log_probs[..., None] + gains, self.lengths + ~self.ended
        chosen = self._choose(gains, self._scores(log_probs, lengths[..., None]))
        parents = chosen // tokens.size(2)
        rows = parents + beam * torch.arange(n_sentences, device=parents.device)[:, None]
        newest = tokens.flatten(1).gather(1, chosen)
        self.tokens = torch.cat([self.tokens.flatten(0, 1)[rows], newest[..., None]], dim=2)
        self.log_probs = log_probs.flatten(1).gather(1, chosen)
        self.lengths = lengths.gather(1, parents)
        self.ended = (newest == self.end) | (self.max_lengths <= self.n_steps)
        return rows

    def best(self, wanted: Tensor) -> dict[int, list[Hypothesis]]:
        top = wanted, slice(self.search.n_samples or self.search.n_best)
        scores = self._scores(self.log_probs, self.lengths)[top].tolist()
        return {
            sentence: [
                Hypothesis([token for token in ids[1 + self.n_given :] if token != self.end], score)
                for ids, score in zip(its_tokens, its_scores, strict=True)
                if score > -torch.inf
            ]
            for sentence, its_tokens, its_scores in zip(
                self.sentences[wanted].tolist(), self.tokens[top].tolist(), scores, strict=True
            )
        }

    def keep(self, sentences: Tensor) -> None:
        for name in "max_lengths", "sentences", "tokens", "lengths", "log_probs", "ended":
            setattr(self, name, getattr(self, name)[sentences])

    def _candidates(self, next_log_probs: Tensor) -> tuple[Tensor, Tensor]:
        return top_k(next_log_probs, self.search.beam)

    def _choose(self, gains: Tensor, scores: Tensor) -> Tensor:
        """From (B, beam, candidates), the new beam's places among each sentence's candidates."""
        return scores.flatten(1).topk(self.search.beam).indices

    def _scores(self, log_probs: Tensor, lengths: Tensor) -> Tensor:
        return log_probs / lengths.pow(self.search.length_penalty)


class _Samples(_Beams):
    """Hypotheses that do not compete: each goes on with one of its own candidates, by chance."""

    def __init__(
        self, max_lengths: Tensor, search: Search, specials: SpecialTokens, seeds: list[int]
    ) -> None:
        super().__init__(max_lengths, search, specials)
        draws = [
            torch.rand(
                self.n_given + n, search.width, generator=torch.Generator().manual_seed(seed)
            )
            for n, seed in zip(max_lengths.tolist(), seeds, strict=True)
        ]
        self._draws = pad_sequence(draws).to(max_lengths.device)  # (steps, sentences, samples)

    def best(self, wanted: Tensor) -> dict[int, list[Hypothesis]]:
        found = super().best(wanted).items()
        return {sentence: sorted(some, key=lambda h: -h.score) for sentence, some in found}

    def _candidates(self, next_log_probs: Tensor) -> tuple[Tensor, Tensor]:
        return top_k(next_log_probs, SAMPLED_TOKENS)

    def _choose(self, gains: Tensor, scores: Tensor) -> Tensor:
        _, n_samples, n_candidates = gains.shape
        shares = (gains / (self.search.temperature or 1.0)).softmax(2).cumsum(2)
        draws = self._draws[min(self.n_steps, len(self._draws) - 1), self.sentences]
        drawn = (shares < draws[..., None] * shares[..., -1:]).sum(2)
        return drawn + n_candidates * torch.arange(n_samples, device=gains.device)


def top_k(values: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`values.topk(k)`, several times faster on a CPU: the k best lie in the k best blocks."""
    n_rows, width = values.shape
    n_blocks = width // _BLOCK
    if n_blocks <= k or not values.is_cpu:
        return values.topk(min(k, width))
    maxima = values[:, : n_blocks * _BLOCK].view(n_rows, n_blocks, _BLOCK).amax(2)
    starts = maxima.topk(k).indices * _BLOCK
    in_blocks = (starts[..., None] + torch.arange(_BLOCK, device=values.device)).flatten(1)
    leftover = torch.arange(n_blocks * _BLOCK, width, device=values.device).expand(n_rows, -1)
    columns = torch.cat([in_blocks, leftover], dim=1)
    best, places = values.gather(1, columns).topk(k)
    return best, columns.gather(1, places)
