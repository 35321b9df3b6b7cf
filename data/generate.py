"""Generate the toy English-German corpus: `python data/generate.py`."""

import hashlib
import random
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import lexicon
from lexicon import Case, Gender, Noun, Person, Pronoun, Verb

SEED = 1
SPLIT_SIZES = {"train": 8000, "valid": 200, "test": 400}
SENTENCE_LENGTHS = range(3, 11)
MIN_TRAINING_OCCURRENCES = 15  # of every word form in a held-out sentence

Combination = tuple[str, str, str]  # subject, verb, object (or adjective or adverb), uninflected


class Mood(Enum):
    STATEMENT = auto()
    NEGATION = auto()
    QUESTION = auto()


@dataclass(frozen=True)
class Pair:
    english: str
    german: str
    combination: Combination


@dataclass(frozen=True)
class Phrase:
    """A noun with its determiner and adjective, a pronoun or an adverb, in both languages."""

    english: str
    german: str
    head: str = ""
    person: Person = Person.THIRD
    german_negated: str = ""  # where "nicht" after the phrase would be wrong: "kein Bier"


NOTHING = Phrase("", "")
WHO = Phrase("who", "wer", "who")
WHAT = Phrase("what", "was", "what")
WHY = Phrase("why", "warum")
SHOWCASE = Pair("I want a beer.", "Ich möchte ein Bier.", ("I", "want", "beer"))


# Grammar: how chosen words become phrases and sentences.


def pronoun_phrase(pronoun: Pronoun, case: Case) -> Phrase:
    return Phrase(pronoun.english[case], pronoun.german[case], pronoun.english[0], pronoun.person)


def german_modifiers(determiner: str, adjective: str, case: Case, gender: Gender) -> list[str]:
    """Translate and decline the words in front of a noun."""
    ein_words = {"a": "ein", "no": "kein", **lexicon.POSSESSIVES}
    if determiner == "the":
        article, article_shows_case = lexicon.DEFINITE_ARTICLES[case][gender], True
    elif determiner in ein_words:
        ending = lexicon.EIN_WORD_ENDINGS[case][gender]
        article, article_shows_case = ein_words[determiner] + ending, bool(ending)
    else:
        article, article_shows_case = lexicon.NUMBERS.get(determiner, ""), False
    if not adjective:
        return [article]
    # The adjective shows the case when the article does not: "das kalte", but "ein kaltes".
    endings = (
        lexicon.WEAK_ADJECTIVE_ENDINGS if article_shows_case else lexicon.STRONG_ADJECTIVE_ENDINGS
    )
    return [article, lexicon.ADJECTIVES[adjective].removesuffix("e") + endings[case][gender]]


def noun_phrase(noun: Noun, case: Case, determiner: str, adjective: str, plural: bool) -> Phrase:
    english, german, gender = noun.english, noun.german, noun.gender
    if plural and noun.plural:
        (english, german), gender = noun.plural, Gender.PLURAL
        if case is Case.DATIVE and not german.endswith(("n", "s")):
            german += "n"
    english = join(adjective, english)
    english_determiner = "an" if determiner == "a" and english[0] in "aeiou" else determiner
    with_kein = join(*german_modifiers("no", adjective, case, gender), german)
    return Phrase(
        english=join(english_determiner, english),
        german=join(*german_modifiers(determiner, adjective, case, gender), german),
        head=noun.english,
        person=Person.PLURAL if gender is Gender.PLURAL else Person.THIRD,
        german_negated=with_kein if determiner in ("a", "") else "",
    )


def english_verbs(verb: Verb, modal: Verb | None, person: Person, mood: Mood) -> tuple[str, str]:
    """Return the auxiliary, which a question moves in front of the subject, and the other verbs."""
    if modal and modal is not lexicon.WANT:
        return modal.english, verb.english
    main_verb, infinitive = (modal, f"to {verb.english}") if modal else (verb, "")
    if mood is not Mood.STATEMENT:
        return "does" if person is Person.THIRD else "do", join(main_verb.english, infinitive)
    finite = main_verb.english_third_person if person is Person.THIRD else main_verb.english
    return "", join(finite, infinitive)


