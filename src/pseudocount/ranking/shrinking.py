"""From totals and a choice of prior to every group's posterior.

Groups with equal counts have equal posteriors, so the work is done once for each different one.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from pseudocount.errors import InputError, noted, warn
from pseudocount.formats import number
from pseudocount.metrics import shares
from pseudocount.metrics.counted import Rate
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped
from pseudocount.metrics.grouping import COVARIATE, Grouping
from pseudocount.metrics.priors import AVERAGED, LEARNED, Prior
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.variance.dispersion import t_inflation
from pseudocount.metrics.variance.replicates import REPLICATES, RowDispersion, dispersion_of_rows
from pseudocount.metrics.variance.shares import dispersed_beta, dispersion_of_shares
from pseudocount.numerics.arrays import Floats, Indices, distinct, floats
from pseudocount.ranking.fits import LEAST_GROUPS, REMARKS, Asked, Fit, learn
from pseudocount.ranking.hierarchy import MANY
from pseudocount.ranking.mixture import averaged, under_one_prior
from pseudocount.ranking.pools import POOLS, BetaPool, Pool
from pseudocount.ranking.population import Population
from pseudocount.ranking.shares import SharesHierarchy
from pseudocount.ranking.trend import LinearPrior

_DISPERSION_STEP = 0.05
"""Among many groups, log dispersions are rounded to this, so that equal counts stay equal."""


def fit_rates(metric: Rate, grouped: Grouped, grouping: Grouping, asked: Asked) -> Fit:
    """Successes in trials, or events per exposure, over their dispersion."""
    totals, found = grouped.stats[METRIC], RowDispersion(1.0)
    if not asked.independent:
        found = dispersion_of_rows(totals, grouped.stats[REPLICATES], metric.FAMILY, asked.tail)
    if (dispersions := found.of_groups) is not None:
        if len(dispersions) > MANY:
            dispersions = np.exp(np.rint(np.log(dispersions) / _DISPERSION_STEP) * _DISPERSION_STEP)
        totals = Sums(totals.hits / dispersions, totals.size / dispersions)
    fit = _fit_totals(metric, totals, grouped, grouping, asked)
    return replace(fit, dispersion=found.usual, dispersions=dispersions)


def _fit_totals(
    metric: Rate, totals: Sums, grouped: Grouped, grouping: Grouping, asked: Asked
) -> Fit:
    family, method = metric.FAMILY, asked.method(totals.size, metric.UNINFORMATIVE)
    apart = [covariate_of(grouped, grouping)] if grouping.prior_by else []
    apart += [] if asked.kind is None else [floats(asked.kind)]
    (hits, size, *apart), entry = distinct(totals.hits, totals.size, *apart)
    counts = POOLS[family](hits, size, floats(np.bincount(entry)))
    if grouping.prior_by:
        return _fit_trend(metric, counts, grouping.prior_by, apart[0], entry, method)
    if method == "evidence":
        first, second = _greatest_evidence(metric.model(totals, family.PRIOR(1, 1))).values()
        method = _evidence_unless_degenerate(
            family.strength(first, second), totals.size.sum(), counts.all_or_nothing
        )
    if method in AVERAGED:
        learned = learn(counts, apart[0].astype(np.intp) if apart else None, method == "bda")
        return learned.fit(metric.prior(*learned.pseudocounts, method, REMARKS[method]), entry)
    if method != "evidence":
        first, second = metric.fixed(asked.prior, method)
    if second == 0 and not totals.size.all():
        name = grouped.keys[GROUP][int(totals.size.argmin())].as_py()
        raise InputError(f"Group {name!r} has no exposure, so it needs `prior=SHAPE,RATE`.")
    return Fit(
        metric.prior(first, second, method, REMARKS.get(method, "")),
        under_one_prior(counts, first, second),
        entry,
        population=learn(counts).population if method in LEARNED else None,
    )


def fit_shares(metric: shares.Shares, grouped: Grouped, grouping: Grouping, asked: Asked) -> Fit:
    """Counts by group and category. Each share has a beta posterior; entries go row by row."""
    categories = shares.categories_of(grouped)
    grid = grouped.stats[METRIC].hits.reshape(-1, len(categories))
    found = dispersion_of_shares(grouped.stats[METRIC], grouped.stats[REPLICATES], grid.shape[1])
    dispersions = found.value * t_inflation(found.df, asked.tail)
    if asked.independent or np.all(found.df == np.inf):
        dispersions = np.ones(grid.shape)
    usual = float(np.average(np.minimum(found.value, dispersions), weights=grid + 1e-9))
    totals = grid.sum(axis=1, keepdims=True)
    cells = np.arange(grid.shape[1]) * 1.0, grid / dispersions, totals / dispersions, dispersions
    (positions, hits, size, own), entry = distinct(*map(np.ravel, np.broadcast_arrays(*cells)))
    # A Dirichlet has one strength, so the prior is learned with one dispersion for each group.
    grid = grid / np.average(dispersions, 1, grid + 1e-9, keepdims=True)
    totals = grid.sum(axis=1)
    method = asked.method(totals, "uniform")
    category = positions.astype(np.intp)
    counts = BetaPool(hits, size, floats(np.bincount(entry)))
    if method == "evidence":
        model = shares.shares_model(grid, [1] * len(categories))
        alpha = _greatest_evidence(model)["alpha"]
        method = _evidence_unless_degenerate(alpha.sum(), totals.sum(), counts.all_or_nothing)
    population = None
    if method in LEARNED:
        hierarchy = SharesHierarchy(grid, method == "bda")
        slices = hierarchy.slices(np.arange(len(categories)))
        population = Population.of_counts(counts, slices, hierarchy.strengths.width)
    if method in AVERAGED:
        estimates = averaged(counts, hierarchy.slices(category))
        alpha = hierarchy.stated(counts.strength_for(estimates.shrinkage))
    else:
        if method != "evidence":
            alpha = shares.fixed_pseudocounts(categories, asked.prior, method)
        first, second = alpha[category], alpha.sum() - alpha[category]
        # A learned prior's strength is in effective draws already, and a fixed one's is not.
        scale = np.ones(len(own)) if method == "evidence" else own
        estimates = under_one_prior(counts, first / scale, second / scale)._replace(
            posterior=dispersed_beta(first + scale * hits, second + scale * (size - hits), scale)
        )
    prior = shares.dirichlet_prior(categories, alpha, method, REMARKS.get(method, ""))
    fit = Fit(prior, estimates, entry, population=population)
    return replace(fit, dispersion=usual, dispersions=dispersions.ravel()) if own.max() > 1 else fit


def covariate_of(grouped: Grouped, grouping: Grouping) -> Floats:
    """Each group's value of `prior_by`: its total if that is the size, and otherwise its mean."""
    sized = grouping.prior_by == grouping.metric.size_column
    return floats(grouped.stats[METRIC].size if sized else grouped.stats[COVARIATE].mean)


