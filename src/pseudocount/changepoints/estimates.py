"""Decomposed series' levels, slopes, spreads and predictions, in the user's own units.

Each has a first axis of three: the estimate, and the lower and upper end of its interval. The next
axis is for the series.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from pseudocount.changepoints import levels
from pseudocount.changepoints.fitting import Decomposition, Parts
from pseudocount.changepoints.forecasts import backtested, reach_with_changes
from pseudocount.changepoints.holiday_effects import HolidayEffects
from pseudocount.changepoints.lengths import lengths_of
from pseudocount.changepoints.lines import Belief, Lines, around
from pseudocount.changepoints.segments import picked, start_mask
from pseudocount.concurrency import cached_property
from pseudocount.metrics.families import BINOMIAL, Family
from pseudocount.numerics.arrays import Floats

_DAYS_A_HOLIDAY = 25
"""Holidays are so much rarer than other days that the doubt about their effects is judged at so
many times the error rate. The two kinds of day then give about as many false alarms in a year."""
_RECENT_CUT = 28
"""Periods. One value does little to the spread of a longer segment."""
_RECENT_TURNS = 4
"""A period ahead is taken to have the median size of so many recent ones in its phase."""


class AtEnds(NamedTuple):
    """Something about each segment, as it is in its first period and in its last."""

    first: Floats
    last: Floats


class SeriesEstimates:
    def __init__(
        self, fit: Decomposition, mass: float, holidays: Sequence[HolidayEffects] = ()
    ) -> None:
        """`holidays` are those, if any, that were taken out of each series before the fit."""
        self.fit, self.mass, self.holidays = fit, mass, holidays
        self.series, self.scale = fit.series, fit.shape.scale
        is_start = start_mask([each.levels.starts for each in fit.parts], self.series.count)
        self.lines = Lines(fit.adjusted, fit.models[~fit.models.is_heavy], is_start)

    @cached_property
    def lengths(self) -> Floats:
        """What a value is multiplied by, in each period and each period ahead."""
        lengths = np.ones_like(self.series.positions)
        for row, parts in zip(lengths, self.fit.parts, strict=True):
            if (own := parts.series.lengths) is not None:
                row[:] = np.append(own, lengths_of(parts.timeline)[len(own) :])
        return lengths

    @cached_property
    def level(self) -> Floats:
        """In each period, as an average over the seasons.

        An average on another scale is biased on the user's own. So each segment is moved until its
        fitted values have the same total as its real ones.
        """
        scale, sizes, means = self.scale, self.series.sizes, self.lines.segments.means
        scaled = self._scaled(self.lines.level.bounds(self.mass))
        level, seasonal = scale.mean(scaled), self.fit.seasonal[:, : self.series.count]
        balanced = scale.mean(scaled[0] + seasonal - means(seasonal, np.ones_like(sizes)))
        # These are each segment's means: of its level, without and with the seasons' swing; of its
        # fitted values; and of its real ones.
        plain, balanced, fitted, real = means(
            np.array([level[0], balanced, self.fitted, self.fit.cleaned]), sizes
        )
        return self._possible(scale.moved(scale.moved(level, plain, balanced), fitted, real))

    @cached_property
    def fitted(self) -> Floats:
        """The level plus the seasons, in each period. This one has no interval."""
        seasonal = self.fit.seasonal[:, : self.series.count]
        return self.scale.mean(self._scaled(self.lines.level.centre) + seasonal)

    @cached_property
    def slopes(self) -> AtEnds:
        """The change in one step."""
        return self._across(self.lines.slopes.bounds(self.mass) / 2)

    @cached_property
    def spreads(self) -> AtEnds:
        """The SD of a period about the level."""
        first, last = self._across(np.exp(self.lines.log_spreads.bounds(self.mass)))
        return AtEnds(first / 2, last / 2)

    def latest(self, mass: float) -> Floats:
        """The newest period, as the others predict it."""
        belief, of_holidays = self._latest, max(1 - (1 - mass) * _DAYS_A_HOLIDAY, 0)
        reach, last = belief.reach(mass), self.series.count - 1
        return self._values(belief, reach, last, mass, of_holidays)[..., 0]

    def forecast(self, mass: float, may_change: bool = True) -> Floats:
        """The periods ahead."""
        belief, count = self._ahead, self.series.count
        if may_change:
            steady = backtested(self.lines, belief, self._observed)
            reach = reach_with_changes(self.lines, steady, self.series.positions[:, count:], mass)
        else:
            reach = belief.reach(mass)
        return self._values(belief, reach, count, mass, mass)

    @cached_property
    def sizes(self) -> Floats:
        """Of each period, and as of late for each period ahead."""
        if self.series.positions.shape[1] == self.series.count:
            return self.series.sizes
        ahead = list(map(_sizes_ahead, self.fit.parts, self.lengths))
        return np.hstack([self.series.sizes, ahead])

    @cached_property
    def dispersion(self) -> Floats:
        """How many times more the periods vary than their counts or their rows explain, or NaN."""
        series, expected, lines = self.series, self.fit.expected, self.lines
        sampling = self.scale.sampling_variance(expected, series.sizes)
        if not series.is_counted:
            slope = self.scale.derivative(expected) / self.scale.unit
            sampling = series.sampling_dispersion * slope * slope / series.sizes
        noise = picked(np.exp(2 * lines.log_spreads.centre), lines.segments.of_period).mean(axis=1)
        ratio = self.fit.adjusted.sd[:, 0] ** 2 * noise * np.mean(1 / sampling, axis=1)
        return np.asarray(np.maximum(ratio, 1.0))

    @cached_property
    def correlation(self) -> Floats:
        return np.asarray(np.sum(self.lines.model_shares * self.lines.models.rho, axis=(0, 2)))

    @cached_property
    def _latest(self) -> Belief:
        """A recent cut is looked for again without the newest period, which could have caused it,
        and so have widened its own interval."""
        fit, last = self.fit, self.series.count - 1
        earlier, is_start = fit.adjusted.first(last), self.lines.segments.is_start[:, :last].copy()
        if len(rows := np.flatnonzero(is_start[:, max(last - _RECENT_CUT, 1) :].any(axis=1))):
            again = levels.segmentations(
                levels.without_ripples(earlier[rows]), fit.models, self.mass
            )
            starts = [
                replace(each, prior_log_odds=parts.levels.prior_log_odds).starts
                for each, parts in zip(again, fit.parts[rows], strict=True)
            ]
            is_start[rows] = start_mask(starts, last)
        lines = Lines(earlier, self.lines.models, is_start)
        return lines.predicted(fit.adjusted.positions[:, last:], fit.adjusted.weights[:, last:])

    @cached_property
    def _ahead(self) -> Belief:
        fit, count = self.fit, self.series.count
        positions = self.series.positions[:, count:]
        rough = self.lines.predicted(positions, np.ones_like(positions)).centre
        expected = self.scale.mean(self._scaled(rough) + fit.seasonal[:, count:])
        precisions = 1 / fit.shape.variances(np.hstack([fit.expected, expected]), self.sizes)
        weights = precisions[:, count:] / precisions[:, :count].mean(axis=1, keepdims=True)
        return self.lines.predicted(positions, weights)

    @property
    def _observed(self) -> Floats:
        """The standardised values, with their outliers."""
        series, adjusted = self.series, self.fit.adjusted
        seasonal = self.fit.seasonal[:, : series.count]
        scaled = self.scale.forward(series.values, series.sizes) - seasonal
        return (scaled - adjusted.centre) / adjusted.sd

    def _scaled(self, standardised: Floats) -> Floats:
        return self.fit.adjusted.centre + self.fit.adjusted.sd * standardised

    def _across(self, reach: Floats) -> AtEnds:
        """The difference that this much to either side of each segment's level makes."""
        segments = self.lines.segments
        periods = np.minimum(segments.starts, segments.stops - 1), segments.stops - 1
        level = np.array([picked(self.lines.level.centre, each) for each in periods])[:, None]
        lower, upper = self.scale.mean(self._scaled(np.array([level - reach, level + reach])))
        return AtEnds(*(upper - lower))

    def _possible(self, values: Floats) -> Floats:
        return values.clip(self.series.family.LOWEST, self.series.family.HIGHEST)

    def _values(
        self, belief: Belief, reach: Floats, first: int, mass: float, of_holidays: float
    ) -> Floats:
        """Predictions from the period at `first` on, with their lengths and holidays.

        The intervals have this `mass`, but allow for doubt about holidays with that `of_holidays`.
        """
        periods = slice(first, first + reach.shape[1])
        series, sizes = self.series, self.sizes[:, periods]
        scaled = self._scaled(around(belief.centre, reach)) + self.fit.seasonal[:, periods]
        found = self._possible(self.scale.inverse(scaled, sizes))
        variance = belief.variance * self.fit.adjusted.sd**2
        found[0] = self._possible(self.scale.predicted_mean(scaled[0], variance)).clip(*found[1:])
        if series.is_counted:
            # A small count is not normal on any scale. The interval holds at least its own.
            total = series.sizes.sum(axis=1, keepdims=True)
            lower, upper = count_interval(series.family, found[0], sizes, total, mass) / sizes
            found[1:] = np.minimum(found[1], lower), np.maximum(found[2], upper)
        for row, effects in enumerate(self.holidays):
            times = self.fit.parts[row].timeline.times[periods]
            found[:, row] = effects.applied(found[:, row], times, sizes[row], of_holidays)
        return found * self.lengths[:, periods]


