"""The words of the toy corpus, and which of them make sense together.

There are no synonyms: every sentence must have exactly one translation, in both directions.
"""

from dataclasses import dataclass
from enum import IntEnum


class Gender(IntEnum):
    MASCULINE = 0
    FEMININE = 1
    NEUTER = 2
    PLURAL = 3  # German endings treat the plural as a fourth gender


class Case(IntEnum):
    NOMINATIVE = 0
    ACCUSATIVE = 1
    DATIVE = 2


class Person(IntEnum):
    FIRST = 0
    SECOND = 1
    THIRD = 2
    PLURAL = 3  # "wir" and "sie" share their verb forms


@dataclass(frozen=True)
class Pronoun:
    english: tuple[str, ...]  # by Case
    german: tuple[str, ...]  # by Case
    person: Person


@dataclass(frozen=True)
class Noun:
    english: str
    german: str
    gender: Gender
    plural: tuple[str, str] | None  # English, German
    determiners: tuple[str, ...]  # those of the singular; "" is the bare noun
    adjectives: tuple[str, ...]


@dataclass(frozen=True)
class Verb:
    english: str
    english_third_person: str
    german: tuple[str, ...]  # by Person
    objects: tuple[Noun, ...] = ()
    object_case: Case = Case.ACCUSATIVE
    has_recipient: bool = False
    is_state: bool = False  # states take no modal verb: nobody says "I must want"

    @property
    def german_infinitive(self) -> str:
        return self.german[Person.PLURAL]


def pronoun(english: str, german: str, person: Person) -> Pronoun:
    return Pronoun(tuple(english.split()), tuple(german.split()), person)


def nouns(determiners: tuple[str, ...], adjectives: str, *entries: str) -> tuple[Noun, ...]:
    """Read entries such as "dog: der Hund" or, with a plural, "dog dogs: der Hund Hunde"."""
    genders = {"der": Gender.MASCULINE, "die": Gender.FEMININE, "das": Gender.NEUTER}
    group = []
    for entry in entries:
        english, (article, *german) = (side.split() for side in entry.split(":"))
        plural = (english[1], german[1]) if len(english) > 1 else None
        gender = genders[article]
        group.append(
            Noun(english[0], german[0], gender, plural, determiners, tuple(adjectives.split()))
        )
    return tuple(group)


def verb(
    english: str,
    german: str,
    objects: tuple[Noun, ...] = (),
    *,
    object_case: Case = Case.ACCUSATIVE,
    has_recipient: bool = False,
    is_state: bool = False,
) -> Verb:
    plain, third_person = english.split()
    forms = tuple(german.split())
    return Verb(plain, third_person, forms, objects, object_case, has_recipient, is_state)


# "you" is always "du", and "them" is missing because as an object "sie" already means "her".
OBJECT_PRONOUNS = (
    pronoun("I me me", "ich mich mir", Person.FIRST),
    pronoun("you you you", "du dich dir", Person.SECOND),
    pronoun("he him him", "er ihn ihm", Person.THIRD),
    pronoun("she her her", "sie sie ihr", Person.THIRD),
    pronoun("we us us", "wir uns uns", Person.PLURAL),
)
SUBJECT_PRONOUNS = (*OBJECT_PRONOUNS, pronoun("they", "sie", Person.PLURAL))

POSSESSIVES = {"my": "mein", "your": "dein"}
NUMBERS = {"two": "zwei", "three": "drei"}

# Rows by Case, columns by Gender.
DEFINITE_ARTICLES = (
    ("der", "die", "das", "die"),
    ("den", "die", "das", "die"),
    ("dem", "der", "dem", "den"),
)
EIN_WORD_ENDINGS = (
    ("", "e", "", "e"),
    ("en", "e", "", "e"),
    ("em", "er", "em", "en"),
)
STRONG_ADJECTIVE_ENDINGS = (
    ("er", "e", "es", "e"),
    ("en", "e", "es", "e"),
    ("em", "er", "em", "en"),
)
WEAK_ADJECTIVE_ENDINGS = (
    ("e", "e", "e", "en"),
    ("en", "e", "e", "en"),
    ("en", "en", "en", "en"),
)

