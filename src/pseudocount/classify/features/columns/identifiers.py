"""Whether a column of numbers only tells its rows apart, judged from its counts."""

import re

import numpy as np

from pseudocount.classify.features.columns.cells import DROPPED_BITS, EXACT_BELOW
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Ints

FEWEST_IDENTIFIERS = 20
"""With fewer rows, distinct values are no sign that a column is an identifier."""
DISTINCT = 0.99
"""The share of an identifier's rows that have a value of their own. A few may be entered twice."""

_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|number))$|[a-z](Id|ID|Key|No|Number)$")
_LEAST_TIES = 6.0
"""A measurement that should have this many ties has none once in 400 times."""
_CROWDED = 10
"""A bin with so many rows, and none on either side, holds one repeated value."""


def are_consecutive(rows: float, deviation: float) -> bool:
    """Of all distinct whole numbers, only consecutive ones have just this standard deviation."""
    return bool(rows >= FEWEST_IDENTIFIERS and abs(deviation / _least_deviation(rows) - 1) < 1e-9)


def have_few_gaps(bins: Floats, rows: int) -> bool:
    """Whether the numbers are whole, all different, and fill two thirds of their range."""
    is_whole = np.all(bins == np.floor(bins))
    return bool(len(bins) == rows >= FEWEST_IDENTIFIERS and is_whole and np.ptp(bins) < 1.5 * rows)


def are_identifiers(name: str, bins: Floats, counts: Ints, deviation: float) -> bool:
    """`counts` has the rows in each of the sorted `bins`, and `deviation` is the column's SD.

    Small whole numbers are counted one by one, and so show whether they avoid ties. Large ones
    share bins, and only the column's name can tell.
    """
    rows, is_small = counts.sum(), np.abs(bins) < EXACT_BELOW
    small, ties = bins[is_small], np.sum(counts[is_small] - 1)
    if rows < FEWEST_IDENTIFIERS or np.any(small != np.floor(small)):
        return False
    if ties > (1 - DISTINCT) * rows:
        return False
    if _expected_ties(small) >= _LEAST_TIES * (1 + ties) and not _is_grid(small):
        return True
    could_differ = deviation >= DISTINCT * _least_deviation(rows)
    return bool(_NAME.search(name) and could_differ and not _are_codes(bins, counts))


def _least_deviation(rows: float) -> float:
    return float(np.sqrt(max(float(rows) ** 2 - 1, 1) / 12))


def _expected_ties(numbers: Floats) -> float:
    """The fewest equal pairs to expect of so many independent whole numbers in their range.

    That is n (n − 1) / 2w for n numbers spread evenly over w values, as in the birthday problem.
    The middle four fifths are tried too, since one stray value can stretch the range.
    """
    tenth = len(numbers) // 10
    parts = numbers, numbers[tenth : len(numbers) - tenth]
    pairs = (len(each) * (len(each) - 1) / 2 / (np.ptp(each) + 1) for each in parts if len(each))
    return float(max(pairs, default=0))


def _is_grid(numbers: Floats) -> bool:
    """Whether they go in even steps, as chosen doses do, which have no ties either."""
    steps = np.diff(numbers)
    return bool(np.mean(steps == steps.min()) >= 0.9)


def _are_codes(bins: Floats, counts: Ints) -> bool:
    """Whether most rows crowd into several scattered bins, as those of a few dozen shops do."""
    steps = np.abs(np.diff(np.abs(bins).view(np.int64) >> DROPPED_BITS))
    alone = (np.append(steps, 2) > 1) & (np.append(2, steps) > 1) & (counts >= _CROWDED)
    return bool(alone.sum() > 1 and counts[alone].sum() > counts.sum() / 2)
