"""The quantiles of a beta or a gamma, as a series about the normal's.

Let g be the distance from the mean, in units of ``sqrt(p q / n)`` for a beta of mean p and strength
n, and let z be the normal score of the same probability. Equating the two densities gives::

    (1 + σ g - τ g²) (g'' + z g') = g'² ((1 - 2τ) g + σ)

with ``σ = (q - p) / sqrt(n p q)`` and ``τ = 1 / n``. A gamma has ``σ = 1 / sqrt(shape)`` and τ = 0.
Counting σ as first order and τ as second, each order of g is a polynomial in z.
"""

from functools import cache

import numpy as np
from numpy.polynomial import polynomial

from pseudocount.numerics.arrays import Floats, floats

ORDER = 12
_SHAPE = (ORDER + 1, ORDER // 2 + 1, ORDER + 4)  # by order, power of τ and power of z


def standard_quantile(z: Floats, sigma: Floats, tau: Floats) -> Floats:
    """The series for g. It is exact to rounding for shapes above 30 and moderate z."""
    terms = _coefficients() @ polynomial.polyvander(z[:1] if np.ptp(z) == 0 else z, ORDER + 3).T
    total = np.zeros_like(sigma)
    for power in reversed(range(_SHAPE[1])):
        in_sigma = np.zeros_like(sigma)
        for term in terms[2 * power :, power][::-1]:
            in_sigma *= sigma
            in_sigma += term
        total = total * tau + in_sigma
    return total


@cache
def _coefficients() -> Floats:
    """Solve the equation one order at a time. The new term w enters as ``w'' - z w' - w``."""
    one = np.zeros(_SHAPE)
    one[0, 0, 0] = 1
    g = _times_z(one)
    derivative = np.diag(np.arange(1.0, _SHAPE[2]), -1)
    operator = derivative @ derivative - np.diag(np.arange(1.0, _SHAPE[2] + 1))
    inverse = np.linalg.inv(operator)
    for order in range(1, ORDER + 1):
        known, unit = g[: order + 1], one[: order + 1]
        slope = known @ derivative
        spread = unit + _times_sigma(known) - _times_tau(_product(known, known))
        left = _product(spread, slope @ derivative + _times_z(slope))
        right = _product(_product(slope, slope), known - 2 * _times_tau(known) + _times_sigma(unit))
        g[order] = (right - left)[order] @ inverse
    return g


def _product(x: Floats, y: Floats) -> Floats:
    """Truncated. The powers of z are padded so that, laid end to end, they never overlap."""
    product = np.zeros((len(x), x[0].size))
    for i, j in np.ndindex(len(x), len(y)):
        if i + j < len(x):
            product[i + j] += np.convolve(x[i].ravel(), y[j].ravel())[: x[0].size]
    return product.reshape(x.shape)


def _shifted(x: Floats, *steps: int) -> Floats:
    return floats(np.pad(x, [(step, 0) for step in steps])[tuple(map(slice, x.shape))])


def _times_sigma(x: Floats) -> Floats:
    return _shifted(x, 1, 0, 0)


def _times_tau(x: Floats) -> Floats:
    return _shifted(x, 2, 1, 0)


def _times_z(x: Floats) -> Floats:
    return _shifted(x, 0, 0, 1)
