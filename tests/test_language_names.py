import sys

import pytest

from transformer_cli.text import language_names
from transformer_cli.text.language_names import language_code


@pytest.mark.parametrize("name", ["de", "DE", "de-AT", "de_CH", "deu", "ger", "deu_Latn", "German"])
def test_a_language_has_one_code(name):
    assert language_code(name) == "de"


def test_an_unknown_name_gives_itself():
    assert language_code(" Shakespeare") == "shakespeare"


def test_a_plain_code_needs_no_babel(monkeypatch):
    language_names._codes_by_name.cache_clear()
    monkeypatch.setitem(sys.modules, "babel", None)
    assert [language_code(name) for name in ("en", "pt-BR", "zh_Hans_CN")] == ["en", "pt", "zh"]
