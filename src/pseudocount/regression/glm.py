"""A generalised linear model, with Laplace's approximation to its posterior and its evidence.

::

    hits ~ Binomial(size, rate), Poisson(size × rate) or Normal(size × rate, size)
    link(rate) = β₀ + Σ βⱼ xⱼ + the intercept of the row's group, if there are groups
    p(βⱼ) = 1 / (2π cosh(βⱼ / 2))        intercept ~ Normal(0, 1 / precision)

The slopes' prior is the log-F(1, 1) of Greenland and Mansournia (2015). It is worth half a success
and half a failure, which keeps a slope finite where its column separates the outcomes. The
constant's prior is Jeffreys'.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from pseudocount.metrics.families import BINOMIAL, POISSON, Family
from pseudocount.numerics.arrays import BLOCK, Floats, Indices, floats
from pseudocount.numerics.special import LOG_2PI

LOG_PRIOR_AT_ZERO = -LOG_2PI
"""Of one slope."""
FARTHEST = 200.0
"""A linked rate whose exponential is still far from overflow."""

_TOLERANCE = 1e-9
"""The squared length of a last Newton step, in standard errors."""
_MOST_STEPS, _MOST_HALVINGS = 200, 60
_ROUNDING = 1e-13
"""Relative, in a sum over the rows."""


@dataclass(frozen=True)
class Laplace:
    """A normal posterior. The constant comes first among the coefficients.

    Given the coefficients β, the groups' intercepts are independent, with `intercept_variances`
    about ``intercepts − leanings @ (β − mode)``.
    """

    mode: Floats
    covariance: Floats
    log_evidence: float
    """Of the hits in their order, but for factors that no model changes."""
    intercepts: Floats
    intercept_variances: Floats
    leanings: Floats

    def variances(self, rows: Floats) -> Floats:
        """Of each row's product with the coefficients."""
        return floats(np.sum(rows @ self.covariance * rows, axis=-1)).clip(0)


class _Expansion(NamedTuple):
    """The log posterior at a point, and Newton's step from there."""

    height: float
    step: Floats
    """The coefficients', and then the intercepts'."""
    decrement: float
    beyond: Laplace


