"""Counts whose rows vary more than binomial or Poisson ones do.

Where they vary φ times as much, k of n tell what k/φ of n/φ independent ones would. So the
posterior stays a beta or a gamma.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pseudocount.distributions.base import Continuous
from pseudocount.experiments.noise import (
    Dispersion,
    Estimates,
    Noise,
    between_strata,
    pooled,
    widening,
)
from pseudocount.experiments.strata import Sides
from pseudocount.metrics.priors import Prior
from pseudocount.metrics.sums import Rate, Sums
from pseudocount.numerics.arrays import Floats, Mask, divide, floats

_ENOUGH_FREEDOM = 100
"""With less, rows are never taken to vary less than the model says."""
_UNLIKELY, _SUSPICIOUS = 0.01, 0.25


@dataclass(frozen=True)
class CountNoise(Noise):
    metric: Rate
    from_rows: bool
    """Whether the dispersion is measured between the rows of a cell."""
    from_periods: bool
    """Whether it is measured between periods, if their lifts differ by more than chance."""
    adjusted: bool
    tail: float

    def dispersion(self, own: Sides, base: Sides) -> Dispersion:
        """Over all arms, for each look."""
        if self.from_rows:
            return self._unless_few(pooled(*self._measured(own)), own)
        if not self.from_periods:
            return Dispersion(np.ones((len(own.size), 1)), np.full((len(own.size), 1), np.inf))
        found = between_strata(own, base, self.control)
        return _plain_unless(_chance(found) < _UNLIKELY, found)

    def estimates(
        self, own: Sides, base: Sides, whole: tuple[Sides, Sides] | None = None
    ) -> tuple[Estimates, Estimates]:
        if self.from_rows:
            found = self.shared(*self._measured(own), whole and pooled(*self._measured(whole[0])))
            found = self._unless_few(found, whole[0] if whole else own)
        else:
            found = self.dispersion(*(whole or (own, base)))
        multiple = np.nan_to_num(found.multiple, nan=1) * widening(found.freedom, self.tail)
        trusted = self.adjusted | (found.freedom >= _ENOUGH_FREEDOM)
        multiple = np.broadcast_to(np.maximum(multiple, np.where(trusted, 1e-6, 1)), own.size.shape)
        return self._estimates(own, multiple), self._estimates(base, multiple[:, [self.control]])

    def stats(self, estimates: Estimates) -> Sums:
        return Sums(
            estimates.mean.clip(0, self.metric.HIGHEST) / estimates.noise, 1 / estimates.noise
        )

    def posterior(self, estimates: Estimates, prior: Prior) -> Continuous:
        return self.metric.posterior(self.stats(estimates), prior)

    def exposure(self, estimates: Estimates, level: Floats) -> Floats:
        # Near a rate of 1 it is the failures that are few, and one more keeps them from 0.
        failing = (1 - level / self.metric.HIGHEST).clip(0) + estimates.noise / self.metric.HIGHEST
        return divide(1, estimates.noise * failing)

    def _unless_few(self, found: Dispersion, sides: Sides) -> Dispersion:
        """A few rows that give no hint of varying more than the model says are taken not to."""
        common = pooled(self._measured(sides)[0], sides.freedom)
        enough = self.adjusted | (common.freedom >= _ENOUGH_FREEDOM)
        return _plain_unless(enough | (_chance(common) < _SUSPICIOUS), found)

    def _measured(self, sides: Sides) -> tuple[Dispersion, Floats]:
        multiple = divide(sides.squares, sides.measurable, np.nan)
        return Dispersion(multiple, sides.freedom), sides.plain_bulk * self.metric.variance(
            sides.mean
        )

    def _estimates(self, sides: Sides, multiple: Floats) -> Estimates:
        mean = sides.mean.clip(0, self.metric.HIGHEST)
        # Strata with rates of their own vary less than their mixture. One event steadies it.
        event = divide(sides.bulk, sides.size) ** 2
        within = divide(sides.modelled + event, sides.bulk * self.metric.variance(mean) + event)
        noise = multiple * np.where(sides.strata > 1, within, 1) * divide(sides.bulk, sides.size)
        return Estimates(mean, divide(noise, sides.size, np.nan), sides.freedom, sides.freedom + 1)


def _chance(found: Dispersion) -> Floats:
    """Of so large a dispersion under the model, by Pearson's test."""
    return floats(special.chdtrc(found.freedom, found.multiple * found.freedom))


def _plain_unless(kept: Mask, found: Dispersion) -> Dispersion:
    return Dispersion(np.where(kept, found.multiple, 1), np.where(kept, found.freedom, np.inf))
