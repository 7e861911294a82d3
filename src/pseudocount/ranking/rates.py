"""Many groups' rates, shrunk towards each other and ranked."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.counting.threads import in_threads
from pseudocount.errors import InputError
from pseudocount.metrics.base import Result
from pseudocount.metrics.coverage import Coverage, Intervals
from pseudocount.metrics.extremes import EXTREMES
from pseudocount.metrics.families import ConjugateFamily
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped
from pseudocount.metrics.grouping import AHEAD, BETWEEN, WITHIN, Grouping
from pseudocount.metrics.means import Measurements
from pseudocount.metrics.shares import CATEGORY
from pseudocount.metrics.studies import Studies
from pseudocount.numerics.arrays import Floats, Indices
from pseudocount.ranking.fits import Asked, Fit
from pseudocount.ranking.forecasts import forecast
from pseudocount.ranking.means import fit_means
from pseudocount.ranking.polls import Poll
from pseudocount.ranking.ranks import RankPosterior
from pseudocount.ranking.shrinking import covariate_of, fit_rates, fit_shares

_SHRINKAGE: dict[str, Callable[..., Fit]] = {
    "successes": fit_rates,
    "events": fit_rates,
    "measurements": fit_means,
    "estimates": fit_means,
    "categories": fit_shares,
}
"""By a metric's `KIND`."""
_NESTED_PRIOR = "at the mean of all the groups; each category has a learned mean of its own"
_MANY = 100_000
"""Rows, past which columns are worth sorting in threads."""
_SEEN_ENOUGH = 20
"""Among this many values, no mean lies beyond the least or the greatest."""
_RISING = ("rank", "rank_lower", "rank_upper", "group", "category", "input")


@dataclass(frozen=True)
class Listing:
    """Which rows to list, and in what order. Numbers other than the rank go from high to low."""

    sort: str = "rank"
    reverse: bool = False
    top: int | None = None

    def __post_init__(self) -> None:
        if self.top is not None and self.top < 1:
            raise InputError(f"`top=` must be 1 or more, not {self.top}.")

    def of(self, table: pa.Table) -> pa.Table:
        if self.sort == "input":
            order = pa.array(np.arange(len(table))[:: -1 if self.reverse else 1])
        elif self.sort in table.column_names:
            way = (
                "ascending"
                if (self.sort in _RISING or self.sort.startswith("by_")) != self.reverse
                else "descending"
            )
            keys = {"key": table[self.sort]}
            if self.sort == "rank" and "category" in table.column_names:
                keys = {"group": table["group"], **keys}
            order = arrow.sort_indices(pa.table(keys), [(key, way) for key in keys])
        else:
            choices = ", ".join(table.column_names)
            raise InputError(f"`sort=` takes input or a field ({choices}), not {self.sort!r}.")
        each = in_threads if len(table) > _MANY else map
        return pa.table(
            list(each(lambda c: c.take(order[: self.top]), table.columns)), table.schema.names
        )


@dataclass(frozen=True, kw_only=True)
class Rates(Result):
    """`table` has the rows that were asked for, and `everything` has them all, in input order."""

    everything: pa.Table
    grouping: Grouping
    top: int | None
    above: float | None
    top_k: int | None
    fit: Fit
    lead: dict[str, float] | None = None
    """Of the first category over the second, where there is one set of shares."""
    kinds: pa.Array | None = None
    """The labels of `within`, in the order of the fit's."""


@dataclass(frozen=True)
class Clipped:
    """Posteriors whose mass beyond two ends is moved to those ends."""

    posterior: Intervals
    lowest: float
    highest: float

    def sf(self, x: float) -> Floats:
        inside = self.posterior.sf(x)
        return np.where(self.lowest <= x < self.highest, inside, float(x < self.lowest))

    def interval(self, mass: float) -> tuple[Floats, Floats]:
        return tuple(np.clip(self.posterior.interval(mass), self.lowest, self.highest))

    def hdi(self, mass: float) -> tuple[Floats, Floats]:
        return tuple(np.clip(self.posterior.hdi(mass), self.lowest, self.highest))


