"""Successes in trials, with the probability known or uncertain."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from pseudocount.distributions.base import Numbers, scipy_stats
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.count_family import BetaTailedFamily, SummedFamily, incomplete_beta
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Ints, elementwise, floats, select
from pseudocount.numerics.contest import beta_contest
from pseudocount.numerics.counts import log_beta_binomial, log_binomial
from pseudocount.numerics.special import log_complement


class Binomial(BetaTailedFamily):
    """The number of successes in independent trials, each with probability p.

    >>> round(float(Binomial(10, 0.25).pmf(2)), 4)
    0.2816
    """

    domains: ClassVar = {"trials": checks.whole, "p": checks.probability}
    trials: Floats
    p: Floats

    def __init__(self, trials: Numbers, p: Numbers) -> None:
        super().__init__(trials, p)

    def mean(self) -> Floats:
        return self.trials * self.p

    def var(self) -> Floats:
        return self.mean() * (1 - self.p)

    def mode(self) -> Floats:
        return floats(np.minimum(np.floor((self.trials + 1) * self.p), self.trials))

    def to_scipy(self) -> Any:
        return scipy_stats().binom(np.int64(self.trials), self.p)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Ints:
        return rng.binomial(np.int64(self.trials), self.p, size)

    def _largest(self) -> Floats:
        return self.trials

    def _logpmf(self, k: Floats) -> Floats:
        return log_binomial(k, self.trials, self.p)

    def _quick_cdf(self, k: Floats) -> Floats:
        return 1 - incomplete_beta(k + 1, select(k < self.trials, self.trials - k, np.nan), self.p)

    def _inner_log_tails(self, k: Floats) -> Floats:
        return Beta(k + 1, np.maximum(self.trials - k, 1))._log_tails(self.p)[::-1]


class Bernoulli(Binomial):
    """One trial: 1 with probability p, and otherwise 0."""

    domains: ClassVar = {"p": checks.probability}
    trials = floats(1)

    def __init__(self, p: Numbers) -> None:
        BetaTailedFamily.__init__(self, p)


class BetaBinomial(SummedFamily):
    """The number of successes in trials that share a probability drawn from Beta(a, b)."""

    domains: ClassVar = {"trials": checks.whole, "a": checks.positive, "b": checks.positive}
    trials: Floats
    a: Floats
    b: Floats

    def __init__(self, trials: Numbers, a: Numbers, b: Numbers) -> None:
        super().__init__(trials, a, b)

    def mean(self) -> Floats:
        return self.trials * Beta(self.a, self.b).mean()

    def var(self) -> Floats:
        return self.trials * (self.a + self.b + self.trials) * Beta(self.a, self.b).var()

    def mode(self) -> Floats:
        peak = np.floor((self.trials + 1) * Beta(self.a, self.b).mode())
        return floats(np.minimum(peak, self.trials))

    def to_scipy(self) -> Any:
        return scipy_stats().betabinom(np.int64(self.trials), self.a, self.b)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Ints:
        return rng.binomial(np.int64(self.trials), rng.beta(self.a, self.b, size))

    def _largest(self) -> Floats:
        return self.trials

    def _logpmf(self, k: Floats) -> Floats:
        return log_beta_binomial(k, self.trials - k, self.a, self.b)

    def _ratio(self, k: Floats) -> Floats:
        return (self.trials - k) / (k + 1) * (self.a + k) / (self.trials - k - 1 + self.b)

    def _inner_log_tails(self, k: Floats) -> Floats:
        return _log_tails(k, np.maximum(self.trials, 1), self.a, self.b)


@elementwise
def _log_tails(k: Floats, n: Floats, a: Floats, b: Floats) -> Floats:
    below, above = np.reshape(list(map(_two_tails, k, n, a, b)), (-1, 2)).T
    return select(below < above, [below, log_complement(below)], [log_complement(above), above])


def _two_tails(k: float, n: float, a: float, b: float) -> Floats:
    def summed(first: float, last: float) -> float:
        counts = np.arange(first, last + 1)
        return float(special.logsumexp(log_beta_binomial(counts, n - counts, a, b)))

    if n <= 2000:
        return floats([summed(0, k), summed(k + 1, n)])
    # There are at most k successes when the (k + 1)th least of n uniform draws exceeds p.
    below, above = np.log(beta_contest(floats([k + 1, a]), floats([n - k, b])).prob_best())
    # Where even that underflows, the nearest terms of the sum carry the tail.
    if below < -650:
        below = summed(max(k - 1e6, 0), k)
    if above < -650:
        above = summed(k + 1, min(k + 1e6, n))
    return floats([below, above])
