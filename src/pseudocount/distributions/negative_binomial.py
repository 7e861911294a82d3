"""Events in some exposure, when their rate is uncertain."""

from typing import Any, ClassVar

import numpy as np

from pseudocount.distributions.base import Numbers, scipy_stats
from pseudocount.distributions.count_family import BetaTailedFamily, incomplete_beta
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Ints, elementwise, floats
from pseudocount.numerics.counts import log_gamma_poisson
from pseudocount.numerics.exact import log_cross_ratio
from pseudocount.numerics.log_concave import LogitBeta


class NegativeBinomial(BetaTailedFamily):
    """A Poisson count over `exposure`, at a rate drawn from Gamma(shape, rate).

    SciPy's n and p are ``shape`` and ``rate / (rate + exposure)``.

    >>> events = NegativeBinomial(shape=2, rate=1, exposure=10)
    >>> float(events.mean()), float(events.var())
    (20.0, 220.0)
    """

    domains: ClassVar = {
        "shape": checks.positive,
        "rate": checks.positive,
        "exposure": checks.nonnegative,
    }
    shape: Floats
    rate: Floats
    exposure: Floats

    def __init__(self, shape: Numbers, rate: Numbers, exposure: Numbers = 1.0) -> None:
        super().__init__(shape, rate, exposure)

    def mean(self) -> Floats:
        return self.shape * self.exposure / self.rate

    def var(self) -> Floats:
        return self.mean() * (1 + self.exposure / self.rate)

    def mode(self) -> Floats:
        return floats(np.floor(np.maximum(self.shape - 1, 0) * self.exposure / self.rate))

    def to_scipy(self) -> Any:
        return scipy_stats().nbinom(self.shape, self.rate / (self.rate + self.exposure))

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Ints:
        return rng.poisson(rng.standard_gamma(self.shape, size) * self.exposure / self.rate)

    def _largest(self) -> Floats:
        return floats(np.inf)

    def _logpmf(self, k: Floats) -> Floats:
        return log_gamma_poisson(k, self.exposure, self.shape, self.rate)

    def _quick_cdf(self, k: Floats) -> Floats:
        """From the smaller of p and 1 - p, since the larger has lost digits."""
        mirrored = self.exposure < self.rate
        a, b = np.where(mirrored, k + 1, self.shape), np.where(mirrored, self.shape, k + 1)
        x = np.minimum(self.rate, self.exposure) / (self.rate + self.exposure)
        area = incomplete_beta(a, b, x)
        return np.where(mirrored, 1 - area, area)

    def _inner_log_tails(self, k: Floats) -> Floats:
        return _log_tails(k, self.exposure, self.shape, self.rate)


@elementwise
def _log_tails(k: Floats, exposure: Floats, shape: Floats, rate: Floats) -> Floats:
    return LogitBeta(shape, k + 1).log_tails(log_cross_ratio(rate, k + 1, exposure, shape))
