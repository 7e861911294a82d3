"""The gamma distribution: belief about a rate."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from pseudocount.distributions.base import Continuous, Interval, Numbers, scipy_stats
from pseudocount.distributions.elicit import positive_root, stated_interval
from pseudocount.distributions.labels import Axis, matched
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, elementwise, floats
from pseudocount.numerics.exact import log_cross_ratio
from pseudocount.numerics.log_concave import LogGamma


class Gamma(Continuous):
    """Belief about a rate, worth `shape` events in an exposure of `rate`.

    Its density is proportional to ``x^(shape - 1) exp(-rate x)``.

    >>> float(Gamma(shape=6, rate=2).mean())
    3.0
    """

    domains: ClassVar = {"shape": checks.positive, "rate": checks.positive}
    shape: Floats
    rate: Floats

    def __init__(self, shape: Numbers, rate: Numbers) -> None:
        super().__init__(shape, rate)

    @classmethod
    def from_mean(cls, mean: Numbers, *, strength: Numbers) -> Self:
        """The gamma with this mean that is worth `strength` units of exposure."""
        axis = Axis("labels")
        rates = checks.positive("mean", matched("mean", mean, axis))
        exposure = checks.positive("strength", matched("strength", strength, axis))
        return cls(rates * exposure, exposure)._labelled(axis.keys)

    @classmethod
    def from_interval(cls, lower: float, upper: float, mass: float = 0.95) -> Self:
        """The gamma with this equal-tailed interval."""
        lower, upper, tail = stated_interval(checks.positive, lower, upper, mass)

        def excess_width(shape: float) -> float:
            width = _offset_at(shape, tail, upper=True) - _offset_at(shape, tail, upper=False)
            return float(width - np.log(upper) + np.log(lower))

        shape = positive_root(excess_width)
        return cls(shape, cls(shape, 1).isf(tail) / upper)

    def mean(self) -> Floats:
        return self.shape / self.rate

    def var(self) -> Floats:
        return self.mean() / self.rate

    def mode(self) -> Floats:
        return floats(np.maximum(self.shape - 1, 0) / self.rate)

    def to_scipy(self) -> Any:
        return scipy_stats().gamma(self.shape, scale=1 / self.rate)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return rng.standard_gamma(self.shape, size) / self.rate

    def _logpdf(self, x: Floats) -> Floats:
        return _logpdf(self.shape, self.rate, x)

    def _log_tails(self, x: Floats) -> Floats:
        return _log_tails(self.shape, self.rate, np.maximum(x, 0))

    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        return floats(self.mean() * np.exp(_offset_at(self.shape, tail, upper=upper)))

    def _shortest(self, mass: Floats) -> Interval:
        lower, upper = np.exp(_shortest_offsets(self.shape, mass))
        return self.mean() * lower, self.mean() * upper


def _offset(shape: Floats, rate: Floats, x: Floats) -> Floats:
    return log_cross_ratio(x, rate, shape, floats(1))


@elementwise
def _logpdf(shape: Floats, rate: Floats, x: Floats) -> Floats:
    inside = LogGamma(shape).log_density(_offset(shape, rate, x)) - np.log(x)
    edge = special.xlogy(shape - 1, 0) + np.log(rate)
    return floats(np.select([(x > 0) & (x < np.inf), x == 0], [inside, edge], -np.inf))


@elementwise
def _log_tails(shape: Floats, rate: Floats, x: Floats) -> Floats:
    return LogGamma(shape).log_tails(_offset(shape, rate, x))


@elementwise
def _offset_at(shape: Floats, tail: Floats, *, upper: bool) -> Floats:
    return LogGamma(shape).quantile(tail, upper)


@elementwise
def _shortest_offsets(shape: Floats, mass: Floats) -> Floats:
    ends, peaked = np.full((2, len(shape)), -np.inf), shape > 1
    if peaked.any():
        ends[:, peaked] = LogGamma(shape[peaked]).level_cut(1 - mass[peaked])
    ends[1, ~peaked] = LogGamma(shape[~peaked]).quantile(mass[~peaked], upper=False)
    return ends
