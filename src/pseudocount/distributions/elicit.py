"""Finding the parameters that match what someone believes."""

from collections.abc import Callable

import numpy as np

from pseudocount.errors import InputError
from pseudocount.numerics import checks


def stated_interval(
    domain: checks.Domain, lower: float, upper: float, mass: float
) -> tuple[float, float, float]:
    """The checked ends of an equal-tailed interval, and the mass in each tail."""
    lower, upper = domain.one("lower", lower), domain.one("upper", upper)
    if lower >= upper:
        raise InputError(f"lower ({lower:g}) must be below upper ({upper:g}).")
    return lower, upper, (1 - checks.fraction.one("mass", mass)) / 2


def positive_root(falling: Callable[[float], float], start: float = 1.0) -> float:
    """The positive number at which a decreasing function crosses zero."""
    from scipy.optimize import brentq

    near = np.log(start)
    step = 1 if falling(start) > 0 else -1
    for _ in range(200):
        if falling(np.exp(near + step)) * step <= 0:
            return float(
                np.exp(brentq(lambda t: falling(np.exp(t)), near, near + step, xtol=1e-14))
            )
        near += step
    raise InputError("No distribution of this family has that interval.")
