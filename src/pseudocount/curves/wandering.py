"""Polynomials whose noise may wander along x, as a time series' does, and so pass for bends.

Where x goes in even steps, as days do, the noise may be an ARMA(1, 1) process: one part that lasts
and one that does not. Points that share an x enter it as their mean.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from pseudocount.concurrency import cached_property
from pseudocount.curves.polynomial import USUAL_DEGREE, Components, PolynomialFits, ZellnerSiowFits
from pseudocount.models.triangle import triangulate
from pseudocount.numerics.arrays import BLOCK, Floats

_THETAS = 0.1, 0.35, 0.6, 0.8
"""About even in log (1 + θ) / (1 − θ). At 0, a new point could not differ from one at its x."""
_STEP, _SLOWEST = 1.5, 8
"""(1 + ρ) / (1 − ρ) rises by the first, up to the second times the number of points. The slope of
a random walk is then mostly covered."""
_LEAST_CORRELATION = 0.16
"""With less, a bend too slight to matter would be taken for noise."""
_DOUBTED = 10.0
"""A Bayes factor up to this, short of Jeffreys's "strong", changes nothing."""
_NEGLIGIBLE = 1e-5
"""A share of the probability too small to move an interval."""
_FEWEST = 12
"""Fewer values of x leave too few residuals, beside a polynomial of the usual degree."""
_MANY = 1000
"""So many points' residuals show well enough that their correlation is nearer to 0 than to that."""


class Arma(NamedTuple):
    """``noise[t] = ρ noise[t − 1] + shock[t] − θ shock[t − 1]``."""

    rho: float
    theta: float

    @property
    def inherited(self) -> float:
        """The variance that earlier shocks give a point, as a multiple of its own shock's."""
        return (self.rho - self.theta) ** 2 / (1 - self.rho**2)

    @property
    def correlation(self) -> float:
        """Of neighbours."""
        return (self.rho - self.theta + self.rho * self.inherited) / (1 + self.inherited)

    @property
    def passing(self) -> float:
        """The share of the variance that is new at each point, and leaves no trace."""
        return 1 - self.correlation / self.rho

    @property
    def inflation(self) -> float:
        """What it multiplies the variance of a long mean by."""
        return ((1 - self.theta) / (1 - self.rho)) ** 2 / (1 + self.inherited)


class _Series(NamedTuple):
    """The mean y at each x, in order."""

    x: Floats
    y: Floats
    within: float
    """What a single point's variance has beyond a mean's."""

    @classmethod
    def of(cls, x: Floats, y: Floats) -> Self:
        order = np.argsort(x)
        x, y = x[order], y[order]
        starts = np.flatnonzero(np.r_[True, np.diff(x) > 0])
        if len(starts) == len(x):
            return cls(x, y, 0.0)
        sizes = np.diff(starts, append=len(x))
        means = np.add.reduceat(y, starts) / sizes
        variance = np.sum((y - means.repeat(sizes)) ** 2) / (len(x) - len(starts))
        return cls(x[starts], means, float(variance * np.mean(1 - 1 / sizes)))

    @property
    def has_even_steps(self) -> bool:
        """Whether most are alike, as the lengths of months are. A few gaps count as one step."""
        steps = np.diff(self.x)
        return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.15) > 0.5)


class _UnderNoise:
    """The fits under one kind of noise. A new point shares its neighbours' lasting part."""

    def __init__(self, fits: ZellnerSiowFits, noise: Arma, series: _Series) -> None:
        self.fits, self.noise, self._series = fits, noise, series

    @cached_property
    def _smoothed(self) -> Floats:
        """Of the polynomials and y: the posterior mean of the lasting part, if each were noise."""
        from scipy.linalg import solveh_banded

        (x, y, _), rho, passing = self._series, self.noise.rho, self.noise.passing
        ratio = passing / (1 - passing) / (1 - rho**2)
        bands = np.array([[-rho * ratio], [1 + (1 + rho**2) * ratio]]).repeat(len(x), axis=1)
        bands[1, [0, -1]] = 1 + ratio
        columns = np.column_stack([self.fits.basis(x, len(self.fits.degrees) - 1), y])
        return np.asarray(solveh_banded(bands, columns))

    def predictive(self, degree: int, x: Floats) -> Components:
        known, noise = self._series.x, self.noise
        step = np.ptp(known) / (len(known) - 1)
        after = known.searchsorted(x).clip(1, len(known) - 1)
        beyond = np.abs(x - x.clip(known[0], known[-1])) / step
        smoothed = [np.interp(x, known, self._smoothed[:, at]) for at in [*range(degree + 1), -1]]
        shared = noise.rho**beyond * smoothed
        # The variance is that of a forecast from the nearest point, of one step at least.
        apart = np.minimum(np.abs(x - known[after]), np.abs(x - known[after - 1])) / step
        left = noise.rho ** (2 * np.maximum(apart, 1) - 2)
        variance = left / (1 + noise.inherited) + 1 - left
        rows = self.fits.basis(x, degree) - shared[:-1].T
        weights, centres, scales = self.fits.projected(rows, variance)
        return Components(weights, centres + shared[-1], np.hypot(scales, self._series.within**0.5))


