"""How many users a test needs, or what lift they can find: at one look, and at any number."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

from pseudocount.errors import InputError
from pseudocount.experiments.lift_prior import USUAL, LiftLikelihood, NoisyLikelihood
from pseudocount.experiments.periods import typical_noise
from pseudocount.io.labelled import by_label
from pseudocount.metrics.percentages import number_of
from pseudocount.numerics.arrays import Floats
from pseudocount.numerics.roots import bracketed_root

LEAST_LIFT, MOST_LIFT = 1e-6, 1000
MOST_USERS = 10**18
"""About what a column of 64-bit integers holds."""
_MOST_ARMS, _MOST_GOALS, _MOST_UNEVEN = 100, 1000, 1e6


@dataclass(frozen=True)
class Size:
    """The users of each arm, the control first, and the lift that they can find."""

    by_arm: list[int]
    lift: float

    @property
    def users(self) -> int:
        return sum(self.by_arm)

    @property
    def per_arm(self) -> int | None:
        """None if the arms differ."""
        return self.by_arm[0] if len(set(self.by_arm)) == 1 else None


@dataclass(frozen=True)
class Plan:
    """Either `lift` or `users` is given. `users` and `per_day` are for all the arms together."""

    baseline: float
    lift: float | None
    users: float | None
    sd: float | None
    """None for a rate."""
    scaled: bool
    """Whether the lift is known to multiply the SD, as well as the mean."""
    weights: tuple[float, ...]
    """Of each arm, the control first."""
    goals: int
    power: float
    per_day: float | None
    mass: float
    variance_factor: float = 1.0
    """Under 1 for what covariates remove, and over it for users who have no value."""

    def __post_init__(self) -> None:
        if self.lift is not None and not (
            abs(self.lift) >= LEAST_LIFT and -1 < self.lift <= MOST_LIFT
        ):
            raise InputError(
                "`lift=` is a change relative to the baseline: above -100%, at most "
                f"{MOST_LIFT:,.0%}, and not within {LEAST_LIFT:.4%} of 0."
            )
        highest = self.baseline * max(1, 1 + (self.lift or LEAST_LIFT))
        if self.sd is None and not (self.baseline >= 1e-12 and highest < 1):
            raise InputError(
                "`baseline=` is a rate such as 5%, from 1e-12, which must stay under 100% when "
                "lifted. For a mean, give `sd=` too."
            )
        if self.sd is not None and not (
            0 < self.baseline < 1e300 and 1e-9 * self.baseline < self.sd < 1e9 * self.baseline
        ):
            raise InputError("`sd=` and `baseline=` must be above 0, and in the same units.")
        if self.scaled and self.sd is None:
            raise InputError("`scaled=True` is for a mean, and goes with `sd=`.")
        for name, value in ("power", self.power), ("mass", self.mass):
            if not 0.5 <= value < 1:
                raise InputError(
                    f"`{name}=` is a share from 0.5 up to 1, such as 0.8, not {value}."
                )
        _check_whole("goals", self.goals, 1, _MOST_GOALS)
        if self.users is not None:
            _check_whole("users", self.users, self.arms, MOST_USERS)
        if self.per_day is not None and not 1e-6 <= self.per_day <= MOST_USERS:
            raise InputError(f"`per_day=` must be above 0: from 1e-6 to 1e18, not {self.per_day}.")

    @property
    def arms(self) -> int:
        return len(self.weights)

    def size(self, *, monitored: bool) -> Size | None:
        """For `compare` to decide with probability `power`. None if the users find no lift."""
        if self.lift is None:
            return self._smallest_lift(monitored)
        smallest = math.ceil(self._smallest_arm(self.lift, monitored))
        # Rounding first keeps 100 × 0.9 / 0.1 from becoming 901.
        size = Size([math.ceil(round(smallest * each, 6)) for each in self._multiples], self.lift)
        if size.users > MOST_USERS:
            raise InputError("`lift=` is too small for any test to find.")
        return size

    def days(self, users: int) -> int | None:
        if self.per_day is None:
            return None
        if users / self.per_day > MOST_USERS:
            raise InputError("`per_day=` is too small for the test ever to end.")
        return math.ceil(users / self.per_day)

    def sd_growth(self, lift: float) -> float:
        """The variant's SD over the control's.

        Amounts whose mean is under three SDs above 0 cannot be normal, and their SD rises with
        their mean. It is taken to do so in full from half that distance. No fall is counted on.
        """
        if self.scaled:
            return 1 + lift
        share = np.clip(3 * (self.sd or 0) / self.baseline - 1, 0, 1)
        return 1 + max(lift, 0) * float(share)

    @property
    def _risk(self) -> float:
        """That of `Rules`: the variants and the goals share the error rate."""
        return (1 - self.mass) / ((self.arms - 1) * self.goals)

    @property
    def _multiples(self) -> list[float]:
        """Each arm's users, for one user in the smallest arm."""
        return [weight / min(self.weights) for weight in self.weights]

    def _smallest_arm(self, lift: float, monitored: bool) -> float:
        once = self._needed(lift, self._fixed_score())
        if not monitored:
            return once

        def shortfall(log_users: float) -> float:
            return self._log_shortfall(lift, math.exp(log_users), monitored)

        least = math.log(math.ceil(once))
        if shortfall(least) <= 0:
            return once
        # No score is over 60, nor under 0.67, so the users grow by less than e¹⁰.
        return math.exp(optimize.brentq(shortfall, least, least + 10))

    def _smallest_lift(self, monitored: bool) -> Size | None:
        users, shares = int(self.users or 0), np.cumsum(self.weights) / sum(self.weights)
        ends = [0, *(round(users * share) for share in shares[:-1].tolist()), users]
        smallest = users / sum(self._multiples)

        def shortfall(log_lift: float) -> float:
            return self._log_shortfall(math.exp(log_lift), smallest, monitored)

        most = MOST_LIFT if self.sd else min(MOST_LIFT, (1 / self.baseline - 1) * (1 - 1e-9))
        bracket = math.log(LEAST_LIFT), math.log(most)
        if shortfall(bracket[0]) < 0:
            raise InputError(f"`users=` are so many that the lift is under {LEAST_LIFT:.4%}.")
        if smallest < 1 or shortfall(bracket[1]) > 0:
            return None
        return Size(np.diff(ends).tolist(), math.exp(optimize.brentq(shortfall, *bracket)))

    def _log_shortfall(self, lift: float, users: float, monitored: bool) -> float:
        """The log of the users that the smallest arm needs, over the `users` that it has."""
        score = self._fixed_score()
        if monitored:
            score = max(score, self._safe_score(lift, users))
        return math.log(self._needed(lift, score) / users)

    def _fixed_score(self) -> float:
        return float(-special.ndtri(self._risk / 2))

    def _safe_score(self, lift: float, users: float) -> float:
        """The z at which the confidence sequence excludes 0, with these in the smallest arm."""
        variance = np.full(1, self._variances(lift)[0] / users / self._pooled(lift) ** 2)

        def evidence(z: Floats) -> Floats:
            plain = LiftLikelihood.normal(z * np.sqrt(variance), variance)
            seen = NoisyLikelihood(plain, *typical_noise(len(z)))
            return seen.log_factor_none(USUAL) - np.log(self._risk)  # type: ignore[no-any-return]

        farthest = np.full(1, 60.0)
        if evidence(farthest)[0] > 0:
            return float(farthest[0])
        return float(bracketed_root(evidence, np.zeros(1), farthest)[0])

    def _pair(self) -> tuple[float, float]:
        """The multiples of the control and of the smallest variant, which has the least power."""
        control, *variants = self._multiples
        return control, min(variants)

    def _pooled(self, lift: float) -> float:
        """The mean of that pair together, in baselines."""
        control, variant = self._pair()
        return 1 + lift * variant / (control + variant)

    def _variances(self, lift: float) -> tuple[float, float]:
        """Of the pair's difference, in baselines, for one user in the smallest arm.

        The first is what the decision assumes, and the second is the true one under the lift.
        """
        control, variant = (each / self.variance_factor for each in self._pair())
        if self.sd is not None:
            growth = self.sd_growth(lift)
            variance = (self.sd / self.baseline) ** 2 * (1 / control + growth**2 / variant)
            return variance, variance

        def of_one_user(level: float) -> float:
            return level * (1 - level * self.baseline) / self.baseline

        return (
            of_one_user(self._pooled(lift)) * (1 / control + 1 / variant),
            of_one_user(1) / control + of_one_user(1 + lift) / variant,
        )

    def _needed(self, lift: float, z: float) -> float:
        """The users of the smallest arm, for a score above `z` with probability `power`."""
        alike, apart = np.sqrt(self._variances(lift))
        users = float((z * alike + special.ndtri(self.power) * apart) / lift) ** 2
        # Student's t needs a few more than the normal does.
        return users if self.sd is None else max(users + z**2 / 2, 3)


