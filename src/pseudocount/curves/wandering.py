"""Polynomials whose noise may wander along x, as a time series' does, and so pass for bends.

In order of x, the noise is an AR(1) process whose correlation ρ is weighed by its evidence. Points
that share an x have no order, so they are independent of each other and of their neighbours.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from pseudocount.curves.count_polynomials import triangle_of
from pseudocount.curves.polynomial import USUAL_DEGREE, Components, PolynomialFits, ZellnerSiowFits
from pseudocount.models.triangle import triangulate
from pseudocount.numerics.arrays import Floats, Mask

_STEP = 1.5
"""Between the factors (1 + ρ) / (1 − ρ) by which each ρ multiplies the variance of a mean."""
_SLOWEST = 8
"""The largest factor, over the number of points. A random walk's slope is then mostly covered."""
_DOUBTED = 10.0
"""A Bayes factor up to this, short of Jeffreys's "strong", changes nothing."""
_MANY, _FAINT = 1000, 0.08
"""With so many points, residuals less correlated than this are nearer to 0 than to the least ρ."""


class WanderingFits(PolynomialFits):
    """The average of fits under each of the `correlations`, by their `shares`."""

    def __init__(
        self, parts: Sequence[ZellnerSiowFits], correlations: Floats, shares: Floats, degrees: int
    ) -> None:
        self._parts, self._df = parts, parts[0]._df
        given_noise = special.log_softmax([each.log_evidence[:degrees] for each in parts], axis=1)
        logs = np.log(shares.clip(1e-300))[:, None] + given_noise
        self._given_degree = special.softmax(logs, axis=0).T
        self.log_evidence = special.logsumexp(logs, axis=0) - special.logsumexp(logs[:, 0])
        self.correlation = float(shares @ correlations)

    def _coefficients(self, degree: int) -> Floats:
        return self._given_degree[degree] @ [each._coefficients(degree) for each in self._parts]

    def _coefficient_mixture(self, degree: int) -> Components:
        return self._averaged(degree, lambda each: each._coefficient_mixture(degree))

    def _mixture(self, degree: int, x: Floats, noise: bool) -> Components:
        return self._averaged(degree, lambda each: each._mixture(degree, x, noise))

    def _averaged(self, degree: int, of: Callable[[ZellnerSiowFits], Components]) -> Components:
        """Each ρ's components over g nearly coincide, so one of their mean and spread will do."""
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
    follows = np.r_[False, is_alone[1:] & is_alone[:-1]]
    if not follows.any():
        return plain
    if max_degree < USUAL_DEGREE:
        flexible = ZellnerSiowFits(x, y, USUAL_DEGREE)
    if flexible.is_exact:
        return plain
    if len(x) >= _MANY and _is_faint(flexible.residuals(x, y)[order], follows):
        return plain

    factors = _STEP ** np.arange(1, np.log(_SLOWEST * len(x)) / np.log(_STEP))
    correlations = (factors - 1) / (factors + 1)
    whitened = _whitening(flexible.columns(x[order], y[order]), follows)
    parts = [flexible.refitted(whitened(each)) for each in correlations]
    logs = np.array([each.log_marginal for each in parts])
    logs -= follows.sum() * np.log1p(-(correlations**2)) / 2
    log_factor = special.logsumexp(logs) - np.log(len(logs)) - flexible.log_marginal
    if log_factor <= np.log(_DOUBTED):
        return plain
    independent = _DOUBTED * np.exp(-log_factor)
    shares = np.r_[independent, (1 - independent) * special.softmax(logs)]
    return WanderingFits([flexible, *parts], np.r_[0, correlations], shares, len(plain.degrees))


def _is_faint(residuals: Floats, follows: Mask) -> bool:
    own, before = residuals[1:] * follows[1:], residuals[:-1] * follows[1:]
    return bool(own @ before < _FAINT * np.linalg.norm(own) * np.linalg.norm(before))


def _whitening(rows: Floats, follows: Mask) -> Callable[[float], Floats]:
    """For any ρ, the triangle of the rows once each has lost ρ times the one that it `follows`."""
    at = np.flatnonzero(follows)
    own, before = np.hsplit(triangle_of(np.hstack([rows[at], rows[at - 1]]).T), 2)
    starts = triangle_of(rows[~follows].T)
    return lambda rho: triangulate(np.vstack([starts, (own - rho * before) / np.sqrt(1 - rho**2)]))