def estimate_rates(
    grouped: Grouped,
    grouping: Grouping,
    asked: Asked,
    coverage: Coverage,
    listing: Listing,
    above: float | None = None,
    top_k: int | None = None,
    ahead: float | None = None,
    fit: Fit | None = None,
) -> Rates:
    """Each group's posterior rate, or each category's share within each group.

    `ahead` is a size to forecast for, where the grouping has no column of them. A `fit` that is
    given takes the place of that of the totals.
    """
    grouped, metric = grouping.validated(grouped), grouping.metric
    if above is not None and not metric.FAMILY.LOWEST <= above <= metric.FAMILY.HIGHEST:
        raise InputError(f"`above=` must be a possible rate, such as 0.25 for 25%, not {above:g}.")
    _check_options(grouping, ahead is not None or AHEAD in grouped.stats)
    labels, rivals, lead = grouped.keys, len(grouped), None
    if CATEGORY in labels:
        if top_k and grouping.by:
            raise InputError("With `category=`, `top_k=` ranks one set of shares. Drop `by=`.")
        rivals = len(labels[CATEGORY].unique())
        labels = labels if grouping.by else {GROUP: labels[CATEGORY]}
    kinds = grouped.keys[WITHIN].dictionary_encode() if grouping.within else None
    asked = replace(asked, kind=None if kinds is None else np.asarray(kinds.indices, np.intp))
    fit = fit or _SHRINKAGE[metric.KIND](metric, grouped, grouping, asked)
    mean, shrinkage, posterior = fit.estimates
    stated = _within_range(posterior, mean, grouped, grouping)
    lower, upper = coverage.of(stated)
    estimates = {"mean": mean, "lower": lower, "upper": upper, "shrinkage": shrinkage}
    fields = {
        **{name: key for name, key in labels.items() if name != WITHIN},
        **metric.totals(grouped.stats[METRIC]),
        **{name: values[fit.entry] for name, values in estimates.items()},
        "rank": _ranks(mean, fit.entry, rivals),
    }
    if above is not None:
        fields["prob_above"] = stated.sf(above)[fit.entry]
    if fit.prior_mean is not None:
        fields["prior_by"] = covariate_of(grouped, grouping)
        fields["prior_mean"] = fit.prior_mean[fit.entry]
    if grouping.category is None:
        ranks = RankPosterior(posterior, fit.entry)
        fields["rank_lower"], fields["rank_upper"] = ranks.rank_interval(
            lower, upper, coverage.mass
        )
        if top_k:
            fields["prob_top_k"] = ranks.prob_top(top_k)
    elif not grouping.by:
        dispersions = np.ones(len(grouped)) if fit.dispersions is None else fit.dispersions
        poll = Poll(grouped.stats[METRIC].hits + fit.prior.fields["alpha"], dispersions)
        fields |= poll.rank_fields(coverage.mass, top_k)
        lead = poll.lead(coverage)
    if kinds is not None and fit.kinds is not None:
        fields |= {WITHIN: labels[WITHIN], "prior_mean": fit.kinds.mean[asked.kind]}
    if ahead is not None or AHEAD in grouped.stats:
        sizes = grouped.stats[AHEAD].size if ahead is None else np.full(len(grouped), ahead)
        family = metric.FAMILY
        assert isinstance(family, ConjugateFamily)
        fields |= forecast(family, fit, sizes, coverage.mass)
    if grouping.key_fields:
        parts = arrow.split_pattern(fields[GROUP], BETWEEN)
        fields |= {n: arrow.list_element(parts, at) for at, n in enumerate(grouping.key_fields)}
        fields[GROUP] = arrow.replace_substring(fields[GROUP], BETWEEN, " / ")
    everything, rows, left_out = pa.table(fields), grouped.rows, grouped.left_out
    del grouped, fields, labels
    if len(everything) > _MANY:
        # Summing leaves much freed memory behind, and a sorted copy is about to be made.
        pa.default_memory_pool().release_unused()
    return Rates(
        table=listing.of(everything),
        everything=everything,
        grouping=grouping,
        top=listing.top,
        above=above,
        top_k=top_k,
        fit=fit,
        lead=lead,
        kinds=kinds and kinds.dictionary,
        prior=replace(fit.prior, remark=_NESTED_PRIOR) if grouping.within else fit.prior,
        coverage=coverage,
        rows=rows,
        left_out=left_out,
    )


def plain_ranks(grouped: Grouped, grouping: Grouping, asked: Asked) -> Indices:
    """The groups' ranks alone, with no intervals."""
    fit = _SHRINKAGE[grouping.metric.KIND](grouping.metric, grouped, grouping, asked)
    return _ranks(fit.estimates.mean, fit.entry, len(grouped))


def _check_options(grouping: Grouping, is_forecast: bool) -> None:
    metric = grouping.metric
    counts = "`successes=`, `outcome=` or `events=`"
    if grouping.prior_by and _SHRINKAGE[metric.KIND] is not fit_rates:
        raise InputError("`prior_by=` goes with `successes=` or `outcome=` or `events=`.")
    if is_forecast and not isinstance(metric.FAMILY, ConjugateFamily):
        raise InputError(f"`ahead=` forecasts counts, so it goes with {counts}.")
    if grouping.ahead and grouping.category:
        raise InputError("With `category=`, `ahead=` takes a number.")
    if grouping.within and (grouping.prior_by or grouping.category):
        raise InputError("`within=` goes without `prior_by=` and `category=`.")
    if grouping.within and grouping.keys in ((), (grouping.within,)):
        raise InputError("`within=` names the categories of the groups, which `by=` names.")
    if isinstance(metric, Studies) and not grouping.by:
        raise InputError("With `se=`, name the column of studies with `by=`.")


def _within_range(
    posterior: Intervals, mean: Floats, grouped: Grouped, grouping: Grouping
) -> Intervals:
    # Where the noise is given, the values may be averages already.
    metric = grouping.metric
    singles = (
        EXTREMES in grouped.stats and isinstance(metric, Measurements) and metric.noise_sd is None
    )
    if not singles or grouped.stats[METRIC].count.sum() < _SEEN_ENOUGH:
        return posterior
    ends = grouped.stats[EXTREMES].lowest.min(), grouped.stats[EXTREMES].highest.max()
    return Clipped(posterior, min(ends[0], mean.min()), max(ends[1], mean.max()))


def _ranks(mean: Floats, entry: Indices, rivals: int) -> Indices:
    """From 1 for the highest within each run of `rivals` cells. Equal estimates share a rank."""
    level = np.unique(-mean, return_inverse=True)[1][entry]
    if rivals == len(entry):
        return np.cumsum(np.append(1, np.bincount(level)))[level]
    run = np.arange(len(entry)) // rivals
    ranks = arrow.rank(pa.array(run * len(mean) + level), tiebreaker="min")
    return np.asarray(ranks, np.intp) - run * rivals
