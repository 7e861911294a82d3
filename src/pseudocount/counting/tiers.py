"""Running a kernel as the plain Python that it is, while that is quicker than compiling it.

NumPy's scalars do not widen as Numba's do, so such a kernel converts an ``int32`` before shifting
it. The tests hold each to the same bits both ways.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cache, partial
from types import FunctionType
from typing import Any, cast

import numpy as np
from numba.core.dispatcher import Dispatcher

from pseudocount.counting.compiler import F, is_cached, kernel
from pseudocount.counting.machine import IN_PYTHON

_CALL = 100
"""The microseconds that a call costs in Python, beyond its arrays."""


class Allowance:
    """The microseconds that this process may yet spend on kernels in Python.

    It is about a quarter of what compiling a text classifier takes, which bounds the waste.
    """

    left = 3e6

    @classmethod
    def spend(cls, microseconds: float) -> bool:
        """Whether there is time for this much more."""
        cls.left -= microseconds
        return cls.left > 0


class TieredKernel:
    def __init__(self, function: Callable[..., Any], costs: Mapping[str, float]) -> None:
        self.compiled = kernel(function)
        self.in_python = partial(_run_in_python, function)
        names = list(inspect.signature(function).parameters)
        self._costs = {names.index(name): cost for name, cost in costs.items()}
        self._is_cached: bool | None = None

    def __call__(self, *arguments: Any) -> Any:
        if self._is_cached is None:
            self._is_cached = is_cached(self.compiled)
        if not self._is_cached and Allowance.left > 0:
            cost = _CALL + sum(arguments[at].size * each for at, each in self._costs.items())
            if Allowance.spend(cost):
                return self.in_python(*arguments)
        return self.compiled(*arguments)


def tiered(**costs: float) -> Callable[[F], F]:
    """A `kernel` that small jobs need not wait for.

    `costs` are the microseconds that Python takes for each element of the arrays with those
    names, as timed on the example files.
    """

    def decorate(function: F) -> F:
        return cast(F, TieredKernel(function, costs))

    return decorate


def _run_in_python(function: Any, *arguments: Any) -> Any:
    with np.errstate(all="ignore"):  # hashes overflow by design
        return _in_python(function)(*arguments)


@cache
def _in_python(function: Any) -> Callable[..., Any]:
    """The same code, with all that it calls in Python too."""
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        if isinstance(names.get(name), Dispatcher):
            names[name] = _in_python(names[name].py_func)
        elif name in IN_PYTHON:
            names[name] = IN_PYTHON[name]
    return FunctionType(function.__code__, names)
