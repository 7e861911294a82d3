"""How arms stand against each other and against the control."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from pseudocount.distributions.base import Continuous
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import StudentT
from pseudocount.errors import InputError
from pseudocount.experiments.caps import Cap
from pseudocount.experiments.lift_prior import LiftPrior, ShrunkLifts
from pseudocount.experiments.posteriors import Posteriors, spanning
from pseudocount.inference.arms import contest_of
from pseudocount.inference.lifts import Lifts
from pseudocount.metrics.priors import Prior
from pseudocount.numerics.arrays import Floats, Mask, divide
from pseudocount.numerics.contest import gamma_contest

Fields = dict[str, Any]
BETTER, WORSE, SAME, UNDECIDED = "better", "worse", "same", "undecided"
WITHIN_MARGIN, HIGHER, LOWER = "within margin", "higher", "lower"
"""Decisions that only a guardrail gets: one with a margin, or one with no direction."""
ENDS = ("", "_lower", "_upper")

_LEAST_SHAPE = 1e-3
"""A posterior with a smaller shape parameter is refused as too diffuse."""


class LiftBounds(NamedTuple):
    """The two ends of each variant's interval. The `relative` ones are NaN if it has none."""

    relative: Floats
    difference: Floats

    @classmethod
    def safe(cls, ends: Floats, unit: Floats, control: Floats) -> Self:
        """From a confidence sequence of log lifts, or of differences where they have a `unit`."""
        relative = np.where(np.isnan(unit), np.expm1(ends), np.nan)
        return cls(relative, np.where(np.isnan(unit), relative * control, ends * unit))

    def above(self, lift: float) -> Mask:
        lower = self.relative[0]
        return np.asarray(
            (lower > lift) | (np.isnan(lower) & (lift == 0) & (self.difference[0] > 0))
        )

    def below(self, lift: float) -> Mask:
        return LiftBounds(-self.relative[::-1], -self.difference[::-1]).above(-lift)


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

    @property
    def thresholds(self) -> list[float]:
        """The lifts that a decision can turn on, in order."""
        if self.margin is not None:
            return sorted({0.0, self.margin if self.lower_is_better else -self.margin})
        return sorted({0.0, self.min_lift or 0.0, -(self.min_lift or 0.0)})

    def decisions(self, bounds: LiftBounds) -> Any:
        above, below = bounds.above, bounds.below
        good, bad = (below, above) if self.lower_is_better else (above, below)
        claims = dict[str, Mask]()
        if self.min_lift and self.margin is None:
            claims[SAME] = above(-self.min_lift) & below(self.min_lift)
        claims[BETTER if self.directed else HIGHER] = good(0)
        if self.margin is not None:
            claims[WITHIN_MARGIN] = good(self.margin if self.lower_is_better else -self.margin)
        claims[WORSE if self.directed else LOWER] = bad(0)
        return np.select(list(claims.values()), list(claims), UNDECIDED).astype(object)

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
    posteriors: Posteriors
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
    can_pool: bool = True
    """Whether a Bayes factor that gives all the arms one variance is near enough to the truth."""


def with_ends(name: str, *values: Floats) -> Fields:
    return {name + end: each for end, each in zip(ENDS, values, strict=True)}


@dataclass(frozen=True)
class Standing:
    """Of each variant against the control. Its one interval is the one that decides."""

    own: Floats
    base: Floats
    """The estimates of the two."""
    relative_lift: Floats
    bounds: LiftBounds
    prob_below: Floats
    swayed: Mask
    """Where the posterior sets them apart, though their counts do not."""
    unshrunk: Floats | None = None
    """The relative lift and its ends, where those above are under a prior on lifts."""

    @classmethod
    def of(cls, own: Floats, base: Floats, bounds: LiftBounds, prob_below: Floats) -> Self:
        lift = divide(own, base, np.nan) - 1
        return cls(own, base, lift, bounds, prob_below, np.zeros(len(own), np.bool_))

    def shrunk(self, lifts: ShrunkLifts, rules: Rules) -> Self:
        return replace(
            self,
            relative_lift=lifts.lift(),
            bounds=self.bounds._replace(relative=lifts.interval(1 - rules.risk)),
            prob_below=lifts.below(1),
            unshrunk=np.vstack([self.relative_lift, self.bounds.relative]),
        )

    def fields(self, rules: Rules, lift_is_relative: bool) -> Fields:
        ends, difference = self.bounds.relative, (self.own - self.base, *self.bounds.difference)
        share = np.where(np.isnan(ends[0]), np.nan, self.relative_lift), *ends
        lift = share if self.unshrunk is None else self.unshrunk
        return {
            **with_ends("lift", *(lift if lift_is_relative else difference)),
            **with_ends("difference", *difference),
            **with_ends("relative_lift", *share),
            "prob_beats_control": self.prob_below if rules.lower_is_better else 1 - self.prob_below,
            "decision": rules.decisions(self.bounds),
        }


def ratio_interval(arm: Posteriors, control: Posteriors, mass: float) -> Floats:
    return spanning([Lifts(*pair).ratio(mass) for pair in zip(arm.all, control.all, strict=True)])


def against_control(
    arm: Posteriors, control: Posteriors, means: tuple[Floats, Floats], rules: Rules
) -> Standing:
    """For one look. With several variants or goals, the intervals hold for all of them at once."""
    lifts, mass = [Lifts(*pair) for pair in zip(arm.all, control.all, strict=True)], 1 - rules.risk
    bounds = LiftBounds(
        spanning([each.ratio(mass) for each in lifts]) - 1,
        spanning([each.difference(mass) for each in lifts]),
    )
    return Standing.of(*means, bounds, lifts[0].below(1))


def independent(posterior: Continuous, rules: Rules, relative: bool) -> Fields:
    """The standings of independent arms."""
    controls = np.full(len(rules.arms) - 1, rules.control)
    arm, control = posterior[rules.variants], posterior[controls]
    best, means = contest(posterior, rules.lower_is_better), (arm.mean(), control.mean())
    standing = against_control(Posteriors(arm), Posteriors(control), means, rules)
    return best | rules.with_control(standing.fields(rules, relative))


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
    signs = (-1 if name in ("loc", "skew") else 1 for name in parameters)
    return type(posterior)(*map(np.multiply, signs, parameters.values()))
