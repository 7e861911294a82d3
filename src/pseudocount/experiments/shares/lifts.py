"""The lift of every share over the control's, all at once, with false calls kept to a set rate.

An interval holds the lifts that a test does not reject, so a call and its interval always agree.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from pseudocount.numerics.arrays import Floats, Mask, divide, floats

_FURTHEST = 30.0
"""A log lift. An interval that reaches it has no end."""
_HALVINGS = 36
_TYPICAL_DIFFERS = 0.3
"""The SD of the gap between a typical unit's log lift and the total's, as a share of either."""
_FADING = 4.0
"""The pooled test is exact where φ is 1, but lost power in simulations as soon as φ was 2."""
_PLAINLY_APART = 3.0
"""In standard errors."""
_PRIOR_SDS = np.array([0.1, 0.3, 1, 3])
"""Of a log lift that is not 0. They span changes from a tenth to twentyfold."""
_HALF_LEARNED = 50
"""With so many lifts, what they show of their own spread is given half its weight."""


@dataclass(frozen=True)
class CountPair:
    """A variant's Poisson count and the control's, whose ratio is the lift to some `power`."""

    count: Floats
    exposure: Floats
    control_count: Floats
    control_exposure: Floats
    df: Floats
    power: Floats | float = 1.0

    def score(self, log_lift: Floats) -> Floats:
        """The normal score of the mid-p test given their total. It falls as the lift rises."""
        log_odds = np.log(self.exposure / self.control_exposure) + self.power * log_lift
        ours, theirs = self.count, self.control_count
        is_high = ours * special.expit(-log_odds) > theirs * special.expit(log_odds)
        more, fewer = np.where(is_high, ours, theirs), np.where(is_high, theirs, ours)
        share = special.expit(np.where(is_high, log_odds, -log_odds))
        at_least = special.betainc(more.clip(1e-300), fewer + 1, share)
        tail = (at_least + special.betainc(more + 1, fewer.clip(1e-300), share) * (fewer > 0)) / 2
        score = special.ndtri(tail.clip(1e-300, 0.5))
        if np.isfinite(self.df).any():
            score = special.ndtri(special.stdtr(self.df, score).clip(1e-300))
        return floats(np.where(is_high, -score, score))

    def estimate(self) -> tuple[Floats, Floats]:
        """The log lift and its variance, with one count shared out to keep them finite."""
        part = self.exposure / (self.exposure + self.control_exposure)
        ours, theirs = self.count + part, self.control_count + 1 - part
        log_ratio = np.log(ours / self.exposure) - np.log(theirs / self.control_exposure)
        return log_ratio / self.power, (1 / ours + 1 / theirs) / self.power**2


class PooledShares(NamedTuple):
    """Counts over their dispersion, by variant and category."""

    hits: Floats
    size: Floats
    control_hits: Floats
    control_size: Floats
    df: Floats

    def under(self, log_lift: Floats) -> tuple[Floats, Floats]:
        """The two shares of greatest likelihood with this ratio (Miettinen and Nurminen, 1985)."""
        ratio, hits = np.exp(log_lift), self.hits + self.control_hits
        middle = ratio * (self.size + self.control_hits) + self.control_size + self.hits
        root = np.sqrt((middle**2 - 4 * ratio * (self.size + self.control_size) * hits).clip(0))
        control = 2 * hits / (middle + root)
        return (ratio * control).clip(0, 1), control.clip(0, 1)

    def as_counts(self, log_lift: Floats) -> CountPair:
        """A share p of n draws is as precise as a Poisson count in an exposure of n / (1 − p)."""
        ours, theirs = (1 / (1 - share).clip(1e-9) for share in self.under(log_lift))
        exposures = self.size * ours, self.control_size * theirs
        return CountPair(
            self.hits * ours, exposures[0], self.control_hits * theirs, exposures[1], self.df
        )


@dataclass(frozen=True)
class ShareLifts:
    """The lift is that of the `pooled` shares. The `typical` unit's is surer, and near to it.

    Where one is 0 so is the other, unless they are plainly apart, and they may differ more as they
    grow. So small lifts are tested on the typical unit, and large ones on the pooled shares.
    """

    pooled: PooledShares
    typical: CountPair | None = None
    dispersion: Floats | float = 1.0

    def score(self, log_lift: Floats) -> Floats:
        score = self.pooled.as_counts(log_lift).score(log_lift)
        if self.typical is None:
            return score
        return score + self._weight_of_typical(log_lift) * (self.typical.score(log_lift) - score)

    @cached_property
    def score_of_none(self) -> Floats:
        return self.score(0 * self.pooled.hits)

    @cached_property
    def estimate(self) -> tuple[Floats, Floats]:
        """The log lift and its variance."""
        pooled, variance = self._pooled_estimate
        if self.typical is None:
            return pooled, variance
        typical, its_variance = self._typical_estimate
        weight = self._weight_of_typical(typical)
        return pooled + weight * (typical - pooled), variance + weight * (its_variance - variance)

    @cached_property
    def is_seen(self) -> Mask:
        return np.asarray(self.pooled.hits + self.pooled.control_hits > 0)

    def risk(self, false_share: float) -> float:
        """Of each interval: the highest at which that share of the calls is expected to be false.

        The calls are Benjamini and Hochberg's (1995), and the intervals Benjamini and Yekutieli's.
        """
        p_values = np.sort(2 * special.ndtr(-abs(self.score_of_none[self.is_seen])))
        allowed = false_share * np.arange(1, len(p_values) + 1) / len(p_values)
        return float(np.max(allowed[p_values < allowed], initial=allowed[0]))

    def interval(self, risk: float) -> Floats:
        """The two ends of each log lift, by bisection on the side of 0 where each lies."""
        ends, reach = [], -special.ndtri(risk / 2)
        for target in reach, -reach:
            low = np.where(self.score_of_none > target, 0.0, -_FURTHEST)
            for width in _FURTHEST / 2.0 ** np.arange(1, _HALVINGS + 1):
                low = low + width * (self.score(low + width) > target)
            ends.append(low + width / 2)
        found = np.array(ends)
        return np.where(abs(found) > _FURTHEST - 1, np.copysign(np.inf, found), found)

    def log_bayes_factors(self, scale: float = 1) -> Floats:
        """For no lift, against a log lift that is normal with any of the prior's SDs."""
        ratios = self._log_likelihood_ratios(scale * _PRIOR_SDS)
        return floats(np.log(len(ratios)) - special.logsumexp(ratios, axis=0))

    def shrunk(self) -> Floats:
        """Each log lift's posterior mean, under a mixture of those priors and 0 that is learned."""
        (log_lift, variance), sds = self.estimate, np.append(0, _PRIOR_SDS)
        likelihoods = special.softmax(self._log_likelihood_ratios(sds), axis=0)
        seen, weights = likelihoods[:, self.is_seen], np.ones(len(sds))
        for _ in range(100):  # expectation and maximisation, with a pseudocount for each part
            weights = 1 + weights * (seen @ (1 / (weights @ seen)))
        posterior = weights[:, None, None] * likelihoods
        lost = variance / (variance + sds[:, None, None] ** 2)
        learned = seen.shape[1] / (seen.shape[1] + _HALF_LEARNED)
        return floats(log_lift * (1 - learned * np.average(lost, axis=0, weights=posterior)))

    def _log_likelihood_ratios(self, sds: Floats) -> Floats:
        signal = sds[:, None, None] ** 2 / self.estimate[1] * self.is_seen
        return floats((self.score_of_none**2 * signal / (1 + signal) - np.log1p(signal)) / 2)

    @cached_property
    def _pooled_estimate(self) -> tuple[Floats, Floats]:
        return self.pooled.as_counts(0 * self.pooled.hits).estimate()

    @cached_property
    def _typical_estimate(self) -> tuple[Floats, Floats]:
        assert self.typical
        return self.typical.estimate()

    def _weight_of_typical(self, log_lift: Floats) -> Floats:
        (pooled, variance), (typical, its_variance) = self._pooled_estimate, self._typical_estimate
        apart = (pooled - typical) ** 2 - _PLAINLY_APART**2 * (variance + its_variance)
        between = (_TYPICAL_DIFFERS * log_lift) ** 2 + apart.clip(0)
        return floats(
            divide(its_variance, its_variance + between) * (1 - self.dispersion**-_FADING)
        )
