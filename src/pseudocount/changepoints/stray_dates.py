"""Periods so far from the others that their dates must be mistakes."""

import numpy as np

from pseudocount.io.dates import DAY
from pseudocount.metrics.strays import without_strays
from pseudocount.numerics.arrays import Floats, Mask

_LEAST_STEPS, _HALF_A_YEAR = 30, 183 * DAY
"""A stray is beyond so many usual steps, and beyond the others' span or half a year. A shorter gap
is more likely an outage."""


def stray(times: Floats, rows: Floats, now: float) -> Mask:
    """For times in any order. A feed that has just come back after a long silence is no stray.

    >>> days = np.array([0, *range(20_000, 20_005)])
    >>> stray(days * 86400.0, np.ones(6), now=0).tolist()
    [True, False, False, False, False, False]
    """
    distinct, places = np.unique(times, return_inverse=True)
    gaps, counts = np.diff(distinct), np.bincount(places, rows)
    if len(gaps) < 3:
        return np.zeros(len(times), np.bool_)
    step, span = float(np.median(gaps)), float(np.ptp(distinct[without_strays(gaps, counts)]))
    kept = without_strays(gaps, counts, max(_LEAST_STEPS * step, min(span, _HALF_A_YEAR)))
    is_current = (times <= now) & (times >= now - 2 * max(step, DAY))
    return np.asarray((places < kept.start) | ((places >= kept.stop) & ~is_current))
