"""Each group's posterior, averaged over the priors that the data allow."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from pseudocount.distributions.base import Continuous
from pseudocount.metrics.coverage import Intervals
from pseudocount.numerics.arrays import Floats, Indices
from pseudocount.ranking.hierarchy import MANY, Slice
from pseudocount.ranking.pools import Pair, Pool

_EDGE = 600.0  # a linked rate that a float can still tell from 0 or infinity


class Estimates(NamedTuple):
    mean: Floats
    shrinkage: Floats
    posterior: Intervals


def under_one_prior(counts: Pool, first: Floats | float, second: Floats | float) -> Estimates:
    """The estimates under a prior with these parameters."""
    strength = counts.strength(first, second)
    total = strength + counts.size
    posterior = counts.metric.updated(counts.sums, first, second)
    return Estimates((first + counts.hits) / total, strength / total, posterior)


def averaged(counts: Pool, slices: Iterable[Slice]) -> Estimates:
    """The estimates under a weighted set of priors.

    With many groups each posterior is the family's member of the right mean and variance, and
    memory does not grow with the priors.
    """
    mean, squares, shrinkage = np.zeros((3, len(counts)))
    seen = 0.0
    components = []
    for strength, weight, prior_mean, prior_var in slices:
        means, variances = counts.moments(prior_mean, prior_var, strength)
        seen += weight.sum()
        before, mean = mean, mean + weight @ (means - mean) / seen
        squares += weight @ (variances + (means - before) * (means - mean))
        shrinkage += weight.sum() * strength / (strength + counts.size)
        if len(counts) <= MANY:
            components.append((weight, *counts.matched(means, variances)))
    nearest = counts.metric.FAMILY(*counts.matched(mean, squares / seen))
    if not components:
        return Estimates(mean, shrinkage / seen, nearest)
    weights, *parameters = map(np.concatenate, zip(*components, strict=True))
    mixture = Averaged(counts, weights / seen, parameters[0], parameters[1], nearest)
    return Estimates(mean, shrinkage / seen, mixture)


@dataclass(frozen=True)
class Averaged:
    """Weighted members of a family: a row for each component, a column for each group."""

    counts: Pool
    weights: Floats
    first: Floats
    second: Floats
    guess: Continuous
    """One member of the family for each group, whose quantiles are near the mixture's."""

    def sf(self, x: float) -> Floats:
        return np.minimum(self.weights @ self._components(self._everyone).sf(x), 1)

    def sample(self, n: int, rng: np.random.Generator, groups: Indices) -> Floats:
        """In each draw the groups share one prior."""
        at = np.ix_(rng.choice(len(self.weights), n, p=self.weights / self.weights.sum()), groups)
        return np.asarray(
            self.counts.metric.FAMILY(self.first[at], self.second[at]).sample(1, rng)[0]
        )

    def interval(self, mass: float) -> Pair:
        tail = np.full(len(self.counts), (1 - mass) / 2)
        return self._ends(tail, 1 - mass, self._everyone)

    def hdi(self, mass: float) -> Pair:
        """The shortest interval: its ends are equally dense, or one of them is at an edge."""
        from scipy.optimize import elementwise

        def tilt(share: Floats, groups: Indices) -> Floats:
            ends = self._ends(share * (1 - mass), 1 - mass, groups)
            lower, upper = (self.weights @ self._components(groups).pdf(end) for end in ends)
            return np.asarray(np.arctan2(lower, upper) - np.pi / 4)

        everyone, margin = self._everyone, 1e-3
        level = elementwise.find_root(
            tilt, (margin, 1 - margin), args=(everyone,), tolerances={"xatol": 1e-6}
        )
        zero, outside = np.zeros(len(everyone)), np.full(len(everyone), 1 - mass)
        choices = np.array(
            [
                self._ends(np.where(level.success, level.x, 0.5) * outside, 1 - mass, everyone),
                (zero, self._quantile(outside, everyone, upper=True)),
                (self._quantile(outside, everyone, upper=False), zero + self.counts.metric.HIGHEST),
            ]
        )
        lower, upper = choices[np.argmin(choices[:, 1] - choices[:, 0], axis=0), :, everyone].T
        return lower, upper

    @property
    def _everyone(self) -> Indices:
        return np.arange(len(self.counts))

    def _components(self, groups: Indices) -> Continuous:
        return self.counts.metric.FAMILY(self.first[:, groups], self.second[:, groups])

    def _ends(self, below: Floats, outside: float, groups: Indices) -> Pair:
        lower = self._quantile(below, groups, upper=False)
        return lower, self._quantile(outside - below, groups, upper=True)

    def _quantile(self, tail: Floats, groups: Indices, *, upper: bool) -> Floats:
        """Solved between linked rates and normal scores, which are nearly in proportion."""
        from scipy.optimize import elementwise

        def excess(linked: Floats, tail: Floats, groups: Indices) -> Floats:
            components = self._components(groups)
            x = self.counts.unlink(np.clip(linked, -_EDGE, _EDGE))
            found = self.weights @ (components.sf(x) if upper else components.cdf(x))
            gap = special.ndtri(np.clip(found, 1e-300, 1 - 1e-15)) - special.ndtri(tail)
            return np.where(np.abs(linked) > _EDGE, np.sign(linked), -gap if upper else gap)

        guess = self.guess[groups]
        start = self.counts.link(guess.isf(tail) if upper else guess.ppf(tail))
        start = np.clip(start, -_EDGE, _EDGE)
        reach = 0.2 * guess.std() / self.counts.dispersion(guess.mean())
        around = elementwise.bracket_root(excess, start - reach, start + reach, args=(tail, groups))
        root = elementwise.find_root(
            excess, around.bracket, args=(tail, groups), tolerances={"fatol": 1e-9}
        )
        return np.where(root.x < 1 - _EDGE, 0, self.counts.unlink(root.x))
