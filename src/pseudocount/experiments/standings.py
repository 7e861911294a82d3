"""How arms stand against each other and against the control."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pseudocount.distributions.base import Continuous
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import StudentT
from pseudocount.inference import arms
from pseudocount.metrics.priors import Prior
from pseudocount.numerics.arrays import Floats
from pseudocount.numerics.contest import gamma_contest

Fields = dict[str, Any]


@dataclass(frozen=True)
class Rules:
    """The control's position, the mass of intervals, and which way is better."""

    control: int
    mass: float
    lower_is_better: bool


@dataclass(frozen=True)
class Findings:
    """What one kind of data says of its arms.

    `counts` and `standings` have a value for each posterior. `bayes_factors` has the log factor for
    no difference under each prior tried, of which the one named "chosen" gives everything else.
    """

    counts: Fields
    posterior: Continuous
    standings: Fields
    bayes_factors: dict[str, tuple[Prior, float]]
    differences: StudentT | None = None
    """From the control, when the arms' posteriors are not independent."""
    notes: list[str] = field(default_factory=list)
    rows_unused: int = 0


def independent(posterior: Continuous, rules: Rules, relative: bool) -> Fields:
    """The standings of independent arms. The lift is a share if `relative`, else a difference."""
    mean = posterior.mean()
    best, loss = contest(posterior, rules.lower_is_better)
    difference = (
        mean - mean[rules.control],
        *_against(posterior, rules, arms.difference_interval, 0),
    )
    if not relative:
        return standings(best, loss, difference, difference)
    lower, upper = _against(posterior, rules, arms.ratio_interval, 1)
    return standings(best, loss, (mean / mean[rules.control] - 1, lower - 1, upper - 1), difference)


def standings(
    best: Floats, loss: Floats, lift: tuple[Floats, ...], difference: tuple[Floats, ...]
) -> Fields:
    fields = {"prob_best": best, "expected_loss": loss}
    for name, values in ("lift", lift), ("difference", difference):
        fields |= zip([name, f"{name}_lower", f"{name}_upper"], values, strict=True)
    return fields


def contest(posterior: Continuous, lower_is_better: bool) -> tuple[Floats, Floats]:
    """Each arm's probability of being best, and its expected loss."""
    if lower_is_better and isinstance(posterior, Gamma):
        upward = gamma_contest(posterior.shape, posterior.rate)
        downward = replace(
            upward,
            modes=-upward.modes,
            log_density=lambda offset: upward.log_density(-offset),
            log_stretch=lambda at: upward.log_stretch(-at),
        )
        return downward.prob_best(), downward.expected_loss()
    if lower_is_better:
        posterior = _mirrored(posterior)
    return arms.prob_best(posterior), arms.expected_loss(posterior)


def _mirrored(posterior: Continuous) -> Continuous:
    if isinstance(posterior, Beta):
        return Beta(posterior.b, posterior.a)
    parameters = posterior.parameters
    return type(posterior)(*(parameters | {"loc": -parameters["loc"]}).values())


def _against(posterior: Continuous, rules: Rules, interval: Any, itself: float) -> Floats:
    control = posterior[rules.control]
    ends = [
        (itself, itself) if at == rules.control else interval(arm, control, rules.mass)
        for at, arm in enumerate(posterior)
    ]
    return np.array(ends, np.float64).T
