"""The scales on which a series may be a line, plus seasons, plus noise.

| Scale | The trend | Seasons, and noise beyond sampling |
| --- | --- | --- |
| `Additive` | Straight | Of one size |
| `Proportional` | Straight | In proportion to the trend |
| `Linked` | Exponential or logistic | In proportion to the level |
| `Stabilised` | Straight in the square root | For counts too small for the others |
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pseudocount.changepoints.batches import SeriesBatch, Stacked
from pseudocount.metrics.families import BINOMIAL, POISSON, Family
from pseudocount.numerics.arrays import Floats, Mask

_ENOUGH_COUNTS = 5
"""The usual rule for taking a count to be normal."""
_DISTINGUISHABLE = 1.25
"""A level that varies by a smaller factor looks alike on every scale."""
_ANSCOMBE = 3 / 8


@dataclass(frozen=True)
class Additive(Stacked):
    """Values are in units of their largest, so that none is too large or too small to square."""

    series: SeriesBatch
    unit: Floats

    @classmethod
    def of(cls, series: SeriesBatch, cleaned: Floats, lines: Floats) -> Self:
        """From the values without outliers, and the straight line through those."""
        return cls(series, _unit(series))

    def forward(self, values: Floats, sizes: Floats) -> Floats:
        return values / self.unit

    def inverse(self, scaled: Any, sizes: Any) -> Floats:
        """The value of a period of this size."""
        return np.asarray(scaled * self.unit)

    def mean(self, scaled: Any) -> Floats:
        """The level whose periods have this average on the scale."""
        return self.inverse(scaled, 1.0)

    def predicted_mean(self, scaled: Floats, variance: Floats) -> Floats:
        """The mean of a value that has this mean and variance on the scale."""
        return self.mean(scaled)

    def moved(self, levels: Floats, origin: Any, target: Any) -> Floats:
        """Levels, all moved so that one at `origin` comes to `target`."""
        return np.asarray(levels + (target - origin))

    def derivative(self, values: Floats) -> Floats:
        """Of `forward`, times the unit."""
        return np.ones_like(values)

    def amplitude(self, level: Floats) -> Floats:
        """What a season's size on this scale grows with."""
        return np.ones_like(level)

    def excess_variance(self, expected: Floats) -> Floats:
        """What the noise beyond sampling grows with."""
        return self.amplitude(expected) ** 2

    def sampling_variance(self, expected: Floats, sizes: Floats) -> Floats:
        """For counts, that of binomial or Poisson ones. Otherwise it is known only in shape."""
        if not self.series.is_counted:
            return self.amplitude(expected) / sizes
        # An expected count stays half a count from either end.
        expected = expected.clip(0.5 / sizes, self.series.family.HIGHEST - 0.5 / sizes)
        variance = self.series.family.variance_function(expected) / sizes
        return variance * (self.derivative(expected) / self.unit) ** 2

    def outlier_variance(self, expected: Floats, sizes: Floats) -> Floats:
        """The least variance that a period is judged an outlier against."""
        return self.sampling_variance(expected, sizes) * self.series.is_counted


@dataclass(frozen=True)
class Proportional(Additive):
    """Things are in proportion to one straight line through the whole series.

    It has no cuts, since a wander whose size stepped with the level could stand in for the step.
    Measurements' sampling variance is in proportion to the line, as if they were counts.
    """

    trend: Floats

    @classmethod
    def of(cls, series: SeriesBatch, cleaned: Floats, lines: Floats) -> Self:
        lines = lines.clip(_least(lines[:, : series.count]), series.family.HIGHEST)
        unit = _unit(series)
        return cls(series, unit, _bounded_family(series).variance_function(lines) / unit)

    def amplitude(self, level: Floats) -> Floats:
        return np.maximum(self.trend[:, : level.shape[1]], 1e-6)


@dataclass(frozen=True)
class Linked(Additive):
    """On the scale of logs, or for a rate of successes, of logits."""

    margin: Floats
    """Nothing is taken to be nearer than this to an end of its range."""

    @classmethod
    def of(cls, series: SeriesBatch, cleaned: Floats, lines: Floats) -> Self:
        return cls(series, _unit(series), _least(_from_ends(series, cleaned)) / 10)

    @property
    def _family(self) -> Family:
        return _bounded_family(self.series)

    @property
    def _range(self) -> tuple[Floats, Floats]:
        return self.margin, self._family.HIGHEST - self.margin

    def forward(self, values: Floats, sizes: Floats | float) -> Floats:
        return self._family.link(np.clip(values, *self._range))

    def inverse(self, scaled: Any, sizes: Any) -> Floats:
        return self._family.inverse_link(np.minimum(scaled, 700))

    def predicted_mean(self, scaled: Floats, variance: Floats) -> Floats:
        # A logit's inverse bends upward below a half, and downward above it. A log's always up.
        bend = 1 + 2 * self._family.QUADRATIC_TERM * self.mean(scaled)
        return self.mean(scaled + variance * bend / 2)

    def moved(self, levels: Floats, origin: Any, target: Any) -> Floats:
        return self.mean(
            self.forward(levels, 1) + self.forward(target, 1) - self.forward(origin, 1)
        )

    def derivative(self, values: Floats) -> Floats:
        return self.unit / self._family.variance_function(values.clip(*self._range))


