"""What widens a forecast: the model's past errors, and changes to come."""

import numpy as np
from scipy import special

from pseudocount.changepoints.levels import SHORTEST
from pseudocount.changepoints.lines import Belief, Lines
from pseudocount.changepoints.segments import picked
from pseudocount.numerics.arrays import Floats

_ORIGINS = 16
_LARGEST_ERROR = 5.0
"""In predicted SDs. One wild period counts for no more."""
_PRIOR_CHANGES = 1.0
"""As in Laplace's rule of succession."""
_BISECTIONS = 20


def backtested(lines: Lines, predicted: Belief, observed: Floats) -> Belief:
    """The prediction, with its variance raised by as much as earlier ones fell short.

    The `observed` values are predicted again from origins in the series' second half. With z the
    errors in predicted SDs, and h their steps ahead, the variance H steps ahead is multiplied by::

        max(1, (1 + Σ h z²) / (1 + Σ h))        over the errors with h ≤ H

    Errors that a change caused are left to `reach_with_changes`.
    """
    series, segment, ahead = lines.series, lines.segments.of_period, predicted.centre.shape[1]
    squares, numbers = np.zeros((2, *predicted.centre.shape))
    first = max(series.count // 2, SHORTEST)
    for origin in np.unique(np.linspace(first, series.count - 1, _ORIGINS).astype(np.intp)):
        later, steps = np.s_[:, origin : origin + ahead], np.s_[:, : series.count - origin]
        belief = lines.first(origin).predicted(series.positions[later], series.weights[later])
        errors = (observed[later] - belief.centre) ** 2 / belief.variance
        is_steady = segment[later] == segment[:, origin - SHORTEST, None]
        squares[steps] += is_steady * np.minimum(errors, _LARGEST_ERROR**2)
        numbers[steps] += is_steady
    total, weight = 1 + np.cumsum(np.arange(1, ahead + 1) * [squares, numbers], axis=-1)
    return predicted._replace(variance=predicted.variance * np.maximum(total / weight, 1))


def reach_with_changes(lines: Lines, steady: Belief, positions: Floats, mass: float) -> Floats:
    """Of the interval of a prediction that is `steady` unless a change comes first.

    After k changes in a span of n, they come at a rate of (k + 1) / n. Each moves the level and the
    slope by as much as the earlier ones did, in the mean square. The one that the prior adds moves
    the level by the series' SD, and the slope by its present size.
    """
    segments, slopes, end = lines.segments, lines.slopes.centre, lines.series.positions[:, -1:]
    steps, number = np.maximum(positions - end, 1), segments.last + _PRIOR_CHANGES
    jumps = np.sum(np.diff(lines.level.centre) ** 2 * segments.is_start[:, 1:], axis=1)
    bends = np.sum(np.diff(slopes) ** 2 * segments.is_real[:, 1:], axis=1)
    jump = (jumps[:, None] + _PRIOR_CHANGES) / number
    bend = (bends[:, None] + _PRIOR_CHANGES * picked(slopes, segments.last) ** 2) / number
    expected = number * steps / (end + 1)
    chance = -np.expm1(-expected)
    wide = steady.variance + (jump + bend * steps**2 / 3) * expected / chance
    low, high = steady.reach(mass), steady._replace(variance=wide).reach(mass)
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        tails = special.stdtr(steady.df, -middle / np.sqrt([steady.variance, wide]))
        is_short = (1 - chance) * tails[0] + chance * tails[1] > (1 - mass) / 2
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
    return high
