"""Polynomials whose noise may wander along x, as a time series' does, and so pass for bends.

In order of x, the noise is an ARMA(1, 1) process: one part that lasts and one that does not. Points
that share an x have no order, so theirs is independent.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy import special

from pseudocount.curves.count_polynomials import triangle_of
from pseudocount.curves.polynomial import USUAL_DEGREE, Components, PolynomialFits, ZellnerSiowFits
from pseudocount.models.triangle import triangulate
from pseudocount.numerics.arrays import BLOCK, Floats

_THETAS = 0.0, 0.35, 0.6, 0.8
"""About even in log (1 + θ) / (1 − θ)."""
_STEP, _SLOWEST = 1.5, 8
"""(1 + ρ) / (1 − ρ) rises by the first, up to the second times the number of points. The slope of
a random walk is then mostly covered."""
_LEAST_CORRELATION = 0.16
"""With less, a bend too slight to matter would be taken for noise."""
_DOUBTED = 10.0
"""A Bayes factor up to this, short of Jeffreys's "strong", changes nothing."""
_MANY = 1000
"""So many points' residuals show well enough that their correlation is nearer to 0 than to that."""


class Noise(NamedTuple):
    """``noise[t] = ρ noise[t − 1] + shock[t] − θ shock[t − 1]``."""

    rho: float = 0.0
    theta: float = 0.0

    @property
    def inherited(self) -> float:
        """The variance that earlier shocks give a point, as a multiple of its own shock's."""
        return (self.rho - self.theta) ** 2 / (1 - self.rho**2)

    @property
    def correlation(self) -> float:
        """Of neighbours."""
        return (self.rho - self.theta + self.rho * self.inherited) / (1 + self.inherited)

    @property
    def inflation(self) -> float:
        """What it multiplies the variance of a long mean by."""
        return ((1 - self.theta) / (1 - self.rho)) ** 2 / (1 + self.inherited)


class WanderingFits(PolynomialFits):
    """The average of the fits under each kind of noise, by their `shares`."""

    def __init__(self, fits: dict[Noise, ZellnerSiowFits], shares: Floats, degrees: int) -> None:
        self._parts = list(fits.values())
        self._df = self._parts[0]._df
        evidence = [each.log_evidence[:degrees] for each in self._parts]
        logs = np.log(shares.clip(1e-300))[:, None] + special.log_softmax(evidence, axis=1)
        self._given_degree = special.softmax(logs, axis=0).T
        self.log_evidence = special.logsumexp(logs, axis=0) - special.logsumexp(logs[:, 0])
        self.correlation = float(shares @ [each.correlation for each in fits])
        self.inflation = float(np.exp(shares @ np.log([each.inflation for each in fits])))

    def _coefficients(self, degree: int) -> Floats:
        return self._given_degree[degree] @ [each._coefficients(degree) for each in self._parts]

    def _coefficient_mixture(self, degree: int) -> Components:
        return self._averaged(degree, lambda each: each._coefficient_mixture(degree))

    def _mixture(self, degree: int, x: Floats, noise: bool) -> Components:
        return self._averaged(degree, lambda each: each._mixture(degree, x, noise))

    def _averaged(self, degree: int, of: Callable[[ZellnerSiowFits], Components]) -> Components:
        """A part's components over g nearly coincide, so one of their mean and spread will do."""
        centres, scales = [], []
        for weights, own_centres, own_scales in map(of, self._parts):
            centres.append(weights @ own_centres)
            scales.append(np.sqrt(weights @ (own_scales**2 + (own_centres - centres[-1]) ** 2)))
        return Components(self._given_degree[degree], np.array(centres), np.array(scales))


def fit_wandering(x: Floats, y: Floats, max_degree: int) -> PolynomialFits:
    """`fit_polynomials`, exactly, unless the evidence is that neighbours' noise is alike.

    That is judged up to the usual degree at least, so that a bend which `max_degree` rules out is
    not taken for noise.
    """
    plain = flexible = ZellnerSiowFits(x, y, max_degree)
    order = np.argsort(x)
    is_new = np.r_[True, np.diff(x[order]) > 0, True]
    is_alone = is_new[:-1] & is_new[1:]
    chain, tied = order[is_alone], order[~is_alone]
    if len(chain) < 2:
        return plain
    if max_degree < USUAL_DEGREE:
        flexible = ZellnerSiowFits(x, y, USUAL_DEGREE)
    if flexible.is_exact or (len(chain) >= _MANY and _is_faint(flexible.residuals(x, y)[chain])):
        return plain

    fits, logs = {Noise(): flexible}, []
    rows = [flexible.columns(x[each], y[each]) for each in (chain, tied)]
    for noise, root, log_jacobian in _whitened(rows[0], rows[1], _noises(len(x))):
        fits[noise] = flexible.refitted(root)
        logs.append(fits[noise].log_marginal + log_jacobian)
    log_factor = special.logsumexp(logs) - np.log(len(logs)) - flexible.log_marginal
    if log_factor <= np.log(_DOUBTED):
        return plain
    independent = _DOUBTED * np.exp(-log_factor)
    shares = np.r_[independent, (1 - independent) * special.softmax(logs)]
    return WanderingFits(fits, shares, len(plain.degrees))


def _noises(points: int) -> list[Noise]:
    factors = _STEP ** np.arange(1, np.log(_SLOWEST * points) / np.log(_STEP))
    grid = (Noise(rho, theta) for theta in _THETAS for rho in (factors - 1) / (factors + 1))
    return [each for each in grid if each.correlation >= _LEAST_CORRELATION]


def _is_faint(residuals: Floats) -> bool:
    return bool(residuals[1:] @ residuals[:-1] < _LEAST_CORRELATION / 2 * (residuals @ residuals))


def _whitened(
    chain: Floats, tied: Floats, noises: Sequence[Noise]
) -> Iterator[tuple[Noise, Floats, float]]:
    """Each noise; the triangle of the rows once it is made independent; and the log Jacobian.

    A row's shock is linear in ρ, so one pass serves each θ. What the first row inherits is unknown,
    and is integrated out as one more coefficient.
    """
    width = chain.shape[1]
    apart = np.pad(triangle_of(tied.T) if len(tied) else tied, [(0, 0), (1, 0)])
    for theta, alike in groupby(noises, lambda each: each.theta):
        start, own, before = np.hsplit(_filtered_triangle(chain, theta), [1, 1 + width])
        for noise in alike:
            scale, prior = np.sqrt(1 + noise.inherited), np.eye(1, 1 + width) / noise.inherited**0.5
            shocks = np.hstack([start, scale * (own - noise.rho * before)])
            root = triangulate(np.vstack([prior, shocks, apart]))
            yield noise, root[1:, 1:], len(chain) * np.log(scale) - np.log(root[0, 0] / prior[0, 0])


def _filtered_triangle(rows: Floats, theta: float) -> Floats:
    """Of θᵗ, the rows' sums discounted by θ, and the same sums one row earlier."""
    from scipy.signal import lfilter

    sums, blocks = lfilter([1], [1, -theta], np.pad(rows, [(1, 0), (0, 0)]), axis=0), []
    for first in range(0, len(rows), BLOCK):
        own = sums[first : first + BLOCK + 1]
        start = theta ** np.arange(first, first + len(own) - 1)
        blocks.append(triangulate(np.column_stack([start, own[1:], own[:-1]])))
    return triangulate(np.vstack(blocks))
