"""Differences formed without rounding, for when two large numbers nearly agree."""

import numpy as np

from pseudocount.numerics.arrays import Floats, select


def cross(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """``a * b - c * d``, correct to the last digits however much cancels."""
    left, right = a * b, c * d
    with np.errstate(over="ignore", invalid="ignore"):
        lost = _rounding(a, b, left) - _rounding(c, d, right)
    return (left - right) + select(np.isfinite(lost), lost, 0.0)


def log_ratio(top: Floats, bottom: Floats, excess: Floats) -> Floats:
    """``log(top / bottom)``, given the accurate difference ``excess = top - bottom``."""
    with np.errstate(all="ignore"):
        near = np.abs(excess) < 0.5 * bottom
        return select(near, np.log1p(excess / bottom), np.log(top) - np.log(bottom))


def log_cross_ratio(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """``log((a * b) / (c * d))``, with full relative accuracy near zero."""
    with np.errstate(all="ignore"):
        close = log_ratio(a * b, c * d, cross(a, b, c, d))
        return select(np.abs(close) < 500, close, np.log(a) + np.log(b) - np.log(c) - np.log(d))


def _rounding(a: Floats, b: Floats, product: Floats) -> Floats:
    """What rounding took from a product, by Dekker's splitting."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _halves(x: Floats) -> tuple[Floats, Floats]:
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high
