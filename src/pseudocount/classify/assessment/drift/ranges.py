"""A few named ranges of a column's numbers, in which to show it before and after."""

from itertools import pairwise

import numpy as np

from pseudocount.classify.statistics.weights import Floats
from pseudocount.formats import compact

MOST_LEVELS = 7
_CUTS = np.array([0.01, 0.2, 0.4, 0.6, 0.8, 0.99])
"""Fifths of the training rows, with a range at each end for values that it hardly had."""
_DAY = 86_400


def ranges(numbers: Floats, counts: Floats, dated: bool) -> list[tuple[str, Floats]]:
    """Each range's name and its two counts. `counts` has a column for each of the sorted numbers.

    >>> dict(ranges(np.array([0.0, 1]), np.array([[5.0, 5], [1, 9]]), dated=False))
    {'0': array([5., 1.]), '1': array([5., 9.])}
    """
    if len(numbers) <= MOST_LEVELS:
        return list(zip(_written(numbers, dated), counts.T, strict=True))
    below = np.cumsum(counts[0] if counts[0].any() else counts[1])
    cuts = np.unique(numbers[np.searchsorted(below, _CUTS * below[-1])])
    # The lowest cut is itself a usual value, so it goes with those above it.
    levels = np.searchsorted(cuts, numbers) + (numbers == cuts[0])
    if len(cuts) == 1:
        levels += numbers > cuts[0]
    ends = _written(cuts, dated)
    middle = [f"until {high}" if dated else f"{low} to {high}" for low, high in pairwise(ends)]
    under, over = ("before", "after") if dated else ("under", "over")
    names = [f"{under} {ends[0]}", *(middle or ends), f"{over} {ends[-1]}"]
    sums = np.array([np.bincount(levels, each, len(names)) for each in counts])
    return list(zip(names, sums.T, strict=True))


def _written(numbers: Floats, dated: bool) -> list[str]:
    """With no more digits than tell them apart."""
    if dated:
        unit = "D" if (np.diff(numbers) >= _DAY).all() else "s"
        return [
            str(np.datetime64(int(each), "s").astype(f"datetime64[{unit}]")) for each in numbers
        ]
    for digits in range(3, 16):
        if len(set(written := [compact(each, digits) for each in numbers])) == len(numbers):
            break
    return written
