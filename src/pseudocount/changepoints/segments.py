"""One segment: a level, perhaps a slope, and noise with a variance of its own.

On the standardised series, with t running over a length of 1 and measured from the segment's
middle, and with s² a robust estimate of the innovations' variance::

    value = a + b t + noise        σ² ~ InverseGamma(2, 2 s²)
    a ~ Normal(0, 2² σ²/s²)        b ~ Normal(0, 6² σ²/s² / share), or b = 0

The share is the segment's, of all the periods, so a short one can be a steep slide. The prior is
conjugate, so a segment's evidence follows from six sums of products of whitened columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from pseudocount.changepoints.batches import Stacked
from pseudocount.changepoints.medians import step_variance, tied_variance
from pseudocount.changepoints.noise import NoiseModels
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide
from pseudocount.numerics.regression import log_evidence

LEVEL_SD, SLOPE_SD = 2.0, 6.0
"""In SDs of the series. A straight line of SD 1 has a slope of 3.5."""
PRIOR_DF = 4.0
"""Of a segment's variance: the fewest that give it a finite mean and a mode near s²."""
KNOWN_DF = 1e9
_LEAST_VARIANCE = 1e-8
"""Of the series' own. Running sums cannot resolve less."""

PAIRS = np.triu_indices(3)
"""The columns whose products are summed: 1·1, 1·t, 1·y, t·t, t·y and y·y."""


class Segments:
    """Those of some series that have been cut. Arrays are by series and segment.

    A series with fewer segments than the others has empty ones at its end.
    """

    def __init__(self, is_start: Mask) -> None:
        self.is_start = is_start
        self.of_period = np.cumsum(is_start, axis=1) - 1
        self.last = self.of_period[:, -1:]
        self.is_real = np.arange(self.last.max() + 1) <= self.last
        self.lengths = self.sums(np.ones(is_start.shape)).astype(np.intp)
        self.stops = np.cumsum(self.lengths, axis=1)
        self.starts = self.stops - self.lengths

    def sums(self, terms: Floats) -> Floats:
        """Over each segment's periods."""
        flat = terms.reshape(*terms.shape[:-2], -1)
        sums = np.zeros(terms.shape[:-2] + self.is_real.shape)
        sums[..., self.is_real] = np.add.reduceat(flat, np.flatnonzero(self.is_start), axis=-1)
        return sums

    def means(self, terms: Floats, weights: Floats) -> Floats:
        """For each period, its segment's weighted mean."""
        return picked(divide(self.sums(weights * terms), self.sums(weights)), self.of_period)

    def middles(self, times: Floats) -> Floats:
        first = np.minimum(self.starts, self.stops - 1)
        return (picked(times, first) + picked(times, self.stops - 1)) / 2

    def straight_lines(self, positions: Floats, values: Floats) -> Floats:
        """Each segment's least-squares line, at each position. The last runs on."""
        count, ones = values.shape[1], np.ones(values.shape)

        def onward(each: Floats) -> Floats:
            return np.pad(each, ((0, 0), (0, positions.shape[1] - count)), "edge")

        times = positions - onward(self.means(positions[:, :count], ones))
        own, means = times[:, :count], self.means(values, ones)
        slopes = divide(self.means(own * (values - means), ones), self.means(own**2, ones))
        return onward(means) + onward(slopes) * times


def start_mask(starts: Sequence[Indices], count: int) -> Mask:
    """By series and period: whether a segment starts there."""
    is_start = np.zeros((len(starts), count), np.bool_)
    for row, places in zip(is_start, starts, strict=True):
        row[places] = True
    return is_start


def picked(array: Floats, places: Indices, rows: Indices | None = None) -> Floats:
    """From an array whose last axes are series and place: each series' own places.

    >>> picked(np.array([[1, 2, 3], [4, 5, 6]]), np.array([[2], [0]])).tolist()
    [[3], [4]]
    """
    rows = np.arange(len(places)) if rows is None else rows
    flat = array.reshape(*array.shape[:-2], -1)
    return np.asarray(np.take(flat, rows[:, None] * array.shape[-1] + places, axis=-1))


