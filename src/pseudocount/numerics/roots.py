"""Many roots at once.

SciPy's ``elementwise.find_root`` spends 1.5 ms on each call, which made a `compare` of two arms
40% slower, and four times as long as this on each root of a large array.
"""

from collections.abc import Callable

import numpy as np

from pseudocount.numerics.arrays import Floats


def bracketed_root(
    function: Callable[[Floats], Floats], low: Floats, high: Floats, tolerance: float = 1e-10
) -> Floats:
    """Where each entry of a function is within `tolerance` of 0, between ends of opposite sign.

    This is Anderson and Björck's false position, which takes a few steps on a nearly straight line.

    >>> bracketed_root(lambda x: x * x - [4, 9], np.zeros(2), np.full(2, 5.0)).round(8).tolist()
    [2.0, 3.0]
    """
    at_low, at_high = function(low), function(high)
    with np.errstate(all="ignore"):
        for _ in range(100):
            moving = (np.abs(at_high) > tolerance) & (np.abs(high - low) > 4e-16 * np.abs(high))
            moving &= at_low != at_high
            if not moving.any():
                break
            step = np.clip(at_high / (at_high - at_low), 0, 1)
            guess = np.where(moving, high + step * (low - high), high)
            value = function(guess)
            crossed, damping = value * at_high < 0, 1 - value / at_high
            at_low = np.where(crossed, at_high, at_low * np.where(damping > 0.01, damping, 0.5))
            low, high, at_high = np.where(crossed, high, low), guess, value
    return high


def bracket_around(
    rising: Callable[[Floats], Floats], start: Floats, step: Floats
) -> tuple[Floats, Floats]:
    """Ends between which each entry of a rising function crosses 0, found by doubling steps.

    >>> np.ravel(bracket_around(lambda x: x - 5, np.zeros(1), np.ones(1))).tolist()
    [3.0, 7.0]
    """
    direction = np.where(rising(start) > 0, -1.0, 1.0)
    near, far = start, start + direction * step
    for _ in range(200):
        short = direction * rising(far) < 0
        if not short.any():
            break
        near, far = np.where(short, far, near), np.where(short, far + 2 * (far - near), far)
    return near, far
