"""Whether groups differ in their shares, and in which categories."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import special

from pseudocount.distributions.beta import Beta
from pseudocount.errors import InputError, Remark
from pseudocount.experiments.arms import control_among
from pseudocount.experiments.experiment import Request
from pseudocount.experiments.shares.lifts import CountPair, PooledShares, ShareLifts
from pseudocount.experiments.shares.scores import scores_of
from pseudocount.experiments.split import Split, checked_split, is_any
from pseudocount.experiments.standings import UNDECIDED, LiftBounds, Rules, contest, with_ends
from pseudocount.experiments.tallies import MOST_ARMS
from pseudocount.formats import shortened
from pseudocount.metrics.base import Result, count_column
from pseudocount.metrics.communities import Community, Readings
from pseudocount.metrics.grouped import METRIC, Grouped
from pseudocount.metrics.grouping import review_labels
from pseudocount.metrics.priors import Prior
from pseudocount.metrics.shares import Shares
from pseudocount.metrics.variance.dispersion import Dispersion, t_inflation
from pseudocount.metrics.variance.replicates import REPLICATES
from pseudocount.metrics.variance.shares import dispersed_beta, dispersion_of_shares
from pseudocount.numerics.arrays import Floats, floats, sum_of_others

_MOST_CONTESTED = 100
"""Cells. `prob_best` takes a quadrature for each category, and so is given only up to here."""
_PRIOR_SCALES = {"weaker": 2.0, "chosen": 1.0, "stronger": 0.5}
_MOST_PSEUDOCOUNTS = 50
"""In all, by default. One for each of thousands of categories would outweigh a small group."""


@dataclass(frozen=True)
class SharesQuestion:
    by: str
    metric: Shares
    request: Request
    min_lift: float | None = None
    lower_is_better: bool = False


@dataclass(frozen=True, kw_only=True)
class SharesComparison(Result):
    """`table` has a row for each group and category, group by group."""

    question: SharesQuestion
    community: Community
    control: str
    risk: float
    """That any one lift's interval misses."""
    bayes_factors: dict[str, tuple[Prior, float]]
    """The log factor for equal shares, under each prior tried."""
    dispersion: float
    split: Split | None
    doubts: tuple[str, ...] = ()


def compare_shares(readings: Readings, question: SharesQuestion) -> SharesComparison:
    """No call is made if the split is broken, or if it turns on what the unit is."""
    review_labels(readings.community.groups, question.by)
    review_labels(readings.community.categories, question.metric.category)
    result = _compared(readings.community, question)
    calls = result.table["decision"]
    if readings.rival and not _compared(readings.rival, question).table["decision"].equals(calls):
        name = readings.rival.unit
        settled = (
            f"`unit={result.community.unit}`" if result.community.unit else "`independent=True`"
        )
        doubt = Remark(
            f"Each value of {name!r} keeps to one group, and they are too few to tell why.",
            f"If they are a sample of many, give `unit={name}`. If not, give {settled}.",
        )
        result = replace(result, doubts=(doubt,))
    if not (result.doubts or (result.split and result.split.mismatch)):
        return result
    withheld = [[each and UNDECIDED for each in calls.to_pylist()]]
    place = result.table.column_names.index("decision")
    return replace(result, table=result.table.set_column(place, "decision", withheld))


def _compared(community: Community, question: SharesQuestion) -> SharesComparison:
    community, request, metric = _checked(community, question.by), question.request, question.metric
    arms, width = community.groups.to_pylist(), len(community.categories)
    control = control_among(arms, request.control)
    rules = Rules(
        arms, arms.index(control), request.coverage.mass, min_lift=question.min_lift, directed=False
    )
    cells = metric.validated(community.grouped())
    measured = dispersion_of_shares(cells.stats[METRIC], cells.stats[REPLICATES], width)
    inflated = measured.value * t_inflation(measured.df, (1 - rules.mass) / 2)
    priors = metric.priors(cells, request.prior)
    alpha = floats(priors["chosen"].fields["alpha"])
    is_given = request.prior is not None
    counts = community.totals + alpha * (1 if is_given else min(1, _MOST_PSEUDOCOUNTS / width))
    posterior = dispersed_beta(counts, sum_of_others(counts), inflated)
    mean = counts / counts.sum(axis=1, keepdims=True)
    lower, upper = request.coverage.of(posterior)
    lifts = _lifts(community, counts if is_given else community.totals, measured, inflated, rules)
    risk = lifts.risk(1 - rules.mass)
    fields = {
        "mean": mean,
        "lower": np.minimum(lower, mean),
        "upper": np.maximum(upper, mean),
        **_contests(posterior, question.lower_is_better),
        **_lift_fields(lifts, posterior, risk, rules, question.lower_is_better),
    }
    users = community.units if community.has_units else community.totals.sum(axis=1)
    split = None
    if request.split is not None and not is_any(request.split):
        counted = "users" if community.has_units else "rows"
        split = checked_split(request.split, arms, rules.control, floats(users), counted)
    table = {
        **cells.keys,
        **metric.totals(cells.stats[METRIC]),
        **{name: pa.array(each.ravel(), from_pandas=True) for name, each in fields.items()},
        "users": count_column(floats(users).repeat(width)),
    }
    return SharesComparison(
        table=pa.table(table),
        question=question,
        community=community,
        control=control,
        risk=risk,
        bayes_factors=_bayes_factors(community, cells, metric, priors, lifts),
        dispersion=float(np.average(measured.value, weights=community.totals)),
        split=split,
        prior=priors["chosen"],
        coverage=request.coverage,
        rows=community.rows,
        left_out=community.left_out,
    )