def action(
    subject: Phrase,
    verb: Verb,
    target: Phrase,
    mood: Mood,
    *,
    modal: Verb | None = None,
    recipient: Phrase = NOTHING,
    question_word: Phrase = NOTHING,
) -> Pair:
    auxiliary, verbs = english_verbs(verb, modal, subject.person, mood)
    finite = (modal or verb).german[subject.person]
    german_target = target.german
    if mood is Mood.NEGATION:
        auxiliary = "cannot" if auxiliary == "can" else f"{auxiliary} not"
        german_target = target.german_negated or join(target.german, "nicht")

    if mood is Mood.QUESTION:
        english = [question_word.english, auxiliary, subject.english]
        german = [question_word.german, finite, subject.german]
    else:
        english = [subject.english, auxiliary]
        german = [subject.german, finite]
    english += [verbs, recipient.english, target.english]
    german += [recipient.german, german_target, verb.german_infinitive if modal else ""]

    # "Who ...?" is a question with the word order of a statement.
    mark = "?" if mood is Mood.QUESTION or subject is WHO else "."
    combination = (subject.head, verb.english, target.head or question_word.head)
    return Pair(sentence(english, mark), sentence(german, mark), combination)


def description(subject: Phrase, adjective: str, mood: Mood) -> Pair:
    english = [subject.english, lexicon.BE_IN_ENGLISH[subject.person], adjective]
    german = [subject.german, lexicon.BE_IN_GERMAN[subject.person], lexicon.ADJECTIVES[adjective]]
    for words, negation in ((english, "not"), (german, "nicht")):
        if mood is Mood.NEGATION:
            words.insert(2, negation)
        elif mood is Mood.QUESTION:
            words[0], words[1] = words[1], words[0]
    mark = "?" if mood is Mood.QUESTION else "."
    return Pair(sentence(english, mark), sentence(german, mark), (subject.head, "be", adjective))


def where_question(subject: Phrase) -> Pair:
    english = ["where", lexicon.BE_IN_ENGLISH[subject.person], subject.english]
    german = ["wo", lexicon.BE_IN_GERMAN[subject.person], subject.german]
    return Pair(sentence(english, "?"), sentence(german, "?"), (subject.head, "be", "where"))


def polite_order(customer: Phrase, item: Phrase) -> Pair:
    """Build "I want a tea, please" or, without a customer, just "A tea, please"."""
    english, german = [f"{item.english},", "please"], [f"{item.german},", "bitte"]
    if customer is not NOTHING:
        english = [customer.english, "want", *english]
        german = [customer.german, lexicon.WANT.german[customer.person], "bitte", item.german]
    return Pair(sentence(english, "."), sentence(german, "."), (customer.head, "want", item.head))


def join(*words: str) -> str:
    return " ".join(word for word in words if word)


def sentence(words: list[str], mark: str) -> str:
    text = join(*words)
    return text[0].upper() + text[1:] + mark


# Sampling: which words to choose.

DEFINITE = {"the", *lexicon.POSSESSIVES}
INDEFINITE = {"a", "", *lexicon.NUMBERS}
ANY = DEFINITE | INDEFINITE


def negatable(noun: Noun, determiners: set[str]) -> set[str]:
    # "kein Bier" would translate both "not ... a beer" and "not ... beer", so one has to go.
    ambiguous = {""} if noun.determiners == lexicon.SERVED else set()
    return determiners - set(lexicon.NUMBERS) - ambiguous


def random_noun_phrase(
    rng: random.Random,
    noun: Noun,
    case: Case,
    allowed: set[str],
    adjective_chance: float = 0.5,
) -> Phrase:
    plural = noun.plural is not None and rng.random() < 0.35
    determiners = list(noun.determiners)
    if plural and "a" in determiners:
        determiners.remove("a")
        determiners += ["", *lexicon.NUMBERS]
    determiner = rng.choice([each for each in determiners if each in allowed])
    adjective = rng.choice(noun.adjectives) if rng.random() < adjective_chance else ""
    return noun_phrase(noun, case, determiner, adjective, plural)