@dataclass(frozen=True)
class Standardised(Stacked):
    """Series without their seasons and outliers, as segments see them."""

    positions: Floats
    values: Floats
    weights: Floats
    """The inverse of each period's variance, up to a factor. They average 1."""
    centre: Floats
    sd: Floats
    step_variance: Floats
    """Of the noise's change between periods of weight 1."""
    least_variance: Floats
    """Of such a period: what sampling or rounding gives."""
    df_share: Floats
    """The share of each period's degree of freedom that seasons have left."""
    prior_df: float = PRIOR_DF

    @classmethod
    def of(
        cls, positions: Floats, values: Floats, variances: Floats, sampling: Floats, ties: Mask
    ) -> Self:
        """`variances` gives the noise's shape, and `sampling` the least that it can be."""
        weights = 1 / variances / np.mean(1 / variances, axis=1, keepdims=True)
        centre = np.mean(values * weights, axis=1, keepdims=True)
        least = np.mean(sampling * weights, axis=1, keepdims=True)
        sd = np.sqrt(np.maximum(np.var(values - centre, axis=1, keepdims=True), least))
        sd[sd == 0] = 1
        values, least = (values - centre) / sd, least / sd**2
        steps = np.diff(values) * np.sqrt(2 / (1 / weights[:, 1:] + 1 / weights[:, :-1]))
        least = np.maximum(least if least.all() else tied_variance(steps, ties), _LEAST_VARIANCE)
        return cls(
            positions, values, weights, centre, sd, step_variance(steps), least, np.ones_like(sd)
        )

    @property
    def count(self) -> int:
        return int(self.values.shape[1])

    def first(self, count: int) -> Self:
        """The same series, as they stood after so many periods."""
        names = "positions", "values", "weights"
        return replace(self, **{name: getattr(self, name)[:, :count] for name in names})

    def time(self, positions: Floats) -> Floats:
        return positions / self.positions[:, -1:] - 0.5

    @property
    def columns(self) -> Floats:
        """1, t and the values, each weighted so that the noise has one variance.

        They have an axis of length 1 for the noise models.
        """
        plain = [np.ones_like(self.values), self.time(self.positions), self.values]
        return np.asarray(np.sqrt(self.weights) * plain)[:, None]

    def floor(self, models: NoiseModels) -> Floats:
        """The least variance of the innovations under each model, since sampling noise is white."""
        return self.least_variance * models.white_variance

    def usual_variance(self, models: NoiseModels) -> Floats:
        """s² under each model."""
        if self.prior_df == KNOWN_DF:
            return self.floor(models)
        return np.maximum(self.step_variance / models.difference_variance, self.floor(models))


def prior_precisions(usual: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Of the level and the slope of segments that have these shares of the series, times σ²."""
    return usual / LEVEL_SD**2, usual * (np.where(shares > 0, shares, 1) / SLOPE_SD**2)


class SegmentPosterior(NamedTuple):
    """By slope (none or one), noise model, series and segment. Variances are in units of σ²."""

    log_evidence: Floats
    level: Floats
    """At the middle."""
    slope: Floats
    level_variance: Floats
    slope_variance: Floats
    covariance: Floats
    noise_variance: Floats
    """σ² itself."""
    df: Floats
    """By series and segment alone."""


class SegmentUpdate:
    """The conjugate update. `sums` are by pair, noise model, series and segment."""

    def __init__(
        self,
        series: Standardised,
        models: NoiseModels,
        sums: Floats,
        middles: Floats,
        lengths: Indices,
    ) -> None:
        self._series, self._count = series, lengths * series.df_share
        self._usual, self._floor = series.usual_variance(models), series.floor(models)
        self._priors = level_prior, slope_prior = prior_precisions(
            self._usual, lengths / series.count
        )
        ones, times, values, time_squares, products, squares = sums
        # First the level is integrated out, and then the slope.
        self._precision = ones + level_prior
        self._level = values / self._precision
        centred = times - middles * ones
        self._lever = centred / self._precision
        spread = time_squares - middles * (times + centred) - centred * self._lever
        self._slope_precision = np.maximum(spread, 0) + slope_prior
        along = products - middles * values - centred * self._level
        self._slope = along / self._slope_precision
        flat = squares - values * self._level
        self._squares = np.maximum([flat, flat - along * self._slope], 0)

    def log_evidence(self) -> Floats:
        series, usual = self._series, self._usual
        level = np.log(self._priors[0] / self._precision) / 2
        slope = np.log(self._priors[1] / self._slope_precision) / 2
        shape, scale = series.prior_df / 2, series.prior_df / 2 * usual
        squares = self._squares
        # A variance is never below the least. There the evidence is that of a known variance.
        least = self._floor * (series.prior_df + self._count) - 2 * scale
        if series.prior_df < KNOWN_DF and np.any(short := squares < least):
            whole = least + 2 * scale
            squares = np.where(
                short, whole * np.exp(np.minimum(squares - least, 0) / whole) - 2 * scale, squares
            )
        return log_evidence(np.array([level, level + slope]), squares, self._count, shape, scale)

    def posterior(self) -> SegmentPosterior:
        series, none = self._series, np.zeros_like(self._slope)
        df = series.prior_df + self._count
        noise = (series.prior_df * self._usual + self._squares) / df
        slope_variance = np.array([none, 1 / self._slope_precision])
        slope = np.array([none, self._slope])
        return SegmentPosterior(
            log_evidence=self.log_evidence(),
            level=self._level - self._lever * slope,
            slope=slope,
            level_variance=1 / self._precision + self._lever**2 * slope_variance,
            slope_variance=slope_variance,
            covariance=-self._lever * slope_variance,
            noise_variance=np.maximum(noise, self._floor),
            df=df,
        )
