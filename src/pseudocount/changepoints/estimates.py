"""A decomposed series' level, slopes, spreads and predictions, in the user's own units.

Each comes as three rows: the estimate, and the lower and upper end of its interval.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from pseudocount.changepoints.fitting import Decomposition
from pseudocount.changepoints.holiday_effects import HolidayEffects
from pseudocount.changepoints.lengths import lengths_of
from pseudocount.changepoints.lines import Belief, Lines
from pseudocount.concurrency import cached_property
from pseudocount.metrics.families import BINOMIAL
from pseudocount.numerics.arrays import Floats

_RECENT_TURNS = 4
"""A period ahead is taken to have the median size of so many recent ones in its phase."""


class SeriesEstimates:
    def __init__(
        self, parts: Decomposition, mass: float, holidays: HolidayEffects | None = None
    ) -> None:
        """`holidays` are those that were taken out of the series before it was decomposed."""
        self.parts, self.mass, self.holidays = parts, mass, holidays
        self.series, self.scale = parts.series, parts.shape.scale
        # The nugget says what is too small to be a change. It is no part of the noise.
        self.lines = Lines(replace(parts.adjusted, nugget=0), parts.models, parts.levels.starts)

    @cached_property
    def lengths(self) -> Floats:
        """What a value is multiplied by, in each period and each period ahead."""
        timeline, own = self.parts.timeline, self.series.lengths
        if own is None:
            return np.ones(len(timeline))
        return np.append(own, lengths_of(timeline)[len(own) :])

    @cached_property
    def standardised_level(self) -> Belief:
        return self.lines.level()

    @cached_property
    def level(self) -> Floats:
        """In each period, as an average over the seasons.

        An average on another scale is biased on the user's own. So each segment is moved until its
        fitted values have the same total as its real ones.
        """
        scale, sizes = self.scale, self.series.sizes
        scaled = self._scaled(self.standardised_level.bounds(self.mass))
        level, seasonal = scale.mean(scaled), self.parts.seasonal[: len(sizes)]
        balanced = scale.mean(
            scaled[0] + seasonal - self._by_segment(seasonal, np.ones(len(sizes)))
        )
        # These are each segment's means: of its level, without and with the seasons' swing; of its
        # fitted values; and of its real ones.
        plain, balanced, fitted, real = (
            self._by_segment(each, sizes)
            for each in (level[0], balanced, self.fitted, self.parts.cleaned)
        )
        return self._possible(scale.moved(scale.moved(level, plain, balanced), fitted, real))

    @property
    def fitted(self) -> Floats:
        """The level plus the seasons, in each period. This one has no interval."""
        scaled = self._scaled(self.standardised_level.centre)
        return self.scale.mean(scaled + self.parts.seasonal[: len(scaled)])

    def slope(self, segment: int, period: int) -> Floats:
        """The change in one step, as it is at this period."""
        slopes = self.lines.slopes().bounds(self.mass)[:, segment]
        return self._across(period, slopes / 2)

    def spread(self, segment: int, period: int) -> Floats:
        """The SD of a period about the level."""
        spreads = np.exp(self.lines.log_spreads().bounds(self.mass)[:, segment])
        return self._across(period, spreads) / 2

    def latest(self, mass: float) -> Floats:
        """The newest period, as the others predict it."""
        parts, last = self.parts, len(self.series) - 1
        earlier = Lines(self.lines.series.first(last), parts.models, self.lines.starts)
        belief = earlier.predicted(parts.adjusted.positions[last:], parts.adjusted.weights[last:])
        seasonal, sizes = parts.seasonal[last : last + 1], self.series.sizes[last:]
        return self._on_calendar(self._values(belief, seasonal, sizes, mass), last, sizes, mass)[
            :, 0
        ]

    def forecast(self, mass: float) -> Floats:
        parts, count = self.parts, len(self.series)
        positions, seasonal = parts.timeline.positions[count:], parts.seasonal[count:]
        sizes = self.sizes_ahead()
        rough = self.lines.predicted(positions, np.ones(len(positions))).centre
        expected = self.scale.mean(self._scaled(rough) + seasonal)
        variances = parts.shape.variances(
            np.append(parts.expected, expected), np.append(self.series.sizes, sizes), count
        )
        weights = 1 / variances[count:] / np.mean(1 / variances[:count])
        belief = self.lines.predicted(positions, weights)
        return self._on_calendar(self._values(belief, seasonal, sizes, mass), count, sizes, mass)

    def dispersion(self) -> float | None:
        """How many times more the periods vary than their counts, or their own rows, explain."""
        series, adjusted, lines = self.series, self.parts.adjusted, self.lines
        if not series.sampling_dispersion:
            return None
        sampling = self.scale.sampling_variance(self.parts.expected, series.sizes)
        if not series.is_counted:
            slope = self.scale.derivative(self.parts.expected) / self.scale.unit
            sampling = series.sampling_dispersion * slope**2 / series.sizes
        noise = np.exp(2 * lines.log_spreads().centre).repeat(lines.stops - lines.starts)
        return max(float(adjusted.sd**2 * noise.mean() * np.mean(1 / sampling)), 1.0)

    def _on_calendar(self, predicted: Floats, first: int, sizes: Floats, mass: float) -> Floats:
        """From ordinary periods to the real ones, which start at the place `first`."""
        periods = slice(first, first + len(sizes))
        if self.holidays:
            predicted = self.holidays.applied(
                predicted, self.parts.timeline.times[periods], sizes, mass
            )
        return predicted * self.lengths[periods]

    def _by_segment(self, values: Floats, weights: Floats) -> Floats:
        """For each period, its segment's weighted mean."""
        starts, stops = self.lines.starts, self.lines.stops
        means = np.add.reduceat(weights * values, starts) / np.add.reduceat(weights, starts)
        return np.asarray(means.repeat(stops - starts))

    def _scaled(self, standardised: Floats) -> Floats:
        return self.parts.adjusted.centre + self.parts.adjusted.sd * standardised

    def _across(self, period: int, reach: Floats) -> Floats:
        """The difference that this much to either side of a period's level makes."""
        level = self.standardised_level.centre[period]
        ends = self.scale.mean(self._scaled(np.array([level - reach, level + reach])))
        return np.asarray(ends[1] - ends[0])

    def _possible(self, values: Floats) -> Floats:
        return values.clip(self.series.family.LOWEST, self.series.family.HIGHEST)

    def _values(self, belief: Belief, seasonal: Floats, sizes: Floats, mass: float) -> Floats:
        scaled = self._scaled(belief.bounds(mass)) + seasonal
        found = self._possible(self.scale.inverse(scaled, sizes))
        variance = belief.variance * self.parts.adjusted.sd**2
        found[0] = self._possible(self.scale.predicted_mean(scaled[0], variance)).clip(*found[1:])
        if self.series.is_counted:
            # A small count is not normal on any scale. The interval holds at least its own.
            lower, upper = self.count_interval(found[0], sizes, mass) / sizes
            found[1:] = np.minimum(found[1], lower), np.maximum(found[2], upper)
        return found

    def count_interval(self, rates: Floats, sizes: Floats, mass: float) -> Floats:
        """Of binomial or Poisson counts. Half a count in the whole series keeps a rate from 0."""
        least, tails = 0.5 / self.series.sizes.sum(), np.array([[1 - mass], [1 + mass]]) / 2
        if self.series.family is BINOMIAL:
            counts = special.bdtrik(tails, np.rint(sizes), rates.clip(least, 1 - least))
        else:
            counts = special.pdtrik(tails, np.maximum(rates, least) * sizes)
        return np.where(np.isnan(counts), rates * sizes, np.ceil(counts - 1e-9)).clip(0)

    def sizes_ahead(self) -> Floats:
        cycle, count = self.parts.cycle, len(self.series)
        sizes = self.series.sizes / self.lengths[:count]
        phases = cycle.phases if cycle else np.zeros(len(self.parts.timeline), np.intp)
        usual = {}
        for phase in np.unique(phases[count:]):
            own = sizes[phases[:count] == phase]
            recent = np.sort((own if len(own) else sizes)[-_RECENT_TURNS:])
            usual[phase] = recent[len(recent) // 2]
        ahead: Floats = np.array([usual[phase] for phase in phases[count:]])
        return ahead * self.lengths[count:]
