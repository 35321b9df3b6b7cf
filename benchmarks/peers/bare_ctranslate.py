"""The least that a user of CTranslate2 could write to translate a file at full speed."""

import sys
from itertools import islice
from pathlib import Path

import ctranslate2
import sentencepiece


def main() -> None:
    model, *vocabularies, source, output = sys.argv[1:6]
    beam, batch_tokens, workers, threads = map(int, sys.argv[6:])
    pieces, target_pieces = map(sentencepiece.SentencePieceProcessor, vocabularies)
    translator = ctranslate2.Translator(
        model, compute_type="int8", inter_threads=workers, intra_threads=threads
    )
    lines = Path(source).read_text(encoding="utf-8").removesuffix("\n").split("\n")
    sources = [[*tokens, "</s>"] for tokens in pieces.encode(lines, out_type=str)]

    # Batched here so that each batch has its own length limit, as ours have. Under one limit for
    # the whole file, the few translations that never end would cost this script far more.
    order = iter(sorted(range(len(sources)), key=lambda i: -len(sources[i])))
    results = {}
    for longest in order:
        length = len(sources[longest])
        rows = [longest, *islice(order, max(0, batch_tokens // length - 1))]
        batch = [sources[i] for i in rows]
        pending = translator.translate_batch(
            batch, beam_size=beam, max_decoding_length=2 * length + 6, asynchronous=True
        )
        results.update(zip(rows, pending, strict=True))
    texts = target_pieces.decode([results[i].result().hypotheses[0] for i in range(len(sources))])
    Path(output).write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")


if __name__ == "__main__":
    main()
