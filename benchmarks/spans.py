"""How often an English-German model itself puts protected spans in their place."""

import random
import re
from collections import Counter

from transformer_cli import Translator

N_SENTENCES = 500

# The templates and their fillings are model-written.
TEMPLATES = [
    "{number} people came.",
    "See {url} today.",
    "Yes. {emoji} Good.",
    "Dear {placeholder}, hello.",
    "Please write to {address} if you need help.",
    "I paid {number} dollars for this {term}.",
    "You have {placeholder} new messages from {address}.",
    "The {term} is on the table {emoji}",
    "{emoji} We won the game!",
    "My father bought {number} books and {number} pens.",
    "Did you find the {term} at {url}?",
    "{placeholder} wants to talk to you.",
    "Send {number} letters to {address} and {placeholder} before you go.",
    "Nobody knows why the {term} costs {number} euros.",
    "You can read the whole story at {url}.",
    "She has lived in room {number} for a long time.",
    "Thank you, {placeholder}! Your {term} will arrive in {number} days.",
    "Is {address} still your address?",
    "I think that {url} is better than {url}.",
    "We need a new {term}, because the old one is broken.",
]
GLOSSARY = {"flange": "Flansch", "router": "Netzweiche", "gear box": "Getriebe", "lamp": "Leuchte"}


def filling(kind: str, draw: random.Random) -> str:
    word = "".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=draw.randint(3, 9)))
    return {
        "number": str(draw.randrange(2, 10 ** draw.randint(1, 9))),
        "url": f"https://{word}.org/x?y={draw.randrange(100)}",
        "address": f"{word}@example.com",
        "emoji": chr(draw.randrange(0x1F600, 0x1F640)),
        "placeholder": draw.choice([f"{{{word}}}", "%s", "%1$d"]),
        "term": draw.choice(list(GLOSSARY)),
    }[kind]


def generate(template: str, draw: random.Random) -> tuple[str, list[str]]:
    """A sentence, and what its translation must contain."""
    parts = re.split(r"\{(\w+)\}", template)
    parts[1::2] = [filling(kind, draw) for kind in parts[1::2]]
    return "".join(parts), [GLOSSARY.get(span, span) for span in parts[1::2]]


def n_missing(spans: list[str], translation: str) -> int:
    """A span counts as often as it is wanted, and not where it is part of a longer number."""
    return sum(
        max(0, n - len(re.findall(rf"(?<!\d){re.escape(span)}(?!\d)", translation)))
        for span, n in Counter(spans).items()
    )


def measure(translator: Translator) -> dict[str, str]:
    draw = random.Random(0)
    cases = [generate(TEMPLATES[i % len(TEMPLATES)], draw) for i in range(N_SENTENCES)]
    sentences, wanted = zip(*cases, strict=True)
    found = [best for [best] in translator.n_best(sentences, 1, to="de", glossary=GLOSSARY)]
    n_spans, repaired = sum(map(len, wanted)), sum(best.repaired for best in found)
    return {
        f"Spans: lost, of {n_spans}": str(
            sum(map(n_missing, wanted, (best.text for best in found)))
        ),
        "Spans: placed by the model": f"{1 - repaired / n_spans:.1%}",
    }
