"""What a series is a series of: its noise, and a conjugate prior for the level of a segment.

A period is a value with a weight: its trials, exposure or count, over its dispersion.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import betaln, gammaln, xlogy

from pseudocount.distributions.base import Continuous
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import Normal
from pseudocount.numerics.arrays import Floats


class Scale(ABC):
    """The prior is worth `strength` at the level `centre`. `sums` are of weight × value."""

    FAMILY: type[Continuous]
    FORM: str
    centre: float
    strength: float

    def mean(self, sums: Any, weights: Any) -> Floats:
        return np.asarray((self.strength * self.centre + sums) / (self.strength + weights))

    def posterior(self, sums: Any, weights: Any) -> Continuous:
        return self.FAMILY(*self._parameters(sums, weights))

    @abstractmethod
    def _parameters(self, sums: Any, weights: Any) -> tuple[Any, Any]: ...

    @abstractmethod
    def log_evidence(self, sums: Floats, weights: Floats) -> Floats:
        """Of a segment, but for a factor that is the same however the series is cut."""

    @staticmethod
    @abstractmethod
    def log_likelihood(values: Floats, levels: Any) -> Floats:
        """Of one unit of weight, but for that factor."""

    @staticmethod
    @abstractmethod
    def steadied(values: Any) -> Floats:
        """On the scale where one unit of weight has a variance of 1 at every level."""

    @staticmethod
    def variance(levels: Floats) -> Floats:
        """Of one unit of weight."""
        return np.ones_like(levels)

    @classmethod
    def deviance(cls, values: Floats, levels: Any) -> Floats:
        return np.asarray(
            2 * (cls.log_likelihood(values, values) - cls.log_likelihood(values, levels))
        )


class Chances(Scale):
    FAMILY, FORM = Beta, "Beta({}, {})"

    def __init__(self, centre: float, spread: float) -> None:
        self.centre = centre
        self.strength = max(centre * (1 - centre) / spread**2, 1 / min(centre, 1 - centre))

    def _parameters(self, sums: Any, weights: Any) -> tuple[Any, Any]:
        failures = np.maximum(weights - sums, 0)
        return self.strength * self.centre + sums, self.strength * (1 - self.centre) + failures

    def log_evidence(self, sums: Floats, weights: Floats) -> Floats:
        a, b = self._parameters(sums, weights)
        return np.asarray(
            gammaln(a) + gammaln(b) - gammaln(a + b) - betaln(*self._parameters(0, 0))
        )

    @staticmethod
    def log_likelihood(values: Floats, levels: Any) -> Floats:
        return np.asarray(xlogy(values, levels) + xlogy(1 - values, 1 - levels))

    @staticmethod
    def steadied(values: Any) -> Floats:
        return np.asarray(2 * np.arcsin(np.sqrt(values)))

    @staticmethod
    def variance(levels: Floats) -> Floats:
        return levels * (1 - levels)


class Intensities(Scale):
    FAMILY, FORM = Gamma, "Gamma(shape {}, rate {})"

    def __init__(self, centre: float, spread: float) -> None:
        self.centre, self.strength = centre, max(centre / spread**2, 1 / centre)

    def _parameters(self, sums: Any, weights: Any) -> tuple[Any, Any]:
        return self.strength * self.centre + sums, self.strength + weights

    def log_evidence(self, sums: Floats, weights: Floats) -> Floats:
        before, after = (
            gammaln(a) - a * np.log(b)
            for a, b in (self._parameters(0, 0), self._parameters(sums, weights))
        )
        return np.asarray(after - before)

    @staticmethod
    def log_likelihood(values: Floats, levels: Any) -> Floats:
        return np.asarray(xlogy(values, levels) - levels)

    @staticmethod
    def steadied(values: Any) -> Floats:
        return np.asarray(2 * np.sqrt(values))

    @staticmethod
    def variance(levels: Floats) -> Floats:
        return levels


class Levels(Scale):
    """For values that are measured from their median."""

    FAMILY, FORM = Normal, "Normal(mean {}, sd {})"

    def __init__(self, centre: float, spread: float) -> None:
        self.centre, self.strength = centre, spread**-2

    def _parameters(self, sums: Any, weights: Any) -> tuple[Any, Any]:
        return self.mean(sums, weights), (self.strength + weights) ** -0.5

    def log_evidence(self, sums: Floats, weights: Floats) -> Floats:
        gain = (self.strength + weights) * self.mean(
            sums, weights
        ) ** 2 - self.strength * self.centre**2
        return np.asarray((gain - np.log1p(weights / self.strength)) / 2)

    @staticmethod
    def log_likelihood(values: Floats, levels: Any) -> Floats:
        return np.asarray(values * levels - levels**2 / 2)

    @classmethod
    def deviance(cls, values: Floats, levels: Any) -> Floats:
        return np.asarray((values - levels) ** 2)

    @staticmethod
    def steadied(values: Any) -> Floats:
        return np.asarray(values)
