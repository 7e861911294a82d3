"""What every way of shrinking gives, and the learning of a prior that those for counts share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pseudocount.errors import InputError, warn
from pseudocount.metrics import priors
from pseudocount.metrics.priors import LEARNED, Prior, PriorChoice
from pseudocount.numerics.arrays import Floats, Indices
from pseudocount.ranking.hierarchy import Hierarchy
from pseudocount.ranking.mixture import Estimates, averaged
from pseudocount.ranking.nested import NestedHierarchy
from pseudocount.ranking.pools import Pool
from pseudocount.ranking.population import Population

LEAST_GROUPS = 3
"""Fewer groups than this say too little about their spread to learn a prior from."""

REMARKS = {
    "auto": "learned from the groups; the estimates allow for uncertainty in this prior",
    "bda": "the most probable given the groups; the estimates allow for uncertainty in this prior",
    "evidence": "which has the greatest evidence",
}


@dataclass(frozen=True)
class Asked:
    """What the user has settled about the model."""

    prior: PriorChoice
    independent: bool = False
    tail: float = 0.025
    """The probability beyond each end of an interval."""
    kind: Indices | None = None
    """Each group's category under `within`, numbered from 0."""

    def method(self, sizes: Floats, default: str) -> str:
        groups = np.count_nonzero(sizes)
        method = priors.method_of(self.prior, "auto" if groups >= LEAST_GROUPS else default)
        if self.kind is not None and (method != "auto" or groups < LEAST_GROUPS):
            raise InputError(
                f"`within=` learns the priors, so it needs {LEAST_GROUPS} groups or more, and "
                "`prior=auto`."
            )
        if method in LEARNED and groups < LEAST_GROUPS:
            warn(f"Learning a prior takes {LEAST_GROUPS} groups or more. Using `prior={default}`.")
            return default
        return method


@dataclass(frozen=True)
class Fit:
    """Estimates for the different entries, and which of those each of the cells is."""

    prior: Prior
    estimates: Estimates
    entry: Indices
    prior_mean: Floats | None = None
    population: Population | None = None
    """If the prior was learned."""
    kinds: Estimates | None = None
    """Of a new group in each category of `within`."""
    dispersion: float | None = None
    dispersions: Floats | None = None
    """What each cell's counts were divided by, if any were."""
    likelihood: str | None = None
    """For values."""


@dataclass(frozen=True)
class Learned:
    estimates: Estimates
    population: Population
    pseudocounts: tuple[float, float]
    """Of the one prior that stands for all those that were averaged."""
    kinds: Estimates | None = None

    def fit(self, prior: Prior, entry: Indices, **more: Any) -> Fit:
        return Fit(
            prior, self.estimates, entry, population=self.population, kinds=self.kinds, **more
        )


def learn(
    counts: Pool,
    kind: Indices | None = None,
    bda: bool = False,
    sd_of: Callable[[Floats, Any], Floats] | None = None,
) -> Learned:
    """The estimates, averaged over the priors that the counts allow."""
    family = counts.family
    if kind is None:
        hierarchy = Hierarchy(counts, bda=bda)
        slices = list(hierarchy.slices())
        estimates = averaged(counts, slices)
        linked, strength = hierarchy.stated(estimates.shrinkage)
        first, second = family.pseudocounts(family.inverse_link(linked), strength)
        population = Population.of_counts(counts, slices, hierarchy.strengths.width, sd_of)
        return Learned(estimates, population, (float(first), float(second)))
    nested = NestedHierarchy(counts, kind)
    estimates = averaged(counts, nested.slices())
    first, second = family.pseudocounts(counts.pooled, nested.strengths.best)
    return Learned(
        estimates,
        Population.of_counts(counts, nested.slices(np.array([-1])), nested.strengths.width, sd_of),
        (float(first), float(second)),
        averaged(counts.unseen(kind.max() + 1), nested.slices(np.arange(kind.max() + 1))),
    )