ADJECTIVES = {
    "beautiful": "schön",
    "big": "groß",
    "black": "schwarz",
    "cheap": "billig",
    "cold": "kalt",
    "fresh": "frisch",
    "friendly": "freundlich",
    "good": "gut",
    "happy": "glücklich",
    "hot": "heiß",
    "hungry": "hungrig",
    "new": "neu",
    "old": "alt",
    "red": "rot",
    "small": "klein",
    "sweet": "süß",
    "thirsty": "durstig",
    "tired": "müde",
    "white": "weiß",
    "young": "jung",
}
ADVERBS = {"alone": "allein", "at home": "zu Hause", "here": "hier", "outside": "draußen"}

COUNTED = ("a", "the")
UNCOUNTED = ("", "the")
SERVED = ("a", "", "the")  # both "a beer" and "beer"
OWNED = ("a", "the", "my", "your")
RELATED = ("my", "your")
HUMAN_ADJECTIVES = "old young friendly happy hungry thirsty tired"

DRINKS = (
    *nouns(SERVED, "cold big small good", "beer: das Bier"),
    *nouns(SERVED, "cold fresh", "water: das Wasser"),
    *nouns(SERVED, "hot big small good", "coffee: der Kaffee", "tea: der Tee", "cocoa: der Kakao"),
    *nouns(SERVED, "cold sweet good", "wine: der Wein", "juice: der Saft"),
    *nouns(COUNTED, "cold big small", "lemonade: die Limonade", "cola: die Cola"),
    *nouns(UNCOUNTED, "cold hot fresh", "milk: die Milch"),
)
DISHES = (
    *nouns(SERVED, "hot big small good", "soup: die Suppe", "pizza: die Pizza"),
    *nouns(SERVED, "fresh big small good", "salad: der Salat", "cake: der Kuchen"),
    *nouns(
        COUNTED,
        "big small good",
        "steak steaks: das Steak Steaks",
        "sandwich sandwiches: das Sandwich Sandwiches",
        "sausage sausages: die Wurst Würste",
        "schnitzel: das Schnitzel",
        "roll: das Brötchen",
        "burger: der Burger",
        "pretzel pretzels: die Brezel Brezeln",
        "egg eggs: das Ei Eier",
    ),
    *nouns(
        UNCOUNTED,
        "fresh good",
        "bread: das Brot",
        "meat: das Fleisch",
        "fish: der Fisch",
        "rice: der Reis",
    ),
)
GROCERIES = (
    *nouns(
        COUNTED,
        "fresh sweet big small",
        "apple: der Apfel",  # no plural: typed without its umlaut, "Äpfel" is "Apfel"
        "banana bananas: die Banane Bananen",
        "orange oranges: die Orange Orangen",
        "pear pears: die Birne Birnen",
        "cookie cookies: der Keks Kekse",
        "tomato tomatoes: die Tomate Tomaten",
    ),
    *nouns(
        UNCOUNTED, "good cheap", "cheese: der Käse", "chocolate: die Schokolade", "honey: der Honig"
    ),
)
FOOD = DISHES + GROCERIES
MENU = DRINKS + FOOD

