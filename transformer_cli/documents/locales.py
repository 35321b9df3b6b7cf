"""The two languages of a translation, as documents name them."""

from babel import Locale, UnknownLocaleError

from transformer_cli.errors import InputError
from transformer_cli.text.language_names import LanguageNames


class OtherLanguagesError(InputError):
    """A file names other languages than those of the translation."""


class Locales:
    def __init__(self, source: str, target: str) -> None:
        self.source = source
        self.target = target
        self._names = LanguageNames(source, target)

    def is_source(self, label: str) -> bool:
        return self._matches(label, self.source)

    def is_target(self, label: str) -> bool:
        return self._matches(label, self.target)

    def _matches(self, label: str, language: str) -> bool:
        without_modifier = label.partition("@")[0].partition(".")[0]  # sr@latin, de_DE.UTF-8
        return self._names.parse(without_modifier).overlaps(self._names.parse(language))

    @property
    def target_tag(self) -> str:
        """In BCP 47: `de` for a model that calls it `German`, and `pt-BR` for `pt_br`."""
        return self._names.parse(self.target).tag

    @property
    def target_locale(self) -> Locale | None:
        try:
            return Locale.parse(self.target_tag, sep="-")
        except (UnknownLocaleError, ValueError):
            return None
