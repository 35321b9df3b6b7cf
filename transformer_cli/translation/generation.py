"""Sentences through an engine: text in, and for each hypothesis text out."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple

import regex

from transformer_cli.engines import Engine, Hypothesis, Search
from transformer_cli.text.direction import Direction
from transformer_cli.text.languages import Languages
from transformer_cli.text.loops import without_loops
from transformer_cli.text.postprocessing import Alignment
from transformer_cli.text.scripts import WORD_CHARACTER
from transformer_cli.text.tokenizer import Tokenizer
from transformer_cli.translation.batching import in_batches

_TOKEN_END = regex.compile(rf"{WORD_CHARACTER.pattern}++|\S")
_FAR_TOO_SHORT = 0.5  # of the usual length
_TOKENS_TO_JUDGE_LENGTH = 8
_UNSURE = 0.3  # nats a character. A good model spends 0.1, and a small corpus's 0.4 on new text.


class Output(NamedTuple):
    text: str
    score: float
    alignment: Alignment | None
    had_loop: bool
    is_short: bool
    missing: float  # characters, if the model has probably left something out


@dataclass(frozen=True)
class Generator:
    engine: Engine
    tokenizer: Tokenizer
    languages: Languages
    direction: Direction
    cut_loops: bool
    turn: AbstractContextManager[object] = field(default_factory=nullcontext)  # held while running

    def encode(self, texts: Sequence[str], share_of_limit: float = 1.0) -> dict[str, list[int]]:
        """Those of the texts that are short enough for the model, with their ids."""
        empty, *encoded = self.tokenizer.encode_sources(["", *texts], self.direction)
        limit = share_of_limit * self.languages.longest_source + len(empty)
        pairs = zip(texts, encoded, strict=True)
        return {text: ids for text, ids in pairs if len(ids) <= limit or len(text) == 1}

    def generate(self, sources: dict[str, list[int]], search: Search) -> dict[str, list[Output]]:
        texts, most = list(sources), self.tokenizer.max_tokens
        scored = search.scored or (
            self.cut_loops and self.direction in self.languages.character_ratios
        )
        search = replace(search, scored=scored, prefix=self.tokenizer.target_prefix(self.direction))

        def run(rows: list[int]) -> list[list[Output]]:
            batch = [sources[texts[i]] for i in rows]
            limits = [
                min(most, self.languages.max_length(len(ids), self.direction)) for ids in batch
            ]
            found = self.engine.translate(batch, limits, search)
            if search.mbr:
                found = [[self._most_typical(*row)] for row in zip(found, batch, strict=True)]
            return self._outputs([texts[i] for i in rows], batch, found, search)

        sizes = [len(ids) * search.width for ids in sources.values()]
        with self.turn:
            return dict(zip(texts, in_batches(self.engine, run, sizes), strict=True))

    def without_needless_capital(self, text: str) -> str:
        """The first word keeps its capital if the vocabulary knows it better so, as with a name."""
        word, *_ = text.split(" ", 1)
        lowered = word[0].lower() + word[1:]
        as_written, lower = self.tokenizer.encode_targets([word, lowered], self.direction)
        is_needless = (
            len(lower) <= len(as_written)
            if word[1:].islower()
            else lower < as_written and len(word) == 1
        )
        return lowered + text[len(word) :] if is_needless else text

    def _most_typical(self, samples: list[Hypothesis], source: list[int]) -> Hypothesis:
        """Minimum Bayes risk: the sample with the best chrF against all of them together."""
        from fastchrf import aggregate_chrf

        texts = self.tokenizer.decode([self._without_loop(h, source).ids for h in samples])
        [scores] = aggregate_chrf([texts], [texts])
        return samples[scores.index(max(scores))]

    def _outputs(
        self,
        texts: list[str],
        sources: list[list[int]],
        found: list[list[Hypothesis]],
        search: Search,
    ) -> list[list[Output]]:
        rows = [
            (i, h, self._without_loop(h, sources[i])) for i, some in enumerate(found) for h in some
        ]
        [empty] = self.tokenizer.encode_sources([""], self.direction)
        decoded = self.tokenizer.decode([kept.ids for _, _, kept in rows])
        ratio, outputs = (
            self.languages.length_ratios[self.direction],
            [list[Output]() for _ in found],
        )
        for (i, whole, (ids, score, attention)), text in zip(rows, decoded, strict=True):
            alignment = self._alignment(texts[i], sources[i], ids, attention) if attention else None
            expected = ratio * (len(sources[i]) - len(empty))
            is_short = expected >= _TOKENS_TO_JUDGE_LENGTH and len(ids) < _FAR_TOO_SHORT * expected
            nats = -search.log_probability_a_token(whole) * (len(ids) + 1)
            missing = self._missing(texts[i], text, nats)
            outputs[i].append(
                Output(text, score, alignment, ids is not whole.ids, is_short, missing)
            )
        return outputs

    def _missing(self, text: str, translation: str, nats: float) -> float:
        """The characters that a translation lacks, if it is short and the model is unsure of it."""
        is_unsure = self.cut_loops and nats > _UNSURE * len(translation)
        return self.languages.shortfall(text, translation, self.direction) if is_unsure else 0.0

    def _without_loop(self, hypothesis: Hypothesis, source: list[int]) -> Hypothesis:
        ids, score, attention = hypothesis
        places = without_loops(ids, self.tokenizer.target_pieces) if self.cut_loops else None
        if places is None or without_loops(source, self.tokenizer.source_pieces) is not None:
            return hypothesis  # a source that repeats itself asks for the same
        return Hypothesis(
            [ids[i] for i in places], score, attention and [attention[i] for i in places]
        )

    def _alignment(
        self, text: str, source: list[int], target: list[int], attention: list[list[float]]
    ) -> Alignment:
        """Finds the tokens' places by encoding and decoding beginnings, as any tokenizer can."""
        cuts = [0, *(match.end() for match in _TOKEN_END.finditer(text))]
        beginnings = self.tokenizer.encode_sources([text[:cut] for cut in cuts], self.direction)
        n_closing = sum(takewhile(bool, map(int.__eq__, beginnings[0][::-1], source[::-1])))
        stretches = [(0, 0)] * (len(beginnings[0]) - n_closing)  # a prefix that names the task
        for start, end, ids in zip(cuts, cuts[1:], beginnings[1:], strict=False):
            word_start = end - len(text[start:end].lstrip())
            stretches += [(word_start, end)] * (len(ids) - n_closing - len(stretches))
        written = self.tokenizer.decode([target[:n] for n in range(1, len(target) + 1)])
        return Alignment(attention, stretches, list(map(len, written)))
