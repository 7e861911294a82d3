"""The prior of greatest evidence, shared by many groups.

For a given strength the best mean solves a well-behaved equation. That leaves one dimension, which
is scanned, because the evidence often has a long plateau or no peak at all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pseudocount.errors import warn
from pseudocount.numerics.arrays import Floats, Indices, distinct, floats
from pseudocount.numerics.special import digamma_rising, log_rising


class AtStrength(NamedTuple):
    """The best prior of one strength."""

    mean: Floats
    log_evidence: float
    slope: float
    """Of the log evidence, as the strength grows."""


def best_dirichlet(category: Indices, counts: Floats, totals: Floats, size: int) -> Floats:
    """Pseudocounts for `size` categories, from each group's counts and each group's total."""
    (slot, counts), repeats = _tallied(floats(category[counts > 0]), counts[counts > 0])
    (totals,), total_repeats = _tallied(totals)
    category = slot.astype(np.intp)
    pooled = floats(np.bincount(category, counts * repeats, size))
    seen = float(totals @ total_repeats)
    # The evidence would give nothing to a category never seen. It keeps half a count's worth.
    spare = np.where(pooled > 0, 0, 0.5 / (seen + size / 2))

    def shares(weights: Floats) -> Floats:
        return floats(spare + (1 - spare.sum()) * weights / weights.sum())

    def fit(strength: float) -> AtStrength:
        def pull(mean: Floats) -> Floats:
            rise = digamma_rising(strength * mean[category], counts)
            return mean * np.bincount(category, repeats * rise, size)

        mean = _settle(lambda mean: shares(pull(mean)), shares(pooled))
        gain = repeats @ log_rising(strength * mean[category], counts)
        slope = pull(mean).sum() - total_repeats @ digamma_rising(strength, totals)
        return AtStrength(mean, float(gain - total_repeats @ log_rising(strength, totals)), slope)

    if np.count_nonzero(pooled) < 2:
        return _no_peak(alike=True, seen=seen) * (pooled + 0.5) / (seen + size / 2)
    strength = best_strength(fit, seen)
    return strength * fit(strength).mean


def best_gamma(events: Floats, exposure: Floats) -> tuple[float, float]:
    """A shape and a rate, from each group's events and exposure."""
    (events, exposure), repeats = _tallied(events, exposure)
    (counts,), count_repeats = _tallied(events, repeats=repeats)
    seen, all_exposure = float(repeats @ events), float(repeats @ exposure)

    def fit(shape: float) -> AtStrength:
        def reweighted(mean: Floats) -> Floats:
            weights = repeats / (shape + mean * exposure)
            return floats(weights @ events / (weights @ exposure))

        mean = _settle(reweighted, floats(seen / all_exposure))
        growth = repeats * np.log1p(mean * exposure / shape)
        gain = count_repeats @ log_rising(shape, counts) - seen * np.log(shape / mean)
        slope = count_repeats @ digamma_rising(shape, counts) - growth.sum()
        return AtStrength(mean, float(gain - growth @ (shape + events)), float(slope))

    if not seen:
        _no_peak(alike=True, seen=seen)
        return 0.5, all_exposure
    shape = best_strength(fit, seen)
    return shape, shape / float(fit(shape).mean)


def _tallied(*columns: Floats, repeats: Floats | None = None) -> tuple[list[Floats], Floats]:
    rows, codes = distinct(*columns)
    return rows, floats(np.bincount(codes, repeats))


def _settle(improve: Callable[[Floats], Floats], mean: Floats) -> Floats:
    for _ in range(1000):
        mean, before = improve(mean), mean
        if np.allclose(mean, before, rtol=1e-13, atol=0):
            break
    return mean


def best_strength(fit: Callable[[float], AtStrength], seen: float) -> float:
    from scipy.optimize import brentq

    strengths = 10.0 ** np.arange(-4, np.log10(seen + 1) + 3)
    fits = [fit(strength) for strength in strengths]
    peaks = [
        np.exp(brentq(lambda t: fit(np.exp(t)).slope, *np.log(strengths[i : i + 2]), xtol=1e-11))
        for i in range(len(fits) - 1)
        if fits[i].slope > 0 > fits[i + 1].slope
    ]
    weakest, strongest = fits[0].log_evidence, fits[-1].log_evidence
    rounding = 1e-13 * seen
    heights = [fit(peak).log_evidence for peak in peaks]
    if peaks and max(heights) > max(weakest, strongest) + rounding:
        return float(peaks[np.argmax(heights)])
    return _no_peak(alike=strongest > weakest + rounding, seen=seen)


def _no_peak(alike: bool, seen: float) -> float:
    """A strength to use when the evidence only rises towards 0 or infinity."""
    if alike:
        warn(
            "The groups differ no more than chance allows, so the evidence has no peak. "
            "The prior was given the strength of all the data together."
        )
        return seen + 1
    warn(
        "No group has mixed outcomes, so the evidence has no peak. The prior was given strength 1."
    )
    return 1.0
