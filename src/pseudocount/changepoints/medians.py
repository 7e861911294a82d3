"""Robust summaries along the last axis. Those that give one number keep that axis."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pseudocount.numerics.arrays import Floats, Mask

MEDIAN_DEVIATION = 0.6745
"""Of a normal, in SDs."""
_ROUNDING_VARIANCE = 1 / 12


def median(values: Floats) -> Floats:
    """As NumPy's, in a fifth of the time on a few hundred values."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., count // 2, None] + ordered[..., (count - 1) // 2, None]) / 2


def running_median(values: Floats, reach: int, mirrored: bool = True) -> Floats:
    """Of each value and `reach` more on either side.

    At an end, the series is `mirrored`, which counts its last values twice; or the window stops.

    >>> ending = np.array([1, 1, 1, 1, 9, 9])
    >>> running_median(ending, 2).tolist(), running_median(ending, 2, mirrored=False).tolist()
    ([1, 1, 1, 1, 9, 9], [1, 1, 1, 1, 1, 1])
    """
    last = values.shape[-1] - 1
    places = np.abs(last - np.abs(last - np.abs(np.arange(-reach, last + reach + 1))))
    padded = np.take(values, places, axis=-1, mode="clip")
    medians = np.sort(sliding_window_view(padded, 2 * reach + 1, axis=-1))[..., reach]
    middles = np.arange(last + 1)
    return np.take(medians, middles if mirrored else middles.clip(reach, last - reach), axis=-1)


def local_level(values: Floats, reach: int, mirrored: bool = True) -> Floats:
    """A running median about the usual drift. It follows steps, and trends to their ends."""
    count = values.shape[-1]
    # A step is in a third of these differences at most, so it is no drift.
    lag = max(min(2 * reach, count // 4), 1)
    drift = median(values[..., lag:] - values[..., :-lag]) / lag * np.arange(count)
    return np.asarray(running_median(values - drift, reach, mirrored) + drift)


def step_variance(steps: Floats) -> Floats:
    """A robust estimate of the variance of these differences between periods."""
    return (median(np.abs(steps - median(steps))) / MEDIAN_DEVIATION) ** 2


def tied_variance(steps: Floats, ties: Mask) -> Floats:
    """The least variance of values that often repeat, so that a run of ties is no quiet segment.

    A value that seldom moves is taken to be rounded, to the size of its moves. One that keeps
    moving and coming back, as spend that is mostly 0 does, is nowhere quieter than on average.
    """
    moves, count = np.abs(steps) * ~ties, steps.shape[-1]
    tied = ties.sum(axis=-1, keepdims=True)
    usual = np.take_along_axis(np.sort(moves), (tied + count - 1) // 2, axis=-1)
    rounding = (tied / count * usual) ** 2 * _ROUNDING_VARIANCE
    average = np.mean(np.minimum(moves, 3 * usual) ** 2, axis=-1, keepdims=True) / 2
    return np.asarray(np.maximum(rounding, np.minimum(2 * tied / count, 1) ** 2 * average))