@dataclass(frozen=True)
class Regression:
    """`x` has a row for each coefficient, the first all ones, and a column for each case."""

    family: Family
    x: Floats
    hits: Floats
    size: Floats
    group: Indices | None = None

    def weighted(self, weights: Floats) -> Self:
        return replace(self, hits=self.hits * weights, size=self.size * weights)

    def linked(self, fit: Laplace) -> Floats:
        """Each case's linked rate at the mode."""
        shared = fit.mode @ self.x
        return floats(shared if self.group is None else shared + fit.intercepts[self.group])

    def fit(self, start: Floats | None = None, precision: float = 1.0, groups: int = 0) -> Laplace:
        """By Newton's method. `start` has the coefficients, and then any groups' intercepts.

        Three successes in three trials, with half a success and half a failure beforehand:

        >>> coin = Regression(BINOMIAL, np.ones((1, 1)), np.array([3.0]), np.array([3.0]))
        >>> np.exp(coin.fit().mode).round(6)
        array([7.])
        """
        point = self._pooled(groups) if start is None else start
        here = self._expanded(point, precision)
        for _ in range(_MOST_STEPS):
            if here.decrement < _TOLERANCE or np.abs(here.step).max() < _TOLERANCE:
                break
            for share in 0.5 ** np.arange(_MOST_HALVINGS):
                there = self._expanded(point + share * here.step, precision)
                if there.height >= here.height - _ROUNDING * abs(here.height):
                    break
            else:
                break
            point, here = point + share * here.step, there
        return here.beyond

    def _pooled(self, groups: int) -> Floats:
        point = np.zeros(len(self.x) + groups)
        total = self.size.sum() - self.family.QUADRATIC_TERM
        point[0] = self.family.link((self.hits.sum() + 0.5) / total)
        return point

    def _expanded(self, point: Floats, precision: float) -> _Expansion:
        """The intercepts' block of the Hessian is diagonal, so Schur's complement removes it."""
        width = len(self.x)
        coefficients, intercepts = point[:width], point[width:]
        likelihood, gradient, information, by_group = self._sums(coefficients, intercepts)
        prior, prior_gradient, prior_information = self._prior(coefficients)
        height = likelihood + prior - precision * (intercepts @ intercepts) / 2
        gradient = gradient + prior_gradient
        information = information + np.diag(prior_information + _ROUNDING * np.diag(information))

        own_gradient, crossed = by_group[0] - precision * intercepts, by_group[1:]
        variances = 1 / (crossed[0] + precision)
        leanings = (crossed * variances).T
        information = information - crossed @ leanings
        covariance = np.linalg.inv(information)
        step = covariance @ (gradient - own_gradient @ leanings)
        own_step = own_gradient * variances - leanings @ step
        decrement = float(gradient @ step + own_gradient @ own_step)
        log_volume = width * LOG_2PI - np.linalg.slogdet(information)[1]
        log_volume += np.log(precision * variances).sum()
        beyond = Laplace(
            coefficients + step,
            covariance,
            float(height + (decrement + log_volume) / 2),
            intercepts + own_step,
            variances,
            leanings,
        )
        return _Expansion(float(height), np.r_[step, own_step], decrement, beyond)

    def _sums(
        self, coefficients: Floats, intercepts: Floats
    ) -> tuple[float, Floats, Floats, Floats]:
        """The log likelihood, its gradient and information, and each group's share of those."""
        width, groups = len(self.x), len(intercepts)
        total, gradient, information = 0.0, np.zeros(width), np.zeros((width, width))
        by_group, length = np.zeros((1 + width, groups)), max(BLOCK, groups)
        for start in range(0, len(self.hits), length):
            cases = slice(start, start + length)
            x, hits, size = self.x[:, cases], self.hits[cases], self.size[cases]
            linked = coefficients @ x
            if self.group is not None:
                linked += intercepts[self.group[cases]]
            cumulant, rate, variance = cumulants(self.family, linked)
            residuals, weighted = hits - size * rate, x * (size * variance)
            total += float(hits @ linked - size @ cumulant)
            gradient += x @ residuals
            information += weighted @ x.T
            if self.group is not None:
                for sums, each in zip(by_group, [residuals, *weighted], strict=True):
                    sums += np.bincount(self.group[cases], each, groups)
        return total, gradient, information, by_group

    def _prior(self, coefficients: Floats) -> tuple[float, Floats, Floats]:
        """Its log density, gradient and information, as those of pseudocounts."""
        hits, trials = np.full(len(coefficients), 0.5), np.ones(len(coefficients))
        hits[0], trials[0] = 0.5 * np.isfinite(self.family.LOWEST), self.family is BINOMIAL
        cumulant, rate, variance = cumulants(BINOMIAL, coefficients)
        density = hits[0] * coefficients[0] - trials[0] * cumulant[0]
        density += log_prior_of_slopes(coefficients[1:])
        return float(density), hits - trials * rate, trials * variance + _ROUNDING


def log_prior_of_slopes(slopes: Floats) -> float:
    return float(np.sum(-np.logaddexp(slopes / 2, -slopes / 2) - np.log(np.pi)))


def cumulants(family: Family, linked: Floats) -> tuple[Floats, Floats, Floats]:
    """The cumulant function at these linked rates, and its derivatives: the mean and variance."""
    if family is BINOMIAL:
        odds = np.exp(-np.minimum(np.abs(linked), FARTHEST))
        likelier = 1 / (1 + odds)
        rarer = odds * likelier
        rate = np.where(linked > 0, likelier, rarer)
        return np.maximum(linked, 0) + np.log1p(odds), rate, likelier * rarer
    if family is POISSON:
        rate = np.exp(linked.clip(-FARTHEST, FARTHEST))
        return rate, rate, rate
    return linked**2 / 2, linked, np.ones(len(linked))