def weights_of(split: Any, arms: int) -> tuple[float, ...]:
    """`split` is as `compare` takes it. The control is the arm of that name, or else the first."""
    _check_whole("arms", arms, 2, _MOST_ARMS, "counts the control too, and is")
    if split is None or str(split).strip().lower() == "equal":
        return (1.0,) * int(arms)
    if isinstance(split, str):
        pairs = [part.rpartition("=")[::2] for part in split.split(",")]
    else:
        named = by_label(split)
        pairs = list(named.items()) if named else [("", each) for each in np.ravel(split).tolist()]
    pairs.sort(key=lambda pair: str(pair[0]).strip().casefold() != "control")
    parts = [weight for _, weight in pairs]
    weights = [number_of("split", part)[0] for part in parts]
    if not 2 <= len(weights) <= _MOST_ARMS or arms not in (2, len(weights)):
        wanted = f"each of the {arms} `arms=`" if arms > 2 else f"each of 2 to {_MOST_ARMS} arms"
        raise InputError(f"`split=` takes a weight for {wanted}, the control first, as in 90,10.")
    if min(weights) <= 0 or max(weights) / min(weights) > _MOST_UNEVEN:
        raise InputError(
            "The weights of `split=` must be above 0, and within a million times of each other."
        )
    return tuple(weight / min(weights) for weight in weights)


def _check_whole(name: str, value: float, least: int, most: int, verb: str = "is") -> None:
    if not least <= value <= most or value % 1:
        raise InputError(f"`{name}=` {verb} a whole number from {least} to {most:g}.")
