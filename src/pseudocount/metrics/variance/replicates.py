"""How much more each group's rows vary than independent trials or events would."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from pseudocount.metrics.families import ConjugateFamily
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.variance.dispersion import (
    GROUPS_DIFFER,
    Dispersion,
    effective_df,
    t_inflation,
)
from pseudocount.models.stats import Stats, Tally
from pseudocount.numerics.arrays import Floats, Mask, divide

REPLICATES = "replicates"


@dataclass(frozen=True, eq=False, repr=False)
class Replicates(Stats):
    """Sums over a group's rows, each of which has so many hits in a size."""

    squared_hits: Floats
    hits_by_sizes: Floats
    squared_sizes: Floats

    @classmethod
    def of_rows(cls, rows: Sums) -> Self:
        return cls(rows.hits**2, rows.hits * rows.size, rows.size**2)

    def total(self, tally: Tally) -> Self:
        return type(self)(*map(tally.sum, vars(self).values()))

    def weight(self) -> Floats:
        return self.squared_sizes

    def impossible(self) -> Mask:
        return np.asarray(np.minimum(self.squared_hits, self.squared_sizes) < 0)

    def dispersions(self, totals: Sums, family: ConjugateFamily) -> Dispersion:
        """Each group's own: its rows' variance about its rate, over the family's."""
        rate, size = divide(totals.hits, totals.size), totals.size
        squares = self.squared_hits - 2 * rate * self.hits_by_sizes + rate**2 * self.squared_sizes
        modelled = family.variance_function(rate) * divide(size**2, size + family.QUADRATIC_TERM)
        df = effective_df(size, self.squared_sizes) * (modelled > 0)
        return Dispersion(divide(squares.clip(0) * (df + 1), df * modelled, np.nan), df)


@dataclass(frozen=True)
class RowDispersion:
    usual: float
    """The one that an answer states."""
    of_groups: Floats | None = None
    """What each group's counts are divided by. None if they all stay as they are."""


def dispersion_of_rows(
    totals: Sums, replicates: Replicates, family: ConjugateFamily, tail: float
) -> RowDispersion:
    """`tail` is the probability beyond each end of an interval."""
    row_size = divide(replicates.squared_sizes, totals.size, 1)
    # A row varies most when its trials all fall alike, so rows of one trial have no dispersion.
    most = np.maximum(row_size, 1) if np.isfinite(family.HIGHEST) else np.inf
    if np.all(row_size >= totals.size) or np.all(most == 1):
        return RowDispersion(1.0)
    own = replicates.dispersions(totals, family)
    # Halfway to the pooled rate, since at its own a group that is low by chance would seem steady.
    rate = (divide(totals.hits, totals.size) + totals.hits.sum() / totals.size.sum()) / 2
    expected = family.variance_function(rate) * (row_size + family.QUADRATIC_TERM).clip(0)
    skewness = 2 * np.sqrt(divide(max(own.median(), 1), expected))  # at most a gamma's
    relative = Dispersion(own.value / by_law(own.pooled(own.df), own, expected), own.df)
    typical = Dispersion(own.value, own.df * relative.ordinariness(skewness))
    common = typical.pooled(typical.df).against_independence(None, least=0)
    usual = float(common.value[0].clip(1, np.max(most)))
    modelled = Dispersion(
        np.minimum(common.value, 1) * by_law(common, typical, expected), common.df
    )
    found = own.shrunk_towards(modelled, GROUPS_DIFFER * (1 - 1 / usual), skewness)
    return RowDispersion(usual, (found.value * t_inflation(found.df, tail)).clip(1, most))


def by_law(common: Dispersion, own: Dispersion, expected: Floats) -> Floats:
    """Each group's dispersion, averaged by likelihood over two laws that agree on the `common` one.

    Hits that come in bursts add the same to every group. A rate that varies from row to row adds
    in proportion to the variance that is `expected` of a row.
    """
    excess = max(np.nan_to_num(common.value[0]) - 1, 0)
    shares = divide(expected * own.df.sum(), own.df @ expected, 1)
    laws = 1 + excess * np.array([np.ones(len(expected)), shares])
    log_likelihoods = -(np.log(laws) + np.nan_to_num(own.value) / laws) @ own.df / 2
    return np.asarray(special.softmax(log_likelihoods) @ laws)
