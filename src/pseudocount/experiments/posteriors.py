"""Arms' posteriors, under a default prior that pulls a small arm no further than a large one.

A flat prior adds a success to each arm. Where successes are rare, that alone is a large lift in a
small arm. So a smaller arm's prior gets more failures, or exposure: as many as leave it the same
mean as the largest arm's, if both had the same rate. This is Sweeting, Sutton and Lambert's (2004)
idea, of a correction that suits each arm's size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pseudocount.distributions.base import Continuous
from pseudocount.metrics.coverage import Coverage
from pseudocount.metrics.families import ConjugateFamily
from pseudocount.metrics.priors import Prior
from pseudocount.metrics.sums import Sums
from pseudocount.numerics.arrays import Floats

_PLENTY = 20
"""With so many successes, one more moves an arm by under a quarter of its standard error."""


@dataclass(frozen=True)
class Posteriors:
    chosen: Continuous
    plain: Continuous | None = None
    """Without what was added for smaller arms, if any was. Intervals span both, so none narrows."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        chosen = _joined([each.chosen for each in parts])
        if all(each.plain is None for each in parts):
            return cls(chosen)
        return cls(chosen, _joined([each.all[-1] for each in parts]))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.chosen[index], None if self.plain is None else self.plain[index])

    @property
    def all(self) -> list[Continuous]:
        return [self.chosen] if self.plain is None else [self.chosen, self.plain]

    def interval(self, coverage: Coverage) -> Floats:
        return spanning([coverage.of(each) for each in self.all])


def spanning(intervals: Sequence[Any]) -> Floats:
    lowers, uppers = np.swapaxes(intervals, 0, 1)
    return np.array([lowers.min(axis=0), uppers.max(axis=0)])


def balanced(family: ConjugateFamily, counts: Sums, prior: Prior) -> Posteriors:
    """Of arms along the first axis. The largest, of size N, has the `prior` itself.

    With a prior of a successes and strength s, an arm of size n gets the strength::

        (a (N − n) + s (n r + a)) / (N r + a)

    r is the pooled rate, or the arm's own if that is higher, so that a true surge is not held back.
    For trials, what that adds fades to nothing as the arm comes to expect 20 successes; and where
    failures are the rarer, it is successes that are added.

    >>> from pseudocount.metrics.families import BINOMIAL
    >>> counts = Sums(np.array([20.0, 0.0]), np.array([100_000.0, 300.0]))
    >>> found = balanced(BINOMIAL, counts, BINOMIAL.prior(1, 1, "uniform"))
    >>> [(10_000 * each.mean()).round(1).tolist() for each in found.all]
    [[2.1, 2.0], [2.1, 33.1]]
    """
    first, second = (prior.fields[name] for name in family.PRIOR.domains)
    size, largest, strength = counts.size, counts.size.max(axis=0), family.strength(first, second)

    def added(hits: Floats, pseudocount: float, plenty: float = np.inf) -> Floats:
        rate = np.maximum(hits.sum(axis=0) / size.sum(axis=0), hits / size)
        lacking = (largest - size) * (pseudocount - strength * rate)
        fading = (1 - size * rate / plenty).clip(0)
        return np.asarray(fading * lacking / (largest * rate + pseudocount))

    if not np.isfinite(family.HIGHEST):
        exposures = second + added(counts.hits, first), second * size / largest
        return Posteriors(*(family.updated(counts, first, each) for each in exposures))
    successes = added(family.second_count(counts), second, _PLENTY).clip(0)
    failures = added(counts.hits, first, _PLENTY).clip(0)
    plain = family.updated(counts, first, second)
    if not (successes.any() or failures.any()):
        return Posteriors(plain)
    return Posteriors(family.updated(counts, first + successes, second + failures), plain)


def _joined(parts: Sequence[Continuous]) -> Continuous:
    parameters = (np.broadcast_arrays(*part.parameters.values()) for part in parts)
    return type(parts[0])(*map(np.concatenate, zip(*parameters, strict=True)))
