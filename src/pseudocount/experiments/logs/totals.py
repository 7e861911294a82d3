"""What is kept of each user's events, for one metric."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from pseudocount.experiments.logs.columns import MICROSECONDS_A_DAY
from pseudocount.experiments.logs.measures import EventMeasure
from pseudocount.experiments.units import UnitRows
from pseudocount.metrics.co_moments import Observations
from pseudocount.numerics.arrays import Floats, Ints, Mask, divide

NEVER = np.iinfo(np.int64).max


class Cohort(NamedTuple):
    """The users who are analysed, among all who were assigned. The rest is of those `kept`."""

    kept: Mask
    closed: Mask
    """Whether the metric's window has."""
    starts: Ints
    followed: Ints
    """Until the window ends, or the log if that is sooner."""


class UserTotals(ABC):
    def __init__(self, users: int) -> None:
        self.events = 0
        self.blanks = np.zeros(users, np.int32)

    def add(self, user: Ints, rows: Observations | None, offsets: Ints | None) -> None:
        """Some events, with their values and times since assignment if the metric needs them."""
        self.events += len(user)
        self._add(user, rows, offsets)

    def add_blanks(self, user: Ints) -> None:
        np.add.at(self.blanks, user, np.int32(1))

    def unit_rows(self, cohort: Cohort) -> UnitRows:
        blank = None
        if self.blanks.any():
            blank = divide(self.blanks, self.blanks + self._valued(), np.nan)[cohort.kept]
        return self._unit_rows(cohort)._replace(counts=(self.events, 0), blank=blank)

    @abstractmethod
    def _add(self, user: Ints, rows: Observations | None, offsets: Ints | None) -> None: ...

    def _valued(self) -> Ints:
        """How many of each user's events had a value, if the metric has values."""
        raise NotImplementedError

    @abstractmethod
    def _unit_rows(self, cohort: Cohort) -> UnitRows: ...


class SummedEvents(UserTotals):
    """A user with no events has 0, or no part in a ratio."""

    def __init__(self, users: int, *, is_ratio: bool) -> None:
        super().__init__(users)
        self._sums, self._counts = np.zeros(users), np.zeros(users, np.int32)
        self._sizes = np.zeros(users) if is_ratio else None

    def _add(self, user: Ints, rows: Observations | None, offsets: Ints | None) -> None:
        np.add.at(self._sums, user, 1.0 if rows is None else rows.values)
        if rows is not None:
            np.add.at(self._counts, user, np.int32(1))
        if self._sizes is not None:
            np.add.at(self._sizes, user, 1.0 if rows is None or rows.sizes is None else rows.sizes)

    def _unit_rows(self, cohort: Cohort) -> UnitRows:
        sums, known = self._sums[cohort.kept], cohort.closed
        sizes = None if self._sizes is None else self._sizes[cohort.kept]
        if sizes is not None:
            known = known & ((sizes != 0) | (sums != 0))
        return UnitRows(None, Observations(np.where(known, sums, np.nan), sizes))

    def _valued(self) -> Ints:
        return self._counts.astype(np.int64)

    def covariate(self, measure: EventMeasure) -> Floats:
        """Each user's own figure. For a percentile that is a mean, and for a time whether any."""
        if measure.endpoint.is_timed:
            return np.sign(self._sums)
        if self._sizes is not None:
            return divide(self._sums, self._sizes, np.nan)
        arm = np.zeros(len(self._sums), np.intp)
        return measure.endpoint.metric.per_unit(Observations(self._sums), None, arm).values


class _EveryValue(UserTotals):
    def __init__(self, users: int) -> None:
        super().__init__(users)
        self._users: list[Any] = [np.empty(0, np.int32)]
        self._values: list[Floats] = [np.empty(0)]

    def _add(self, user: Ints, rows: Observations | None, offsets: Ints | None) -> None:
        assert rows is not None
        self._users.append(user.astype(np.int32))
        self._values.append(rows.values)

    def _valued(self) -> Ints:
        return np.bincount(np.concatenate(self._users), minlength=len(self.blanks))

    def _unit_rows(self, cohort: Cohort) -> UnitRows:
        renumbered = np.cumsum(cohort.kept, dtype=np.int32) - 1
        user: Any = np.concatenate([renumbered[each] for each in self._users])
        self._users.clear()
        values = np.concatenate(self._values)
        self._values.clear()
        return UnitRows(user, Observations(values))


class _FirstTime(UserTotals):
    """In days from the window's start. A user with no event is censored where they were left."""

    def __init__(self, users: int, start: int) -> None:
        super().__init__(users)
        self._firsts, self._start = np.full(users, NEVER), start

    def _add(self, user: Ints, rows: Observations | None, offsets: Ints | None) -> None:
        assert offsets is not None
        np.minimum.at(self._firsts, user, offsets)

    def _unit_rows(self, cohort: Cohort) -> UnitRows:
        firsts = self._firsts[cohort.kept]
        days = (np.minimum(firsts, cohort.followed) - self._start).clip(0) / MICROSECONDS_A_DAY
        observed = Observations(days, (firsts <= cohort.followed).astype(np.float64))
        return UnitRows(None, observed, entered=(cohort.starts + self._start) / MICROSECONDS_A_DAY)


def totals_for(measure: EventMeasure, users: int) -> UserTotals:
    endpoint = measure.endpoint
    is_percentile = endpoint.metric.NEEDS_ROWS and not endpoint.is_timed
    if measure.is_earlier or not endpoint.metric.NEEDS_ROWS:
        is_ratio = is_percentile or (endpoint.metric.is_ratio and not endpoint.is_timed)
        return SummedEvents(users, is_ratio=is_ratio)
    return _EveryValue(users) if is_percentile else _FirstTime(users, measure.start)
