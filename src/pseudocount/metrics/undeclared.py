"""A column whose kind was not declared, such as a guardrail's. It follows from the cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pseudocount.io.batch import Batch
from pseudocount.metrics import cells
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.co_moments import ONE, VALUE, CoMoments, Observations
from pseudocount.metrics.conversions import Trials
from pseudocount.metrics.means import Means


@dataclass(frozen=True)
class ValuesOrOutcomes(Means):
    """A column of numbers, or of yes and no."""

    def observations(self, batch: Batch) -> Observations:
        weights = cells.whole_counts(batch, self.count) if self.count else None
        return Observations(cells.numbers_or_outcomes(batch, self.value), weights=weights)

    def inferred_from(self, observed: CoMoments) -> Estimand[Any]:
        """Values from 0 to 1 whose squares have the same sum are all 0 or 1: an outcome."""
        sums = observed.raw()[:, ONE, VALUE]
        bounded = observed.origin[:, VALUE].min() >= 0 and observed.highest.max() <= 1
        if bounded and np.array_equal(sums[:, ONE], sums[:, VALUE]):
            return Trials(self.value)
        return self
