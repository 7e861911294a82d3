"""How arms stand against each other and against the control."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from pseudocount.distributions.base import Continuous
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import StudentT
from pseudocount.errors import InputError
from pseudocount.experiments.caps import Cap
from pseudocount.experiments.lift_prior import LiftPrior
from pseudocount.inference.arms import contest_of
from pseudocount.inference.lifts import Lifts
from pseudocount.metrics.priors import Prior
from pseudocount.numerics.arrays import Floats, Mask, divide
from pseudocount.numerics.contest import gamma_contest

Fields = dict[str, Any]
Chance = Callable[[float], Floats]
"""Each variant's probability of at most this ratio to the control."""
Claim = Callable[[float], Mask]
BETTER, WORSE, SAME, UNDECIDED = "better", "worse", "same", "undecided"
WITHIN_MARGIN, HIGHER, LOWER = "within margin", "higher", "lower"
"""Decisions that only a guardrail gets: one with a margin, or one with no direction."""
ENDS = ("", "_lower", "_upper")

_LEAST_SHAPE = 1e-3
"""A posterior with a smaller shape parameter is refused as too diffuse."""


@dataclass(frozen=True)
class Rules:
    """What the analyst has settled. `control` is a position among the `arms`."""

    arms: list[str]
    control: int
    mass: float
    lower_is_better: bool = False
    min_lift: float | None = None
    lift_prior: LiftPrior | None = None
    independent: bool = False
    periods: Sequence[str] = ()
    """In order of time."""
    margin: float | None = None
    directed: bool = True
    """Whether it is known which way is better."""
    goals: int = 1
    """How many metrics share the risk of a wrong decision with this one."""
    cap: Cap | None = None
    covariates: Sequence[str] = ()
    """What each is called."""

    @property
    def variants(self) -> Mask:
        return np.not_equal(np.arange(len(self.arms)), self.control)

    @property
    def risk(self) -> float:
        """Of a wrong decision on one variant and goal. More of either add none in all."""
        return (1 - self.mass) / ((len(self.arms) - 1) * self.goals)

    def decisions(self, above: Claim, below: Claim) -> Any:
        """From whether each variant is surely above, and surely below, a ratio to the control."""
        good, bad = (below, above) if self.lower_is_better else (above, below)
        claims = dict[str, Mask]()
        if self.min_lift and self.margin is None:
            claims[SAME] = above(1 - self.min_lift) & below(1 + self.min_lift)
        claims[BETTER if self.directed else HIGHER] = good(1)
        if self.margin is not None:
            claims[WITHIN_MARGIN] = good(
                1 + (self.margin if self.lower_is_better else -self.margin)
            )
        claims[WORSE if self.directed else LOWER] = bad(1)
        return np.select(list(claims.values()), list(claims), UNDECIDED).astype(object)

    def judged(self, below: Chance, without_prior: Chance | None = None) -> Fields:
        """For one look. A claim needs the posterior, and any test that is free of the prior."""
        below, tail = cache(below), self.risk / 2

        def surely(ratio: float, *, under: bool) -> Mask:
            claimed = below(ratio) > 1 - tail if under else below(ratio) < tail
            if without_prior and claimed.any():
                claimed &= without_prior(ratio) > 1 - tail if under else without_prior(ratio) < tail
            return claimed

        return {
            "prob_beats_control": below(1) if self.lower_is_better else 1 - below(1),
            "decision": self.decisions(partial(surely, under=False), partial(surely, under=True)),
        }

    def with_control(self, fields: Fields) -> Fields:
        """The variants' fields, with the control's place filled: it has no lift over itself."""
        none: Fields = {
            "decision": None,
            "prob_beats_control": np.nan,
            "bayes_factor_no_lift": np.nan,
        }
        return {n: np.insert(each, self.control, none.get(n, 0.0)) for n, each in fields.items()}


@dataclass(frozen=True)
class Findings:
    """What one kind of data says of its arms.

    `counts`, `mean` and `standings` have a value for each posterior. `bayes_factors` has the log
    factor for no difference under each prior tried, of which "chosen" gives everything else.
    """

    counts: Fields
    posterior: Continuous
    mean: Floats
    standings: Fields
    bayes_factors: dict[str, tuple[Prior, float]]
    differences: StudentT | None = None
    """From the control, when the arms' posteriors are not independent."""
    notes: list[str] = field(default_factory=list)
    rows_unused: int = 0
    dispersion: float | None = None
    swayed: Sequence[str] = ()
    """The variants that the posterior sets apart from the control, though their counts do not."""


def with_ends(name: str, *values: Floats) -> Fields:
    return {name + end: each for end, each in zip(ENDS, values, strict=True)}


def against_control(
    arm: Continuous,
    control: Continuous,
    means: tuple[Floats, Floats],
    rules: Rules,
    relative: bool,
    without_prior: Chance | None = None,
) -> Fields:
    """Each variant's lifts and decision. The field `lift` is a share if `relative`."""
    lifts, (own, base) = Lifts(arm, control), means
    difference, ratio = (own - base, *lifts.difference(rules.mass)), lifts.ratio(rules.mass)
    defined = ~np.isnan(ratio[0])
    share = np.where(defined, divide(own, base, np.nan) - 1, np.nan), *(ratio - 1)
    return {
        **with_ends("lift", *(share if relative else difference)),
        **with_ends("difference", *difference),
        **with_ends("relative_lift", *share),
        **rules.judged(
            lambda at: np.where(defined | (at == 1), lifts.below(at), np.nan), without_prior
        ),
    }


def independent(posterior: Continuous, rules: Rules, relative: bool) -> Fields:
    """The standings of independent arms."""
    controls = np.full(len(rules.arms) - 1, rules.control)
    arm, control = posterior[rules.variants], posterior[controls]
    best = contest(posterior, rules.lower_is_better)
    lifts = against_control(arm, control, (arm.mean(), control.mean()), rules, relative)
    return best | rules.with_control(lifts)


def contest(posterior: Continuous, lower_is_better: bool) -> Fields:
    """Each arm's probability of being best, and its expected loss."""
    shapes = [each for name, each in posterior.parameters.items() if name in ("a", "b", "shape")]
    if shapes and np.min(shapes) < _LEAST_SHAPE:
        raise InputError("An arm is too diffuse to compare. Give it data or a firmer `prior=`.")
    if lower_is_better and isinstance(posterior, Gamma):
        upward = gamma_contest(posterior.shape, posterior.rate)
        arms = replace(
            upward,
            modes=-upward.modes,
            log_density=lambda offset: upward.log_density(-offset),
            log_stretch=lambda at: upward.log_stretch(-at),
        )
    else:
        arms = contest_of(list(_mirrored(posterior) if lower_is_better else posterior))
    return dict(zip(("prob_best", "expected_loss"), arms.outcome(), strict=True))


def _mirrored(posterior: Continuous) -> Continuous:
    if isinstance(posterior, Beta):
        return Beta(posterior.b, posterior.a)
    parameters = posterior.parameters
    return type(posterior)(*(parameters | {"loc": -parameters["loc"]}).values())
