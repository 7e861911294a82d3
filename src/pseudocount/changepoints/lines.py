"""Given the cuts: each segment's level, slope and spread, and what the last one predicts."""

from typing import NamedTuple

import numpy as np
from scipy import special

from pseudocount.changepoints import levels
from pseudocount.changepoints.noise import Filter, NoiseModels
from pseudocount.changepoints.segments import PAIRS, Segments, SegmentUpdate, Standardised, picked
from pseudocount.concurrency import cached_property
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide

WANDERING = 0.95
"""Noise that is more correlated than this seldom comes back, and so is part of the level."""


class Belief(NamedTuple):
    """Student's t, for some quantities of each series, on the standardised scale."""

    centre: Floats
    variance: Floats
    """The square of the scale."""
    df: Floats

    def reach(self, mass: float) -> Floats:
        """From the centre to either end of the interval."""
        distinct, place = np.unique(self.df, return_inverse=True)
        return np.asarray(special.stdtrit(distinct, (1 + mass) / 2)[place] * np.sqrt(self.variance))

    def bounds(self, mass: float) -> Floats:
        """The centre, and the lower and upper end of the interval."""
        return around(self.centre, self.reach(mass))


def around(centre: Floats, reach: Floats) -> Floats:
    return np.array([centre, centre - reach, centre + reach])


class Lines:
    """Everything is averaged over the noise models, and over whether there are slopes.

    The noise is taken to be normal here, so that a level is a mean and a spread is an SD.
    """

    def __init__(self, series: Standardised, models: NoiseModels, is_start: Mask) -> None:
        self.series, self.models = series, models
        self.segments = segments = Segments(is_start)
        self._filter = Filter(models, series.positions, is_start)
        self._white = white = self._filter.whitened(series.columns)
        sums = np.array([segments.sums(white[u] * white[v]) for u, v in zip(*PAIRS, strict=True)])
        self._middles = segments.middles(series.time(series.positions))
        self._found = SegmentUpdate(
            series, models, sums, self._middles, segments.lengths
        ).posterior()
        evidence = self._found.log_evidence
        logs = np.sum([evidence[0], levels.with_slopes_allowed(evidence)], axis=-1, keepdims=True)
        logs += levels.log_prior(models, series.count)[..., None, None]
        logs -= np.log(self._filter.variance).sum(axis=-1, keepdims=True) / 2
        shares = special.softmax(logs, axis=(0, 1))
        self.model_shares: Floats = shares.sum(axis=0)
        sloping = shares[1] * special.expit(evidence[1] - evidence[0])
        self._weights = np.array([self.model_shares - sloping, sloping]).clip(0)

    def first(self, count: int) -> "Lines":
        """As they stood after so many periods."""
        return Lines(self.series.first(count), self.models, self.segments.is_start[:, :count])

    @cached_property
    def level(self) -> Belief:
        """In each period."""
        series, found, segment = self.series, self._found, self.segments.of_period
        middles = picked(self._middles, segment)
        time = series.time(series.positions) - middles
        level, slope = picked(found.level, segment), picked(found.slope, segment)
        centre, variance = level + slope * time, self._line_variance(1, time, segment)
        if (wanders := self.models.rho.ravel() > WANDERING).any():
            ones, times, values = self._white[:, wanders]
            innovations = values - level[:, wanders] * ones
            innovations -= slope[:, wanders] * (times - middles * ones)
            white_share = self._filter.theta[wanders] / self.models.rho[wanders]
            scale = white_share * np.sqrt(self._filter.variance[wanders] / series.weights)
            centre[:, wanders] = series.values - scale * innovations
            variance[:, wanders] = 1 / series.weights
        return self._averaged(centre, variance, segment)

    @cached_property
    def slopes(self) -> Belief:
        """Of each segment, for one step."""
        found, step = self._found, 1 / self.series.positions[:, -1:]
        every = np.indices(self._middles.shape)[1]
        return self._averaged(found.slope * step, found.slope_variance * step**2, every)

    @cached_property
    def log_spreads(self) -> Belief:
        """The log of the SD of each segment's noise, in a period of its usual weight."""
        segments, models = self.segments, self.models
        weights = divide(segments.sums(self.series.weights), segments.lengths, 1.0)
        # The spread of a wander is that of its steps, since it has no other.
        whole = np.where(models.rho > WANDERING, 1, 1 + models.state_variance)
        logs = np.log(self._found.noise_variance * whole / weights) / 2
        centre = np.sum(self._weights * logs, axis=(0, 1))
        return Belief(centre, 1 / (2 * self._found.df), self._found.df)

    def predicted(self, positions: Floats, weights: Floats) -> Belief:
        """The values of later periods, which have these weights, if nothing changes."""
        series, found, last = self.series, self._found, self.segments.last
        fading = self.models.fading(np.maximum(positions - series.positions[:, -1:], 1))
        ones, times, values = self._filter.next_states(series.columns)[..., -1:]
        carried = fading / np.sqrt(weights)
        of_level = 1 - carried * ones
        of_slope = series.time(positions) - carried * times - picked(self._middles, last) * of_level
        line = picked(found.level, last) * of_level + picked(found.slope, last) * of_slope
        # The seasons' error adds to a prediction what they took from the residuals.
        noise = self.models.variance_ahead(fading) / weights * (2 - series.df_share)
        variances = self._line_variance(of_level, of_slope, last) + noise
        return self._averaged(carried * values + line, variances, last)

    def _line_variance(
        self, of_level: Floats | float, of_slope: Floats, segment: Indices
    ) -> Floats:
        found = self._found
        return np.asarray(
            of_level**2 * picked(found.level_variance, segment)
            + 2 * of_level * of_slope * picked(found.covariance, segment)
            + of_slope**2 * picked(found.slope_variance, segment)
        )

    def _averaged(self, centres: Floats, variances: Floats, segment: Indices) -> Belief:
        """The t that has the mixture's mean and variance. `variances` are in units of σ²."""
        found, weights = self._found, picked(self._weights, segment)
        centre = np.sum(weights * centres, axis=(0, 1))
        squares = variances * picked(found.noise_variance, segment) + (centres - centre) ** 2
        return Belief(centre, np.sum(weights * squares, axis=(0, 1)), picked(found.df, segment))
