"""The beta distribution: belief about a probability."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.base import Continuous, Interval, Numbers, scipy_stats
from pseudocount.distributions.elicit import positive_root, stated_interval
from pseudocount.distributions.labels import Axis, matched
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, divide, elementwise, floats, select
from pseudocount.numerics.exact import log_cross_ratio
from pseudocount.numerics.log_concave import LogitBeta


class Beta(Continuous):
    """Belief about a probability, worth `a` successes and `b` failures.

    Its density is proportional to ``x^(a - 1) (1 - x)^(b - 1)``.

    >>> float(Beta(3, 2).mean()), float(Beta(3, 2).var())
    (0.6, 0.04)
    """

    domains: ClassVar = {"a": checks.positive, "b": checks.positive}
    a: Floats
    b: Floats
    _subject = "probability"
    _whole: tuple[Any, Any] | None = None
    """The Dirichlet whose marginals these are, and each one's place in its flat `alpha`."""

    def __init__(self, a: Numbers, b: Numbers) -> None:
        super().__init__(a, b)

    @classmethod
    def from_mean(cls, mean: Numbers, *, strength: Numbers) -> Self:
        """The beta with this mean that is worth `strength` trials.

        >>> Beta.from_mean(0.25, strength=20)
        Beta(a=5, b=15)
        """
        axis = Axis("labels")
        shares = checks.fraction("mean", matched("mean", mean, axis))
        trials = checks.positive("strength", matched("strength", strength, axis))
        return cls(shares * trials, (1 - shares) * trials)._labelled(axis.keys)

    @classmethod
    def from_interval(cls, lower: float, upper: float, mass: float = 0.95) -> Self:
        """The beta with this equal-tailed interval."""
        lower, upper, tail = stated_interval(checks.fraction, lower, upper, mass)

        def matching_a(b: float) -> float:
            start = b * lower / (1 - lower)
            return positive_root(lambda a: float(cls(a, b).cdf(lower)) - tail, start)

        b = positive_root(lambda b: float(cls(matching_a(b), b).sf(upper)) - tail)
        return cls(matching_a(b), b)

    def _of_whole(self, whole: Any, places: ArrayLike) -> Self:
        vars(self)["_whole"] = whole, places
        return self

    def _at(self, index: Any) -> Self:
        part = super()._at(index)
        return part._of_whole(self._whole[0], self._whole[1][index]) if self._whole else part

    def _each(self, shape: tuple[int, ...]) -> list[Self]:
        if not self._whole:
            return super()._each(shape)
        whole, places = self._whole[0], np.broadcast_to(self._whole[1], shape).ravel()
        return [b._of_whole(whole, at) for b, at in zip(super()._each(shape), places, strict=True)]

    def mean(self) -> Floats:
        return self.a / (self.a + self.b)

    def var(self) -> Floats:
        strength = self.a + self.b
        return self.a / strength * self.b / (strength * (strength + 1))

    def mode(self) -> Floats:
        """The peak, or else the edge where the density is greater. The flat beta gives ½."""
        a, b = self.a - 1, self.b - 1
        edge = np.where((a == 0) & (b == 0), 0.5, a > b)
        return select((a > 0) & (b > 0), divide(a, a + b), edge)

    def to_scipy(self) -> Any:
        return scipy_stats().beta(self.a, self.b)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return rng.beta(self.a, self.b, size)

    def _logpdf(self, x: Floats) -> Floats:
        return _logpdf(self.a, self.b, x)

    def _log_tails(self, x: Floats) -> Floats:
        return _log_tails(self.a, self.b, np.clip(x, 0, 1))

    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        return _quantile(self.a, self.b, tail, upper=upper)

    def _shortest(self, mass: Floats) -> Interval:
        lower, upper = _shortest(self.a, self.b, mass)
        return lower, upper

    def _region(self, mass: Floats) -> list[Interval]:
        if self.a >= 1 or self.b >= 1:
            return super()._region(mass)
        left, right = _level_cut(self.a, self.b, mass)
        return [(floats(0), left), (right, floats(1))]


def _offset(a: Floats, b: Floats, x: Floats) -> Floats:
    y = 1 - x
    # The second term restores what rounding took from y.
    return log_cross_ratio(b, x, a, y) - divide((1 - y) - x, y)


@elementwise
def _logpdf(a: Floats, b: Floats, x: Floats) -> Floats:
    inside = LogitBeta(a, b).log_density(_offset(a, b, x)) - np.log(x) - np.log1p(-x)
    edge = special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) + np.log(np.where(x, a, b))
    return floats(np.select([(x > 0) & (x < 1), (x == 0) | (x == 1)], [inside, edge], -np.inf))


@elementwise
def _log_tails(a: Floats, b: Floats, x: Floats) -> Floats:
    return LogitBeta(a, b).log_tails(_offset(a, b, x))


@elementwise
def _quantile(a: Floats, b: Floats, tail: Floats, *, upper: bool) -> Floats:
    hill = LogitBeta(a, b)
    return floats(special.expit(hill.logit(hill.quantile(tail, upper))))


@elementwise
def _level_cut(a: Floats, b: Floats, outside: Floats) -> Floats:
    hill = LogitBeta(a, b)
    return floats(special.expit(hill.logit(hill.level_cut(outside))))


@elementwise
def _shortest(a: Floats, b: Floats, mass: Floats) -> Floats:
    ends = np.stack([(1 - mass) / 2, (1 + mass) / 2])  # right for the flat beta only
    peaked = (a > 1) & (b > 1)
    if peaked.any():
        ends[:, peaked] = _level_cut(a[peaked], b[peaked], 1 - mass[peaked])
    # Without a peak the interval starts at the edge with the smaller parameter.
    left, right = ~peaked & (a <= b) & (a != 1) | (a == 1) & (b > 1), ~peaked & (a > b)
    ends[0, left], ends[1, left] = 0, _quantile(a[left], b[left], mass[left], upper=False)
    ends[0, right], ends[1, right] = _quantile(a[right], b[right], mass[right], upper=True), 1
    return ends
