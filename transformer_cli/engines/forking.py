"""Threads do not survive a fork, and a library that waits for the dead ones waits for ever."""

import ctypes
import os
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar
from weakref import WeakSet

T = TypeVar("T")

_FIRST_PROCESS = os.getpid()


def is_forked() -> bool:
    return os.getpid() != _FIRST_PROCESS


class PerProcess(Generic[T]):
    """An object with threads of its own. A forked process makes another when it needs one."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._lock = make, threading.Lock()
        self._made: T | None = make()
        _ALIVE.add(self)

    def get(self) -> T:
        with self._lock:
            if self._made is None:
                self._made = self._make()
            return self._made

    def abandon(self) -> None:
        # Freeing it would wait for its threads, even at exit, so it is never freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._made))
        self._made, self._lock = None, threading.Lock()


def _after_fork() -> None:
    for holder in _ALIVE:
        holder.abandon()


_ALIVE: "WeakSet[PerProcess[Any]]" = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
