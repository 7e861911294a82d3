"""The inverse gamma distribution: belief about a variance."""

from typing import ClassVar

import numpy as np

from pseudocount.distributions.base import Continuous, Numbers
from pseudocount.distributions.gamma import Gamma
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, divide, select


class ReciprocalGamma(Continuous):
    """``1 / x ~ Gamma(shape, rate=scale)``."""

    domains: ClassVar = {"shape": checks.positive, "scale": checks.positive}
    shape: Floats
    scale: Floats

    def __init__(self, shape: Numbers, scale: Numbers) -> None:
        super().__init__(shape, scale)

    def mean(self) -> Floats:
        return divide(self.scale, np.maximum(self.shape - 1, 0), np.inf)

    def var(self) -> Floats:
        return divide(self.mean() ** 2, np.maximum(self.shape - 2, 0), np.inf)

    def mode(self) -> Floats:
        return self.scale / (self.shape + 1)

    def _precision(self) -> Gamma:
        return Gamma(self.shape, self.scale)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return divide(self.scale, rng.standard_gamma(self.shape, size), np.inf)

    def _logpdf(self, x: Floats) -> Floats:
        inside = (x > 0) & (x < np.inf)
        x = select(inside, x, 1)
        return select(inside, self._precision().logpdf(1 / x) - 2 * np.log(x), -np.inf)

    def _log_tails(self, x: Floats) -> Floats:
        return self._precision()._log_tails(divide(1, np.maximum(x, 0), np.inf))[::-1]

    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        return divide(1, self._precision()._quantile(tail, not upper), np.inf)
