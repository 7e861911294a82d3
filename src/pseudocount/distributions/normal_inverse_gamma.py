"""Joint belief about the mean and the variance of normal measurements."""

from typing import Any, ClassVar

import numpy as np

from pseudocount.distributions.base import Distribution, Numbers, scipy_stats
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.labels import matched
from pseudocount.distributions.normal import Normal, StudentT
from pseudocount.distributions.reciprocal_gamma import ReciprocalGamma
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats


class NormalInverseGamma(Distribution):
    """Belief about the mean and the variance of normal measurements.

    ``1 / variance ~ Gamma(shape, scale)`` and ``mean ~ Normal(loc, variance / strength)``.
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

    def __init__(self, mean: Numbers, strength: Numbers, shape: Numbers, scale: Numbers) -> None:
        super().__init__(mean, strength, shape, scale)

    def marginal_mean(self) -> StudentT:
        """Belief about the mean alone."""
        spread = np.sqrt(self.scale / self.shape / self.strength)
        return StudentT(2 * self.shape, self.loc, spread)._labelled(*self.labels)

    def marginal_precision(self) -> Gamma:
        """Belief about ``1 / variance`` alone."""
        return Gamma(self.shape, self.scale)._labelled(*self.labels)

    def mean(self) -> tuple[Floats, Floats]:
        """The expected value."""
        return self.marginal_mean().mean(), self._variance().mean()

    def var(self) -> tuple[Floats, Floats]:
        """The variance."""
        return self.marginal_mean().var(), self._variance().var()

    def mode(self) -> tuple[Floats, Floats]:
        """The most probable value."""
        return self.marginal_mean().mode(), self.scale / (self.shape + 1.5)

    def logpdf(self, mean: Numbers, variance: Numbers) -> Floats:
        """The log density."""
        mean = matched("mean", mean, *self._axes())
        variance = checks.positive("variance", matched("variance", variance, *self._axes()))
        given_variance = Normal(self.loc, np.sqrt(variance / self.strength)).logpdf(mean)
        return floats(given_variance + self._variance().logpdf(variance))

    def to_scipy(self) -> Any:
        """The same distribution, frozen, from `scipy.stats`."""
        return scipy_stats().normal_inverse_gamma(self.loc, self.strength, self.shape, self.scale)

    def _variance(self) -> ReciprocalGamma:
        return ReciprocalGamma(self.shape, self.scale)

    def _quantities(self) -> dict[str, Any]:
        variance = ReciprocalGamma(np.broadcast_to(self.shape, self.batch_shape), self.scale)
        return {"mean": self.marginal_mean(), "variance": variance}

    def _by_quantity(self, draws: Floats) -> Floats:
        return draws

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        """The mean and the variance lie along the last axis."""
        variance = self._variance()._draw(rng, size)
        mean = self.loc + np.sqrt(variance / self.strength) * rng.standard_normal(size)
        return np.stack([mean, variance], axis=-1)
