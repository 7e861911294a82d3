"""From totals and a choice of prior to every group's posterior.

Groups with equal counts have equal posteriors, so the work is done once for each different one.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pseudocount.analysis import priors
from pseudocount.analysis.columns import Columns, Kind
from pseudocount.analysis.families import Counts, Events, Successes
from pseudocount.analysis.hierarchy import Hierarchy
from pseudocount.analysis.mixture import Estimates, averaged, under_one_prior
from pseudocount.analysis.priors import LEARNED, Prior, PriorChoice
from pseudocount.analysis.shares import SharesHierarchy
from pseudocount.analysis.totals import Totals
from pseudocount.analysis.wording import number
from pseudocount.distributions.dirichlet import Dirichlet
from pseudocount.errors import InputError, PseudocountWarning, warn
from pseudocount.models.multinomial import MultinomialModel
from pseudocount.numerics.arrays import Floats, Indices, distinct, floats

LEAST_GROUPS = 3
"""Fewer groups than this say too little about their spread to learn a prior from."""

_REMARKS = {
    "auto": "the most probable given the groups; the estimates average over the doubt about it",
    "evidence": "which has the greatest evidence",
}


@dataclass(frozen=True)
class Fit:
    """Estimates for the different entries, and which of those each of the cells is."""

    prior: Prior
    estimates: Estimates
    entry: Indices
    prior_mean: Floats | None = None


def fit_rates(totals: Totals, columns: Columns, choice: PriorChoice) -> Fit:
    """Successes in trials, or events per exposure."""
    family = Events if columns.kind is Kind.EVENTS else Successes
    default = "jeffreys" if family is Events else "uniform"
    method = _method(choice, totals.size, default)
    if columns.prior_by:
        return _fit_trend(family, totals, columns, method)
    (hits, size), entry = distinct(totals.hits, totals.size)
    counts = family(hits, size, floats(np.bincount(entry)))
    if method == "evidence":
        model = family(totals.hits, totals.size, np.ones(len(totals))).model(1, 1)
        first, second = _greatest_evidence(model).values()
        method = _evidence_unless_degenerate(
            counts.strength(first, second), totals.size.sum(), counts.all_or_nothing
        )
    if method == "auto":
        hierarchy = Hierarchy(counts)
        coefficients, strength = hierarchy.peak
        first, second = counts.pseudocounts(counts.unlink(coefficients[0]), strength)
        estimates = averaged(counts, hierarchy.slices())
    else:
        if method != "evidence":
            first, second = priors.fixed_pair(counts, choice, method)
        if second == 0 and not totals.size.all():
            name = totals.groups[int(totals.size.argmin())].as_py()
            raise InputError(f"Group {name!r} has no exposure, so it needs --prior SHAPE,RATE.")
        estimates = under_one_prior(counts, first, second)
    prior = priors.pair_prior(counts, first, second, method, _REMARKS.get(method, ""))
    return Fit(prior, estimates, entry)


def fit_shares(grid: Floats, categories: list[str], choice: PriorChoice) -> Fit:
    """Counts by group and category. Each share has a beta posterior; entries go row by row."""
    totals = grid.sum(axis=1)
    method = _method(choice, totals, "uniform")
    cells = np.broadcast_arrays(np.arange(grid.shape[1]) * 1.0, grid, totals[:, None])
    (positions, hits, size), entry = distinct(*(cell.ravel() for cell in cells))
    category, counts = positions.astype(np.intp), Successes(hits, size, floats(np.bincount(entry)))
    if method == "evidence":
        model = MultinomialModel(Dirichlet(np.ones(len(categories))))
        alpha = _greatest_evidence(model.update(counts=grid, by=np.arange(len(grid))))["alpha"]
        method = _evidence_unless_degenerate(alpha.sum(), totals.sum(), counts.all_or_nothing)
    if method == "auto":
        hierarchy = SharesHierarchy(grid)
        alpha, estimates = hierarchy.peak, averaged(counts, hierarchy.slices(category))
    else:
        if method != "evidence":
            alpha = priors.fixed_pseudocounts(categories, choice, method)
        estimates = under_one_prior(counts, alpha[category], alpha.sum() - alpha[category])
    prior = priors.dirichlet_prior(categories, alpha, method, _REMARKS.get(method, ""))
    return Fit(prior, estimates, entry)


def covariate_of(totals: Totals, columns: Columns) -> Floats:
    """Each group's value of `prior_by`: its total if that is the size, and otherwise its mean."""
    if columns.prior_by in (columns.trials, columns.exposure) or totals.moments is None:
        return totals.size
    return totals.moments.mean


