"""A metric's value in each period, in order of time."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pseudocount.changepoints.timeline import Timeline
from pseudocount.metrics.families import GAUSSIAN, Family
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide

FEWEST, MOST = 4, 100_000
"""Periods in a series."""


@dataclass(frozen=True)
class TimeSeries:
    periods: pa.Array
    """The user's own labels."""
    timeline: Timeline
    values: Floats
    sizes: Floats
    """The trials, exposure or rows behind each value."""
    family: Family = GAUSSIAN
    row_variance: float | None = None
    """For measurements with several rows a period, that of one row about its period's mean."""
    lengths: Floats | None = None
    """For totals over periods of unequal length. The values are then for one of usual length."""
    as_given: Floats | None = None
    """The values before any allowance for the calendar."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def raw(self) -> Floats:
        return self.values if self.as_given is None else self.as_given

    @property
    def ties(self) -> Mask:
        """Whether each value but the first repeats the one before."""
        return np.asarray(np.diff(self.values) == 0)

    @property
    def is_counted(self) -> bool:
        return self.family is not GAUSSIAN

    @property
    def sampling_dispersion(self) -> float | None:
        """What the variance function is multiplied by, if sampling is the only noise."""
        return 1.0 if self.is_counted else self.row_variance


def median(values: Floats) -> float:
    """As NumPy's, in a fifth of the time on a few hundred values."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def running_median(values: Floats, reach: int, mirrored: bool = True) -> Floats:
    """Of each value and `reach` more on either side.

    At an end, the series is `mirrored`, which counts its last values twice; or the window stops.

    >>> ending = np.array([1, 1, 1, 1, 9, 9])
    >>> running_median(ending, 2).tolist(), running_median(ending, 2, mirrored=False).tolist()
    ([1, 1, 1, 1, 9, 9], [1, 1, 1, 1, 1, 1])
    """
    middles, last = np.arange(len(values)), len(values) - 1
    if not mirrored:
        middles = middles.clip(reach, last - reach)
    places = np.abs(middles[:, None] + np.arange(-reach, reach + 1))
    places = np.abs(last - np.abs(last - places)).clip(max=last)
    return np.sort(values[places], axis=1)[:, reach]


def local_level(values: Floats, reach: int, mirrored: bool = True) -> Floats:
    """A running median about the usual drift. It follows steps, and trends to their ends."""
    lag = min(2 * reach, len(values) - 1)
    drift = median(values[lag:] - values[:-lag]) / lag * np.arange(len(values))
    return np.asarray(running_median(values - drift, reach, mirrored) + drift)


def straight_lines(positions: Floats, values: Floats, starts: Indices) -> tuple[Floats, Floats]:
    """Each segment's least-squares line, and its slope, at each position. The last runs on."""
    count = len(values)
    lengths = np.diff(starts, append=count)
    segment = np.searchsorted(starts, np.arange(len(positions)), side="right") - 1
    times = positions - (np.add.reduceat(positions[:count], starts) / lengths)[segment]
    means = np.add.reduceat(values, starts) / lengths
    products = np.add.reduceat(times[:count] * (values - means[segment[:count]]), starts)
    slopes = divide(products, np.add.reduceat(times[:count] ** 2, starts))[segment]
    return means[segment] + slopes * times, slopes
