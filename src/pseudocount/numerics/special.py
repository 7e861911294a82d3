"""Pieces of the log-gamma function that stay small when counts are large.

A difference of two `gammaln` values near 1e13 keeps three decimals. These functions take the large
parts out by algebra, so that only small terms, or terms of one sign, are left to add.
"""

import math

import numpy as np
from scipy import special

from pseudocount.numerics.arrays import Floats, elementwise, floats, select
from pseudocount.numerics.exact import log_ratio

LOG_2PI = math.log(2 * math.pi)

_ASYMPTOTIC = 16  # Stirling's series is exact to rounding from here up
_STIRLING = (-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_DIGAMMA = (-691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12)
_EXPONENTIAL = tuple(1 / math.factorial(power) for power in range(10, 1, -1))


def _horner(coefficients: tuple[float, ...], x: Floats) -> Floats:
    total = coefficients[0] * x
    for coefficient in coefficients[1:-1]:
        total += coefficient
        total *= x
    return total + coefficients[-1]


def exp_excess(x: Floats) -> Floats:
    """``exp(x) - 1 - x``, which is never negative."""
    with np.errstate(over="ignore", invalid="ignore"):
        plain = np.expm1(x) - np.minimum(x, 1e3)  # never inf - inf
        return select(np.abs(x) < 0.1, x * x * _horner(_EXPONENTIAL, x), plain)


def log_exprel(x: Floats) -> Floats:
    """``log((exp(x) - 1) / x)``, without overflow."""
    return floats(np.maximum(x, 0) + np.log(special.exprel(-np.abs(x))))


def log_complement(log_p: Floats) -> Floats:
    """``log(1 - p)`` from ``log(p)``."""
    with np.errstate(divide="ignore"):
        return select(log_p < -1, np.log1p(-np.exp(log_p)), np.log(-np.expm1(log_p)))


def stirling_error(x: Floats) -> Floats:
    """``log Γ(x)`` less Stirling's ``(x - ½) log x - x + ½ log 2π``."""
    x = np.asarray(x)
    inverse = 1 / np.maximum(x, _ASYMPTOTIC)
    error = np.asarray(inverse * _horner(_STIRLING, inverse * inverse))
    small = x < _ASYMPTOTIC
    low = x[small]
    error[small] = special.gammaln(low) - (low - 0.5) * np.log(low) + low - LOG_2PI / 2
    return floats(error)


def deviance(count: Floats, expected: Floats, surplus: Floats) -> Floats:
    """``count log(count / expected) - surplus``, given ``surplus = count - expected``."""
    with np.errstate(all="ignore"):
        shortfall = log_ratio(expected, count, -surplus)
        return select(count > 0, count * exp_excess(shortfall), expected)


def log_gamma_peak(shape: Floats) -> Floats:
    """``log(shape^shape exp(-shape) / Γ(shape))``: the top of the density of a gamma's log."""
    return floats((np.log(shape) - LOG_2PI) / 2 - stirling_error(shape))


def log_beta_peak(a: Floats, b: Floats) -> Floats:
    """``log(p^a (1 - p)^b / B(a, b))`` at the mean p: the top of the density of a beta's logit."""
    return log_gamma_peak(a) + log_gamma_peak(b) - log_gamma_peak(a + b)


@elementwise
def log_poisson_peak(count: Floats) -> Floats:
    """The log probability of a count under the Poisson distribution with that mean."""
    return select(count > 0, log_gamma_peak(count) - np.log(count), 0.0)


@elementwise
def log_rising(a: Floats, m: Floats) -> Floats:
    """``log Γ(a + m) - log Γ(a)``."""
    leading = (a - 0.5) * np.log1p(m / a) + m * (np.log(a + m) - 1)
    return floats(leading + (stirling_error(a + m) - stirling_error(a)))


@elementwise
def digamma_rising(a: Floats, m: Floats) -> Floats:
    """``ψ(a + m) - ψ(a)``: the derivative of `log_rising` in a."""

    def remainder(x: Floats) -> Floats:
        series = -0.5 / x - _horner(_DIGAMMA, x**-2) / x**2
        return select(x < _ASYMPTOTIC, special.digamma(x) - np.log(x), series)

    return floats(np.log1p(m / a) + (remainder(a + m) - remainder(a)))


@elementwise
def log_beta_moment(a: Floats, b: Floats, m: Floats) -> Floats:
    """``log E[x^m]`` under Beta(a, b): the log probability of m successes running."""

    def step(a: Floats, b: Floats, m: Floats) -> Floats:
        return floats(np.log1p(m / (a + b + m) * b / a))

    a, total = a.copy(), np.zeros(len(a))
    low = np.flatnonzero(a < _ASYMPTOTIC)
    raised, low_b, low_m, steps = a[low], b[low], m[low], np.zeros(len(low))
    while len(low) and raised.min() < _ASYMPTOTIC:
        steps += step(raised, low_b, low_m)
        raised += 1
    a[low], total[low] = raised, -steps
    total += (a - 0.5) * step(a, b, m) - m * np.log1p(b / (a + m)) - b * np.log1p(m / (a + b))
    after = stirling_error(a + m) - stirling_error(a + b + m)
    return total + (after - (stirling_error(a) - stirling_error(a + b)))


def log_gamma_moment(shape: Floats, rate: Floats, power: Floats, decay: Floats) -> Floats:
    """``log E[x^power exp(-decay x)]`` under Gamma(shape, rate)."""
    spread = shape * np.log1p(decay / rate) + power * np.log(rate + decay)
    return floats(log_rising(shape, power) - spread)
