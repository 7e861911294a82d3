"""Dates far from all the others, such as a 1970 that stands for unknown, or a mistyped year."""

import numpy as np

from pseudocount.numerics.arrays import Floats, Ints

_RARE = 0.01
"""The share of the rows at either end that may be strays."""
_FAR = 3
"""In units of the longest gap among the other rows. Rows that arrive at random leave so long a gap
at an end about once in a thousand times if there are twenty of them, and less often if more."""


def without_strays(gaps: Floats | Ints, rows: Floats | Ints, least_gap: float = 0) -> slice:
    """The main run of some times in order, which have these `gaps` between them and `rows` each.

    Strays are the first or last time, or up to 1% of the rows at either end, beyond a gap of more
    than three times the longest among the rest.

    >>> without_strays(np.array([20_000, 1, 1, 3, 1]), np.array([1, 90, 80, 95, 70, 85]))
    slice(1, 6, None)
    """
    before = np.cumsum(rows)[:-1]
    after, rare = np.sum(rows) - before, max(_RARE * np.sum(rows), 1)
    leading, trailing = before <= rare, after <= rare
    inner = gaps[~leading & ~trailing]
    if not len(inner) and not least_gap:
        return slice(0, len(rows))
    is_far = gaps > max(_FAR * inner.max(initial=0), least_gap)
    first = np.flatnonzero(is_far & leading & ~trailing).max(initial=-1) + 1
    last = np.flatnonzero(is_far & trailing & ~leading).min(initial=len(gaps))
    return slice(int(first), int(last) + 1)
