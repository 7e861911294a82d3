"""The sum over every way of cutting a series, by dynamic programming.

With F[j] the evidence of the periods before a cut at j, and E[i, j] that of one segment::

    F[j] = odds of a cut × Σ F[i] · E[i, j]

The same from the far end gives the probability of each cut and of each segment.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from pseudocount.changepoints.scales import Scale
from pseudocount.numerics.arrays import Floats, Indices

SHORTEST = 2
"""The periods in a segment."""
EXPECTED = {0.25: 0.85, 3.0: 0.13, 30.0: 0.02}
"""How many changes a series might be expected to have, and how probable each of those is."""
EXACT = 1_000
"""Past this many periods, cuts are tried at this many places, closer where they are likelier."""
_DRAWS = 2_000


def log_odds_of_a_cut(periods: int) -> Floats:
    return np.asarray(np.log(np.minimum(np.array(list(EXPECTED)) / periods, 0.25)))


def _log_sum(terms: Floats) -> Floats:
    top = np.maximum(terms.max(axis=-1), -1e300)
    return np.asarray(top + np.log(np.exp(terms - top[..., None]).sum(axis=-1) + 1e-300))


@dataclass(frozen=True)
class Partitions:
    """The first axis of each array is the amount of noise, and a second is the odds of a cut."""

    scale: Scale
    cuts: Indices
    """The places where a segment may start or stop, with both ends."""
    sums: Floats
    weights: Floats
    """Each running, up to the cuts."""
    evidence: Floats
    """Of the segment from one cut to another."""
    forward: Floats
    backward: Floats
    """With the odds of the cut itself, as `forward` has them too."""
    log_shares: Floats
    """The posterior probability of each noise and odds, over its evidence."""
    log_odds: Floats

    @classmethod
    def of(
        cls, scale: Scale, values: Floats, weights: Floats, log_prior: Floats, cuts: Indices
    ) -> Self:
        """`weights` has a row for each amount of noise, and `log_prior` an entry."""
        periods, count = len(values), len(cuts)
        sums, totals = (
            np.pad(np.cumsum(each, axis=1), ((0, 0), (1, 0)))[:, cuts]
            for each in (weights * values, weights)
        )
        starts, stops = np.nonzero(cuts - cuts[:, None] >= SHORTEST)
        evidence = np.full((len(weights), count, count), -np.inf)
        evidence[:, starts, stops] = scale.log_evidence(
            *(e[:, stops] - e[:, starts] for e in (sums, totals))
        )
        odds, changes = log_odds_of_a_cut(periods), np.arange(periods // SHORTEST)
        log_odds = np.pad(odds[:, None] + np.log((cuts[2:] - cuts[:-2]) / 2), ((0, 0), (1, 1)))
        forward, backward = np.zeros((2, len(weights), len(odds), count))
        by_stop = np.ascontiguousarray(evidence.mT)
        for at in range(1, count):
            forward[..., at] = (
                _log_sum(forward[..., :at] + by_stop[:, None, at, :at]) + log_odds[:, at]
            )
            back = count - 1 - at
            later = backward[..., back + 1 :] + evidence[:, None, back, back + 1 :]
            backward[..., back] = _log_sum(later) + log_odds[:, back]
        places = periods - (SHORTEST - 1) * (changes + 1)
        ways = gammaln(places) - gammaln(changes + 1) - gammaln(places - changes)
        prior = np.log(list(EXPECTED.values())) - logsumexp(ways + changes * odds[:, None], axis=1)
        best = log_prior - weights @ scale.log_likelihood(values, values)
        shares = best[:, None] + prior
        shares -= logsumexp(shares + forward[..., -1])
        return cls(scale, cuts, sums, totals, evidence, forward, backward, shares, log_odds)

    @property
    def shares(self) -> Floats:
        return np.asarray(softmax(self.log_shares + self.forward[..., -1]))

    @property
    def prob_no_change(self) -> float:
        return min(float(np.exp(self.log_shares + self.evidence[:, None, 0, -1]).sum()), 1.0)

    def prob_cut(self) -> Floats:
        """At each of the `cuts` but the two ends."""
        logs = self.log_shares[..., None] + self.forward + self.backward - self.log_odds
        return np.asarray(np.exp(logs[..., 1:-1]).sum(axis=(0, 1)).clip(0, 1))

    def level(self) -> Floats:
        """The posterior mean in each period."""
        steps = np.zeros(len(self.cuts))
        for noise, odds in np.argwhere(self.shares > 1e-13):
            logs = (self.forward[noise, odds] + self.log_shares[noise, odds])[
                :, None
            ] + self.backward[noise, odds]
            logs += self.evidence[noise]
            starts, stops = np.nonzero(logs > -40)
            means = self.scale.mean(
                *(e[noise, stops] - e[noise, starts] for e in (self.sums, self.weights))
            )
            parts = np.exp(logs[starts, stops]) * (means - self.scale.centre)
            steps += np.bincount(starts, parts, len(steps)) - np.bincount(stops, parts, len(steps))
        return np.repeat(self.scale.centre + np.cumsum(steps)[:-1], np.diff(self.cuts))

    def closer_cuts(self) -> Indices:
        """Half of them evenly spaced, and half about the likely changes."""
        found = np.pad(self.prob_cut(), 1)
        mass = np.append(0, np.cumsum(np.sqrt(found[1:] + found[:-1]) + 1e-12))
        near = np.interp(np.linspace(0, mass[-1], EXACT // 2), mass, self.cuts)
        likely = self.cuts[found > 0.05][: EXACT // 4]
        even = np.linspace(0, self.cuts[-1], EXACT // 2)
        return np.unique(np.rint(np.concatenate([near, likely, even])).astype(np.intp))

    def draws(self) -> Floats:
        """Seeded draws × cuts: the level of the segment that starts there, or NaN if none does."""
        rng, count = np.random.default_rng(0), len(self.cuts)
        chosen = rng.choice(self.shares.size, _DRAWS, p=self.shares.ravel())
        noise, odds = np.divmod(chosen, self.shares.shape[1])
        stops, segments = np.full(_DRAWS, count - 1), []
        while stop := stops.max():
            rows = np.flatnonzero(stops == stop)
            _, firsts, kinds = np.unique(chosen[rows], return_index=True, return_inverse=True)
            at = noise[rows[firsts]], odds[rows[firsts]]
            running = np.cumsum(
                softmax(self.forward[at][:, :stop] + self.evidence[at[0], :stop, stop], axis=1),
                axis=1,
            )
            found = np.searchsorted(
                (running + np.arange(len(firsts))[:, None]).ravel(), kinds + rng.random(len(rows))
            )
            stops[rows] = np.clip(found - kinds * stop, 0, stop - 1)
            segments.append((rows, stops[rows], np.full(len(rows), stop)))
        rows, starts, ends = map(np.concatenate, zip(*segments, strict=True))
        own = (
            each[noise[rows], ends] - each[noise[rows], starts]
            for each in (self.sums, self.weights)
        )
        levels = np.full((_DRAWS, count - 1), np.nan)
        levels[rows, starts] = self.scale.posterior(*own).sample(1, rng)[0]
        return levels
