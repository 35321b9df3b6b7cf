"""Made-up languages that translate word for word, so that a tiny model learns them in seconds."""

import random

_WORDS = {
    "en": "red blue green cat dog bird sees likes finds today here often",
    "de": "rot blau grün Katze Hund Vogel sieht mag findet heute hier oft",
    "fr": "rouge bleu vert chat chien oiseau voit aime trouve maintenant ici souvent",
    "ru": "красный синий зелёный кошка собака птица видит любит ищет сегодня тут часто",
}
MODEL = {"d_model": 48, "d_ff": 64, "n_heads": 2, "n_layers": 1, "dropout": 0, "norm": "pre"}

_MEANINGS = [
    (a, b, c, d, e, f)
    for a in range(3)
    for b in range(3, 6)
    for c in range(6, 9)
    for d in range(3)
    for e in range(3, 6)
    for f in range(9, 12)
]
random.Random(0).shuffle(_MEANINGS)


def sentences(language, start, stop):
    """The same numbers give the same meanings in each language. There are 729."""
    words = _WORDS[language].split()
    return [" ".join(words[i] for i in m) + "." for m in _MEANINGS[start:stop]]


def pairs(source, target, start, stop):
    return list(zip(sentences(source, start, stop), sentences(target, start, stop), strict=True))


def corpus(source, target, start, stop):
    return {"source": source, "target": target, "pairs": pairs(source, target, start, stop)}


def config(data, **training):
    budget = {"max_steps": 100, "batch_tokens": 300, "validate_every": 100, "device": "cpu"}
    return {"data": data, "vocab": {"size": 600}, "model": MODEL, "training": budget | training}


def share_right(translator, source, target):
    """Of sentences that no test trains on."""
    sources, wanted = zip(*pairs(source, target, 700, 729), strict=True)
    found = translator.translate(sources, source=source, to=target)
    return sum(a.lower() == b.lower() for a, b in zip(found, wanted, strict=True)) / len(wanted)
