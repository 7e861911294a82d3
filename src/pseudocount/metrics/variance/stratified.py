"""An arm's sums over strata, from which its estimate and the variance of that follow."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from pseudocount.metrics.variance.dispersion import Dispersion
from pseudocount.numerics.arrays import Floats, divide


class ByLookAndArm:
    """A dataclass of arrays of one shape, which are indexed together."""

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(each[index] for each in vars(self).values()))


@dataclass(frozen=True)
class StratifiedSums(ByLookAndArm):
    """Sums over cells, by look and arm.

    A cell is one arm in one stratum. Its values count with a weight, and so its variances with the
    square of that. A cell has replicates if it has several rows.
    """

    total: Floats
    size: Floats
    weighted_exposure: Floats
    """The trials, exposure or rows that variance grows with."""
    model_variance: Floats
    """Of the total, at a dispersion of 1."""
    replicated_model_variance: Floats
    """The part of that from cells with replicates."""
    observed_variance: Floats
    """What the rows of those cells show in its place."""
    df: Floats
    strata: Floats
    squared_differences: Floats
    """Σ w² d², where a stratum of weight w has a difference d from the control."""
    differences: Floats
    """Σ w² d."""
    squared_weights: Floats
    """Σ w²."""

    @property
    def mean(self) -> Floats:
        return divide(self.total, self.size, np.nan)


class Contrast(NamedTuple):
    """Each arm's sums, and the control's over the strata in which that arm met it."""

    arm: StratifiedSums
    control: StratifiedSums

    def between_strata(self, control: int) -> Dispersion:
        """From how the difference varies between strata, for cells that are one row each."""
        arm, difference = self.arm, self.arm.mean - self.control.mean
        squares = (
            arm.squared_differences
            - 2 * difference * arm.differences
            + difference**2 * arm.squared_weights
        ).clip(0)
        effective_strata = divide(arm.size**2, arm.squared_weights)
        df = np.where(arm.strata > 1, (effective_strata - 1).clip(0), 0)
        df[:, control] = 0
        expected = arm.model_variance + self.control.model_variance
        return Dispersion(divide(squares * divide(df + 1, df), expected, np.nan), df).pooled(df)
