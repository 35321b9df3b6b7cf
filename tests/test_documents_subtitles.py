"""Subtitles: from cues to sentences, and back onto the same timings."""

import pytest

from tests.documents import sample, saying, sent, srt, translated


def test_sentences_are_gathered_from_their_cues():
    assert sent(sample("film.srt"), "srt") == [
        "When I came home last night, the old dog was asleep.",
        "Then Mr. Smith knocked at the door.",
        "Who is there?",
        "A friend.",
        "I wanted to tell you that it is late.",
        "We sing a song",
    ]
    assert sent(sample("film.vtt"), "vtt") == [
        "We eat fish & chips on every Friday.",
        "Sing with me now.",
    ]


@pytest.mark.parametrize(
    ("output", "shares"),
    [
        ("Als ich heimkam, schlief der Hund.", ["Als ich heimkam,", "schlief der Hund."]),
        ("我回家的时候，狗睡着了。", ["我回家的时候，", "狗睡着了。"]),
        ("Ja.", ["Ja.", "Ja."]),
    ],
)
def test_a_sentence_is_shared_out_over_the_same_timings(output, shares):
    assert translated(srt("When I came home,", "the dog slept."), "srt", saying(output)) == srt(
        *shares
    )


def test_a_long_pause_ends_a_sentence():
    assert sent(srt("Chapter one", "It rained.").replace(":02,", ":09,"), "srt") == [
        "Chapter one",
        "It rained.",
    ]


def test_a_capital_starts_a_sentence_only_on_a_word_that_needs_none():
    text = srt("We saw the ship", "The wind blew for", "Anna.")
    assert sent(text, "srt") == ["We saw the ship", "The wind blew for Anna."]


def test_dots_that_join_cues_take_no_share():
    text = srt("Here you can see...", "...well guess what...", "...the colossus of Rhodes!")
    assert translated(text, "srt") == text.upper()


def test_a_line_that_ends_a_sentence_still_does():
    assert translated(srt("I do not think so.\nYou?"), "srt") == srt("I DO NOT THINK SO.\nYOU?")


def test_a_sound_is_no_part_of_the_speech_below_it():
    assert sent(srt("[door opens]\nWho is it?"), "srt") == ["[door opens]", "Who is it?"]


def test_rolling_captions_are_translated_once_and_still_roll():
    def captions(first, timed_first, second, timed_second):
        texts = f" \n{timed_first}", f"{first}\n ", f"{first}\n{timed_second}", f"{second}\n "
        return "WEBVTT\n\n" + srt(*texts).replace(",", ".")

    a, b = "<00:00:01.500>", "<00:00:03.500>"
    text = captions("we go", f"we{a}<c> go</c>", "home now", f"home{b}<c> now</c>")
    assert sent(text, "vtt") == ["we go home now"]
    expected = captions("wir gehen", f"wir {a}gehen", "jetzt nach Hause", f"jetzt {b}nach Hause")
    assert translated(text, "vtt", saying("wir gehen jetzt nach Hause")) == expected


def test_a_cue_that_outgrows_its_line_gets_a_second():
    long = "Diese Antwort ist sehr viel länger als die Frage es war."
    expected = "Diese Antwort ist sehr viel\nlänger als die Frage es war."
    assert translated(srt("Short."), "srt", saying(long)) == srt(expected)


@pytest.mark.parametrize(
    "change",
    [("\n\n", "\n"), ("\n\n", "\n \n\n"), (",000", ".000"), (" --> ", "-->"), ("\n2\n", "\n")],
)
def test_srt_as_people_save_it(change):
    clean = srt("Hello.", "42", "Good\nnight.")
    assert translated(clean.replace(*change), "srt") == translated(clean, "srt").replace(*change)
