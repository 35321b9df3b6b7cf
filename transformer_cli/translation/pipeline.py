"""Segments to translations: preprocess, generate, restore, and try again where that fails."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain

from transformer_cli.engines import Search
from transformer_cli.text.glossary import Glossary
from transformer_cli.text.model_input import Sentence
from transformer_cli.text.placeholders import PLACEHOLDER, PLACEHOLDERS
from transformer_cli.text.postprocessing import as_written, passed_through, restore
from transformer_cli.text.preprocessing import Preprocessor
from transformer_cli.text.scripts import LETTER, STOPS
from transformer_cli.text.segment import Segment
from transformer_cli.text.sentences import clean_halves, halves
from transformer_cli.translation.generation import Generator, Output
from transformer_cli.translation.parts import Part, Result, assembled
from transformer_cli.translation.result import Translation

_SHARE_OF_LIMIT_AFTER_DIVIDING = 2 / 3
_SEGMENTS_A_SLICE = 500
_SLICES_AT_ONCE = 3

_Outputs = dict[str, list[Output]]  # by the text that the model was given


class Pipeline:
    def __init__(self, preprocessor: Preprocessor, generator: Generator) -> None:
        self._preprocessor, self._generator = preprocessor, generator

    def translate(
        self, segments: Sequence[Segment], search: Search, glossary: Glossary | None, as_typed: bool
    ) -> list[list[Translation]]:
        """`as_typed` lets the model add the final stop that people leave out when they type."""
        if len(segments) <= _SEGMENTS_A_SLICE:
            return self._translate(segments, search, glossary, as_typed)
        # While the engine works on one slice, the text of the next is handled.
        order = sorted(
            range(len(segments)), key=lambda i: (len(segments[i].text), segments[i].text)
        )
        starts = range(0, len(order), _SEGMENTS_A_SLICE)
        slices = [[segments[i] for i in order[k : k + _SEGMENTS_A_SLICE]] for k in starts]
        # With a queue, a worker that is done with one slice need not wait for the others.
        turn = nullcontext() if self._generator.engine.has_queue else threading.Lock()
        in_turn = Pipeline(self._preprocessor, replace(self._generator, turn=turn))
        with ThreadPoolExecutor(_SLICES_AT_ONCE) as pool:
            found = pool.map(
                lambda some: in_turn._translate(some, search, glossary, as_typed), slices
            )
            by_index = dict(zip(order, chain.from_iterable(found), strict=True))
        return [by_index[i] for i in range(len(segments))]

    def _translate(
        self, segments: Sequence[Segment], search: Search, glossary: Glossary | None, as_typed: bool
    ) -> list[list[Translation]]:
        preprocessor = self._preprocessor
        roots = {
            i: Part(segment, continues=not as_typed)
            for i, segment in enumerate(segments)
            if segment.spans
            or glossary
            or segment.text not in preprocessor.simple_lines
            or (not as_typed and segment.text[-1] not in STOPS)
        }
        simple = {i: segment.text for i, segment in enumerate(segments) if i not in roots}
        parts = [
            p for r in roots.values() for p in r.divide(preprocessor.parts(r.source, glossary))
        ]
        sentences, outputs = [preprocessor.sentence(part.source) for part in parts], _Outputs()
        self._generate([*sentences, *map(Sentence, simple.values())], search, outputs)
        parts = self._restore(parts, sentences, outputs)
        for i, text in simple.items():
            if text not in outputs or not all(map(_is_sound, outputs[text])):
                roots[i] = Part(segments[i])
                parts += roots[i].divide([segments[i]])
        self._translate_all(parts, search, outputs)
        return [
            assembled(roots[i])
            if i in roots
            else [Translation(o.text, o.score, 0, []) for o in outputs[s.text]]
            for i, s in enumerate(segments)
        ]

    def encoded_parts(self, segment: Segment) -> list[tuple[Segment, list[int]]]:
        """For `inspect`: each part that the model is first given, with its ids."""
        pending, found = Part(segment).divide(self._preprocessor.parts(segment)), []
        while pending:
            text = self._preprocessor.sentence((part := pending.pop(0)).source).text
            if ids := self._generator.encode([text]).get(text):
                found.append((part.source, ids))
            else:
                pending[:0] = part.divide(self._shortened(part.source))
        return found

    def translate_part(self, part: Segment) -> str:
        """For `inspect`: what came of the search that it shows, even if halves would do better."""
        root = Part(part)
        self._translate_all(root.divide([part]), Search(), {})
        if (whole := root.children[0]).results:
            whole.children.clear()
        return assembled(root)[0].text

    def _translate_all(self, parts: list[Part], search: Search, outputs: _Outputs) -> None:
        while parts:
            sentences = [self._preprocessor.sentence(part.source) for part in parts]
            self._generate(sentences, search, outputs)
            parts = self._restore(parts, sentences, outputs)

    def _generate(self, sentences: list[Sentence], search: Search, outputs: _Outputs) -> None:
        """Add to `outputs` what it lacks. A sentence that is too long gets none."""
        aligned = {sentence.text for sentence in sentences if sentence.needs_alignment}
        texts = dict.fromkeys(
            s.text for s in sentences if s.text in aligned or s.text not in outputs
        )
        sources = self._generator.encode([*texts])
        for attention in False, True:
            some = {text: ids for text, ids in sources.items() if (text in aligned) == attention}
            outputs |= self._generator.generate(some, replace(search, attention=attention))

    def _restore(
        self, parts: list[Part], sentences: list[Sentence], outputs: _Outputs
    ) -> list[Part]:
        """Returns the smaller parts that take the place of those which failed, or may do better."""
        retries = []
        for part, sentence in zip(parts, sentences, strict=True):
            if sentence.text not in outputs:
                retries += part.divide(self._shortened(part.source))
                continue
            best = outputs[sentence.text][0]
            results = [self._restored(part, sentence, output) for output in outputs[sentence.text]]
            if results[0]:
                part.results = list(filter(None, results))
                if best.missing and (smaller := clean_halves(part.source)):
                    part.missing = best.missing
                    retries += part.divide(smaller)
            elif (stricter := self._preprocessor.stricter(part.source, best.text)) != [part.source]:
                retries += part.divide(stricter)
            else:
                part.results = [_untranslated(part, best)]
        return retries

    def _shortened(self, part: Segment) -> list[Segment]:
        """Text this long is unlike the corpus, so it fares best in parts well below the limit."""
        parts = []
        for half in halves(part):
            text = self._preprocessor.sentence(half).text if LETTER.search(half.text) else ""
            fits = self._generator.encode([text], _SHARE_OF_LIMIT_AFTER_DIVIDING)
            parts += [half] if fits else self._shortened(half)
        return parts

    def _restored(self, part: Part, sentence: Sentence, output: Output) -> Result | None:
        if not output.text.strip(PLACEHOLDERS + " "):
            return _untranslated(part, output)
        language = self._generator.direction.target
        text = (
            self._generator.without_needless_capital(output.text) if part.resumes else output.text
        )
        restored = restore(sentence, text, output.alignment, language, part.continues)
        if restored is None:
            return None
        kept = (span.payload for span in sentence.spans if not span.wraps)
        warnings = [f"copied: {mark.output.text}" for mark in kept if mark.kind == "word"]
        warnings += (f"repaired: {mark.output.text}" for mark in restored.repaired)
        for kind, applies in ("loop cut", output.had_loop), ("far too short", output.is_short):
            warnings += [f"{kind}: {as_written(part.source)}"] if applies else []
        return Result(restored.segment, output.score, warnings)


def _untranslated(part: Part, output: Output) -> Result:
    warning = f"untranslated: {as_written(part.source)}"
    return Result(passed_through(part.source), output.score, [warning])


def _is_sound(output: Output) -> bool:
    is_suspect = output.had_loop or output.is_short or output.missing
    return bool(output.text) and not (is_suspect or PLACEHOLDER.search(output.text))
