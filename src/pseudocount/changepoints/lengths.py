"""How long periods are, relative to a usual one. For a total, that is its exposure."""

import numpy as np

from pseudocount.changepoints.timeline import HOUR, LENGTHS, Timeline
from pseudocount.metrics.extremes import Extremes
from pseudocount.numerics.arrays import Floats


def lengths_of(timeline: Timeline, clock_changes: Floats | float = 0) -> Floats:
    """`clock_changes` has the seconds by which clocks went forward in each period."""
    if timeline.months_a_step:
        seconds = timeline.ends - timeline.starts - clock_changes
        return np.asarray(seconds / (timeline.months_a_step * LENGTHS["month"]))
    return np.asarray(np.ones(len(timeline)) - clock_changes / timeline.step)


def clock_changes(local: Extremes, in_utc: Extremes) -> Floats:
    """From each period's first and last moment, on its own clock and in UTC.

    A change counts if the periods on either side agree with it. In a log of several zones they
    seldom do.
    """
    with np.errstate(invalid="ignore"):  # an empty period has infinite extremes
        first, last = np.rint(local.lowest - in_utc.lowest), np.rint(local.highest - in_utc.highest)
    joins = np.concatenate([[True], last[:-1] == first[1:], [True]])
    return np.where(joins[:-1] & joins[1:] & (np.abs(last - first) <= HOUR), last - first, 0)


def grows_with(totals: Floats, lengths: Floats) -> bool:
    """Whether totals are smoother for their lengths, as sales are and a count of members is not.

    >>> days = np.array([31, 28, 31, 30])
    >>> grows_with(10.0 * days, days / 30), grows_with(np.full(4, 300.0), days / 30)
    (True, False)
    """
    return bool(np.abs(np.diff(totals / lengths, 2)).sum() < np.abs(np.diff(totals, 2)).sum())
