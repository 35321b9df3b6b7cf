"""Glossary files, for a server with several directions."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from transformer_cli.config_file import load_corpora
from transformer_cli.corpora.reading import read_pairs
from transformer_cli.corpora.terms import read_terms
from transformer_cli.errors import InputError, UserError
from transformer_cli.server.models import Models
from transformer_cli.text.direction import Direction
from transformer_cli.text.glossary import Glossary

_MAX_DIRECTIONS = 100  # the files are read for each


def add_glossary(models: Models, files: list[Path]) -> None:
    """To each direction whose languages the files name. If they name none, to the first."""
    routes = models.routes
    if len(routes) > _MAX_DIRECTIONS:
        raise UserError(f"--glossary works with at most {_MAX_DIRECTIONS} directions")
    named = [key for key, route in routes.items() if _name_languages(files, route.direction)]
    for key in named or list(routes)[:1]:
        terms = read_terms(files, *routes[key].direction)
        routes[key] = replace(routes[key], glossary=Glossary(terms))


def _name_languages(files: list[Path], direction: Direction) -> bool:
    """If they do, asking for the languages the other way round swaps the sides."""
    with suppress(InputError):
        return all(
            list(read_pairs(corpus, *direction)) != list(read_pairs(corpus, *direction.reversed()))
            for corpus in load_corpora(files)
        )
    return False
