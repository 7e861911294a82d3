"""The noise of means and ratios: Student's t, or an interval that allows for skew.

Skewed arms share their shape. An end of an arm's interval is the true mean under which the one seen
would be at the edge of what is likely, the mean of so many rows being a shifted lognormal. For
amounts of 0 or more, variance and third moment grow with the mean, as they do when it is the number
of buyers that changes. The posterior is the gamma, or else the t, that has those ends.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pseudocount.distributions.base import Continuous
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import StudentT
from pseudocount.experiments.noise import (
    Dispersion,
    Estimates,
    Noise,
    between_strata,
    pooled,
    widening,
)
from pseudocount.experiments.strata import Sides
from pseudocount.metrics.means import LEAST, Measurements
from pseudocount.metrics.priors import Prior
from pseudocount.models.moments import Moments
from pseudocount.numerics.arrays import Floats, Mask, divide, floats

_TAIL, _MOST_SKEW = 0.025, 6
_Z = float(-special.ndtri(_TAIL))
_FAR_TAIL = 1e-3


def is_plain(skew: float, rows: float) -> bool:
    """Whether a skew is large, and beyond what chance would give normal values."""
    return bool(abs(skew) > max(1, 4 * np.sqrt(6 / rows)))


def matters(skew: float, rows: Floats) -> bool:
    """Whether it is also felt in the mean of the smallest arm."""
    return is_plain(skew, rows.sum()) and bool(abs(skew) > 0.05 * np.sqrt(rows.min()))


@dataclass(frozen=True)
class MeanNoise(Noise):
    metric: Measurements
    skewed: bool
    level: float | None
    """The mean of all arms, if they are amounts whose variance grows with their mean."""
    from_strata: bool
    """Whether each cell is one row, so that noise shows only between strata."""

    def estimates(
        self, own: Sides, base: Sides, whole: tuple[Sides, Sides] | None = None
    ) -> tuple[Estimates, Estimates]:
        if self.from_strata:
            found = between_strata(*(whole or (own, base)), self.control)
        elif self.skewed or whole:
            found = self.shared(*self._measured(own), whole and pooled(*self._measured(whole[0])))
        else:
            return self._estimates(own, self._measured(own)[0]), self._estimates(
                base, self._measured(base)[0]
            )
        multiple, freedom = (np.broadcast_to(each, own.size.shape) for each in vars(found).values())
        controls = Dispersion(multiple[:, [self.control]], freedom[:, [self.control]])
        return self._estimates(own, found), self._estimates(base, controls)

    def stats(self, estimates: Estimates) -> Moments:
        count = estimates.rows if self.skewed else estimates.freedom + 1
        squares = (
            np.nan_to_num(self._variance(estimates.mean) * estimates.noise) * count * (count - 1)
        )
        return Moments(count, estimates.mean, 0 * count, squares, 0 * count)

    def posterior(self, estimates: Estimates, prior: Prior) -> Continuous:
        # A variance that the arms share rises with either's mean, and so not with their difference.
        return self._fitted(estimates, prior, 0 * estimates.rows)

    def marginal(self, estimates: Estimates, prior: Prior) -> Continuous:
        return self._fitted(estimates, prior, divide(estimates.rows, estimates.freedom).clip(max=1))

    def exposure(self, estimates: Estimates, level: Floats) -> Floats:
        noise = estimates.noise * widening(estimates.freedom, _FAR_TAIL)
        if self.level is None:
            return np.where(estimates.mean > 0, estimates.mean, level) / noise
        # A Poisson count has less skew than amounts have, and its far tail is the shorter for it.
        far = -special.ndtri(_FAR_TAIL)
        skew = self.skew / np.sqrt(estimates.rows)
        poisson = np.minimum(np.sqrt(divide(noise, level)), skew)
        return (_quantile(far, poisson) / _quantile(far, skew)) ** 2 / noise

    def usable(self, estimates: Estimates) -> Mask:
        return super().usable(estimates) & (estimates.freedom >= LEAST - 1)

    def _fitted(self, estimates: Estimates, prior: Prior, own_part: Floats) -> Continuous:
        """`own_part` is the share of the variance's estimate that came from the arm itself."""
        if not self.skewed:
            return self.metric.posterior(self.stats(estimates), prior)
        scale = np.sqrt(estimates.noise * widening(estimates.freedom, _TAIL))
        skew = self.skew / np.sqrt(estimates.rows)

        def reach(z: float, skew: Floats, foreseen: Floats | float = 0.0) -> Floats:
            # Edgeworth's first terms, for a mean over an SD that tends to rise with it.
            tie = own_part * (skew.clip(-_MOST_SKEW, _MOST_SKEW) - foreseen)
            return floats(scale * (_quantile(z, skew - 3 * tie) - tie.clip(-1, 1) / 2))

        if self.level is None:
            lower, upper = (estimates.mean - reach(z, skew) for z in (_Z, -_Z))
            df = np.maximum(estimates.freedom, LEAST - 1)
            width = (lower - upper) / (2 * special.stdtrit(df, _TAIL))
            return StudentT(df, (lower + upper) / 2, width)
        ends, poisson = [], np.minimum(scale / np.sqrt(self.level), skew.clip(max=_MOST_SKEW))
        for z in _Z, -_Z:
            end = np.full_like(scale, self.level)
            for _ in range(5):
                far = reach(z, skew * np.sqrt(self.level / end.clip(1e-6 * self.level)), poisson)
                end = (np.sqrt(far**2 + 4 * estimates.mean.clip(0)) - far) ** 2 / 4
            ends.append(end)
        return _gamma_between(*ends)

    def _variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean) if self.level is None else mean.clip(0)

    def _measured(self, sides: Sides) -> tuple[Dispersion, Floats]:
        variance = self._variance(sides.mean)
        multiple = divide(sides.squares, sides.measurable * variance, np.nan)
        return Dispersion(multiple, sides.freedom), sides.plain_bulk * variance

    def _estimates(self, sides: Sides, found: Dispersion) -> Estimates:
        noise = found.multiple * divide(divide(sides.bulk, sides.size), sides.size, np.nan)
        freedom = np.broadcast_to(found.freedom, noise.shape)
        return Estimates(sides.mean, noise, freedom, sides.freedom + sides.strata)


def _quantile(z: float, skew: Floats) -> Floats:
    """At a normal score, of the shifted lognormal with mean 0, variance 1 and this skew."""
    size = np.abs(skew).clip(1e-9, _MOST_SKEW)
    variation = 2 * np.sinh(np.arcsinh(size / 2) / 3)
    sigma, sign = np.sqrt(np.log1p(variation**2)), np.where(skew < 0, -1, 1)
    return sign * np.expm1(sign * z * sigma - sigma**2 / 2) / variation  # type: ignore[no-any-return]


def _gamma_between(lower: Floats, upper: Floats) -> Gamma:
    """By Wilson and Hilferty: a gamma's cube root is near normal, with SD ``1 / (3 √shape)``."""
    low, high = np.cbrt(lower), np.cbrt(upper)
    width = (high - low) / (_Z * (high + low))
    sd = 2 * width / (1 + np.sqrt(1 + 4 * width**2))
    shape = 1 / (3 * sd) ** 2
    return Gamma(shape, shape * (1 - sd**2 + _Z * sd) ** 3 / upper)
