"""Fills the templates in web/. A page holds its own style, script and data."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def render(template: str, package: str = __package__, **values: Any) -> str:
    """Another package's template can build on ours."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(name, "web") for name in (package, __package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(values)
