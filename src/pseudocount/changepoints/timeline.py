"""When a series' periods fall: their spacing, their gaps, and those that come next."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pseudocount.io.dates import DAY
from pseudocount.numerics.arrays import Floats, Ints, Mask

HOUR, WEEK = 3600, 7 * DAY
LENGTHS = {"hour": HOUR, "day": DAY, "week": WEEK, "month": 365.2425 * DAY / 12}
_SHORTEST_MONTH = 28 * DAY
_MONDAY = 4 * DAY
"""The first one of 1970."""
_REGULAR = 0.8
"""The share of steps that must be whole multiples of the usual one, for periods to be missed."""
_MOST_MISSING = 1_000_000


def months(seconds: Floats) -> Ints:
    """Since January 1970."""
    return np.floor(seconds).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)


def month_starts(months: Any) -> Floats:
    starts = np.asarray(months, np.int64).astype("datetime64[M]").astype("datetime64[s]")
    return starts.astype(np.float64)


def weekdays(seconds: Floats) -> Ints:
    """Monday is 0."""
    return ((seconds - _MONDAY) // DAY % 7).astype(np.int64)


def starts_of(seconds: Floats, every: str, later: int = 0) -> Floats:
    """The start of the hour, day, week or month that holds each time, or of a `later` one."""
    if every == "month":
        return month_starts(months(seconds) + later)
    length = LENGTHS[every]
    return ((seconds - _MONDAY) // length + later) * length + _MONDAY


def periods_between(first: float, last: float, every: str) -> Floats:
    """The starts of all the hours, days, weeks or months from one's start to another's."""
    if every == "month":
        return month_starts(np.arange(*(months(np.array([first, last])) + np.array([0, 1]))))
    return np.arange(first, last + 1, LENGTHS[every], dtype=np.float64)


@dataclass(frozen=True)
class Timeline:
    """Rising times: seconds if `in_seconds`, and otherwise the periods' own numbers or places."""

    times: Floats
    in_seconds: bool
    dated: bool
    """Whether weekdays and months are known."""
    step: float
    """The usual distance between periods."""
    months_a_step: int = 0
    """If periods are calendar months, quarters or years."""
    numbered: bool = True
    """Whether the times are the labels' own, and not just their places."""
    holidays: Mapping[int, str] = field(default_factory=dict)
    """Their names, by days since 1970."""

    @classmethod
    def of(
        cls, times: Floats, in_seconds: bool = False, dated: bool = False, numbered: bool = True
    ) -> Self:
        steps = np.diff(times) if len(times) > 1 else np.ones(1)
        step = float(np.quantile(steps, 0.25, method="lower"))
        monthly = (
            dated
            and len(times) > 1
            and steps.min() >= _SHORTEST_MONTH
            and np.diff(months(times)).all()
        )
        in_months = round(step / LENGTHS["month"]) if monthly and step % WEEK else 0
        if monthly and np.ptp(times - month_starts(months(times))) < 4 * DAY:
            in_months = int(np.diff(months(times)).min(initial=12))
        return cls(times, in_seconds, dated, step, in_months, numbered)

    def __len__(self) -> int:
        return len(self.times)

    def at(self, times: Floats) -> Self:
        """Other times on the same calendar."""
        return replace(self, times=times)

    @property
    def positions(self) -> Floats:
        """In steps from the first period."""
        if self.months_a_step:
            return (months(self.times) - months(self.times[:1])) / self.months_a_step
        return np.asarray((self.times - self.times[0]) / self.step)

    @property
    def unit(self) -> str:
        """What to call one step."""
        if self.months_a_step:
            return {1: "month", 3: "quarter", 12: "year"}.get(self.months_a_step, "period")
        names = {HOUR: "hour", DAY: "day", WEEK: "week"} if self.in_seconds else {}
        return names.get(round(self.step), "period")

    @property
    def starts(self) -> Floats:
        """Of dated periods. A month or a quarter may be named by its end."""
        if not self.months_a_step:
            return self.times
        month = months(self.times)
        is_end = self.times - month_starts(month) >= _SHORTEST_MONTH - 4 * DAY
        return month_starts(month - is_end.all() * (self.months_a_step - 1))

    @property
    def ends(self) -> Floats:
        if not self.months_a_step:
            return self.times + self.step
        return month_starts(months(self.starts) + self.months_a_step)

    @property
    def is_regular(self) -> bool:
        steps = np.diff(self.positions)
        return bool(len(steps) and np.mean(np.abs(steps - np.rint(steps)) < 0.05) >= _REGULAR)

    def on_holiday(self, times: Floats) -> Mask:
        return np.isin(times // DAY, list(self.holidays))

    def gaps(self) -> list[Floats]:
        """Each run of periods that are missing. Irregular times have none."""
        missed = np.rint(np.diff(self.positions)).astype(np.int64) - 1
        if not (missed > 0).any() or not self.is_regular or missed.sum() > _MOST_MISSING:
            return []
        runs = [self._after(self.times[at], missed[at]) for at in np.flatnonzero(missed > 0)]
        expected = self._expected(np.concatenate([self.times[:0], *runs]))
        kept = np.split(expected, np.cumsum([len(run) for run in runs]))
        return [run[keep] for run, keep in zip(runs, kept, strict=False) if keep.any()]

    def missed(self, later: Floats) -> Floats:
        """Those of some later times at which this series would have had a period."""
        return later[self._expected(later)] if len(later) else later

    def following(self, count: int) -> Floats:
        """The times of the next periods."""
        times = self._after(self.times[-1], count)
        while np.count_nonzero(expected := self._expected(times)) < count:
            times = self._after(self.times[-1], 2 * len(times))
        return times[expected][:count]

    def label(self, times: Floats) -> list[str] | None:
        """ISO dates, or numbers. Places, and times without a year, have no label of ours."""
        if self.numbered and not self.in_seconds:
            return [f"{each:.15g}" for each in times]
        if not self.dated:
            return None
        unit: Any = "s" if np.any(self.times % 60) else "m" if np.any(self.times % DAY) else "D"
        stamps = np.datetime_as_string(times.astype("datetime64[s]"), unit)
        return [str(each).replace("T", " ") for each in stamps]

    def _after(self, start: float, count: int) -> Floats:
        steps = np.arange(1, count + 1)
        if not self.months_a_step:
            return start + self.step * steps
        month = months(np.array([start]))
        later = month + self.months_a_step * steps
        into = start - month_starts(month)
        lengths = month_starts(later + 1) - month_starts(later)
        ends_month = months(np.array([start + DAY])) > month
        return month_starts(later) + np.where(
            ends_month, lengths - DAY, np.minimum(into, lengths - DAY)
        )

    def _expected(self, times: Floats) -> Mask:
        """A weekday or an hour that two whole turns never had, such as a Sunday, is not missed.

        Nor is a holiday, if the series has never had one.
        """
        expected, span = np.ones(len(times), np.bool_), np.ptp(self.times)
        if self.dated and self.step <= DAY and span >= 2 * WEEK:
            expected &= np.isin(weekdays(times), weekdays(self.times))
        if self.dated and self.step <= HOUR and span >= 2 * DAY:
            expected &= np.isin(times % DAY // HOUR, self.times % DAY // HOUR)
        if self.holidays and not self.on_holiday(self.times).any():
            has_passed = any(self.times[0] < day * DAY < self.times[-1] for day in self.holidays)
            expected &= ~(self.on_holiday(times) & has_passed)
        return expected
