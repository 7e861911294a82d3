"""Measurements of known mean, with a gamma prior on their precision."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import StudentT
from pseudocount.models.base import column
from pseudocount.models.gamma_rate import GammaRateModel
from pseudocount.models.summed import Summed
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats
from pseudocount.numerics.special import LOG_2PI


class NormalPrecisionModel(GammaRateModel):
    """``1 / variance``, learned from a column of ``values`` whose `mean` is known.

    >>> NormalPrecisionModel(Gamma(shape=1, rate=1), mean=10).update(values=[8, 11]).posterior
    Gamma(shape=2, rate=3.5)
    """

    kind, known = "normal-precision", ("mean", checks.finite)
    parameter = "precision"
    mean: float

    def __init__(self, prior: Gamma, mean: float) -> None:
        super().__init__(prior, mean)

    def _rows(self, *, values: ArrayLike) -> Summed:
        gaps = column(checks.finite, "values", values) - self.mean
        with np.errstate(over="ignore"):
            return Summed.each(gaps**2 / 2, np.full_like(gaps, -LOG_2PI / 2))

    def _seen(self) -> Floats:
        return self.stats.count / 2

    def predictive(self) -> StudentT:
        """The next measurement."""
        shape, rate = self.posterior.parameters.values()
        return self._labelled(StudentT(2 * shape, self.mean, np.sqrt(rate / shape)))
