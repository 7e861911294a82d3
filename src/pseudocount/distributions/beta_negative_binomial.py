"""Failures before some successes, when the chance of success is uncertain."""

from typing import Any, ClassVar

import numpy as np

from pseudocount.distributions.base import Numbers, scipy_stats
from pseudocount.distributions.count_family import SummedFamily
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Ints, divide, elementwise, floats
from pseudocount.numerics.contest import beta_contest
from pseudocount.numerics.counts import log_beta_binomial


class BetaNegativeBinomial(SummedFamily):
    """The failures before so many `successes`, at a probability drawn from Beta(a, b)."""

    domains: ClassVar = {"successes": checks.positive, "a": checks.positive, "b": checks.positive}
    successes: Floats
    a: Floats
    b: Floats

    def __init__(self, successes: Numbers, a: Numbers, b: Numbers) -> None:
        super().__init__(successes, a, b)

    def mean(self) -> Floats:
        return divide(self.successes * self.b, np.maximum(self.a - 1, 0), np.inf)

    def var(self) -> Floats:
        spread = self.mean() * (1 + self.mean() / self.successes)
        return spread * divide(self.successes + self.a - 1, np.maximum(self.a - 2, 0), np.inf)

    def mode(self) -> Floats:
        peak = (self.successes - 1) * (self.b - 1) / (self.a + 1)
        return floats(np.floor(peak) * (self.successes > 1) * (self.b > 1))

    def to_scipy(self) -> Any:
        return scipy_stats().betanbinom(self.successes, self.a, self.b)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Ints:
        return rng.negative_binomial(self.successes, rng.beta(self.a, self.b, size).clip(1e-15))

    def _largest(self) -> Floats:
        return floats(np.inf)

    def _logpmf(self, k: Floats) -> Floats:
        """Of the orders of these outcomes, only those that end in a success count."""
        anyhow = log_beta_binomial(self.successes, k, self.a, self.b)
        return floats(anyhow - np.log1p(k / self.successes))

    def _ratio(self, k: Floats) -> Floats:
        return (
            (self.successes + k) / (k + 1) * (self.b + k) / (self.successes + self.a + self.b + k)
        )

    def _inner_log_tails(self, k: Floats) -> Floats:
        return _log_tails(k, self.successes, self.a, self.b)


@elementwise
def _log_tails(k: Floats, successes: Floats, a: Floats, b: Floats) -> Floats:
    """There are at most k failures when the probability exceeds a Beta(successes, k + 1)."""
    pairs = zip(np.column_stack([a, successes]), np.column_stack([b, k + 1]), strict=True)
    return floats(np.log([beta_contest(*pair).prob_best() for pair in pairs]).reshape(-1, 2).T)
