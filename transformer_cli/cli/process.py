"""Settings of the whole process. A library must leave these to its host, so only we make them."""

import atexit
import ctypes
import gc
import os
import platform
import signal
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # as glibc numbers them


def tune_process() -> None:
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    # By default these end the process on the spot. Like Ctrl-C, they now let it tidy up.
    for number in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has its own wish
            signal.signal(number, signal.default_int_handler)
    # By default torch's threads spin for so long that one busy core slows training thirtyfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # Text makes many small objects and few cycles, so looking for garbage mostly finds none.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # the search at exit would take a tenth of a short command's time
    # By default glibc returns large blocks to the kernel, only to fault them in again.
    _tune_malloc(_TRIM_THRESHOLD, 2**30)
    _tune_malloc(_MMAP_THRESHOLD, 2**25)  # the most that glibc accepts


def share_one_heap() -> None:
    """Training's threads can then use the memory that preparing has freed, and the reverse."""
    _tune_malloc(_ARENA_MAX, 1)


def limit_kernel_caches() -> None:
    """oneDNN keeps a kernel for each shape: gigabytes, for a pretrained model's padded batches.

    It reads these limits at the first product.
    """
    for name in "LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY":
        os.environ.setdefault(name, "256")


def _tune_malloc(setting: int, value: int) -> None:
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(setting, value)
