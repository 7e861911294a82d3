"""What past data say of each metric, for a plan: its level, its noise, and a covariate's gain."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.experiments.arms import control_among
from pseudocount.experiments.endpoints import Endpoint
from pseudocount.experiments.residuals import residuals_of
from pseudocount.experiments.studies import Study
from pseudocount.formats import compact, shortened
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.io.steps import Step
from pseudocount.metrics.co_moments import COVARIATES, ONE, SIZE, VALUE, CoMoments
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped

_NOTHING_LEFT = 1e-9
"""A share of the variance that is only rounding."""


@dataclass(frozen=True)
class OneArm(Step):
    """Gives rows that have no arms a column that puts them all in one."""

    column: str = "(all users)"

    def wanted(self, wanted: Wanted) -> Wanted:
        required = {name: role for name, role in wanted.required.items() if name != self.column}
        return replace(wanted, required=required)

    def __call__(self, batches: Iterable[Batch], wanted: Wanted) -> Iterator[Batch]:
        return (each.with_column(self.column, pa.repeat("all", len(each))) for each in batches)


@dataclass(frozen=True)
class Baseline:
    """With n users, the estimate of `mean` has the variance ``sd² (1 − explained) / n``."""

    endpoint: Endpoint
    mean: float
    sd: float
    explained: float
    """The share of the variance that its covariates remove."""
    is_rate: bool
    """Whether each user is one trial, so that the variance follows from the mean."""
    users: float
    """Of the past data, with or without a value."""

    def check_goal(self, lift: float | None) -> None:
        name = repr(self.endpoint.subject)
        if self.mean <= 0:
            raise InputError(
                f"A lift is a share of the baseline, but that of {name} is {compact(self.mean)}."
            )
        if self.sd <= _NOTHING_LEFT * self.mean:
            raise InputError(f"The values of {name} are too few or too alike to give an SD.")
        if self.is_rate and self.mean * (1 + (lift or 0)) >= 1:
            raise InputError(f"`lift=` would take {name} from {self.mean:.1%} to 100% or more.")
        if self.explained > 1 - _NOTHING_LEFT:
            raise InputError(
                f"{self.endpoint.key('adjust')} explains all of {name}. It takes only what is "
                "known before the test."
            )

    @property
    def variance_factor(self) -> float:
        """A rate's binomial variance is that of a user who has a value, and some may have none."""
        spread = self.sd**2 / (self.mean * (1 - self.mean)) if self.is_rate else 1
        return spread * (1 - self.explained)


def baselines_of(study: Study, control: object) -> list[Baseline]:
    """Each metric's mean is the control's, and its variance is that within all the arms."""
    design = study.design
    if design.own_model:
        raise InputError(f"A test with `{design.own_model}=` cannot be planned from its data.")
    tallies, doubts, accounts = study.tallied()
    arms = tallies.assigned.keys[GROUP].unique().to_pylist()
    if not arms:
        raise InputError("There is no row to plan from.")
    arm, assigned = control_among(arms, control), tallies.assigned.stats[METRIC].hits.sum()
    found = []
    for endpoint, grouped in zip(design.endpoints, tallies.parts, strict=True):
        if arm not in grouped.keys[GROUP].to_pylist():
            place = f" in arm {shortened(arm)!r}" if len(arms) > 1 else ""
            raise InputError(f"There is no value of {endpoint.subject!r}{place} to plan from.")
        if endpoint.cap:
            grouped, _ = endpoint.cap.applied(grouped, endpoint.subject)
        if endpoint.metric.size_may_be_users and not design.unit:
            _refuse_totals(endpoint, grouped.stats[METRIC])
        users = accounts.closed[endpoint.name] if accounts else assigned
        found.append(_baseline(endpoint, grouped, arm, float(users)))
    if doubts and accounts:
        raise InputError(" ".join(doubts))
    if doubts:
        raise InputError(
            "The rows look like running totals, which would count the same users many times. "
            "If each has only what is new, give `per_period=True`."
        )
    return found


def _baseline(endpoint: Endpoint, grouped: Grouped, arm: str, users: float) -> Baseline:
    stats: CoMoments = grouped.stats[METRIC]
    cells, own = np.arange(len(grouped)), slice(COVARIATES)
    unadjusted = CoMoments(stats.origin[:, own], stats.sums[:, own, own, own], stats.highest)
    plain, adjusted = (residuals_of(each, cells, 0 * cells) for each in (unadjusted, stats))
    control = grouped.keys[GROUP].to_pylist().index(arm)
    if not plain.size[control]:
        raise InputError(f"There is no value of {endpoint.subject!r} to plan from.")
    mean, rows = float(plain.total[control] / plain.size[control]), float(plain.rows.sum())
    users = max(users, rows)  # a time to an event also has those who are censored
    squares, is_rate = float(plain.squares.sum()), _has_single_trials(stats)
    of_mean = mean * (1 - mean) / rows if is_rate else squares / plain.size.sum() ** 2
    explained = max(0.0, 1 - float(adjusted.squares.sum()) / squares) if squares else 0.0
    return Baseline(endpoint, mean, float(np.sqrt(users * of_mean)), explained, is_rate, users)


def _has_sizes(stats: CoMoments) -> bool:
    return bool(np.any(stats.origin[:, SIZE] != 1) or stats.sums[:, ONE, ONE, SIZE].any())


def _has_single_trials(stats: CoMoments) -> bool:
    """Values from 0 to 1 whose squares have the same sum are all 0 or 1."""
    sums = stats.raw()[:, ONE, VALUE]
    bounded = stats.origin[:, VALUE].min() >= 0 and stats.highest.max() <= 1
    return bool(bounded and np.array_equal(sums[:, ONE], sums[:, VALUE]) and not _has_sizes(stats))


def _refuse_totals(endpoint: Endpoint, stats: CoMoments) -> None:
    if _has_sizes(stats):
        totals = stats.totals().sum(axis=0)
        advice = ""
        if "trials" in endpoint.value_columns and totals[SIZE]:
            rate = totals[VALUE] / totals[SIZE]
            advice = f" If each trial is a user, give `baseline={rate:.4g}` and no file."
        raise InputError(
            f"A row of {endpoint.subject!r} may be one user or the total of many. "
            f"Name the column of users with `unit=`.{advice}"
        )
