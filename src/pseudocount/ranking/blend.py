"""The groups' posteriors, averaged over the likelihoods that their values leave open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pseudocount.numerics.arrays import Floats, Indices
from pseudocount.numerics.roots import bracketed_root
from pseudocount.ranking.mixture import Estimates
from pseudocount.ranking.ranks import draws_of


@dataclass(frozen=True)
class BlendedPosterior:
    """A mixture of posteriors of different families."""

    parts: Sequence[Any]
    weights: Floats

    def sf(self, x: Floats | float) -> Floats:
        return self._average([part.sf(x) for part in self.parts])

    def interval(self, mass: float) -> tuple[Floats, Floats]:
        return self._ends([part.interval(mass) for part in self.parts])

    def hdi(self, mass: float) -> tuple[Floats, Floats]:
        """It holds the mass exactly, and is nearly the shortest."""
        return self._ends([part.hdi(mass) for part in self.parts])

    def sample(self, n: int, rng: np.random.Generator, groups: Indices) -> Floats:
        """A draw takes all the groups from one part."""
        counts = rng.multinomial(n, self.weights)
        pairs = zip(self.parts, counts, strict=True)
        return np.vstack([draws_of(part, count, rng, groups) for part, count in pairs if count])

    def _ends(self, intervals: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        """Each has as much mass beyond it as the parts' own ends have on average."""

        def end(own: Floats) -> Floats:
            beyond = self._average([part.sf(x) for part, x in zip(self.parts, own, strict=True)])
            return bracketed_root(lambda x: beyond - self.sf(x), own.min(axis=0), own.max(axis=0))

        lower, upper = np.swapaxes(intervals, 0, 1)
        return end(lower), end(upper)

    def _average(self, values: Sequence[Floats]) -> Floats:
        return np.asarray(self.weights @ np.array(values))


def blended(estimates: Sequence[Estimates], weights: Floats) -> Estimates:
    means, shrinkages, posteriors = zip(*estimates, strict=True)
    return Estimates(weights @ means, weights @ shrinkages, BlendedPosterior(posteriors, weights))
