"""Translates a file with Transformers' `generate`, in batches of sentences of one length."""

import argparse
from pathlib import Path

import torch
import transformers

REQUEST = "translate English to German: "


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "model", "input", "output":
        parser.add_argument(name)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--precision", default="float32")
    options = parser.parse_args()

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    dtype = getattr(torch, options.precision)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(options.model, dtype=dtype)
    lines = Path(options.input).read_text(encoding="utf-8").removesuffix("\n").split("\n")
    sources = tokenizer([REQUEST + line for line in lines]).input_ids
    order, translations = sorted(range(len(lines)), key=lambda i: -len(sources[i])), {}
    for start in range(0, len(order), options.batch):
        rows = order[start : start + options.batch]
        batch = tokenizer.pad({"input_ids": [sources[i] for i in rows]}, return_tensors="pt")
        with torch.inference_mode():
            found = model.generate(**batch, max_new_tokens=2 * len(sources[rows[0]]) + 6)
        texts = tokenizer.batch_decode(found, skip_special_tokens=True)
        translations.update(zip(rows, texts, strict=True))
    text = "".join(f"{translations[i]}\n" for i in range(len(lines)))
    Path(options.output).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
