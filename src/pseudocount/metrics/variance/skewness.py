"""Skewness: how it is measured, and what it does to the quantiles of a mean."""

import numpy as np

from pseudocount.numerics.arrays import Floats, floats

MOST_SKEWNESS = 6.0
"""Of a mean. Past this a lognormal's quantiles turn back towards its centre."""

_CHANCE = 3.0
"""In standard errors. Normal values show more skewness once in 370 samples."""


def sample_skewness(rows: Floats | float, squares: Floats | float, cubes: Floats | float) -> Floats:
    """From the sums of squared and cubed residuals. It is 0 where they do not vary.

    >>> sample_skewness(4, 12, 24).round(3).tolist()  # of 0, 0, 0 and 4
    1.155
    """
    with np.errstate(all="ignore"):
        skewness = np.sqrt(rows) * cubes / np.power(squares, 1.5)
    return np.where(np.isfinite(skewness), skewness, 0)


def shared_skewness(rows: Floats, squares: Floats, cubes: Floats) -> float:
    """That of all the arms' rows, shrunk to 0 as far as chance could explain it.

    The factor is James and Stein's, ``max(1 − 9 × (6 / n) / g², 0)``. Its g is the arms' average
    skewness where that is nearer to 0, since unequal spreads can feign a skewness of the whole.
    """
    whole = float(sample_skewness(rows.sum(), squares.sum(), cubes.sum()))
    average = np.average(sample_skewness(rows, squares, cubes), weights=rows)
    agreed, chance = np.clip(average * whole, 0, whole**2), _CHANCE**2 * 6 / rows.sum()
    least = (agreed / whole) ** 2 if whole else 0.0
    return whole * float(1 - chance / max(least, chance))


def lognormal_quantile(z: float, skewness: Floats) -> Floats:
    """At a normal score, of the shifted lognormal with mean 0, variance 1 and this skewness."""
    size = np.abs(skewness).clip(1e-15, MOST_SKEWNESS)
    variation = 2 * np.sinh(np.arcsinh(size / 2) / 3)
    sigma = np.sqrt(np.log1p(variation**2))
    sign = np.where(skewness < 0, -1, 1)
    return np.asarray(sign * np.expm1(sign * z * sigma - sigma**2 / 2) / variation)


def studentised_quantile(z: float, skewness: Floats, covariance: Floats) -> Floats:
    """Of a mean over its estimated SD, by the first terms of Edgeworth's series (Hall, 1992).

    `covariance` is that of the mean and its estimated variance, each in units of the true one.
    """
    return floats(lognormal_quantile(z, skewness - 3 * covariance) - covariance.clip(-1, 1) / 2)
