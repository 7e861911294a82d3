"""How much more rows vary about a regression than its family allows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pseudocount.metrics.families import BINOMIAL, Family
from pseudocount.metrics.variance.dispersion import Dispersion
from pseudocount.metrics.variance.replicates import by_law
from pseudocount.numerics.arrays import Floats, Indices, divide
from pseudocount.regression.glm import cumulants


@dataclass(frozen=True)
class CountResiduals:
    """Of rows or units, with the cumulants that the family gives them."""

    value: Floats
    variance: Floats
    third_cumulant: Floats
    most: Floats
    """The dispersion of trials that all fall alike, which none can pass."""
    copies: Floats

    @classmethod
    def of(cls, family: Family, linked: Floats, hits: Floats, size: Floats, copies: Floats) -> Self:
        _, rate, variance = cumulants(family, linked)
        growth = np.isfinite(family.LOWEST) + 2 * family.QUADRATIC_TERM * rate
        most = size if family is BINOMIAL else np.full(len(size), np.inf)
        return cls(hits - size * rate, size * variance, size * variance * growth, most, copies)

    def by_unit(self, unit: Indices) -> Self:
        parts = self.value, self.variance, self.third_cumulant, self.most
        sums = [np.asarray(np.bincount(unit, each * self.copies), np.float64) for each in parts]
        return type(self)(sums[0], sums[1], sums[2], sums[3], np.ones(len(sums[0])))

    def dispersions(
        self, spare: Floats | float, tail: float, usually: Floats | None = None
    ) -> tuple[float, Floats]:
        """The usual one, and each row's with its `t_inflation` at this `tail`.

        A dispersion may grow with a row's variance, which is `usually` so much.
        `spare` is the share of a row's variance that the fit leaves: 1 less its leverage. Pearson's
        statistic has Farrington's (1996) correction, or each rare event would pass for dispersion::

            X² = Σ (r² − r κ₃ / V) / V
        """
        counted = self.copies * (self.most > 1)
        dfs = counted * spare
        if (df := dfs.sum(keepdims=True)) < 0.5:
            return 1.0, np.ones(len(counted))
        squares = self.value**2 / self.variance
        corrected = squares - self.value * self.third_cumulant / self.variance**2
        measured = Dispersion(max(corrected @ counted, 0) / df, df)
        usual, inflated = (measured.against_independence(each) for each in (None, tail))
        own = Dispersion(divide(squares, spare), dfs)
        growing = (self.variance if usually is None else usually) * (1 - 1 / self.most)
        each = by_law(usual, own, growing) * inflated.value / max(usual.value[0], 1)
        return float(usual.value[0].clip(1, self.most.max())), each.clip(1, self.most.clip(1))
