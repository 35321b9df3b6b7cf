"""The toy corpus is what its generator writes, and is a fair and learnable task."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest

DATA = Path(__file__).parent.parent / "data"
SPLITS = ("train", "valid", "test")
UMLAUT_SPELLINGS = {
    "dropped": {"ä": "a", "ö": "o", "ü": "u", "ß": "ss"},
    "spelt out": {"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"},
}


def read_pairs(*splits: str) -> list[tuple[str, ...]]:
    text = "".join((DATA / f"{split}.tsv").read_text(encoding="utf-8") for split in splits)
    return [tuple(line.split("\t")) for line in text.splitlines()]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_committed_files_are_the_generators_output(tmp_path: Path, hash_seed: str) -> None:
    for source in DATA.glob("*.py"):
        shutil.copy(source, tmp_path)
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
    subprocess.run([sys.executable, tmp_path / "generate.py"], env=environment, check=True)
    for split in SPLITS:
        assert (tmp_path / f"{split}.tsv").read_bytes() == (DATA / f"{split}.tsv").read_bytes()


def test_splits_share_no_combination(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.syspath_prepend(DATA)
    from generate import generate_corpus

    by_split = [{pair.combination for pair in pairs} for pairs in generate_corpus().values()]
    for first, second in combinations(by_split, 2):
        assert first.isdisjoint(second)


@pytest.mark.parametrize("spelling", UMLAUT_SPELLINGS)
@pytest.mark.parametrize("side", [0, 1], ids=["English", "German"])
def test_carelessly_typed_sentences_have_one_translation(side: int, spelling: str) -> None:
    umlauts = str.maketrans(UMLAUT_SPELLINGS[spelling])
    typed = Counter(
        " ".join(words(pair[side].lower().translate(umlauts))) for pair in read_pairs(*SPLITS)
    )
    assert [text for text, count in typed.items() if count > 1] == []


@pytest.mark.parametrize("side", [0, 1], ids=["English", "German"])
def test_held_out_word_forms_are_common_in_training(side: int) -> None:
    counts = Counter(word for pair in read_pairs("train") for word in words(pair[side]))
    held_out = {word for pair in read_pairs("valid", "test") for word in words(pair[side])}
    assert {word for word in held_out if counts[word] < 15} == set()


def test_wanting_a_beer_is_held_out_but_its_pattern_is_taught() -> None:
    assert ("I want a beer.", "Ich möchte ein Bier.") in read_pairs("test")
    training = [english for english, _ in read_pairs("train")]
    assert not [text for text in training if re.match(r"I want a (\w+ )?beer", text)]
    pattern = re.compile(r"(I|You|He|She|We|They) wants? an? \w+\.")
    assert sum(bool(pattern.fullmatch(text)) for text in training) >= 60


@pytest.mark.parametrize(
    ("english", "german"),
    [
        ("He wants a cocoa.", "Er möchte einen Kakao."),
        ("She wants a big roll.", "Sie möchte ein großes Brötchen."),
        ("The hungry waiter sleeps.", "Der hungrige Kellner schläft."),
        ("You help the children.", "Du hilfst den Kindern."),
        ("You give the waiter a coffee.", "Du gibst dem Kellner einen Kaffee."),
        ("I want two sandwiches.", "Ich möchte zwei Sandwiches."),
        ("She does not want a soup.", "Sie möchte keine Suppe."),
        ("They drink hot cocoa.", "Sie trinken heißen Kakao."),
        ("I do not want the cake.", "Ich möchte den Kuchen nicht."),
        ("She cannot eat a salad.", "Sie kann keinen Salat essen."),
        ("You must thank the friends.", "Du musst den Freunden danken."),
        ("Do you want a beer?", "Möchtest du ein Bier?"),
        ("What does the guest want to read?", "Was möchte der Gast lesen?"),
        ("I am not old.", "Ich bin nicht alt."),
        ("A tea, please.", "Einen Tee, bitte."),
    ],
)
def test_grammar(english: str, german: str) -> None:
    assert dict(read_pairs(*SPLITS))[english] == german
