"""Log probabilities of counts, in Loader's deviance form.

A compound probability is likelihood × prior / posterior at any value of the parameter. At the
posterior mean each factor is a modest peak less a deviance, and no large terms cancel.
"""

import numpy as np

from pseudocount.numerics.arrays import Floats, elementwise, select
from pseudocount.numerics.exact import cross
from pseudocount.numerics.special import (
    deviance,
    log_beta_moment,
    log_beta_peak,
    log_gamma_peak,
    log_poisson_peak,
)


@elementwise
def log_binomial(k: Floats, n: Floats, p: Floats) -> Floats:
    """The log probability of k successes in n trials."""
    surplus = cross(k, np.ones_like(k), n, p)
    misfit = deviance(k, n * p, surplus) + deviance(n - k, n * (1 - p), -surplus)
    return _log_binomial_peak(k, n - k) - misfit


@elementwise
def log_beta_binomial(k: Floats, rest: Floats, a: Floats, b: Floats) -> Floats:
    """The log probability of k successes and `rest` failures, in any order, under Beta(a, b)."""
    n, strength = k + rest, a + b
    p, q = (a + k) / (strength + n), (b + rest) / (strength + n)
    surplus = cross(k, b, rest, a) / (strength + n)
    misfit = deviance(k, n * p, surplus) + deviance(rest, n * q, -surplus)
    misfit += deviance(a, strength * p, -surplus) + deviance(b, strength * q, surplus)
    peaks = _log_binomial_peak(k, rest) + log_beta_peak(a, b) - log_beta_peak(a + k, b + rest)
    result = peaks - misfit
    # A run can be all but certain, and its log then needs relative accuracy.
    for run, own, other in ((rest == 0, a, b), (k == 0, b, a)):
        result[run] = log_beta_moment(own[run], other[run], n[run])
    return result


@elementwise
def log_gamma_poisson(k: Floats, exposure: Floats, shape: Floats, rate: Floats) -> Floats:
    """The log probability of k events in some exposure under Gamma(shape, rate)."""
    mean = (shape + k) / (rate + exposure)
    surplus = cross(k, rate, shape, exposure) / (rate + exposure)
    misfit = deviance(k, mean * exposure, surplus) + deviance(shape, mean * rate, -surplus)
    peaks = log_poisson_peak(k) + (log_gamma_peak(shape) - log_gamma_peak(shape + k))
    return select(k > 0, peaks - misfit, -shape * np.log1p(exposure / rate))


@elementwise
def poisson_misfit(k: Floats, exposure: Floats, all_k: Floats, all_exposure: Floats) -> Floats:
    """The log likelihood that k events lose when held to the rate ``all_k / all_exposure``."""
    surplus = cross(k, all_exposure, all_k, exposure) / all_exposure
    return select(all_k > 0, deviance(k, all_k / all_exposure * exposure, surplus), 0.0)


def _log_binomial_peak(k: Floats, rest: Floats) -> Floats:
    return log_poisson_peak(k) + log_poisson_peak(rest) - log_poisson_peak(k + rest)
