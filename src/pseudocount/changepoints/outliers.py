"""Periods that stand alone or in pairs. Three in a row are a segment, and no outliers.

They are apart from the noise's heavy tails, since what a wander jumps by stays in it, and an
outlier leaves no trace. With heavy tails alone, cover on the marked series is 0.69, for 0.72.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from pseudocount.changepoints.medians import (
    MEDIAN_DEVIATION,
    local_level,
    median,
    running_median,
    tied_variance,
)
from pseudocount.numerics.arrays import Floats, Indices, Mask

PROB_OUTLIER, OUTLIER_SCALE = 0.01, 10.0
"""The prior: one period in a hundred strays ten times as far as the others."""
_NEAR, _FAR = 3, 12
"""The steps on either side that show the spread. A pair of outliers spoils three of seven."""


def outlying(
    values: Floats, variances: Floats, least: Floats, cycles: Sequence[Indices], ties: Mask
) -> tuple[Floats, Floats]:
    """Each period's probability of being an outlier, and how far it stands from its neighbours.

    `variances` gives the shape of the noise, and `least` its lower bound. A period is no outlier if
    it is like those in the same phase of one of the `cycles`. The noise is taken to be as large as
    the steps make it near the period, or further around it, or in the whole series.
    """
    residuals = distances = values - local_level(values, 2, mirrored=False)
    for phases in cycles:
        from_phase = residuals - _phase_medians(residuals, phases)
        distances = np.where(np.abs(from_phase) < np.abs(distances), from_phase, distances)
    steps = np.diff(values) / np.sqrt(variances[:, 1:] + variances[:, :-1])
    sizes = np.abs(steps - median(steps))
    sizes = np.column_stack([median(sizes), sizes])
    wider = np.maximum(running_median(sizes, _FAR), sizes[:, :1]) / MEDIAN_DEVIATION
    # The nearest steps are few, and include an outlier's own, so their median is taken for an SD.
    usual = np.maximum(running_median(sizes, _NEAR), wider) ** 2
    if not least.any():
        least = 2 * tied_variance(steps, ties) * variances
    squares = distances**2 / np.maximum(usual * variances, least).clip(1e-30)
    log_odds = special.logit(PROB_OUTLIER) - np.log(OUTLIER_SCALE)
    probability = special.expit(log_odds + squares / 2 * (1 - OUTLIER_SCALE**-2))
    return np.where(probability > PROB_OUTLIER, probability, 0), distances


def _phase_medians(values: Floats, phases: Indices) -> Floats:
    """The median of each value and two more on either side in its phase, mirrored at the ends."""
    # Each phase of each series is laid out in a run, with two blanks between runs.
    phases = (phases + (phases.max() + 1) * np.arange(len(phases))[:, None]).ravel()
    order = np.argsort(phases, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) + 2 * (phases[order] + 1)
    runs = np.full(places.max() + 3, np.nan)
    runs[places] = values.ravel()
    window = runs[places + np.arange(-2, 3)[:, None]]
    window = np.nan_to_num(np.where(np.isnan(window), window[::-1], window))
    return np.sort(window.T)[:, 2].reshape(values.shape)
