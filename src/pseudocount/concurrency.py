"""Caching and locking that survive a fork."""

import os
import threading
import weakref
from collections.abc import Callable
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


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_locks.clear)
