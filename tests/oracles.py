"""Slow, plain answers in 60-digit arithmetic, and the extreme parameters to ask them about."""

from itertools import pairwise

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 60

SIZES = [1e-3, 0.02, 0.5, 1, 3, 40, 1e3, 1e6, 1e9, 1e12]


def extreme(rng, size=None, whole=False):
    """Parameters from a thousandth to a trillion, some of them whole."""
    values = rng.choice(SIZES, size) * rng.uniform(0.7, 1.4, size)
    if whole:
        return np.floor(values).tolist()
    return np.where(rng.random(size) < 0.25, np.ceil(values), values).tolist()


def exact(*values):
    return [mp.mpf(float(value)) for value in values]


def log_beta(a, b):
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def log_choose(n, k):
    return -mp.log(n + 1) - log_beta(k + 1, n - k + 1)


def _log_tails(log_density, mode, width, at):
    """Integrate away from the mode, in steps that double until nothing is left."""
    side, top = (1 if at > mode else -1), log_density(at)
    step, points = min(width, 1) / 4, [mp.zero]
    while top - log_density(at + side * step) > 1:
        step /= 2
    while top - log_density(at + side * points[-1]) < 60:
        points.append(points[-1] + step)
        step *= 1.3

    def height(distance):
        with mp.workdps(60):
            return mp.exp(log_density(at + side * distance) - top)

    area = sum(
        (end - start) / 2 * sum(w * height(start + (end - start) / 2 * (x + 1)) for x, w in _RULE)
        for start, end in pairwise(points)
    )
    outer = top + mp.log(area)
    return (outer, mp.log1p(-mp.exp(outer)))[::-side]


_RULE = mpmath.calculus.quadrature.GaussLegendre(mp).calc_nodes(4, mp.prec)


def beta_log_tails(a, b, x):
    a, b, x = exact(a, b, x)
    scale = log_beta(a, b)

    def log_density(t):
        return a * t - (a + b) * mp.log1p(mp.exp(t)) - scale

    return _log_tails(log_density, mp.log(a / b), mp.sqrt(1 / a + 1 / b), mp.log(x / (1 - x)))


def gamma_log_tails(shape, rate, x):
    shape, rate, x = exact(shape, rate, x)
    scale = mp.loggamma(shape)
    return _log_tails(
        lambda t: shape * t - mp.exp(t) - scale, mp.log(shape), shape**-0.5, mp.log(rate * x)
    )


def beta_logpdf(a, b, x):
    a, b, x = exact(a, b, x)
    return (a - 1) * mp.log(x) + (b - 1) * mp.log1p(-x) - log_beta(a, b)


def gamma_logpdf(shape, rate, x):
    shape, rate, x = exact(shape, rate, x)
    return shape * mp.log(rate * x) - mp.log(x) - rate * x - mp.loggamma(shape)


def assert_close(found, wanted, rtol=1e-10, atol=0.0):
    wanted = np.asarray(wanted).astype(float)
    np.testing.assert_allclose(found, wanted, rtol=rtol, atol=atol, equal_nan=False)
