"""A regression with a normal intercept for each group, and each group's rate at a common mix.

The intercepts' SD τ is half-normal, and is integrated over a grid as a prior's strength 1/τ² is.
At each τ, Laplace's approximation gives a group's linked rate a mode and a variance. Its posterior
is the beta, gamma or normal that has the same two on that scale.
"""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from pseudocount.distributions.normal import Normal
from pseudocount.metrics.families import ConjugateFamily, Family
from pseudocount.numerics.arrays import Floats, floats
from pseudocount.numerics.roots import bracketed_root
from pseudocount.ranking.hierarchy import Strengths
from pseudocount.ranking.mixture import Estimates, PosteriorMixture
from pseudocount.ranking.population import OnGrid, Population
from pseudocount.regression.glm import Laplace, Regression, cumulants

_BINS = 200
"""Of the cases' linked rates, each held at its mean. The error is of the order of a bin²."""
_KNOTS = 201
_NORMAL_SCORES = special.ndtri((np.arange(200) + 0.5) / 200)
_EDGE = 30.0
"""A logit whose rate a float can still tell from 1."""


class CaseMix:
    """The whole table's cases, as an average group would fare with them."""

    def __init__(self, family: Family, linked: Floats, shares: Floats) -> None:
        self._family = family
        bins = ((linked - linked.min()) / (np.ptp(linked) or 1) * _BINS).astype(np.intp)
        totals, moments = np.bincount(bins, shares), np.bincount(bins, shares * linked)
        self._shares, self._linked = totals[totals > 0], moments[totals > 0] / totals[totals > 0]

    def rate(self, intercepts: Floats) -> Floats:
        return floats(
            self._family.inverse_link(np.add.outer(intercepts, self._linked)) @ self._shares
        )

    def linked(self, intercepts: Floats) -> tuple[Floats, Floats]:
        """The link of the `rate` under each intercept, and its slope in the intercept."""
        knots = np.linspace(intercepts.min() - 0.1, intercepts.max() + 0.1, _KNOTS)
        highest = self._family.HIGHEST - np.exp(-_EDGE)
        linked = self._family.link(self.rate(knots).clip(max=highest))
        slopes = np.gradient(linked, knots).clip(1e-3)
        return np.interp(intercepts, knots, linked), np.interp(intercepts, knots, slopes)

    def intercept_for(self, rate: float) -> float:
        def excess(intercept: Floats) -> Floats:
            return floats(self.rate(intercept) - rate)

        ends = self._family.link(rate) - self._linked[[-1, 0]] + [-1, 1]
        return float(bracketed_root(excess, ends[0], ends[1]))


class _AtSpread(NamedTuple):
    """Each group's linked rate at the mix, and last that of a new group."""

    modes: Floats
    variances: Floats
    shrinkage: Floats
    spread: float
    """The SD of the groups' true rates."""


@dataclass(frozen=True)
class AtCaseMix:
    estimates: Estimates
    population: Population
    fit: Laplace
    """At the likeliest `sd` of the intercepts."""
    sd: float


def standardised(
    model: Regression, shares: Floats, start: Laplace, origin: float = 0.0, scale: float = 1.0
) -> AtCaseMix:
    """`shares` are the cases' in the mix. Values were taken from `origin`, in units of `scale`."""
    family, groups, latest = model.family, len(start.intercepts), start

    @functools.cache
    def at(strength: float) -> tuple[float, Laplace]:
        nonlocal latest
        latest = model.fit(np.r_[latest.mode, latest.intercepts], strength)
        return latest.log_evidence - 1 / (2 * strength), latest

    information = model.size @ cumulants(family, model.linked(start))[2]
    strengths = Strengths(at, 1.0, float(information), groups, all_or_nothing=False)
    nodes = sorted(strengths.nodes(groups), reverse=True)
    weights = special.softmax([at(strength)[0] + log_weight for strength, log_weight in nodes])
    best = at(strengths.best)[1]
    # The mix's own columns, weighted as they move its rate.
    sway = shares * cumulants(family, best.mode @ model.x)[2]
    typical = model.x @ sway / sway.sum()

    def summarised(strength: float) -> _AtSpread:
        fit = at(strength)[1]
        mix = CaseMix(family, fit.mode @ model.x, shares)
        modes, slopes = mix.linked(np.r_[fit.intercepts, 0])
        own = np.r_[fit.intercept_variances, 1 / strength]
        shared = fit.variances(typical - np.pad(fit.leanings, ((0, 1), (0, 0))))
        spread = float(mix.rate(_NORMAL_SCORES / np.sqrt(strength)).std())
        variances = (scale * slopes) ** 2 * (own + shared)
        return _AtSpread(origin + scale * modes, variances, own * strength, scale * spread)

    modes, variances, shrinkage, spreads = map(
        np.array, zip(*(summarised(strength) for strength, _ in nodes), strict=True)
    )

    links = (family.link, family.inverse_link) if isinstance(family, ConjugateFamily) else ()

    def estimates(which: slice) -> Estimates:
        each = _matched(family, modes[:, which], variances[:, which])
        mixture = PosteriorMixture(each, weights[:, None], *links)
        return Estimates(weights @ each.mean(), weights @ shrinkage[:, which], mixture)

    spread = OnGrid(spreads[:, None], weights)
    if len(nodes) == 1:
        spread = OnGrid.about(spreads[0], strengths.width / 2)
    population = Population(estimates(slice(groups, None)), spread)
    return AtCaseMix(estimates(slice(groups)), population, best, scale * strengths.best**-0.5)


def _matched(family: Family, mode: Floats, variance: Floats) -> Any:
    """The family's prior whose linked rate has this mode, and this variance by its curvature."""
    if not isinstance(family, ConjugateFamily):
        return Normal(mode, np.sqrt(variance))
    rate = family.inverse_link(mode)
    strength = 1 / (variance * family.variance_function(rate))
    return family.PRIOR(*family.pseudocounts(rate, strength))