class WanderingFits(PolynomialFits):
    """The average of the `plain` fits, with the first of the `shares`, and the others."""

    def __init__(
        self, plain: ZellnerSiowFits, others: Sequence[_UnderNoise], shares: Floats
    ) -> None:
        self._parts, self._others = [plain, *(each.fits for each in others)], others
        self._df, degrees = others[0].fits._df, min(len(each.degrees) for each in self._parts)
        evidence = [each.log_evidence[:degrees] for each in self._parts]
        logs = np.log(shares.clip(1e-300))[:, None] + special.log_softmax(evidence, axis=1)
        self._given_degree = special.softmax(logs, axis=0).T
        self.log_evidence = special.logsumexp(logs, axis=0) - special.logsumexp(logs[:, 0])
        self.correlation = float(shares[1:] @ [each.noise.correlation for each in others])
        self.inflation = float(np.exp(shares[1:] @ np.log([e.noise.inflation for e in others])))

    def _coefficients(self, degree: int) -> Floats:
        means = [each._coefficients(degree) for each in self._parts]
        return np.asarray(self._given_degree[degree] @ means)

    def _coefficient_mixture(self, degree: int) -> Components:
        return self._averaged(degree, lambda at: self._parts[at]._coefficient_mixture(degree))

    def _mixture(self, degree: int, x: Floats, noise: bool) -> Components:
        def of_part(at: int) -> Components:
            if at and noise:
                return self._others[at - 1].predictive(degree, x)
            return self._parts[at]._mixture(degree, x, noise)

        return self._averaged(degree, of_part)

    def _averaged(self, degree: int, of_part: Callable[[int], Components]) -> Components:
        """A part's components over g nearly coincide, so one of their mean and spread will do."""
        shares, centres, scales = self._given_degree[degree], [], []
        likely = np.flatnonzero(shares > _NEGLIGIBLE)
        for weights, own_centres, own_scales in map(of_part, likely.tolist()):
            centres.append(weights @ own_centres)
            scales.append(np.sqrt(weights @ (own_scales**2 + (own_centres - centres[-1]) ** 2)))
        return Components(shares[likely], np.array(centres), np.array(scales))


def fit_wandering(x: Floats, y: Floats, max_degree: int) -> PolynomialFits:
    """`fit_polynomials`, exactly, unless the evidence is that neighbours' noise is alike.

    That is judged up to the usual degree at least, so that a bend which `max_degree` rules out is
    not taken for noise.
    """
    plain = flexible = ZellnerSiowFits(x, y, max_degree)
    series = _Series.of(x, y)
    if len(series.x) < _FEWEST or not series.has_even_steps or not np.ptp(series.y):
        return plain
    if max_degree < USUAL_DEGREE or len(series.x) < len(x):
        flexible = ZellnerSiowFits(series.x, series.y, max(max_degree, USUAL_DEGREE))
    x, y, _ = series
    if flexible.is_exact or (len(x) >= _MANY and _is_faint(flexible.residuals(x, y))):
        return plain

    others, logs = [], []
    for noise, root, log_jacobian in _whitened(flexible.columns(x, y), _noises(len(x))):
        others.append(_UnderNoise(flexible.refitted(root), noise, series))
        logs.append(others[-1].fits.log_marginal + log_jacobian)
    log_factor = special.logsumexp(logs) - np.log(len(logs)) - flexible.log_marginal
    if log_factor <= np.log(_DOUBTED):
        return plain
    independent = _DOUBTED * np.exp(-log_factor)
    return WanderingFits(
        plain, others, np.r_[independent, (1 - independent) * special.softmax(logs)]
    )


def _noises(points: int) -> list[Arma]:
    factors = _STEP ** np.arange(1, np.log(_SLOWEST * points) / np.log(_STEP))
    grid = (Arma(rho, theta) for theta in _THETAS for rho in (factors - 1) / (factors + 1))
    return [each for each in grid if each.correlation >= _LEAST_CORRELATION]


def _is_faint(residuals: Floats) -> bool:
    return bool(residuals[1:] @ residuals[:-1] < _LEAST_CORRELATION / 2 * (residuals @ residuals))


def _whitened(rows: Floats, noises: Sequence[Arma]) -> Iterator[tuple[Arma, Floats, float]]:
    """Each noise; the triangle of the rows once it is made independent; and the log Jacobian.

    A row's shock is linear in ρ, so one pass serves each θ. What the first row inherits is unknown,
    and is integrated out as one more coefficient.
    """
    width = rows.shape[1]
    for theta, alike in groupby(noises, lambda each: each.theta):
        start, own, before = np.hsplit(_filtered_triangle(rows, theta), [1, 1 + width])
        for noise in alike:
            scale, prior = np.sqrt(1 + noise.inherited), np.eye(1, 1 + width) / noise.inherited**0.5
            shocks = np.hstack([start, scale * (own - noise.rho * before)])
            root = triangulate(np.vstack([prior, shocks]))
            yield noise, root[1:, 1:], len(rows) * np.log(scale) - np.log(root[0, 0] / prior[0, 0])


def _filtered_triangle(rows: Floats, theta: float) -> Floats:
    """Of θᵗ, the rows' sums discounted by θ, and the same sums one row earlier."""
    from scipy.signal import lfilter

    sums, blocks = lfilter([1], [1, -theta], np.pad(rows, [(1, 0), (0, 0)]), axis=0), []
    for first in range(0, len(rows), BLOCK):
        own = sums[first : first + BLOCK + 1]
        start = theta ** np.arange(first, first + len(own) - 1)
        blocks.append(triangulate(np.column_stack([start, own[1:], own[:-1]])))
    return triangulate(np.vstack(blocks))
