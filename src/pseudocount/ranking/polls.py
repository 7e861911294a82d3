"""Which category leads, and by how much. Shares add to 1, so they are not independent."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pseudocount.distributions.gamma import Gamma
from pseudocount.inference.arms import margin_interval, prob_best
from pseudocount.metrics.coverage import Coverage
from pseudocount.numerics.arrays import Floats
from pseudocount.ranking.ranks import RankPosterior

_CONTENDERS = 100
"""The categories that reach highest, which alone are weighed against the leader."""


@dataclass(frozen=True)
class Poll:
    """A Dirichlet's shares are independent gammas over their sum, and so rank as those do."""

    counts: Floats
    """With the prior's."""
    dispersions: Floats

    @property
    def gammas(self) -> Gamma:
        return Gamma(self.counts / self.dispersions, 1 / self.dispersions)

    def rank_fields(self, mass: float, top_k: int | None) -> dict[str, Any]:
        cells = np.column_stack([self.counts, self.dispersions])
        _, first, entry = np.unique(cells, return_index=True, return_inverse=True, axis=0)
        gammas = self.gammas[first]
        ranks = RankPosterior(gammas, entry.ravel())
        lower, upper = ranks.rank_interval(*gammas.interval(mass), mass)
        fields: dict[str, Any] = {"rank_lower": lower, "rank_upper": upper}
        if top_k:
            is_exact = top_k == 1 and len(entry) <= _CONTENDERS
            fields["prob_top_k"] = prob_best(self.gammas) if is_exact else ranks.prob_top(top_k)
        return fields

    def lead(self, coverage: Coverage) -> dict[str, float]:
        """The first's margin over the second, and the probability that it is first of all."""
        order = np.argsort(-self.counts, kind="stable")
        dispersion = np.average(self.dispersions[order[:2]], weights=self.counts[order[:2]])
        first, second, *others = self.counts[order] / dispersion
        lower, upper = margin_interval(first, second, sum(others), coverage.mass)
        reach = self.gammas.ppf(0.999)[order[1:]]
        rivals = order[1:][np.argsort(-reach)[:_CONTENDERS]]
        return {
            "mean": float((first - second) * dispersion / self.counts.sum()),
            "lower": lower,
            "upper": upper,
            "probability": float(prob_best(self.gammas[np.append(order[0], rivals)])[0]),
        }
