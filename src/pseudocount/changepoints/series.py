"""A metric's value in each period, in order of time."""

from dataclasses import dataclass

import pyarrow as pa

from pseudocount.changepoints.timeline import Timeline
from pseudocount.metrics.families import GAUSSIAN, Family
from pseudocount.numerics.arrays import Floats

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
    def is_counted(self) -> bool:
        return self.family is not GAUSSIAN
