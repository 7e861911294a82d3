"""Whether rows are running totals, which added up again would count the first day many times.

They are taken to be so if their counts only rise, by enough that steady traffic would not, and by
less than a ramp that doubles. The limits follow from totals of equal periods: 1, 2, 3 and so on.
"""

import numpy as np

from pseudocount.numerics.arrays import Floats, Indices

_MOST_FALLS = 0.1
"""The share of steps in which a count may fall, as when bots are removed. A weekly dip is more."""
_OVER_FIRST, _OVER_SECOND = 2, 1.25
"""The last size over those. Three equal periods give 3 and 1.5; a short first day gives 3 and 1."""
_MANY_RISES = 12
"""So many, of all a series' counts together, are no chance, though an export began late."""
_LEAP = 1.75
"""The last size over the one before. Totals of equal periods give 1.5 at most, and a ramp 2."""
FEWEST_UNDATED, _MOST_UNSTEADY = 4, 0.1
"""Rows in a series; and the share of gains that are under half or over twice the one before."""


def only_rise(series: Indices, counts: Floats) -> bool:
    """Rows are in order of series, and then of time. The first column of `counts` is the size.

    >>> only_rise(np.zeros(3, int), np.array([[100, 4], [210, 9], [300, 15]]))
    True
    >>> only_rise(np.zeros(3, int), np.array([[100, 4], [200, 9], [400, 15]]))
    False
    """
    _, starts, lengths = np.unique(series, return_index=True, return_counts=True)
    first, last = starts[lengths > 2], (starts + lengths - 1)[lengths > 2]
    if not len(first):
        return False
    steps, size = np.diff(counts, axis=0)[np.diff(series) == 0], counts[:, 0]
    if np.mean((steps < 0).any(axis=1)) >= _MOST_FALLS or np.mean(steps[:, 0] > 0) <= 0.5:
        return False
    end = size[last].sum()
    has_grown = end >= max(_OVER_FIRST * size[first].sum(), _OVER_SECOND * size[first + 1].sum())
    is_long = np.count_nonzero(steps > 0) >= _MANY_RISES * len(starts)
    return bool((has_grown or is_long) and end < _LEAP * size[last - 1].sum())


def gain_steadily(series: Indices, size: Floats) -> bool:
    """For rows with no dates, in order of series and then of size, in which any rows would rise."""
    lengths = np.unique(series, return_counts=True)[1]
    if not len(lengths) or np.ptp(lengths) or lengths[0] < FEWEST_UNDATED:
        return False
    gains = np.diff(size.reshape(len(lengths), -1), prepend=0)
    before, after = gains[:, :-1], gains[:, 1:]
    return bool(np.mean((after <= before / 2) | (after >= 2 * before)) < _MOST_UNSTEADY)
