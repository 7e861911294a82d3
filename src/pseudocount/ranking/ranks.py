"""How sure each group's rank is, from seeded draws of all the groups together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from pseudocount.counting.threads import in_threads
from pseudocount.distributions.base import Distribution
from pseudocount.numerics.arrays import Floats, Indices

_DRAWS, _FEWEST_DRAWS = 20_000, 400
"""They give a probability to 0.004 and 0.025 at worst, as standard errors."""
_CELLS = 2_000_000
"""Drawn at a time."""
_RANKED = 1_000
"""Up to this many groups are ranked in every draw."""


def draws_of(posterior: Any, count: int, rng: np.random.Generator, entries: Indices) -> Floats:
    if isinstance(posterior, Distribution):
        return posterior[entries].sample(count, rng)
    return np.asarray(posterior.sample(count, rng, entries))


@dataclass(frozen=True)
class RankPosterior:
    posterior: Any
    """Of the different entries."""
    entry: Indices

    def _draws(self, count: int, rng: np.random.Generator, entries: Indices) -> Floats:
        return draws_of(self.posterior, count, rng, entries)

    def rank_interval(self, lower: Floats, upper: Floats, mass: float) -> tuple[Indices, Indices]:
        """For each group, given the ends of each entry's own interval."""
        rng, groups, tail = np.random.default_rng(0), len(self.entry), (1 - mass) / 2
        if groups <= _RANKED:
            draws = self._draws(min(_DRAWS, _CELLS // groups), rng, self.entry)
            ranks = np.argsort(np.lexsort((rng.random(draws.shape), -draws)), axis=1) + 1
            ends = np.quantile(ranks, [tail, 1 - tail], axis=0, method="inverted_cdf")
            firsts = np.unique(self.entry, return_index=True)[1][self.entry]
            return ends[0, firsts], ends[1, firsts]  # so that equal groups get equal answers
        return self._normal_interval(lower, upper, tail, rng)

    def _normal_interval(
        self, lower: Floats, upper: Floats, tail: float, rng: np.random.Generator
    ) -> tuple[Indices, Indices]:
        """Among many groups, the number that exceed a value is nearly normal.

        Its mean is Σ p and its variance Σ p (1 − p), where p is each group's chance of exceeding
        the value. Two draws of a group fall on either side with probability 2 p (1 − p), so two
        draws of all of them give both. The ranks of a group's own bounds give an interval, and
        the variance of those ranks widens it, in quadrature.
        """
        groups = len(self.entry)
        pairs = max(_CELLS // 10 // groups, 1)
        drawn = list(in_threads(lambda own: self._draws(pairs, own, self.entry), rng.spawn(2)))

        def below(choose: np.ufunc) -> Floats:
            return np.searchsorted(np.sort(choose(*drawn), None), [upper, lower]) / pairs

        either, both = in_threads(below, [np.minimum, np.maximum])
        best, worst = groups - (either + both) / 2
        variances = (either - both) / 2
        middle, half = (best + worst + 1) / 2, (worst - best) / 2
        reach = np.sqrt(half**2 + special.ndtri(tail) ** 2 * variances)
        ends = np.rint([middle - reach[0], middle + reach[1]])
        return tuple(ends.clip(1, groups).astype(np.intp)[:, self.entry])

    def prob_top(self, k: int) -> Floats:
        """Groups with next to no chance are left out of the draws, and get 0."""
        rng, groups = np.random.default_rng(0), len(self.entry)
        contenders, hits = np.arange(groups), np.zeros(groups)
        if groups > _RANKED and k < groups:
            cuts = np.partition(self._draws(max(_CELLS // groups, 4), rng, self.entry), -k)[:, -k]
            chances = self.posterior.sf(cuts.min() - np.ptp(cuts) / 2)[self.entry]
            contenders = np.flatnonzero(chances > 1e-3 * k / groups)
        if k >= len(contenders):
            return np.isin(np.arange(groups), contenders).astype(np.float64)
        at_once = min(max(_CELLS // len(contenders), 1), _DRAWS)
        rounds = max(min(_DRAWS // at_once, 10), -(-_FEWEST_DRAWS // at_once))
        for _ in range(rounds):
            draws = self._draws(at_once, rng, self.entry[contenders])
            hits[contenders] += np.bincount(
                np.argpartition(draws, -k)[:, -k:].ravel(), None, len(contenders)
            )
        shares = np.bincount(self.entry, hits) / np.bincount(self.entry) / (rounds * at_once)
        return np.asarray(shares[self.entry])
