"""Many groups' counts under one family, and the evidence that they give for a shared prior."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.concurrency import cached_property
from pseudocount.metrics.families import BINOMIAL, EPSILON, POISSON, ConjugateFamily
from pseudocount.metrics.sums import Sums
from pseudocount.numerics.arrays import BLOCK, Floats, distinct
from pseudocount.numerics.counts import log_beta_binomial, log_gamma_poisson
from pseudocount.numerics.roots import bracketed_root
from pseudocount.numerics.special import log_rising

Pair = tuple[Floats, Floats]
Evidence = Callable[[Floats], Floats]
"""From linked prior means, a row for each prior, to each prior's log evidence. A row has one mean
for all the groups, or one for each."""


@dataclass(frozen=True)
class Repeated:
    """Values, each of which stands for `copies` groups."""

    values: Floats
    copies: Floats

    @cached_property
    def _merged(self) -> Pair:
        (values,), cell = distinct(self.values)
        return values, np.asarray(np.bincount(cell, self.copies), np.float64)

    def log_rising(self, start: ArrayLike) -> Floats:
        """The sum over groups of ln Γ(start + value) − ln Γ(start), for each row of `start`.

        A million groups have only a few thousand different counts, and a shared start sees no more.
        """
        start = np.atleast_2d(start)
        values, copies = self._merged if start.shape[1] == 1 else (self.values, self.copies)
        blocks = np.array_split(start, min(len(start), 1 + len(start) * len(values) // BLOCK))
        return np.concatenate([np.sum(log_rising(b, values) * copies, axis=1) for b in blocks])


@dataclass(frozen=True)
class Pool(ABC):
    """Groups' hits and sizes under one family. Each entry stands for `copies` equal groups."""

    hits: Floats
    size: Floats
    copies: Floats

    family: ClassVar[ConjugateFamily]

    def __len__(self) -> int:
        return len(self.hits)

    @classmethod
    def unseen(cls, groups: int) -> Self:
        """Groups that have no data yet."""
        return cls(np.zeros(groups), np.zeros(groups), np.ones(groups))

    @property
    def pooled(self) -> float:
        """The rate of all the groups together, kept off the edges."""
        total = self.size @ self.copies
        return float((self.hits @ self.copies + 0.5) / (total - self.family.QUADRATIC_TERM))

    @property
    def sums(self) -> Sums:
        return Sums(self.hits, self.size)

    @property
    @abstractmethod
    def draws(self) -> Floats:
        """Trials, or events: how many things were counted."""

    @property
    @abstractmethod
    def unit(self) -> float:
        """A strength that is worth about one observation."""

    @property
    @abstractmethod
    def all_or_nothing(self) -> bool:
        """Whether the data allow a prior of no strength at all."""

    @abstractmethod
    def _quick_evidence(self, strength: float) -> Evidence: ...

    @abstractmethod
    def log_probability(self, first: Floats, second: Floats) -> Floats:
        """Of each entry, under the prior that has these parameters."""

    @abstractmethod
    def _log_uniform(self, linked: Floats) -> Floats:
        """The log density of a linked mean that is uniform before the link."""

    def _log_tail_penalty(self, linked: Floats) -> Floats | float:
        """What keeps a mean with no upper end from running away."""
        return 0.0

    def log_hyperprior(self, linked: Floats, strength: float, bda: bool) -> Floats:
        """The part that depends on the linked mean. Jeffreys' prior cancels the Jacobian of τ."""
        uniform = self._log_uniform(linked)
        return (uniform if bda else -np.exp(-uniform) / (2 * strength)) + self._log_tail_penalty(
            linked
        )

    def strength_for(self, shrinkage: Floats) -> float:
        """That of the one prior which would shrink the groups as much on average."""
        sizes, copies, shrinkage = (
            each[self.size > 0] for each in (self.size, self.copies, shrinkage)
        )
        goal = special.logit(min(np.average(shrinkage, weights=copies), 1 - 1e-12))

        def excess(log_strength: Floats) -> Floats:
            share = np.average(special.expit(log_strength - np.log(sizes)), weights=copies)
            return np.asarray(special.logit(min(share, 1 - 1e-15)) - goal)

        low, high = (np.log(each) + goal for each in (sizes.min(), sizes.max()))
        return float(np.exp(bracketed_root(excess, low, high)))

    def evidence(self, strength: float) -> Evidence:
        """The log evidence at one strength, but for a constant."""
        # The quick form adds terms as large as the counts, whose rounding would drown its peak.
        if self.draws @ self.copies < 1e9 * np.sqrt(len(self)):
            return self._quick_evidence(strength)

        def log_evidence(linked: Floats) -> Floats:
            prior = self.family.pseudocounts(self.family.inverse_link(linked), strength)
            return np.asarray(self.log_probability(*prior) @ self.copies)

        return log_evidence

    def moments(self, mean: Floats, var: Floats | float, strength: Any) -> Pair:
        """Each posterior's mean and variance, when the prior's mean has this mean and variance."""
        family, total = self.family, strength + self.size
        posterior = np.minimum((strength * mean + self.hits) / total, family.HIGHEST - EPSILON)
        between = var * (strength / total) ** 2
        within = family.variance_function(posterior) + family.QUADRATIC_TERM * between
        return posterior, between + within / (total - family.QUADRATIC_TERM)