def random_subject_pronoun(rng: random.Random) -> Phrase:
    # "ich" and "du" share their verb forms with no other subject, so they need more examples.
    pronouns = lexicon.SUBJECT_PRONOUNS
    weights = [3 if each.person in (Person.FIRST, Person.SECOND) else 1 for each in pronouns]
    return pronoun_phrase(rng.choices(pronouns, weights)[0], Case.NOMINATIVE)


def random_subject(rng: random.Random, nouns: tuple[Noun, ...], mood: Mood) -> Phrase:
    if rng.random() < 0.6:
        return random_subject_pronoun(rng)
    allowed = DEFINITE | {"a"} if mood is Mood.STATEMENT else DEFINITE
    return random_noun_phrase(rng, rng.choice(nouns), Case.NOMINATIVE, allowed)


def random_other_person(rng: random.Random, subject: Phrase, case: Case) -> Phrase:
    """Choose someone who is not the subject, as that would need "myself" or "sich"."""
    excluded = {"I", "we"} if subject.head in ("I", "we") else {subject.head}
    while True:
        if rng.random() < 0.35:
            person = pronoun_phrase(rng.choice(lexicon.OBJECT_PRONOUNS), case)
        else:
            person = random_noun_phrase(rng, rng.choice(lexicon.PEOPLE), case, DEFINITE)
        if person.head not in excluded:
            return person


def random_target(rng: random.Random, subject: Phrase, verb: Verb, mood: Mood) -> Phrase:
    if not verb.objects:
        english, german = rng.choice(list(lexicon.ADVERBS.items()))
        adverb = Phrase(english, german, head=english, german_negated=f"nicht {german}")
        return rng.choice([adverb, adverb, NOTHING])
    noun = rng.choice(verb.objects)
    if noun in lexicon.PEOPLE:
        return random_other_person(rng, subject, verb.object_case)
    allowed = negatable(noun, ANY) if mood is Mood.NEGATION else ANY
    if verb is lexicon.LIKE:
        allowed = allowed - {"a", *lexicon.NUMBERS}
    if verb is lexicon.BUY or verb.has_recipient:
        allowed = allowed - set(lexicon.POSSESSIVES)
    return random_noun_phrase(rng, noun, verb.object_case, allowed)


def random_mood(rng: random.Random) -> Mood:
    return rng.choices([Mood.STATEMENT, Mood.NEGATION, Mood.QUESTION], [43, 25, 32])[0]


def random_modal(rng: random.Random, verb: Verb, mood: Mood) -> Verb | None:
    if verb.is_state or rng.random() < 0.6:
        return None
    modal = rng.choice(lexicon.MODALS)
    # "must not" forbids, while "muss nicht" only means "need not".
    return None if modal is lexicon.MUST and mood is Mood.NEGATION else modal


def random_action(rng: random.Random) -> Pair:
    verb, mood = rng.choice(lexicon.VERBS), random_mood(rng)
    doers = lexicon.BEINGS if verb in lexicon.VERBS_OF_ANIMALS else lexicon.PEOPLE
    subject = random_subject(rng, doers, mood)
    if mood is Mood.STATEMENT and rng.random() < 0.08:
        subject = WHO
    target = random_target(rng, subject, verb, mood)
    recipient = random_other_person(rng, subject, Case.DATIVE) if verb.has_recipient else NOTHING
    question_word = NOTHING
    if mood is Mood.QUESTION and rng.random() < 0.2:
        asks_what = verb.objects not in ((), lexicon.PEOPLE) and rng.random() < 0.6
        question_word, target = (WHAT, NOTHING) if asks_what else (WHY, target)
    modal = random_modal(rng, verb, mood)
    if mood is Mood.QUESTION and subject.head == "I" and not modal:
        mood, question_word = Mood.STATEMENT, NOTHING  # people rarely ask "Do I drink tea?"
        target = random_target(rng, subject, verb, mood)
    return action(
        subject, verb, target, mood, modal=modal, recipient=recipient, question_word=question_word
    )


