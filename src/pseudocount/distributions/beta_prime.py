"""The next gamma value, when its rate is uncertain."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from pseudocount.distributions.base import Continuous, Numbers, scipy_stats
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, divide, elementwise, floats
from pseudocount.numerics.log_concave import LogitBeta
from pseudocount.numerics.special import log_rising


class BetaPrime(Continuous):
    """``x / (x + scale) ~ Beta(a, b)``."""

    domains: ClassVar = dict.fromkeys(["a", "b", "scale"], checks.positive)
    a: Floats
    b: Floats
    scale: Floats

    def __init__(self, a: Numbers, b: Numbers, scale: Numbers = 1.0) -> None:
        super().__init__(a, b, scale)

    def mean(self) -> Floats:
        return divide(self.scale * self.a, np.maximum(self.b - 1, 0), np.inf)

    def var(self) -> Floats:
        return self.mean() ** 2 * divide(
            1 + (self.b - 1) / self.a, np.maximum(self.b - 2, 0), np.inf
        )

    def mode(self) -> Floats:
        return floats(self.scale * np.maximum(self.a - 1, 0) / (self.b + 1))

    def to_scipy(self) -> Any:
        return scipy_stats().betaprime(self.a, self.b, scale=self.scale)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        top, bottom = rng.standard_gamma(self.a, size), rng.standard_gamma(self.b, size)
        return self.scale * divide(top, bottom, np.inf)

    def _logpdf(self, x: Floats) -> Floats:
        return _logpdf(self.a, self.b, x / self.scale) - np.log(self.scale)

    def _log_tails(self, x: Floats) -> Floats:
        return _log_tails(self.a, self.b, np.maximum(x, 0) / self.scale)

    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        return self.scale * _quantile(self.a, self.b, tail, upper=upper)


@elementwise
def _logpdf(a: Floats, b: Floats, x: Floats) -> Floats:
    inside = LogitBeta(a, b).log_density(np.log(x * b / a)) - np.log(x)
    edge = special.xlogy(a - 1, 0) + log_rising(b, a) - special.gammaln(a)
    return floats(np.select([(x > 0) & (x < np.inf), x == 0], [inside, edge], -np.inf))


@elementwise
def _log_tails(a: Floats, b: Floats, x: Floats) -> Floats:
    return LogitBeta(a, b).log_tails(np.log(x * b / a))


@elementwise
def _quantile(a: Floats, b: Floats, tail: Floats, *, upper: bool) -> Floats:
    return floats(a / b * np.exp(LogitBeta(a, b).quantile(tail, upper)))
