"""Counts of groups that come in kinds, each kind with a prior of its own.

The kinds' linked means are normal about a centre of all. Within every kind the linked rates have
about the same spread. At each such spread, a kind's evidence is taken to be normal in its linked
mean, with the slope and curvature that it has at the posterior mean. What is left is the normal
hierarchy of `normal`.
"""

import functools
from collections.abc import Iterator

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import special

from pseudocount.numerics.arrays import Floats, Indices, divide
from pseudocount.ranking.hierarchy import Slice, Strengths
from pseudocount.ranking.normal import AtSpread, centres_of_kinds
from pseudocount.ranking.pools import Pool

KINDS_SD = 2.5
"""The scale of the half-normal on the SD of the kinds' linked means: that of a slope, in
`hierarchy`. Kinds whose rates differ a hundredfold are well within it."""

_STEP, _LONGEST_MOVE, _MOST_STEPS = 0.01, 1.5, 30
"""Of a linked mean: for differences, and for one of Newton's steps; and the most such steps."""
_TOLERANCE = 0.02
"""A move of a kind's mean, in its standard errors, after which the next would not show."""
_LEAST_CURVATURE = 0.1
"""Where a kind's evidence is flat or convex, it counts for a tenth of one event."""
_SCORES, _GAUSS = hermegauss(9)


class NestedHierarchy:
    """A strength is that of a prior at the pooled rate."""

    def __init__(self, counts: Pool, kind: Indices) -> None:
        self.counts, self.kind = counts, kind
        hits, size = (
            np.bincount(kind, each * counts.copies) for each in (counts.hits, counts.size)
        )
        self._seen = size > 0
        worth = 1 / float(counts.family.variance_function(counts.pooled))
        self._latest = counts.family.link((hits + worth * counts.pooled) / (size + worth))
        self.strengths = Strengths(
            functools.cache(self._fit), counts.unit, size.sum(), counts.copies.sum(), False
        )

    def slices(self, kinds: Indices | None = None) -> Iterator[Slice]:
        """The posterior of each group's prior; or of these kinds', where -1 is a new kind."""
        kinds = self.kind if kinds is None else kinds
        nodes = self.strengths.nodes(len(self.counts))
        heights = [self.strengths.fit(strength)[0] + weight for strength, weight in nodes]
        for (strength, _), weight in zip(nodes, special.softmax(heights), strict=True):
            _, centres, variances = self.strengths.fit(strength)[1]
            rates = self.counts.family.inverse_link(centres + np.sqrt(variances) * _SCORES[:, None])
            mean = np.average(rates, 0, _GAUSS)
            var = np.average((rates - mean) ** 2, 0, _GAUSS)
            own = self._strengths(strength, self.counts.family.inverse_link(centres))
            yield Slice(own[kinds], weight[None], mean[None, kinds], var[None, kinds])

    def _strengths(self, strength: float, means: Floats) -> Floats:
        """Those that give the linked rates the same spread at these means."""
        variance = self.counts.family.variance_function
        return np.asarray(strength * variance(self.counts.pooled) / variance(means))

    def _evidence(self, strength: float, linked: Floats) -> Floats:
        """Of each kind, at its linked mean."""
        means = self.counts.family.inverse_link(linked)
        first, second = self.counts.family.pseudocounts(means, self._strengths(strength, means))
        each = self.counts.log_probability(first[self.kind], second[self.kind])
        return np.asarray(np.bincount(self.kind, each * self.counts.copies), np.float64)

    def _fit(self, strength: float) -> tuple[float, AtSpread]:
        linked = self._latest
        for _ in range(_MOST_STEPS):
            below, here, above = (self._evidence(strength, linked + s) for s in (-_STEP, 0, _STEP))
            slope = (above - below) / (2 * _STEP)
            curvature = np.maximum((2 * here - above - below) / _STEP**2, _LEAST_CURVATURE)
            errors = divide(1, curvature * self._seen, np.inf)
            found = centres_of_kinds(linked + slope / curvature, errors, KINDS_SD)
            move = (found.centres[:-1] - linked).clip(-_LONGEST_MOVE, _LONGEST_MOVE)
            linked = linked + move
            if np.all(np.abs(move) < _TOLERANCE * np.sqrt(found.centre_variances[:-1])):
                break
        self._latest = linked
        peaks = here + slope**2 / curvature / 2 - np.log(curvature) / 2
        # `Strengths` gives the rest of the half-normal on the spread, τ.
        tau_squared = 1 / (strength * self.counts.family.variance_function(self.counts.pooled))
        return float(found.log_evidence + peaks[self._seen].sum() - tau_squared / 2), found
