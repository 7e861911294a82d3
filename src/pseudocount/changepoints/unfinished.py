"""The period that is under way, judged only by what a part of it can show.

A total can already be too high, but not yet too low, and a mean is judged by its total. A rate can
be either, at its own size. Values that can be negative show nothing until the period is over.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pseudocount.changepoints.estimates import SeriesEstimates, count_interval
from pseudocount.changepoints.panel import Panel
from pseudocount.changepoints.series import TimeSeries
from pseudocount.numerics.arrays import Floats

_STRICTER = 10
"""Its error rate is that of a complete period over this, since it will be judged again."""
_TIME_OF_DAY = 2
"""The factor by which a healthy rate so far may differ from the whole period's, as at night."""
_MOST_STEPS = 1000


@dataclass(frozen=True)
class Unfinished:
    period: str
    raw: float
    unusual: bool


def steps_to_unfinished(panel: Panel, group: int, series: TimeSeries) -> int:
    """How many periods must be predicted to reach it; 0 if the series has none."""
    if not panel.unfinished or not panel.unfinished.sizes[group].any():
        return 0
    timeline, due = series.timeline, panel.unfinished.timeline.times[0]
    most = int(np.clip(np.ceil((due - timeline.times[-1]) / timeline.step), 1, _MOST_STEPS))
    return int(np.abs(timeline.following(most) - due).argmin()) + 1


def unfinished_of(
    panel: Panel, groups: Sequence[int], estimates: SeriesEstimates, mass: float
) -> list[Unfinished | None]:
    """For each of some series, which are these of the panel's `groups`."""
    found: list[Unfinished | None] = [None] * len(groups)
    members, count = estimates.series.members, estimates.series.count
    steps = [steps_to_unfinished(panel, *each) for each in zip(groups, members, strict=True)]
    if panel.unfinished and any(steps):
        forecast = estimates.forecast(1 - (1 - mass) / _STRICTER, may_change=False)
        for row in np.flatnonzero(steps).tolist():
            ahead = steps[row] - 1
            whole = forecast[:, row, ahead], estimates.sizes[row, count + ahead]
            found[row] = _judged(panel.unfinished, groups[row], members[row], *whole, mass)
    return found


def _judged(
    part: Panel, group: int, series: TimeSeries, predicted: Floats, whole_size: float, mass: float
) -> Unfinished:
    watch, size = part.watch, float(part.sizes[group].sum())
    value = float(part.totals[group].sum()) / (1 if watch.is_summed else size)
    mean, lower, upper = predicted
    share = 1.0 if watch.is_summed else min(size / whole_size, 1)
    if watch.has_divisor:
        # A rate over part of a period varies more than that of the whole.
        lower, upper = mean + (np.array([lower, upper]) - mean) / np.sqrt(share)
        others = [mean / _TIME_OF_DAY, mean * _TIME_OF_DAY]
        if series.is_counted:
            others += [*count_interval(series.family, mean, size, series.sizes.sum(), mass) / size]
        lower, upper = min(lower, *others), max(upper, *others)
    elif series.raw.min() >= 0:
        lower, upper = -np.inf, upper / share
    else:
        lower, upper = -np.inf, np.inf
    is_usual = lower <= value <= upper or np.isclose(value, mean, rtol=1e-9, atol=0)
    return Unfinished(part.periods[0].as_py(), value, not is_usual)
