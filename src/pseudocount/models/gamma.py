"""Gamma values of known shape, with a gamma prior on their rate."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.beta_prime import BetaPrime
from pseudocount.distributions.gamma import Gamma
from pseudocount.models.base import column
from pseudocount.models.gamma_rate import GammaRateModel
from pseudocount.models.summed import Summed
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats


class GammaModel(GammaRateModel):
    """A rate, learned from a column of positive ``values`` whose `shape` is known.

    >>> GammaModel(Gamma(shape=1, rate=1), shape=3).update(values=[2, 0.5]).posterior
    Gamma(shape=7, rate=3.5)
    """

    kind, known = "gamma", ("shape", checks.positive)
    shape: float

    def __init__(self, prior: Gamma, shape: float) -> None:
        super().__init__(prior, shape)

    def _rows(self, *, values: ArrayLike) -> Summed:
        values = column(checks.positive, "values", values)
        return Summed.each(values, (self.shape - 1) * np.log(values) - special.gammaln(self.shape))

    def _seen(self) -> Floats:
        return self.shape * self.stats.count

    def predictive(self) -> BetaPrime:
        """The next value."""
        return self._labelled(BetaPrime(self.shape, *self.posterior.parameters.values()))
