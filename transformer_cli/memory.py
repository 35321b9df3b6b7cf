"""How much memory this machine has, so that a model too large for it is refused and not killed."""

from pathlib import Path

import psutil

from transformer_cli.errors import RunError

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def machine_memory() -> int:
    """In bytes."""
    limits = [file.read_text().strip() for file in map(Path, _CONTAINER_LIMITS) if file.exists()]
    return min([psutil.virtual_memory().total, *(int(n) for n in limits if n.isdigit())])


def require_memory(needed: float, present: float, purpose: str) -> None:
    if needed > present:
        raise RunError(
            f"{purpose} needs about {needed / 1e9:,.1f} GB of memory, and there are "
            f"{present / 1e9:,.1f} GB; choose a smaller model"
        )
