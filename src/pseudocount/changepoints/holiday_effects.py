"""What holidays do to a series. The model is fitted without them, and they are put back after.

On the scale of logs, a holiday's departure from the same weekday in the weeks around it is::

    departure = μ + its own effect + noise
    μ ~ Normal(0, 1)      effect ~ Normal(0, τ²)      noise ~ Normal(0, σ² + an ordinary day's)

So holidays are shrunk towards one another, by as much as they have proved alike: τ and σ are
averaged over by their evidence.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from pseudocount.changepoints.medians import step_variance
from pseudocount.changepoints.series import TimeSeries
from pseudocount.changepoints.timeline import WEEK
from pseudocount.io.dates import DAY
from pseudocount.numerics.arrays import Floats, Indices, Mask

_SDS = np.geomspace(0.01, 2, 12)
"""The values of τ and of σ, equally probable: from too small to matter to a shop that closes."""
_WEEKS = np.array([-3, -2, -1, 1, 2, 3])
_LEAST = 0.01
"""Of a measurement's mean. It is added before logs are taken, as half a count is to counts."""
_RANGE = 3
"""The SDs that count as 1 for values that can be negative, and so have no logs."""


@dataclass(frozen=True)
class HolidayEffects:
    series: TimeSeries
    usual: Floats
    """The values, with each holiday's replaced by that of an ordinary day."""
    is_holiday: Mask

    @classmethod
    def of(cls, series: TimeSeries) -> Self:
        is_holiday = series.timeline.on_holiday(series.timeline.times)
        usual = series.values.copy()
        if is_holiday.any() and not is_holiday.all():
            usual[is_holiday] = _neighbours(series, is_holiday)[is_holiday]
        return cls(series, usual, is_holiday)

    def removed(self) -> TimeSeries:
        return replace(self.series, values=self.usual, as_given=self.series.raw)

    def applied(self, predicted: Floats, times: Floats, sizes: Floats, mass: float) -> Floats:
        """Predictions for ordinary days, and their bounds, moved and widened on holidays."""
        timeline, family = self.series.timeline, self.series.family
        due = np.flatnonzero(timeline.on_holiday(times))
        if not len(due) or self.is_holiday.all():
            return predicted
        effect, variance = self._learned(times[due])
        centre, *ends = self._scaled(predicted[:, due])
        moved = centre + effect
        variance += self._rarer(self._unscaled(moved), predicted[0, due], sizes[due])
        wider = special.ndtri((1 + mass) / 2) * np.sqrt(variance)
        below, above = np.hypot(np.array(ends) - centre, wider)
        found = predicted.copy()
        found[:, due] = self._unscaled(np.array([moved, moved - below, moved + above]))
        return found.clip(family.LOWEST, family.HIGHEST)

    def _learned(self, times: Floats) -> tuple[Floats, Floats]:
        """From the holidays before the first of these times."""
        series, timeline = self.series, self.series.timeline
        around = _neighbours(series, self.is_holiday)
        departures = self._scaled(series.values) - self._scaled(around)
        past = np.flatnonzero(self.is_holiday & (timeline.times < times[0]))
        noise = step_variance(departures[~self.is_holiday]).item()
        noises = noise + self._rarer(series.values[past], around[past], series.sizes[past])
        names = [
            timeline.holidays[int(day)] for day in np.append(timeline.times[past], times) // DAY
        ]
        kinds = np.unique(names, return_inverse=True)[1]
        return shrunk(departures[past], noises, kinds[: len(past)], kinds[len(past) :])

    def _rarer(self, values: Floats, usual: Floats, sizes: Floats) -> Floats:
        """The variance that a count's log gains by being smaller than usual."""
        if not self.series.is_counted:
            return np.zeros(len(values))
        gain: Floats = 1 / (values.clip(0) * sizes + 0.5) - 1 / (usual * sizes + 0.5)
        return gain.clip(0)

    @property
    def _offset(self) -> float:
        if self.series.is_counted:
            return 0.5 / float(np.median(self.series.sizes))
        return _LEAST * float(self.usual.mean()) or 1.0

    @property
    def _unit(self) -> float | None:
        """For a series with no logs."""
        return _RANGE * (float(self.usual.std()) or 1) if self.series.values.min() < 0 else None

    def _scaled(self, values: Floats) -> Floats:
        return values / self._unit if self._unit else np.log(values.clip(0) + self._offset)

    def _unscaled(self, scaled: Floats) -> Floats:
        if self._unit:
            return scaled * self._unit
        # Under half the offset is nearer to 0 than to any count.
        values = np.exp(scaled) - self._offset
        return np.where(values < self._offset / 2, 0, values)


def shrunk(
    departures: Floats, noises: Floats, kinds: Indices, wanted: Indices
) -> tuple[Floats, Floats]:
    """The mean and variance of the next departure of each kind `wanted`, less ordinary noise."""
    between, within = (each.reshape(-1, 1) ** 2 for each in np.meshgrid(_SDS, _SDS))
    member = kinds[:, None] == np.arange(np.append(kinds, wanted).max() + 1)
    weights = 1 / (within + noises)
    precision, total = weights @ member, (weights * departures) @ member
    # Each kind's effect is integrated out, and then μ. `kept` is the weight that stays on μ.
    kept = 1 / (1 + between * precision)
    of_mean = 1 + np.sum(kept * precision, axis=1, keepdims=True)
    mean = np.sum(kept * total, axis=1, keepdims=True) / of_mean
    explained = np.sum(between * kept * total**2, axis=1) + (of_mean * mean**2)[:, 0]
    log_scale = np.log(weights).sum(axis=1) + np.log(kept).sum(axis=1) - np.log(of_mean[:, 0])
    shares = special.softmax((log_scale + explained - weights @ departures**2) / 2)
    means = (kept * (mean + between * total))[:, wanted]
    variances = (kept**2 / of_mean + kept * between + within)[:, wanted]
    effect = shares @ means
    return effect, shares @ (variances + (means - effect) ** 2)


def _neighbours(series: TimeSeries, is_holiday: Mask) -> Floats:
    """For each period, the median of the ordinary ones at its time in the weeks around it."""
    times = series.timeline.times
    wanted = times[:, None] + WEEK * _WEEKS
    places = np.searchsorted(times, wanted).clip(max=len(times) - 1)
    is_lacking = (times[places] != wanted) | is_holiday[places]
    values = np.where(is_lacking, np.nan, series.values[places])
    values[is_lacking.all(axis=1)] = np.median(series.values[~is_holiday])
    return np.asarray(np.nanmedian(values, axis=1))
