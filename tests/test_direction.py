"""Which of a model's directions the languages asked for name."""

import pytest

from transformer_cli import UserError
from transformer_cli.text.direction import Direction, matching
from transformer_cli.text.language_tags import ANY, LanguageTags, Tag


@pytest.mark.parametrize("to", ["DE-de", "de_DE", "de", "deu", "German"])
def test_a_language_answers_to_its_other_names(to):
    direction = Direction("English", "de-DE")
    assert matching([direction.reversed(), direction], None, to) == [direction]
    assert matching([direction], "en", to) == [direction]


def test_the_models_own_name_comes_first():
    direction = Direction("pt-BR", "pt")
    assert matching([direction.reversed(), direction], None, "pt") == [direction]


@pytest.mark.parametrize(("known", "to"), [("zh", "zh-TW"), ("pt-BR", "pt-PT"), ("de", "fr")])
def test_another_language_or_variant_is_refused(known, to):
    with pytest.raises(UserError, match=f"cannot translate to '{to}'"):
        matching([Direction("en", known)], None, to)


def test_a_model_that_names_no_language_still_has_a_direction():
    unnamed = {ANY: Tag(ANY, [], [], [])}
    assert LanguageTags(unnamed, unnamed).directions == [Direction(ANY, ANY)]