class BetaPool(Pool):
    """Successes in trials, with beta rates."""

    family = BINOMIAL

    @property
    def failures(self) -> Floats:
        return self.size - self.hits

    @property
    def draws(self) -> Floats:
        return self.size

    @property
    def unit(self) -> float:
        return 2.0

    @property
    def all_or_nothing(self) -> bool:
        return not np.any(np.minimum(self.hits, self.failures) > 0.5)

    def log_probability(self, first: Floats, second: Floats) -> Floats:
        return log_beta_binomial(self.hits, self.failures, first, second)

    @cached_property
    def _terms(self) -> list[Repeated]:
        return [Repeated(values, self.copies) for values in (self.hits, self.failures, self.size)]

    def _quick_evidence(self, strength: float) -> Evidence:
        successes, failures, trials = self._terms
        shared = trials.log_rising(strength)
        return lambda linked: (
            successes.log_rising(strength * special.expit(linked))
            + failures.log_rising(strength * special.expit(-linked))
            - shared
        )

    def _log_uniform(self, linked: Floats) -> Floats:
        return np.asarray(special.log_expit(linked) + special.log_expit(-linked))


class GammaPool(Pool):
    """Events per exposure, with gamma rates."""

    family = POISSON

    @property
    def draws(self) -> Floats:
        return self.hits

    @property
    def unit(self) -> float:
        return min(1 / self.pooled, float(np.average(self.size, weights=self.copies)))

    @property
    def all_or_nothing(self) -> bool:
        return not np.any(self.hits > 0.5)

    def log_probability(self, first: Floats, second: Floats) -> Floats:
        return log_gamma_poisson(self.hits, self.size, first, second)

    @cached_property
    def _events(self) -> Repeated:
        return Repeated(self.hits, self.copies)

    @cached_property
    def _ceiling(self) -> float:
        raw = self.hits / np.where(self.size > 0, self.size, np.inf)
        return 5 * max(float(np.average(raw, weights=self.copies)), self.pooled)

    def _quick_evidence(self, strength: float) -> Evidence:
        growth = np.log1p(self.size / strength) * self.copies
        shared = np.sum(self.hits * (growth + np.log(strength) * self.copies))
        total_growth = growth.sum(keepdims=True)

        def log_evidence(linked: Floats) -> Floats:
            shape = strength * np.exp(linked)
            cost = shape @ (total_growth if shape.shape[1] == 1 else growth)
            return np.asarray(self._events.log_rising(shape) - cost - shared)

        return log_evidence

    def _log_uniform(self, linked: Floats) -> Floats:
        return linked

    def _log_tail_penalty(self, linked: Floats) -> Floats:
        return np.asarray(-np.exp(linked) / self._ceiling)


POOLS: dict[ConjugateFamily, type[Pool]] = {pool.family: pool for pool in (BetaPool, GammaPool)}
