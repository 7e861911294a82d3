"""The Lomax distribution: the next waiting time when the rate is uncertain."""

from typing import Any, ClassVar

import numpy as np

from pseudocount.distributions.base import Continuous, Interval, Numbers, scipy_stats
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, divide, floats, select
from pseudocount.numerics.special import log_complement


class Lomax(Continuous):
    """``P(X > x) = (1 + x / scale)^(-shape)``. The mean is infinite unless shape is above 1."""

    domains: ClassVar = {"shape": checks.positive, "scale": checks.positive}
    shape: Floats
    scale: Floats

    def __init__(self, shape: Numbers, scale: Numbers) -> None:
        super().__init__(shape, scale)

    def mean(self) -> Floats:
        return divide(self.scale, np.maximum(self.shape - 1, 0), np.inf)

    def var(self) -> Floats:
        return divide(self.mean() ** 2 * self.shape, np.maximum(self.shape - 2, 0), np.inf)

    def mode(self) -> Floats:
        return floats(np.zeros(self.batch_shape))

    def to_scipy(self) -> Any:
        return scipy_stats().lomax(self.shape, scale=self.scale)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return self.scale * rng.pareto(self.shape, size)

    def _logpdf(self, x: Floats) -> Floats:
        log_hazard = np.log(self.shape) - np.log(self.scale + np.abs(x))
        return select(x < 0, -np.inf, log_hazard + self.logsf(x))

    def _log_tails(self, x: Floats) -> Floats:
        above = -self.shape * np.log1p(np.maximum(x, 0) / self.scale)
        return np.stack([log_complement(above), above])

    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            above = np.log(tail) if upper else np.log1p(-tail)
            return floats(self.scale * np.expm1(-above / self.shape))

    def _shortest(self, mass: Floats) -> Interval:
        upper = self.ppf(mass)
        return floats(np.zeros_like(upper)), upper