def _checked(community: Community, by: str) -> Community:
    if not 2 <= (groups := len(community.groups)) <= MOST_ARMS:
        raise InputError(
            f"Comparing takes from 2 to {MOST_ARMS} groups, and {by!r} has {groups:,}. "
            "Check `by=`, or estimate their shares with `rates`."
        )
    if not (sizes := community.totals.sum(axis=1)).all():
        name = shortened(community.groups[int(sizes.argmin())].as_py())
        raise InputError(f"Group {name!r} has no counts to compare.")
    return community.validated()


def _lifts(
    community: Community, counts: Floats, measured: Dispersion, inflated: Floats, rules: Rules
) -> ShareLifts:
    def paired(ours: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        variants, control = rules.variants, [rules.control]
        return ours[variants], sizes[variants], ours[control], sizes[control]

    sizes = counts.sum(axis=1, keepdims=True)
    df = np.minimum(measured.df[rules.variants], measured.df[[rules.control]]).clip(1)
    pooled = PooledShares(*paired(counts / measured.value, sizes / measured.value), df)
    if not community.has_units:
        return ShareLifts(pooled)
    scores = scores_of(community)
    as_counts = paired(scores.mean * scores.exposure, scores.exposure)
    dispersion = np.maximum(inflated[rules.variants], inflated[[rules.control]])
    return ShareLifts(pooled, CountPair(*as_counts, scores.df, scores.elasticity), dispersion)


def _lift_fields(
    lifts: ShareLifts, posterior: Beta, risk: float, rules: Rules, lower_is_better: bool
) -> dict[str, Any]:
    """By group and category. The control has no lift over itself."""
    ends = lifts.interval(risk)
    logs = np.array([lifts.shrunk().clip(*ends), *ends])
    relative, difference = np.expm1(logs), np.subtract(*lifts.pooled.under(logs.clip(-30, 30)))
    difference[1:] = _widened(difference[1:], posterior, risk, rules)
    fields = {
        **with_ends("lift", *relative),
        **with_ends("difference", *difference),
        **with_ends("relative_lift", *relative),
        "prob_beats_control": special.ndtr(lifts.score_of_none * (-1 if lower_is_better else 1)),
        "decision": rules.decisions(LiftBounds(relative[1:], difference[1:])),
    }
    none: dict[str, Any] = {"decision": None, "prob_beats_control": np.nan}
    return {n: np.insert(each, rules.control, none.get(n, 0.0), 0) for n, each in fields.items()}


def _widened(ends: Floats, posterior: Beta, risk: float, rules: Rules) -> Floats:
    """A lift's ends, as differences, take the category's total for known.

    So they are moved out to Newcombe's, which come of the two shares' own intervals, but no more
    than halfway to 0.
    """
    mean, variants, control = posterior.mean(), rules.variants, [rules.control]
    below, above = (end - mean for end in posterior.interval(1 - risk))
    centre = mean[variants] - mean[control]
    lower = centre - np.hypot(below[variants], above[control])
    upper = centre + np.hypot(above[variants], below[control])
    lower = np.maximum(np.minimum(lower, ends[0]), np.where(ends[0] > 0, ends[0] / 2, -1))
    upper = np.minimum(np.maximum(upper, ends[1]), np.where(ends[1] < 0, ends[1] / 2, 1))
    return np.array([lower, upper])


def _contests(posterior: Beta, lower_is_better: bool) -> dict[str, Floats]:
    names, shape = ("prob_best", "expected_loss"), posterior.batch_shape
    if np.prod(shape) > _MOST_CONTESTED:
        return dict.fromkeys(names, np.full(shape, np.nan))
    each = [contest(posterior[:, at], lower_is_better) for at in range(shape[1])]
    return {name: np.transpose([part[name] for part in each]) for name in names}


def _bayes_factors(
    community: Community,
    cells: Grouped,
    metric: Shares,
    priors: dict[str, Prior],
    lifts: ShareLifts,
) -> dict[str, tuple[Prior, float]]:
    """With units, the evidence for a lift is averaged over the categories.

    However they depend on each other, equal shares then give a factor of k for a difference no
    more than once in k times.
    """
    if not community.has_units:
        return metric.bayes_factors(cells.stats[METRIC], priors)
    found = {}
    for name, scale in _PRIOR_SCALES.items():
        each = -lifts.log_bayes_factors(scale)[lifts.is_seen]
        prior = Prior("a lift in any one category", {"family": "lifts", "scale": scale})
        found[name] = prior, float(np.log(len(each)) - special.logsumexp(each))
    return found