def random_wish(rng: random.Random) -> Pair:
    mood = rng.choice([Mood.STATEMENT, random_mood(rng)])
    subject = random_subject(rng, lexicon.PEOPLE, mood)
    noun = rng.choice(lexicon.MENU)
    allowed = negatable(noun, INDEFINITE) if mood is Mood.NEGATION else INDEFINITE
    item = random_noun_phrase(rng, noun, Case.ACCUSATIVE, allowed)
    return action(subject, lexicon.WANT, item, mood)


def random_order(rng: random.Random) -> Pair:
    speakers = [each for each in lexicon.SUBJECT_PRONOUNS if each.english[0] in ("I", "we")]
    noun = rng.choice(lexicon.MENU)
    if "a" in noun.determiners and rng.random() < 0.4:
        adjective = rng.choice(("", *noun.adjectives))
        item = noun_phrase(noun, Case.ACCUSATIVE, "a", adjective, plural=False)
        return polite_order(NOTHING, item)
    customer = pronoun_phrase(rng.choice(speakers), Case.NOMINATIVE)
    return polite_order(customer, random_noun_phrase(rng, noun, Case.ACCUSATIVE, INDEFINITE))


def random_description(rng: random.Random) -> Pair:
    noun = rng.choice(lexicon.BEINGS + lexicon.GOODS)
    subject = random_noun_phrase(rng, noun, Case.NOMINATIVE, DEFINITE, adjective_chance=0)
    if noun in lexicon.PEOPLE and rng.random() < 0.7:
        subject = random_subject_pronoun(rng)
    return description(subject, rng.choice(noun.adjectives), random_mood(rng))


def random_where_question(rng: random.Random) -> Pair:
    return where_question(random_subject(rng, lexicon.BEINGS + lexicon.GOODS, Mood.QUESTION))


def random_pair(rng: random.Random) -> Pair:
    weights = {
        random_action: 66,
        random_wish: 15,
        random_description: 11,
        random_order: 4,
        random_where_question: 4,
    }
    return rng.choices(list(weights), list(weights.values()))[0](rng)


# Splitting.


def split_of(combination: Combination) -> str:
    """Send every sentence with the same subject, verb and object to the same split."""
    if combination == SHOWCASE.combination:
        return "test"
    # Not hash(), whose value for a string changes from one process to the next.
    percentile = int.from_bytes(hashlib.sha256(" ".join(combination).encode()).digest()) % 100
    if percentile < 6:
        return "test"
    return "valid" if percentile < 9 else "train"


def word_forms(pair: Pair) -> list[tuple[str, str]]:
    sides = {"en": pair.english, "de": pair.german}
    return [(side, word.strip(".,?")) for side, text in sides.items() for word in text.split()]


def has_allowed_length(pair: Pair) -> bool:
    return all(len(text.split()) in SENTENCE_LENGTHS for text in (pair.english, pair.german))


def generate_corpus() -> dict[str, list[Pair]]:
    rng = random.Random(SEED)
    corpus: dict[str, list[Pair]] = {"train": [], "valid": [], "test": [SHOWCASE]}
    seen = {SHOWCASE}
    training_counts: Counter[tuple[str, str]] = Counter()
    for split, size in SPLIT_SIZES.items():
        while len(corpus[split]) < size:
            pair = random_pair(rng)
            if pair in seen or split_of(pair.combination) != split:
                continue
            if not has_allowed_length(pair):
                continue
            forms = word_forms(pair)
            if split == "train":
                training_counts.update(forms)
            elif min(training_counts[form] for form in forms) < MIN_TRAINING_OCCURRENCES:
                continue
            seen.add(pair)
            corpus[split].append(pair)
        # Short sentences run out first, so unshuffled, the end of a file would hold few of them.
        rng.shuffle(corpus[split])
    return corpus


def as_tsv(pairs: list[Pair]) -> str:
    return "".join(f"{pair.english}\t{pair.german}\n" for pair in pairs)


def main() -> None:
    for split, pairs in generate_corpus().items():
        path = Path(__file__).with_name(f"{split}.tsv")
        path.write_text(as_tsv(pairs), encoding="utf-8", newline="\n")
        print(f"Wrote {len(pairs)} pairs to {path}")


if __name__ == "__main__":
    main()
