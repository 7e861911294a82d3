"""Caching, locking and holding BLAS to one thread, in ways that survive a fork."""

import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        """Python 3.11's holds a lock while it computes, and a forked child would wait forever."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute, self.__doc__ = compute, compute.__doc__
            self.__isabstractmethod__ = getattr(compute, "__isabstractmethod__", False)

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


_locks: "weakref.WeakKeyDictionary[Any, threading.RLock]" = weakref.WeakKeyDictionary()


def lock_of(owner: Any) -> "threading.RLock":
    """An object's own lock. It is kept apart, so that the object can be pickled and cloned."""
    return _locks.setdefault(owner, threading.RLock())


@functools.cache
def _blas(with_scipy: bool) -> Any:
    """SciPy brings a copy of its own, which can be held only once it is loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Hold:
    """The limit is the whole process's, so it lasts until the last thread lets go."""

    def __init__(self) -> None:
        self.lock, self.holders = threading.RLock(), 0
        self.limits: dict[bool, Any] = {}

    def release(self) -> None:
        while self.limits:
            self.limits.popitem()[1].restore_original_limits()


_hold = _Hold()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads spin as they wait for each other, and on a busy machine take 20 times as long.

    Ours sleep, so work that is worth sharing goes through `in_threads`.
    """
    hold, with_scipy = _hold, "scipy.linalg" in sys.modules
    with hold.lock:
        if with_scipy not in hold.limits:
            hold.limits[with_scipy] = _blas(with_scipy).limit(limits=1)
        hold.holders += 1
    try:
        yield
    finally:
        with hold.lock:
            hold.holders -= 1
            if not hold.holders:
                hold.release()


def _after_fork() -> None:
    global _hold
    _locks.clear()
    _hold = _Hold()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
