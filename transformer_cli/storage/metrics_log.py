"""A run's metrics. They are only a log, so a stray line costs that line and never the run."""

import json
import logging
from typing import Any

from transformer_cli.storage.stored_file import Records, reading

_OF_A_STEP = {"step", "seconds", "loss"}
_OF_A_VALIDATION = {"step", "seconds", "bleu", "chrf", "perplexity", "samples"}

log = logging.getLogger(__name__)


class MetricsLog(Records):
    def read(self) -> list[dict[str, Any]]:
        with reading(self.path):
            records = list(map(_parse, self._lines()))
        if None in records:
            log.warning(f"{self.path}, line {records.index(None) + 1}: damaged, so it is left out.")
        return list(filter(None, records))


def _parse(line: bytes) -> dict[str, Any] | None:
    try:
        record = {**json.loads(line)}
        samples = [
            text for source, output in record.get("samples", ()) for text in (source, output)
        ]
    except (ValueError, TypeError):
        return None
    numbers = [value for key, value in record.items() if key not in ("samples", "directions")]
    is_sound = (
        record.keys() >= (_OF_A_VALIDATION if "chrf" in record else _OF_A_STEP)
        and all(isinstance(number, int | float) for number in numbers)
        and all(isinstance(text, str) for text in samples)
    )
    return record if is_sound else None
