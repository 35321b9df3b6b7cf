"""The exceptions that this package raises on purpose."""


class TransformerError(Exception):
    """A failure that its message explains in full."""


class UserError(TransformerError):
    """A mistake that the user can mend; the message says where it is and how."""


class ConfigError(UserError):
    """A setting is misspelt, missing or out of range."""


class InputError(UserError):
    """A corpus or a text to translate is missing or cannot be understood."""


class RunError(UserError):
    """A run folder is missing, damaged, busy or not what the command needs."""


def summary(error: Exception) -> str:
    """The first line of a library's error, which may run to pages."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