def _fit_trend(family: type[Counts], totals: Totals, columns: Columns, method: str) -> Fit:
    """The prior's linked mean is a line in the column or in its log, whichever fits better."""
    if method not in LEARNED:
        raise InputError(
            f"--prior-by learns the prior, so it needs {LEAST_GROUPS} groups or more, and "
            "--prior auto or evidence."
        )
    (hits, size, values), entry = distinct(totals.hits, totals.size, covariate_of(totals, columns))
    counts = family(hits, size, floats(np.bincount(entry)))
    seen = values[size > 0]
    if np.ptp(seen) == 0:
        raise InputError(f"Every group has the same {columns.prior_by!r}. Drop --prior-by.")
    trends = [_Trend(counts, "linear", values)]
    if seen.min() > 0:
        trends.append(_Trend(counts, "log", np.log(np.where(values > 0, values, seen.min()))))
    trend = max(trends, key=lambda each: each.hierarchy.strengths.peak.log_mass)
    if method == "evidence":
        coefficients, strength = trend.hierarchy.evidence_peak()
        method = _evidence_unless_degenerate(strength, totals.size.sum(), counts.all_or_nothing)
    if method == "auto":
        coefficients, strength = trend.hierarchy.peak
    means = trend.hierarchy.means(coefficients)
    if method == "auto":
        estimates = averaged(counts, trend.hierarchy.slices())
    else:
        estimates = under_one_prior(counts, *counts.pseudocounts(means, strength))
    prior = trend.prior(str(columns.prior_by), coefficients, strength, method)
    return Fit(prior, estimates, entry, means)


class _Trend:
    """A hierarchy on one scale of the covariate, which it sees standardised."""

    def __init__(self, counts: Counts, scale: str, values: Floats) -> None:
        self.counts, self.scale = counts, scale
        weights = counts.copies * (counts.size > 0)
        self.centre = np.average(values, weights=weights)
        self.spread = np.sqrt(np.average((values - self.centre) ** 2, weights=weights))
        self.hierarchy = Hierarchy(counts, (values - self.centre) / self.spread)

    def prior(self, column: str, coefficients: Floats, strength: float, method: str) -> Prior:
        slope = float(coefficients[1] / self.spread)
        intercept = float(coefficients[0] - slope * self.centre)
        term = f"ln({column})" if self.scale == "log" else column
        line = f"{number(intercept, 4)} {'-' if slope < 0 else '+'} {number(abs(slope), 4)} {term}"
        first, second = self.counts.pseudocounts(self.counts.unlink(coefficients[0]), strength)
        typical = priors.pair_prior(self.counts, first, second, method, _REMARKS[method])
        by = {"column": column, "scale": self.scale, "intercept": intercept, "slope": slope}
        return replace(
            typical,
            name=f"{self.counts.link_name}(mean) = {line}, with {typical.name} at the average",
            fields=typical.fields | {"by": by},
        )


def _method(choice: PriorChoice, sizes: Floats, default: str) -> str:
    groups = np.count_nonzero(sizes)
    method = priors.method_of(choice, "auto" if groups >= LEAST_GROUPS else default)
    if method in LEARNED and groups < LEAST_GROUPS:
        warn(f"Learning a prior takes {LEAST_GROUPS} groups or more. Using --prior {default}.")
        return default
    return method


def _greatest_evidence(model: Any) -> dict[str, Any]:
    with warnings.catch_warnings():
        # Where the model finds no peak, the caller has a better answer and says so itself.
        warnings.simplefilter("ignore", PseudocountWarning)
        return dict(model.learn_prior().prior.parameters)


def _evidence_unless_degenerate(strength: float, total: float, all_or_nothing: bool) -> str:
    if strength < total and not all_or_nothing:
        return "evidence"
    warn(
        "These groups give the evidence no useful peak, and intervals at its top would be far too "
        "narrow. Using --prior auto, which averages over the priors that the data allow."
    )
    return "auto"
