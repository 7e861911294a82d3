"""Domains of arguments. Each returns doubles, or names the argument and the row at fault."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.errors import InputError
from pseudocount.numerics.arrays import Floats, Mask, floats


def refuse(wrong: Mask, fault: str, *values: Floats) -> None:
    """Raise at the first wrong row. `fault` is a template for ``{row}`` and the row's values."""
    if np.any(wrong):
        at = np.unravel_index(np.argmax(wrong), np.shape(wrong))
        shown = (f"{np.broadcast_to(value, np.shape(wrong))[at]:.15g}" for value in values)
        raise InputError(fault.format(*shown, row=f", row {at[0]}" if at else ""))


def common_shape(**arrays: Floats) -> tuple[int, ...]:
    """The shape that named arrays broadcast to."""
    try:
        return np.broadcast_shapes(*map(np.shape, arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {np.shape(array)}" for name, array in arrays.items())
        raise InputError(f"These shapes do not match: {shapes}.") from None


@dataclass(frozen=True)
class Domain:
    """A set of allowed numbers. Call it with an argument's name and values."""

    wording: str
    holds: Callable[[Floats], Mask]

    def __call__(self, name: str, values: ArrayLike) -> Floats:
        try:
            if values is None or np.asarray(values).dtype.kind in "cmM":
                raise TypeError(f"found {np.asarray(values).dtype if values is not None else None}")
            numbers = floats(values)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{name} must be numbers ({error}).") from None
        refuse(~self.holds(numbers), f"{name}{{row}}: {{}} is not {self.wording}.", numbers)
        return numbers

    def one(self, name: str, value: ArrayLike) -> float:
        """As calling, for an argument that takes a single number."""
        number = self(name, value)
        if number.ndim:
            raise InputError(f"{name} must be a single number.")
        return float(number)


number = Domain("a number", lambda x: ~np.isnan(x))
finite = Domain("a finite number", np.isfinite)
positive = Domain("a finite number above 0", lambda x: (x > 0) & (x < np.inf))
nonnegative = Domain("a finite number of 0 or more", lambda x: (x >= 0) & (x < np.inf))
whole = Domain("a whole number of 0 or more", lambda x: nonnegative.holds(x) & (x == np.floor(x)))
probability = Domain("between 0 and 1", lambda x: (x >= 0) & (x <= 1))
fraction = Domain("strictly between 0 and 1", lambda x: (x > 0) & (x < 1))
