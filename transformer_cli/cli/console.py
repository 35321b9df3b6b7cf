"""Notes and progress bars, which share stderr."""

import logging
import sys


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()
        # If a bar may be showing, write above it. Importing tqdm only for that would slow start-up.
        if tqdm := sys.modules.get("tqdm"):
            tqdm.tqdm.write(text, file=sys.stderr)
        else:
            print(text, file=sys.stderr)


def show_log(level: int) -> None:
    logger = logging.getLogger("transformer_cli")
    logger.handlers = [_Handler()]
    logger.propagate = False
    logger.setLevel(level)
