"""Learning the prior that groups share, with the doubt that remains about it.

The hyperprior is Jeffreys' on the prior's mean, and half-normal on τ = 1/√(strength · variance of
one trial), which is about the spread of the linked rates. That of `bda` is uniform in the mean and
in strength^(−1/2). The posterior is integrated by the trapezoid rule: over log strength, outwards
from the peak, and within each such slice over the mean.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from scipy import special

from pseudocount.concurrency import cached_property
from pseudocount.numerics.arrays import Floats
from pseudocount.numerics.laplace import LogDensity, Peak, climb, lattice
from pseudocount.ranking.pools import Pool
from pseudocount.regression.glm import FARTHEST

T = TypeVar("T")

FEW = 100
"""Up to this many different groups, every prior on the grid is a component of the posterior."""
MANY = 1000
"""Past this many, the doubt about the prior is small, and its mean and variance describe it."""

_SHARP = 0.05  # a log strength known this well is taken at its peak
_PLATEAU = 1000  # a prior this many times stronger than all the data together pools them fully
_HOPELESS = 1000  # a fall in log density after which no second peak is looked for


class Slice(NamedTuple):
    """Priors of one strength. Each has a weight, and a row of means with their variances."""

    strength: Any
    """One for all the groups, or one for each."""
    weight: Floats
    mean: Floats
    var: Floats | float = 0.0


@dataclass(frozen=True)
class Strengths(Generic[T]):
    """The posterior of the prior's log strength.

    `fit` takes a strength to its log evidence and to whatever else was learned there.
    """

    fit: Callable[[float], tuple[float, T]]
    unit: float
    total: float
    observations: float
    all_or_nothing: bool

    @property
    def top(self) -> float:
        return float(np.log(_PLATEAU * max(self.total, self.unit)))

    def log_hyperprior(self, log_strength: float) -> float:
        # When every group is all successes or all failures, nothing stops the strength falling to
        # 0, where the hyperprior has infinite mass. Counting it from one unit makes that finite.
        floor = self.unit if self.all_or_nothing else 0.0
        return float(log_strength - 1.5 * np.log(np.exp(log_strength) + floor))

    def _log_density(self, log_strength: float) -> float:
        return self.fit(np.exp(log_strength))[0] + self.log_hyperprior(log_strength)

    @cached_property
    def peak(self) -> Peak:
        start = np.log(self.unit)
        for at in np.arange(start, self.top, 2.0):
            gain = self._log_density(at) - self._log_density(start)
            if gain < -_HOPELESS:
                break
            start = at if gain > 0 else start
        return climb(
            lambda points: np.array([self._log_density(each) for each in points[:, 0]]),
            Peak(np.array([start]), np.eye(1)),
        )

    @property
    def best(self) -> float:
        return float(np.exp(self.peak.centre[0]))

    @property
    def width(self) -> float:
        """The log strength's standard error.

        No observation tells more than 1 of a spread, so a sharper peak is only rounding.
        """
        return float(max(abs(self.peak.root[0, 0]), self.observations**-0.5))

    def nodes(self, groups: int) -> list[tuple[float, float]]:
        """Strengths and their log quadrature weights, the hyperprior included."""
        centre, width = self.peak.centre[0], self.width
        if groups > MANY and width < _SHARP:
            return [(self.best, 0.0)]
        step, depth = (min(width, 0.6), 18) if groups <= MANY else (min(1.3 * width, 1.0), 9)
        found, highest = {}, -np.inf
        for at, direction in (centre, step), (centre - step, -step):
            while (height := self._log_density(at)) > highest - depth:
                highest = max(highest, height)
                found[at] = self.log_hyperprior(at)
                if direction > 0 and at > self.top:
                    # The evidence is level from here on, so the rest is a geometric series.
                    found[at] -= np.log(-np.expm1(-step / 2))
                    break
                at += direction
        return [(float(np.exp(at)), weight) for at, weight in found.items()]


class Hierarchy:
    """Groups whose rates come from one prior."""

    def __init__(self, counts: Pool, bda: bool = False) -> None:
        self.counts, self.bda = counts, bda
        self._latest = Peak(counts.family.link([counts.pooled]), np.eye(1))
        total = float(counts.size @ counts.copies)
        self.strengths = Strengths(
            functools.cache(self._fit),
            counts.unit,
            total,
            counts.copies.sum(),
            bda and counts.all_or_nothing,
        )

    def stated(self, shrinkage: Floats) -> tuple[float, float]:
        """The linked mean and the strength that stand for the posterior."""
        strength = self.strengths.best if self.bda else self.counts.strength_for(shrinkage)
        return float(self.strengths.fit(strength)[1].centre[0]), strength

    def slices(self) -> Iterator[Slice]:
        """The posterior of the prior. The weights sum to 1."""
        groups = len(self.counts)
        fine = groups <= FEW
        spacing, radius = (0.6, 12) if fine else (1.2, 5) if groups <= MANY else (1.5, 3.1)
        z = lattice(1, spacing, radius)
        grid, log_weights = [], []
        for strength, log_weight in self.strengths.nodes(groups):
            peak = self.strengths.fit(strength)[1]
            grid.append((strength, peak.at(z)))
            volume = peak.log_mass - peak.height
            log_weights.append(self._log_density(strength)(peak.at(z)) + volume + log_weight)
        for (strength, points), weight in zip(grid, special.softmax(log_weights), strict=True):
            keep = weight > 1e-9
            if not keep.any():
                continue
            means = self.counts.family.inverse_link(points[keep].clip(-FARTHEST, FARTHEST))
            priors = Slice(strength, weight[keep], means)
            # Priors much stronger than all the data give posteriors narrower than the lattice's
            # spacing. Their true mixture is smooth, and very nearly a member of the family.
            smooth = strength < 4 * self.strengths.total
            yield priors if fine and smooth and weight.sum() > 1e-4 else _merged(priors)

    def _log_density(self, strength: float) -> LogDensity:
        evidence = self.counts.evidence(strength)
        return lambda points: (
            evidence(points.clip(-FARTHEST, FARTHEST))
            + self.counts.log_hyperprior(points[:, 0], strength, self.bda)
        )

    def _fit(self, strength: float) -> tuple[float, Peak]:
        self._latest = climb(self._log_density(strength), self._latest)
        return self._latest.log_mass, self._latest


def _merged(priors: Slice) -> Slice:
    """One prior whose mean has the mean and variance of all of these."""
    weight = priors.weight.sum(keepdims=True)
    share = priors.weight[None] / weight
    mean = share @ priors.mean
    return Slice(priors.strength, weight, mean, share @ (priors.mean - mean) ** 2)
