"""Losses that last. The model soon takes one for a new level, but the check must go on failing.

A loss is measured against the time before it began, however long ago that was.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pseudocount.changepoints.holiday_effects import HolidayEffects
from pseudocount.changepoints.levels import SHORTEST
from pseudocount.changepoints.medians import step_variance
from pseudocount.changepoints.panel import Panel
from pseudocount.changepoints.series import TimeSeries
from pseudocount.changepoints.timeline import WEEK, Timeline, months
from pseudocount.io.dates import DAY
from pseudocount.metrics.families import BINOMIAL
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide

_OF_VOLUME, _OF_METRIC = 0.5, 0.1
"""What is left of a volume that is mostly lost, and of a rate or a mean that is all but gone."""
_LONG, _SHORT = 8, 3
"""Turns. The usual value is the lesser of their medians, so that neither the end of a short boom
nor a slow decline is a loss."""
_LEAST_TURN = 3
"""The periods that count as a turn where there is no cycle."""
_BACK = 0.8
"""A value is back if it is within this factor of the range before the loss."""
_NUMBERED_CYCLES = 1, 7, 12, 24
_CLEAR, _MOST_POOLED = 5.0, 28
"""Standard errors, and the most periods that count towards them. Both are cautious, since every
start is tried every day, and noise may be correlated."""
_POISSON_SD = 0.5
"""Of the square root of a count."""


@dataclass(frozen=True)
class Loss:
    of: str
    since: str
    share_left: float


def loss_of(
    panel: Panel, group: int, series: TimeSeries, accepted: float, ago: int = 0
) -> Loss | None:
    """One that had not recovered, so many periods `ago`.

    Those that began by the time `accepted` are the new normal.
    """
    for name, values, share, is_count in _watched(panel, group, series):
        places = np.flatnonzero(_is_telling(series, values, share)[: len(series) - ago])
        phases = _phases(series.timeline, values)
        while len(places) and (
            found := lasting_loss(values[places], phases[places], share, is_count)
        ):
            places = places[found[0] :]
            if series.timeline.times[places[0]] > accepted:
                return Loss(name, series.periods[places[0]].as_py(), found[1])
    return None


def has_just_recovered(panel: Panel, group: int, series: TimeSeries, accepted: float) -> bool:
    """Whether a loss ended too lately for the model to expect the old level, and that is back."""
    for ago in range(1, SHORTEST + 1):
        if loss := loss_of(panel, group, series, accepted, ago):
            start = series.periods.to_pylist().index(loss.since)
            before = series.values[max(start - _MOST_POOLED, 0) : start]
            return bool(_BACK * before.min() <= series.values[-1] <= before.max() / _BACK)
    return False


def lasting_loss(
    values: Floats, phases: Indices, share: float, is_count: bool
) -> tuple[int, float] | None:
    """The first period since which under `share` of the usual is left, and the share that is.

    >>> lasting_loss(np.array([100.0] * 10 + [20.0] * 30), np.zeros(40, int), 0.5, True)
    (10, 0.2)
    """
    recovered, turn = (1 + share) / 2, max(len(np.unique(phases)), _LEAST_TURN)
    highest_before = np.maximum.accumulate(values)[:-1]
    highest_since = np.maximum.accumulate(values[::-1])[::-1][1:]
    for start in np.flatnonzero(highest_since < recovered * highest_before) + 1:
        before = slice(max(start - _LONG * turn, 0), start)
        earlier, of_earlier = values[before], phases[before]
        if not values[start] < share * _usual(earlier[of_earlier == phases[start]]):
            continue
        by_phase = [earlier[of_earlier == phase] for phase in range(phases.max() + 1)]
        usual = np.array([_usual(each) for each in by_phase])[phases[start:]]
        since, usual = values[start:][usual > 0], usual[usual > 0]
        left = float(since.sum() / usual.sum())
        if left >= share or np.any(since >= recovered * usual):
            continue
        fall = np.mean(np.sqrt(usual) - np.sqrt(since)) * np.sqrt(min(len(since), _MOST_POOLED))
        if fall > _CLEAR * _noise(by_phase, is_count):
            return int(start), left
    return None


def _is_telling(series: TimeSeries, values: Floats, share: float) -> Mask:
    """A holiday says nothing of a loss, unless it is under `share` of the quietest before it."""
    is_holiday = series.timeline.on_holiday(series.timeline.times)
    is_telling = ~is_holiday
    if np.count_nonzero(is_holiday) > _SHORT:
        usual = HolidayEffects.of(replace(series, values=values)).usual
        ratios = divide(values, usual, 1.0)[is_holiday]
        quietest = np.minimum.accumulate(ratios)[_SHORT - 1 : -1]
        is_telling[np.flatnonzero(is_holiday)[_SHORT:]] = ratios[_SHORT:] < share * quietest
    return is_telling


def _usual(values: Floats) -> float:
    return float(min(np.median(values), np.median(values[-_SHORT:]))) if len(values) else 0.0


def _noise(by_phase: list[Floats], is_count: bool) -> float:
    """The SD of a period's square root. It is robust to an earlier outage, and to ties."""
    steps = np.concatenate([np.diff(np.sqrt(each)) for each in by_phase]) / np.sqrt(2)
    if len(steps) < _SHORT:
        return np.inf
    least = _POISSON_SD if is_count else _OF_METRIC * np.sqrt(np.concatenate(by_phase)).mean()
    return float(max(np.sqrt(step_variance(steps).item()), min(np.sqrt(np.mean(steps**2)), least)))


def _phases(timeline: Timeline, values: Floats) -> Indices:
    """Periods are compared with those at the same time of the year, the week or the day.

    Numbered periods have no calendar, but they have the cycle, if any, in which they best repeat.
    """
    times, span = timeline.times, np.ptp(timeline.times)
    keys: Any = np.zeros(len(times))
    if timeline.months_a_step and span >= _SHORT * 365 * DAY:
        keys = months(times) % 12.0
    elif timeline.in_seconds:
        for length in DAY, WEEK:
            if timeline.step < length / 2 and span >= 2 * length:
                keys = times % length // max(timeline.step, DAY / 24)
    elif lags := [lag for lag in _NUMBERED_CYCLES if len(values) >= _SHORT * lag]:
        lag = min(lags, key=lambda lag: float(np.abs(values[lag:] - values[:-lag]).mean()))
        keys = np.rint(timeline.positions) % lag
    return np.unique(keys, return_inverse=True)[1]


def _watched(
    panel: Panel, group: int, series: TimeSeries
) -> Iterator[tuple[str, Floats, float, bool]]:
    """Each thing that can be lost: its name, its values, the share that is a loss, and whether it
    is a count."""
    watch = panel.watch
    if series.values.min() >= 0:
        is_volume = watch.is_summed or (series.is_counted and not watch.has_divisor)
        share = _OF_VOLUME if is_volume else _OF_METRIC
        yield panel.measure, series.values, share, is_volume and series.is_counted
    if watch.metric:
        yield "the number of rows", panel.row_counts(group), _OF_VOLUME, True
    if watch.metric and watch.has_divisor and series.sizes.min() >= 0:
        divisor = list(watch.metric.columns.values())[-1]
        yield f"the volume of {divisor}", series.sizes, _OF_VOLUME, series.family is BINOMIAL