PEOPLE = (
    *nouns(
        COUNTED,
        HUMAN_ADJECTIVES,
        "man men: der Mann Männer",
        "woman women: die Frau Frauen",
        "guest guests: der Gast Gäste",
        "waiter: der Kellner",
        "waitress: die Kellnerin",
    ),
    *nouns(COUNTED, "small hungry tired", "child children: das Kind Kinder", "girl: das Mädchen"),
    *nouns(
        OWNED,
        HUMAN_ADJECTIVES,
        "friend friends: der Freund Freunde",
        "teacher: der Lehrer",
        "doctor: der Arzt",
    ),
    *nouns(
        RELATED,
        HUMAN_ADJECTIVES,
        "mother: die Mutter",
        "father: der Vater",
        "brother: der Bruder",
        "sister sisters: die Schwester Schwestern",
    ),
)
ANIMALS = nouns(
    OWNED,
    "big small black white old young beautiful",
    "dog dogs: der Hund Hunde",
    "cat cats: die Katze Katzen",
    "horse horses: das Pferd Pferde",
    "cow cows: die Kuh Kühe",
    "bird: der Vogel",
    "sheep: das Schaf",
)
TEXTS = nouns(
    OWNED,
    "new old good",
    "book books: das Buch Bücher",
    "newspaper newspapers: die Zeitung Zeitungen",
    "letter letters: der Brief Briefe",
)
THINGS = nouns(
    OWNED,
    "new old big small red black white cheap beautiful",
    "table tables: der Tisch Tische",
    "chair chairs: der Stuhl Stühle",
    "jacket jackets: die Jacke Jacken",
    "umbrella: der Regenschirm",
    "sofa: das Sofa",
    "hat hats: der Hut Hüte",
    "bag bags: die Tasche Taschen",
    "lamp lamps: die Lampe Lampen",
    "cup cups: die Tasse Tassen",
    "car cars: das Auto Autos",
    "bicycle bicycles: das Fahrrad Fahrräder",
    "shirt shirts: das Hemd Hemden",
    "bed beds: das Bett Betten",
    "phone: das Telefon",
    "coat: der Mantel",
    "plate: der Teller",
)
GOODS = MENU + TEXTS + THINGS
BEINGS = PEOPLE + ANIMALS

BE_IN_ENGLISH = ("am", "are", "is", "are")  # by Person
BE_IN_GERMAN = ("bin", "bist", "ist", "sind")

WANT = verb("want wants", "möchte möchtest möchte möchten", GOODS, is_state=True)
LIKE = verb("like likes", "mag magst mag mögen", MENU + BEINGS, is_state=True)
BUY = verb("buy buys", "kaufe kaufst kauft kaufen", GOODS + ANIMALS)
SEE = verb("see sees", "sehe siehst sieht sehen", BEINGS + THINGS)
HEAR = verb("hear hears", "höre hörst hört hören", BEINGS)
SLEEP = verb("sleep sleeps", "schlafe schläfst schläft schlafen")
VERBS = (
    WANT,
    LIKE,
    SEE,
    HEAR,
    SLEEP,
    verb("order orders", "bestelle bestellst bestellt bestellen", DRINKS + DISHES),
    verb("drink drinks", "trinke trinkst trinkt trinken", DRINKS),
    verb("eat eats", "esse isst isst essen", FOOD),
    BUY,
    verb("sell sells", "verkaufe verkaufst verkauft verkaufen", GROCERIES + THINGS + ANIMALS),
    verb("read reads", "lese liest liest lesen", TEXTS),
    verb("visit visits", "besuche besuchst besucht besuchen", PEOPLE),
    verb("have has", "habe hast hat haben", GOODS + ANIMALS, is_state=True),
    verb("need needs", "brauche brauchst braucht brauchen", GOODS, is_state=True),
    verb("help helps", "helfe hilfst hilft helfen", PEOPLE, object_case=Case.DATIVE),
    verb("thank thanks", "danke dankst dankt danken", PEOPLE, object_case=Case.DATIVE),
    verb("give gives", "gebe gibst gibt geben", GOODS, has_recipient=True),
    verb("bring brings", "bringe bringst bringt bringen", GOODS, has_recipient=True),
    verb("work works", "arbeite arbeitest arbeitet arbeiten"),
    verb("sing sings", "singe singst singt singen"),
)
VERBS_OF_ANIMALS = (SEE, HEAR, SLEEP)

CAN = verb("can can", "kann kannst kann können")
MUST = verb("must must", "muss musst muss müssen")
SHOULD = verb("should should", "sollte solltest sollte sollten")
MODALS = (CAN, MUST, SHOULD, WANT)
