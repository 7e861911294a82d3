"""Belief about where uniform values end, and about the next of them."""

from typing import Any, ClassVar

import numpy as np

from pseudocount.distributions.base import Continuous, Interval, Numbers, scipy_stats
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, divide, floats, select
from pseudocount.numerics.special import log_complement


class _PowerTail(Continuous):
    domains: ClassVar = {"shape": checks.positive, "scale": checks.positive}
    shape: Floats
    scale: Floats

    def __init__(self, shape: Numbers, scale: Numbers) -> None:
        super().__init__(shape, scale)

    def _beyond(self, x: Floats) -> Floats:
        """``log(x / scale)``, and 0 below the scale."""
        return floats(np.log1p(np.maximum(x - self.scale, 0) / self.scale))

    def _power(self, order: int) -> Floats:
        """That moment of the Pareto distribution."""
        return divide(self.shape * self.scale**order, np.maximum(self.shape - order, 0), np.inf)

    def _shortest(self, mass: Floats) -> Interval:
        return self.ppf(0 * mass), self.ppf(mass)


class Pareto(_PowerTail):
    """``P(X > x) = (scale / x)^shape`` from `scale` up."""

    def mean(self) -> Floats:
        return self._power(1)

    def var(self) -> Floats:
        return divide(self.mean() ** 2 / self.shape, np.maximum(self.shape - 2, 0), np.inf)

    def mode(self) -> Floats:
        return self.scale + np.zeros(self.batch_shape)

    def to_scipy(self) -> Any:
        return scipy_stats().pareto(self.shape, scale=self.scale)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return self.scale * (1 + rng.pareto(self.shape, size))

    def _logpdf(self, x: Floats) -> Floats:
        inside = np.log(self.shape / self.scale) - (self.shape + 1) * self._beyond(x)
        return select(x < self.scale, -np.inf, inside)

    def _log_tails(self, x: Floats) -> Floats:
        above = -self.shape * self._beyond(x)
        return np.stack([log_complement(above), above])

    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            above = np.log(tail) if upper else np.log1p(-tail)
            return floats(self.scale * np.exp(-above / self.shape))


class UniformPareto(_PowerTail):
    """A value that is uniform from 0 to an end drawn from Pareto(shape, scale)."""

    def mean(self) -> Floats:
        return self._power(1) / 2

    def var(self) -> Floats:
        return self._power(2) / 3 - select(self.shape > 2, self.mean(), 0) ** 2

    def mode(self) -> Floats:
        """The middle of the stretch that is flat."""
        return self.scale / 2 + np.zeros(self.batch_shape)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return self.scale * (1 + rng.pareto(self.shape, size)) * rng.random(size)

    def _logpdf(self, x: Floats) -> Floats:
        flat = -np.log1p(1 / self.shape) - np.log(self.scale)
        return select(x < 0, -np.inf, flat - (self.shape + 1) * self._beyond(x))

    def _log_tails(self, x: Floats) -> Floats:
        far = -np.log1p(self.shape) - self.shape * self._beyond(x)
        with np.errstate(divide="ignore"):
            near = np.log(np.clip(x / self.scale, 0, 1)) - np.log1p(1 / self.shape)
        return select(x < self.scale, [near, log_complement(near)], [log_complement(far), far])

    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        below, above = (1 - tail, tail) if upper else (tail, 1 - tail)
        with np.errstate(divide="ignore", over="ignore"):
            far = (above * (self.shape + 1)) ** (-1 / self.shape)
        return self.scale * select(far > 1, far, below * (1 + 1 / self.shape))
