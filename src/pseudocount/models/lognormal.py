"""Positive values whose logarithms are normal."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.exponentiated import LogStudentT
from pseudocount.models.base import column
from pseudocount.models.moments import Moments
from pseudocount.models.normal import NormalModel
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats


class LognormalModel(NormalModel):
    """The mean and the variance of the logarithms of a column of ``values``.

    >>> from pseudocount import NormalInverseGamma
    >>> LognormalModel(NormalInverseGamma(0, 1, 2, 2)).update(values=np.exp([3, 4, 5])).posterior
    NormalInverseGamma(mean=3, strength=4, shape=3.5, scale=9)
    """

    kind = "lognormal"

    def _rows(self, *, values: ArrayLike) -> Moments:
        return Moments.each(np.log(column(checks.positive, "values", values)))

    def predictive(self) -> LogStudentT:  # type: ignore[override]
        """The next value."""
        return self._labelled(LogStudentT(*super().predictive().parameters.values()))

    def log_evidence(self) -> Floats:
        """The log joint density of the values themselves."""
        return super().log_evidence() - self.stats.count * self.stats.mean
