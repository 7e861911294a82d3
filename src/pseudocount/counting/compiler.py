"""How kernels are compiled.

Kernels are serial and release the GIL; `threads` runs them side by side. Numba's own ``prange``
would break after a fork. They allocate nothing, and so need no reference counts, which are slow in
a loop and slow to compile. Kernels that call each other share a file, or the cache goes stale.
"""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from pseudocount import __version__
from pseudocount.errors import command_line

F = TypeVar("F", bound=Callable[..., Any])

u = np.uint64
"""Index with ``a[u(i)]`` in a hot loop: an unsigned index spares the test for a negative one."""

_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
"""``_nrt`` switches off reference counts. With them, counting words takes 50% longer."""


def kernel(function: F) -> F:
    """Compile on first use, and keep the result on disk if any folder is writable."""
    # Numba files a kernel under its name and watches only its own source file, so after an upgrade
    # it could load one that was built with the last version's imports.
    function.__qualname__ += f"-{__version__}"
    try:
        return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return cast(F, numba.njit(nogil=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """Compile into each kernel that calls it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Tells a user of the command, once in a run, that a kernel was not on disk."""

    told = False

    def on_start(self, _: Any) -> None:
        if command_line and not self.told:
            self.told = True
            print("Compiling. The first job of each kind takes longer.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

if hasattr(os, "register_at_fork"):
    # A fork waits for any thread that is compiling or loading a kernel, or its child would.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
