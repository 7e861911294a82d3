"""The highest-density region of a density with any number of humps."""

from collections.abc import Callable

import numpy as np

from pseudocount.numerics.arrays import Floats

_TILT = 1e-9
"""How far the log density is bent down from the middle, to break the ties of a flat stretch."""
_LOG_LIMIT = 1500.0
"""Beyond the logarithm of any density that doubles can hold."""


def level_set(
    logpdf: Callable[[Floats], Floats], cdf: Callable[[Floats], Floats], grid: Floats, mass: float
) -> list[tuple[float, float]]:
    """The intervals on which the density is above the level that leaves them `mass` in all.

    The `grid` covers all but a negligible mass, and has a point on each side of every hump and dip.
    """
    from scipy.optimize import brentq, minimize_scalar

    middle, width = np.median(grid), np.ptp(np.quantile(grid, [0.25, 0.75]))

    def height(x: Floats) -> Floats:
        bend = _TILT * np.arctan(np.abs(x - middle) / width)
        return np.asarray(np.clip(logpdf(x), -_LOG_LIMIT, _LOG_LIMIT) - bend)

    def turning_point(at: int, sign: float) -> float:
        low, span = grid[at - 1], grid[at + 1] - grid[at - 1]
        found = minimize_scalar(lambda share: -sign * height(low + share * span), bounds=(0, 1))
        return float(low + found.x * span)

    # With its turning points in the grid, the density is monotone from each point to the next.
    steps = np.diff(height(grid))
    slopes = np.sign(steps) * (np.abs(steps) > _TILT)
    turns = np.flatnonzero((slopes[:-1] != slopes[1:]) & (slopes[:-1] != 0)) + 1
    grid = np.union1d(grid, [turning_point(at, slopes[at - 1]) for at in turns.tolist()])
    heights = height(grid)

    def ends_above(level: float) -> Floats:
        above = heights > level
        crossings = [
            brentq(lambda x: height(x) - level, *grid[at : at + 2], xtol=1e-300, disp=False)
            for at in np.flatnonzero(above[:-1] != above[1:])
        ]
        return np.concatenate([grid[:1][above[:1]], crossings, grid[-1:][above[-1:]]])

    def excess(level: float) -> float:
        return float(np.diff(cdf(ends_above(level)))[::2].sum()) - mass

    # The grid's own heights bracket the level closely, and its masses say about where.
    levels = np.append(heights.min() - 1, np.unique(heights))
    masses = np.diff(cdf(grid))
    inner, outer = np.sort([heights[:-1], heights[1:]], axis=0)
    low = levels[np.flatnonzero((inner > levels[:, None]) @ masses >= mass).max(initial=0)]
    high = levels[np.flatnonzero((outer > levels[:, None]) @ masses < mass).min()]
    level = brentq(excess, low, high, xtol=1e-17, disp=False) if excess(low) > 0 else low
    return [(lower, upper) for lower, upper in ends_above(level).reshape(-1, 2).tolist()]
