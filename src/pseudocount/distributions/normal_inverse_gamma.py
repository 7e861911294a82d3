"""Joint belief about the mean and the variance of normal measurements."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Distribution, scipy_stats
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import Normal, StudentT
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, divide, floats


class NormalInverseGamma(Distribution):
    """``1 / variance ~ Gamma(shape, scale)`` and ``mean ~ Normal(loc, variance / strength)``.

    The argument `mean` is the attribute `loc`. Summaries are pairs: (mean, variance).
    """

    domains: ClassVar = {
        "loc": checks.finite,
        "strength": checks.positive,
        "shape": checks.positive,
        "scale": checks.positive,
    }
    loc: Floats
    strength: Floats
    shape: Floats
    scale: Floats

    def __init__(
        self, mean: ArrayLike, strength: ArrayLike, shape: ArrayLike, scale: ArrayLike
    ) -> None:
        super().__init__(mean, strength, shape, scale)

    def marginal_mean(self) -> StudentT:
        """Belief about the mean alone."""
        return StudentT(2 * self.shape, self.loc, np.sqrt(self.scale / self.shape / self.strength))

    def marginal_precision(self) -> Gamma:
        """Belief about ``1 / variance`` alone."""
        return Gamma(self.shape, self.scale)

    def mean(self) -> tuple[Floats, Floats]:
        """The expected value."""
        return self.marginal_mean().mean(), self._expected_variance()

    def var(self) -> tuple[Floats, Floats]:
        """The variance."""
        spread = divide(self._expected_variance() ** 2, np.maximum(self.shape - 2, 0), np.inf)
        return self.marginal_mean().var(), spread

    def mode(self) -> tuple[Floats, Floats]:
        """The most probable value."""
        return self.marginal_mean().mode(), self.scale / (self.shape + 1.5)

    def logpdf(self, mean: ArrayLike, variance: ArrayLike) -> Floats:
        """The log density."""
        variance = checks.positive("variance", variance)
        given_variance = Normal(self.loc, np.sqrt(variance / self.strength)).logpdf(mean)
        of_variance = self.marginal_precision().logpdf(1 / variance) - 2 * np.log(variance)
        return floats(given_variance + of_variance)

    def to_scipy(self) -> Any:
        """The same distribution, frozen, from `scipy.stats`."""
        return scipy_stats().normal_inverse_gamma(self.loc, self.strength, self.shape, self.scale)

    def _expected_variance(self) -> Floats:
        return divide(self.scale, np.maximum(self.shape - 1, 0), np.inf)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        """The mean and the variance lie along the last axis."""
        variance = divide(self.scale, rng.standard_gamma(self.shape, size), np.inf)
        mean = self.loc + np.sqrt(variance / self.strength) * rng.standard_normal(size)
        return np.stack([mean, variance], axis=-1)