def count_interval(
    family: Family, rates: Floats | float, sizes: Floats | float, total: Floats | float, mass: float
) -> Floats:
    """Of binomial or Poisson counts. Half a count in the `total` size keeps a rate from 0."""
    least, tails = 0.5 / total, ((1 - mass) / 2, (1 + mass) / 2)
    if family is BINOMIAL:
        chances = np.clip(rates, least, 1 - least)
        counts = np.array([special.bdtrik(each, np.rint(sizes), chances) for each in tails])
    else:
        counts = np.array(
            [special.pdtrik(each, np.maximum(rates, least) * sizes) for each in tails]
        )
    return np.where(np.isnan(counts), rates * sizes, np.ceil(counts - 1e-9)).clip(0)


def _sizes_ahead(parts: Parts, lengths: Floats) -> Floats:
    count = len(parts.series)
    sizes = parts.series.sizes / lengths[:count]
    phases = parts.cycle.phases if parts.cycle else np.zeros(len(lengths), np.intp)
    usual = {}
    for phase in set(phases[count:].tolist()):
        own = sizes[phases[:count] == phase]
        recent = np.sort((own if len(own) else sizes)[-_RECENT_TURNS:])
        usual[phase] = recent[len(recent) // 2]
    ahead: Floats = np.array([usual[phase] for phase in phases[count:].tolist()])
    return ahead * lengths[count:]
