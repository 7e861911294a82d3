"""Values with a power-law tail, with a gamma prior on its index."""

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.exponentiated import LogLomax
from pseudocount.distributions.gamma import Gamma
from pseudocount.models.base import column
from pseudocount.models.gamma_rate import GammaRateModel
from pseudocount.models.summed import Summed
from pseudocount.numerics import checks


class ParetoModel(GammaRateModel):
    """The index α of ``P(X > x) = (minimum / x)^α``, learned from a column of ``values``.

    >>> ParetoModel(Gamma(shape=1, rate=1), minimum=10).update(values=[10, 10 * np.e]).posterior
    Gamma(shape=3, rate=2)
    """

    kind, known = "pareto", ("minimum", checks.positive)
    parameter = "tail index"
    minimum: float

    def __init__(self, prior: Gamma, minimum: float) -> None:
        super().__init__(prior, minimum)

    def _rows(self, *, values: ArrayLike) -> Summed:
        values = column(checks.positive, "values", values)
        fault = f"values{{row}}: {{}} is below the minimum, {self.minimum:g}."
        checks.refuse(values < self.minimum, fault, values)
        return Summed.each(np.log1p((values - self.minimum) / self.minimum), -np.log(values))

    def predictive(self) -> LogLomax:
        """The next value."""
        return self._labelled(LogLomax(self.posterior.shape, self.posterior.rate, self.minimum))
