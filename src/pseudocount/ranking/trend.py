"""Groups whose prior's linked mean is a line in a column.

At each strength s the line is a regression on the groups' totals. A total of size n then has the
dispersion (s + n) / (s + 1), or (s + n) / s for events (Williams, 1982). The strength's evidence is
the exact one of the counts about that line, times the width of the line's posterior.
"""

import functools
from collections.abc import Iterator

import numpy as np

from pseudocount.models.learning import AtStrength, best_strength
from pseudocount.numerics.arrays import Floats
from pseudocount.ranking.hierarchy import Slice, Strengths
from pseudocount.ranking.pools import Pool
from pseudocount.regression.cases import standardise
from pseudocount.regression.glm import FARTHEST, Laplace, Regression, log_prior_of_slopes


class LinearPrior:
    """`scale` names that of the `values`, which the regression sees standardised."""

    def __init__(self, counts: Pool, scale: str, values: Floats, bda: bool) -> None:
        self.counts, self.scale, self._bda = counts, scale, bda
        seen, weights = counts.size > 0, counts.copies * (counts.size > 0)
        _, self.centre, self.step = standardise(values[seen], weights[seen] / weights.sum())
        self._x = np.stack([np.ones(len(counts)), (values - self.centre) / self.step])
        self._latest: Floats | None = None
        self.strengths = Strengths(
            functools.cache(self._fit),
            counts.unit,
            float(counts.size @ counts.copies),
            counts.copies.sum(),
            bda and counts.all_or_nothing,
        )

    def line(self, strength: float) -> Floats:
        """The linked mean at the column's centre, and the slope per step."""
        return self.strengths.fit(strength)[1].mode

    def means(self, strength: float) -> Floats:
        """Of each group's prior."""
        return self.counts.family.inverse_link(_linked(self.line(strength), self._x))

    def strength_of_greatest_evidence(self) -> float:
        """Warns if there is no peak."""

        def fit(strength: float) -> AtStrength:
            linked = _linked(self.line(strength), self._x)[None]
            below, here, above = (
                self.counts.evidence(strength * step)(linked)[0] for step in (0.99, 1, 1 / 0.99)
            )
            return AtStrength(self.line(strength), here, above - below)

        return best_strength(fit, self.strengths.total)

    def slices(self, *, at_average: bool = False) -> Iterator[Slice]:
        """The posterior of each group's prior, or of that at the column's centre."""
        family, x = self.counts.family, np.eye(2, 1) if at_average else self._x
        nodes = self.strengths.nodes(len(self.counts))
        logs = np.array([self.strengths.fit(strength)[0] + weight for strength, weight in nodes])
        weights = np.exp(logs - logs.max())
        for (strength, _), weight in zip(nodes, weights / weights.sum(), strict=True):
            fit = self.strengths.fit(strength)[1]
            mean = family.inverse_link(_linked(fit.mode, x))
            # That of the beta or gamma whose linked rate has this mode and curvature.
            spread = fit.variances(x.T) * family.variance_function(mean)
            variance = (
                family.variance_function(mean) * spread / (1 - family.QUADRATIC_TERM * spread)
            )
            yield Slice(strength, np.array([weight]), mean[None], variance[None])

    def _fit(self, strength: float) -> tuple[float, Laplace]:
        counts, family = self.counts, self.counts.family
        dispersions = (strength + counts.size) / (strength - family.QUADRATIC_TERM)
        model = Regression(family, self._x, counts.hits, counts.size)
        fit = model.weighted(counts.copies / dispersions).fit(self._latest)
        self._latest = fit.mode
        height = counts.evidence(strength)(_linked(fit.mode, self._x)[None])
        height += counts.log_hyperprior(fit.mode[:1], strength, self._bda)
        width = np.linalg.slogdet(fit.covariance)[1] / 2
        return float(height[0] + log_prior_of_slopes(fit.mode[1:]) + width), fit


def _linked(line: Floats, x: Floats) -> Floats:
    return np.clip(line @ x, -FARTHEST, FARTHEST)