def _fit_trend(
    metric: Rate, counts: Pool, column: str, values: Floats, entry: Indices, method: str
) -> Fit:
    """The prior's linked mean is a line in the column or in its log, whichever fits better."""
    if method not in LEARNED:
        raise InputError(
            f"`prior_by=` learns the prior, so it needs {LEAST_GROUPS} groups or more, and "
            "`prior=auto` or evidence."
        )
    seen = values[counts.size > 0]
    if np.ptp(seen) == 0:
        raise InputError(f"Every group has the same {column!r}. Drop `prior_by=`.")
    scales = {"linear": values}
    if seen.min() > 0:
        scales["log"] = np.log(np.where(values > 0, values, seen.min()))
    trends = [LinearPrior(counts, *each, method == "bda") for each in scales.items()]
    trend = max(trends, key=lambda each: each.strengths.peak.log_mass)
    if method == "evidence":
        with noted([]):
            strength = trend.strength_of_greatest_evidence()
        method = _evidence_unless_degenerate(strength, trend.strengths.total, counts.all_or_nothing)
    if method in AVERAGED:
        estimates = averaged(counts, trend.slices())
        is_bda = method == "bda"
        strength = trend.strengths.best if is_bda else counts.strength_for(estimates.shrinkage)
    means = trend.means(strength)
    if method not in AVERAGED:
        estimates = under_one_prior(counts, *counts.family.pseudocounts(means, strength))
    population = Population.of_counts(counts, trend.slices(at_average=True), trend.strengths.width)
    return Fit(
        _stated_line(metric, trend, column, strength, method), estimates, entry, means, population
    )


def _stated_line(
    metric: Rate, trend: LinearPrior, column: str, strength: float, method: str
) -> Prior:
    family, (at_centre, per_step) = metric.FAMILY, trend.line(strength)
    slope = float(per_step / trend.step)
    intercept = float(at_centre - slope * trend.centre)
    term = f"ln({column})" if trend.scale == "log" else column
    line = f"{number(intercept, 4)} {'-' if slope < 0 else '+'} {number(abs(slope), 4)} {term}"
    first, second = family.pseudocounts(family.inverse_link(at_centre), strength)
    typical = metric.prior(first, second, method, REMARKS[method])
    by = {"column": column, "scale": trend.scale, "intercept": intercept, "slope": slope}
    return replace(
        typical,
        name=f"{family.LINK}(mean) = {line}, with {typical.name} at the average",
        fields=typical.fields | {"by": by},
    )


def _greatest_evidence(model: Any) -> dict[str, Any]:
    with noted([]):  # where it finds no peak, there is a better answer here, and a better warning
        return dict(model.learn_prior().prior.parameters)


def _evidence_unless_degenerate(strength: float, total: float, all_or_nothing: bool) -> str:
    if strength < total and not all_or_nothing:
        return "evidence"
    warn(
        "These groups give no single best prior, and intervals under one would be far too "
        "narrow. Using `prior=auto`, which averages over the priors that the data allow."
    )
    return "auto"
