"""A plain FastAPI endpoint around CTranslate2: one call for each request."""

import sys

import ctranslate2
import sentencepiece
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel


class Request(BaseModel):
    q: str


def main() -> None:
    model, *vocabularies = sys.argv[1:4]
    workers, port = map(int, sys.argv[4:])
    pieces, target_pieces = map(sentencepiece.SentencePieceProcessor, vocabularies)
    # One single-threaded worker a core is far faster here than CTranslate2's default.
    translator = ctranslate2.Translator(
        model, compute_type="int8", inter_threads=workers, intra_threads=1
    )
    app = FastAPI()

    @app.post("/translate")
    def translate(request: Request) -> dict[str, str]:
        source = [*pieces.encode(request.q, out_type=str), "</s>"]
        [result] = translator.translate_batch(
            [source], beam_size=1, max_decoding_length=2 * len(source) + 6
        )
        return {"translatedText": target_pieces.decode(result.hypotheses[0])}

    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    main()
