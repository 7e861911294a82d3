"""How kernels are compiled, and the two machine operations that Numba does not offer.

Kernels are serial and release the GIL; `threads` runs them side by side. Numba's own ``prange``
would break after a fork. Kernels that call each other share a file, or the cache goes stale.
"""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from pseudocount.errors import command_line

F = TypeVar("F", bound=Callable[..., Any])

u = np.uint64
"""Index with ``a[u(i)]`` in a hot loop: an unsigned index spares the test for a negative one."""


def kernel(function: F) -> F:
    """Compile on first use, and keep the result on disk if any folder is writable."""
    try:
        return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy")(function))
    except RuntimeError:
        return cast(F, numba.njit(nogil=True, error_model="numpy")(function))


def inlined(function: F) -> F:
    """Compile into each kernel that calls it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Tells a user of the command, once, when a kernel turns out not to be cached."""

    told = False

    def on_start(self, _: Any) -> None:
        if command_line and not self.told:
            self.told = True
            print("Compiling. This takes a few seconds, on the first run only.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

if hasattr(os, "register_at_fork"):
    # A fork waits for any thread that is compiling or loading a kernel, or its child would.
    os.register_at_fork(
        before=global_compiler_lock._lock.acquire,
        after_in_parent=global_compiler_lock._lock.release,
        after_in_child=global_compiler_lock._lock.release,
    )


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _load8(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, types.intp), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(
            _address(context, builder, signature, arguments), cgutils.voidptr_t
        )
        flag = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
        builder.call(hint, [address, flag(0), flag(3), flag(1)])  # read, keep close, data
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


load8: Callable[[Any, Any], np.uint64] = intrinsic(_load8)
"""``load8(data, i)``: the eight bytes from ``data[i]`` on, as one little-endian integer."""

prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""``prefetch(array, i)``: start bringing the flat element `i` into the cache."""
