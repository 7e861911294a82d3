"""The Dirichlet distribution: belief about shares that sum to 1."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.base import Distribution, Interval, Numbers, scipy_stats
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.labels import Axis, matched
from pseudocount.errors import InputError
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, divide, floats, select, sum_of_others
from pseudocount.numerics.exact import cross
from pseudocount.numerics.special import deviance, log_gamma_peak


class Dirichlet(Distribution):
    """Belief about shares that sum to 1, with a pseudocount for each category.

    `alpha` is a dict by category, or has the categories along its last axis.

    >>> Dirichlet([1, 1, 2]).mean().tolist()
    [0.25, 0.25, 0.5]
    """

    domains: ClassVar = {"alpha": checks.positive}
    event_axes: ClassVar = {"alpha": 1}
    _entry = "category"
    _subject = "share"
    alpha: Floats

    def __init__(self, alpha: Numbers) -> None:
        super().__init__(alpha)
        if not self.alpha.shape[-1]:
            raise InputError("alpha needs at least one category.")

    @classmethod
    def from_mean(cls, mean: Numbers, *, strength: Numbers) -> Self:
        """The Dirichlet with these mean shares that is worth `strength` observations."""
        groups, categories = Axis("labels"), Axis("labels")
        means = shares("mean", matched("mean", mean, groups, categories))
        draws = checks.positive("strength", matched("strength", strength, groups))
        return cls(means * np.expand_dims(draws, -1))._labelled(groups.keys, categories.keys)

    def marginals(self) -> Beta:
        """Belief about each share alone. `prob_best` knows that they are of one whole."""
        if self.alpha.shape[-1] == 1:
            raise InputError("The share of the only category is 1 for certain.")
        places = np.arange(self.alpha.size).reshape(self.alpha.shape)
        each = Beta(self.alpha, sum_of_others(self.alpha))
        return each._of_whole(self, places)._labelled(*self.labels)

    def mean(self) -> Floats:
        """The expected value."""
        return self.alpha / self._strength()

    def var(self) -> Floats:
        """The variance."""
        strength = self._strength()
        return self.mean() * sum_of_others(self.alpha) / (strength * (strength + 1))

    def mode(self) -> Floats:
        """The peak. A pseudocount of 1 or less has share 0; if all do, the largest tie for it."""
        excess = np.maximum(self.alpha - 1, 0)
        largest = self.alpha == self.alpha.max(axis=-1, keepdims=True)
        tied = largest / largest.sum(axis=-1, keepdims=True)
        return divide(excess, excess.sum(axis=-1, keepdims=True), tied)

    def interval(self, mass: ArrayLike = 0.95) -> Interval:
        """The equal-tailed interval of each share."""
        return self.marginals().interval(mass)

    def hdi(self, mass: ArrayLike = 0.95) -> Interval:
        """The shortest interval of each share."""
        return self.marginals().hdi(mass)

    def logpdf(self, x: Numbers) -> Floats:
        """The log density."""
        x = shares("x", matched("x", x, *self._axes()))
        alpha, strength = self.alpha, self._strength()
        checks.common_shape(x=x, alpha=alpha)
        with np.errstate(divide="ignore", invalid="ignore"):
            misfit = deviance(alpha, strength * x, cross(alpha, floats(1), strength, x))
            inside = log_gamma_peak(alpha) - misfit - np.log(x)
            terms = select(x > 0, inside, special.xlogy(alpha - 1, 0) + np.log(strength))
            total = terms.sum(axis=-1) - log_gamma_peak(strength[..., 0])
        return select((terms == -np.inf).any(axis=-1), -np.inf, total)

    def to_scipy(self) -> Any:
        """The same distribution, frozen, from `scipy.stats`."""
        return scipy_stats().dirichlet(self.alpha)

    def _strength(self) -> Floats:
        return floats(self.alpha.sum(axis=-1, keepdims=True))

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        # In logs, since gamma draws of a tiny shape underflow all together.
        size = (*size, self.alpha.shape[-1])
        boosted = np.log(rng.standard_gamma(self.alpha + 1, size))
        return floats(special.softmax(boosted - rng.standard_exponential(size) / self.alpha, -1))


def shares(name: str, values: ArrayLike) -> Floats:
    """Checked probabilities that sum to 1 along the last axis."""
    values = np.atleast_1d(checks.probability(name, values))
    total = values.sum(axis=-1)
    checks.refuse(np.abs(total - 1) > 1e-9, f"{name}{{row}}: the shares sum to {{}}, not 1.", total)
    return values