@dataclass(frozen=True)
class Stabilised(Additive):
    """Anscombe's square root of the count of the rarer outcome.

    The root of a small count is biased by an amount that depends on the period's size. That bias,
    at the series' pooled rate, is taken out, so that a change of size is no change of rate.
    """

    is_mirrored: Mask
    """Whether failures are the rarer outcome."""
    pooled: Floats
    usual_size: Floats

    @classmethod
    def of(cls, series: SeriesBatch, cleaned: Floats, lines: Floats) -> Self:
        pooled = np.average(series.values, axis=1, weights=series.sizes, keepdims=True)
        is_mirrored = (pooled > 0.5) & (series.family is BINOMIAL)
        pooled = np.where(is_mirrored, 1 - pooled, pooled)
        usual_size = np.median(series.sizes, axis=1, keepdims=True)
        return cls(series, _unit(series), is_mirrored, pooled, usual_size)

    def forward(self, values: Floats, sizes: Floats) -> Floats:
        root = np.sqrt(self._rarer(values).clip(0) * sizes + _ANSCOMBE)
        return self._signed(root / np.sqrt(sizes) - self._bias(sizes))

    def inverse(self, scaled: Any, sizes: Any) -> Floats:
        return self._rarer((self._root(scaled, sizes) ** 2 - _ANSCOMBE) / sizes)

    def mean(self, scaled: Any) -> Floats:
        plain = count = self._root(scaled, self.usual_size) ** 2 - _ANSCOMBE
        for _ in range(12):  # each round leaves a third of the error at most
            count = plain + self._root_variance(np.maximum(count, 0))
        return self._rarer(count / self.usual_size)

    def amplitude(self, level: Floats) -> Floats:
        return np.asarray(np.sqrt(self._rarer(level).clip(0) + _ANSCOMBE / self.usual_size))

    def excess_variance(self, expected: Floats) -> Floats:
        return np.ones_like(expected)

    def sampling_variance(self, expected: Floats, sizes: Floats) -> Floats:
        # One more count in all keeps it above 0.
        rate = self.pooled + 1 / self.series.sizes.sum(axis=1, keepdims=True)
        return self._root_variance(rate * sizes) / sizes

    def outlier_variance(self, expected: Floats, sizes: Floats) -> Floats:
        return 0.25 / sizes

    def _rarer(self, values: Any) -> Floats:
        return np.asarray(np.where(self.is_mirrored, 1 - values, values))

    def _signed(self, scaled: Any) -> Floats:
        return np.asarray(np.where(self.is_mirrored, -scaled, scaled))

    def _root(self, scaled: Any, sizes: Any) -> Floats:
        return np.asarray(np.maximum(self._signed(scaled) + self._bias(sizes), 0) * np.sqrt(sizes))

    def _root_variance(self, count: Any) -> Floats:
        """It is 1/4 for large counts. The rate 1.35 matches a Poisson count's to 5% for all."""
        thinning = 1 - self.pooled if self.series.family is BINOMIAL else 1.0
        return np.asarray(-thinning * np.expm1(-1.35 * count) / 4)

    def _bias(self, sizes: Any) -> Floats:
        count = self.pooled * sizes
        average = np.sqrt((count + _ANSCOMBE - self._root_variance(count)) / sizes)
        return np.asarray(average - np.sqrt(self.pooled))


SCALES: tuple[type[Additive], ...] = Additive, Linked, Proportional, Stabilised


def robust_scale(series: SeriesBatch) -> Additive:
    """The one that serves before anything is known of the series."""
    return (Stabilised if series.is_counted else Additive).of(series, series.values, series.values)


def possible_scales(series: SeriesBatch, cleaned: Floats, level: Floats, lines: Floats) -> Mask:
    """By each of the `SCALES` and series: whether values like these could be on it."""
    values, level, lines = (
        _from_ends(series, each[:, : series.count]) for each in (cleaned, level, lines)
    )
    is_small = (np.min(values * series.sizes, axis=1) < _ENOUGH_COUNTS) & series.is_counted
    varies = level.max(axis=1) > _DISTINGUISHABLE * level.min(axis=1)
    has_logs = ~is_small & varies & (values.min(axis=1) > 0)
    return np.array([~is_small, has_logs, has_logs & (lines.min(axis=1) > 0), is_small])


def _unit(series: SeriesBatch) -> Floats:
    largest = np.abs(series.values).max(axis=1, keepdims=True)
    return np.where(largest > 0, largest, 1.0)


def _least(values: Floats) -> Floats:
    return np.asarray(values.min(axis=1, keepdims=True))


def _from_ends(series: SeriesBatch, values: Floats) -> Floats:
    return np.minimum(values, series.family.HIGHEST - values)


def _bounded_family(series: SeriesBatch) -> Family:
    """Measurements that are all above 0 grow as counts do."""
    return BINOMIAL if series.family is BINOMIAL else POISSON
