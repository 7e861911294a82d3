"""Which arm is best, by how much, and whether the arms differ at all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.experiments.paired import compare_paired
from pseudocount.experiments.standings import Findings, Rules, independent
from pseudocount.formats import shortened
from pseudocount.io.spelling import label_of
from pseudocount.metrics.base import Metric, Result
from pseudocount.metrics.coverage import Coverage
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped
from pseudocount.metrics.grouping import Grouping
from pseudocount.metrics.means import Means
from pseudocount.metrics.priors import PriorChoice

MOST_ARMS = 100
"""The limit on arms, or on arms times categories."""


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    findings: Findings
    metric: Metric[Any]
    by: str
    control: str
    lower_is_better: bool


def compare_arms(
    grouped: Grouped,
    grouping: Grouping,
    prior: PriorChoice,
    coverage: Coverage,
    control: object,
    lower_is_better: bool,
) -> Comparison:
    """Every arm against the others, and against the control, which is by default the first."""
    grouped, metric = grouping.reviewed(grouped), grouping.metric
    arms = grouped.keys[GROUP].unique()
    _check_size(len(arms), f"Column {grouping.by!r} has {len(arms):,} arms")
    names = arms.to_pylist()
    if len(names) < 2:
        raise InputError(f"There is only one arm, {shortened(names[0])!r}. Check `by=`.")
    rules = Rules(_position(control, names), coverage.mass, lower_is_better)
    if isinstance(metric, Means) and metric.paired_by:
        findings = compare_paired(metric, grouped, metric.priors(grouped, prior), rules)
        labels = {GROUP: arms}
    else:
        findings, labels = _findings(metric, grouped, len(arms), prior, rules), {**grouped.keys}
    lower, upper = coverage.of(findings.posterior)
    estimates = {"mean": findings.posterior.mean(), "lower": lower, "upper": upper}
    return Comparison(
        table=pa.table({**labels, **findings.counts, **estimates, **findings.standings}),
        findings=findings,
        metric=metric,
        by=str(grouping.by),
        control=names[rules.control],
        lower_is_better=lower_is_better,
        prior=findings.bayes_factors["chosen"][0],
        coverage=coverage,
        rows=grouped.rows - findings.rows_unused,
        left_out=grouped.left_out + findings.rows_unused,
    )


def _findings(
    metric: Metric[Any], grouped: Grouped, arms: int, choice: PriorChoice, rules: Rules
) -> Findings:
    """Where an arm has several cells, as of categories, each is compared across the arms."""
    stats, width = grouped.stats[METRIC], len(grouped) // arms
    _check_size(len(grouped), f"There are {arms} arms by {width:,} categories")
    if not stats.weight().all():
        empty = grouped.keys[GROUP][int(stats.weight().argmin())].as_py()
        raise InputError(f"Arm {shortened(empty)!r} has no trials or exposure to compare.")
    priors = metric.priors(grouped, choice)
    factors = {name: (p, metric.log_bayes_factor_same(stats, p)) for name, p in priors.items()}
    posterior = metric.posterior(stats, priors["chosen"])
    each = [independent(posterior[at::width], rules, metric.RELATIVE) for at in range(width)]
    fields = {name: np.transpose([part[name] for part in each]).ravel() for name in each[0]}
    return Findings(metric.totals(stats), posterior, fields, factors, notes=metric.remarks(stats))


def _check_size(size: int, found: str) -> None:
    if size > MOST_ARMS:
        raise InputError(
            f"{found}; the limit is {MOST_ARMS}. Check the columns, or rank many with `rates`."
        )


def _position(control: object, names: list[str]) -> int:
    if control is None:
        return 0
    control = label_of(control)
    if control not in names:
        shown = ", ".join(repr(shortened(name)) for name in names[:10])
        raise InputError(f"`control={control!r}` is not an arm. The arms include {shown}.")
    return names.index(control)
