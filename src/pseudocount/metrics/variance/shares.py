"""The dispersion of every category's share in every group, as a ratio of sums over units."""

import numpy as np

from pseudocount.distributions.beta import Beta
from pseudocount.metrics.families import BINOMIAL
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.variance.dispersion import GROUPS_DIFFER, Dispersion
from pseudocount.metrics.variance.replicates import Replicates
from pseudocount.numerics.arrays import Floats, divide


def dispersion_of_shares(totals: Sums, replicates: Replicates, width: int) -> Dispersion:
    """By group and category, from cells that go row by row.

    Units of typical size n have ``φ = 1 + (n − 1) ρ``. The groups share each category's ρ, as far
    as they seem to, so one in which it was never seen takes that of the others.
    """
    by_size = replicates.hits_by_sizes.reshape(-1, width)
    squared_sizes, size = by_size.sum(axis=1), totals.size[::width]
    spare = (divide(squared_sizes, size, 1) - 1).clip(0)[:, None]
    if not np.any(spare > 1e-9):
        return Dispersion(np.ones(by_size.shape), np.full(by_size.shape, np.inf))
    whole = Replicates(replicates.squared_hits, by_size.ravel(), squared_sizes.repeat(width))
    found = whole.dispersions(totals, BINOMIAL)
    own = Dispersion(found.value.reshape(-1, width), found.df.reshape(-1, width))
    variance = BINOMIAL.variance_function(divide(totals.hits, totals.size)).reshape(-1, width)
    likeness = Dispersion(divide(own.value - 1, spare, np.nan).T, own.df.T)
    pooled = likeness.pooled((own.df * variance).T)
    common = Dispersion(1 + spare * np.nan_to_num(pooled.value.T).clip(0), pooled.df.T.clip(1))
    skewness = 2 * np.sqrt(divide(common.value, variance * (spare + 1)))  # at most a gamma's
    shrunk = own.shrunk_towards(common, GROUPS_DIFFER, skewness)
    return Dispersion(shrunk.value.clip(1, spare + 1), shrunk.df)


def dispersed_beta(own: Floats, others: Floats, dispersion: Floats) -> Beta:
    """A Dirichlet's marginal, with counts and pseudocounts alike divided by the dispersion.

    Up to half of an effective count is put back, or a share that was never seen would be sure.
    """
    kept = (1 - 1 / dispersion) / 2
    return Beta(own / dispersion + kept, others / dispersion + kept)
