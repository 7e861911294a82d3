"""How far periods stray from their level: more than their counts explain, and some by far more."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pseudocount.changepoints.scales import Chances, Levels
from pseudocount.changepoints.series import Series
from pseudocount.numerics.arrays import Floats

_FAR = 3.0
"""A period that stands out from both sides counts as if by no more than this many SDs."""
_MEDIAN_SQUARE = 0.4549
_SHORT = 200
"""In a series of up to this many periods, the doubt about the noise is averaged over."""


def running_median(values: Floats, reach: int) -> Floats:
    padded = np.pad(values, reach, "symmetric")
    return np.asarray(np.median(sliding_window_view(padded, 2 * reach + 1), axis=1))


@dataclass(frozen=True)
class Noise:
    """A period's variance is ``(series.variance + excess * shape) / size``."""

    series: Series
    shape: Floats
    excess: float

    @classmethod
    def of(cls, series: Series, level: Floats, trust: Floats, df: float) -> Self:
        """The likeliest, given the level. It may be alike in all periods, or grow with them."""
        squares = series.sizes * series.scale.deviance(series.values, level).clip(0) * trust
        squares *= len(squares) / max(df, 1)
        sizes, height = series.sizes, np.abs(level + series.origin) + 1e-300
        shapes = [np.ones_like(sizes), sizes, sizes * height ** (1 + (series.scale is Levels))]
        found = [
            cls(series, shape / shape.mean(), 0)
            for shape in shapes
            if shape.min() > 1e-6 * shape.mean()
        ]
        excesses = [0.0, *(squares.mean() * np.geomspace(1e-2, 10, 70))]

        def misfit(noise: Self) -> float:
            dispersions = noise.dispersions()
            return float(
                np.sum(squares / dispersions + np.log(dispersions))
                + 2 * (noise.shape is not found[0].shape)
            )

        return min((replace(each, excess=e) for each in found for e in excesses), key=misfit)

    @property
    def _least(self) -> float:
        """Even exact values are given a little noise."""
        series = self.series
        return series.variance or float(
            1e-10 * series.sizes.mean() * (np.ptp(series.values) or 1) ** 2
        )

    def dispersions(self) -> Floats:
        found = self._least + self.excess * self.shape
        if self.series.scale is Chances:  # one trial cannot vary more than a trial does
            return np.minimum(found, np.maximum(self.series.sizes, 1))
        return found

    def alternatives(self, trust: Floats) -> list[tuple[Self, float]]:
        """Other amounts of noise that a short series allows, with their log prior weights."""
        series, count = self.series, len(self.shape)
        if count > _SHORT:
            return [(self, 0.0)]
        pooled = np.average(series.values, weights=series.sizes * trust)
        steady = np.mean(
            series.sizes * trust * series.scale.deviance(series.values, pooled).clip(0)
        )
        width, usual = np.sqrt(2 / count), self._least + self.excess
        low, high = np.log(usual) - 4 * width, np.log(max(usual, steady)) + 4 * width
        logs = np.linspace(max(low, np.log(self._least)), high, 25)
        found = [
            (replace(self, excess=np.exp(at) - self._least), np.log(logs[1] - logs[0]))
            for at in logs
        ]
        return [*found, (replace(self, excess=0.0), 0.0)]


def standing_out(series: Series, dispersions: Floats) -> Floats:
    """By how many SDs each period lies beyond the three on either side of it."""
    steadied, errors = series.scale.steadied(series.values), np.sqrt(dispersions / series.sizes)
    sides = np.nanmedian(
        sliding_window_view(np.pad(steadied, 2, constant_values=np.nan), 3), axis=1
    )
    # At an end, a period must stand out from its one neighbour too.
    before = steadied - np.concatenate([steadied[1:2], sides[:-3]])
    after = steadied - np.concatenate([sides[3:], steadied[-2:-1]])
    gaps = np.minimum(np.abs(before), np.abs(after)) * (before * after > 0)
    steps = np.diff(steadied) ** 2 / (errors[1:] ** 2 + errors[:-1] ** 2)
    return np.asarray(gaps / errors / np.sqrt(max(np.median(steps) / _MEDIAN_SQUARE, 1)))


def trust_in(distances: Floats) -> Floats:
    """The share of its weight that each period keeps."""
    return np.asarray((_FAR / np.maximum(distances, _FAR)) ** 2)


def persistence(series: Series, level: Floats, weights: Floats) -> float:
    """How many times the variance of a long average exceeds that of independent periods."""
    gaps = (series.values - level) * np.sqrt(weights / series.scale.variance(level))
    gaps -= gaps.mean()
    lagged = min(float(gaps[1:] @ gaps[:-1] / (gaps @ gaps or 1)), 0.9)
    lasting = min(float(gaps.var()), 1) * (1 + lagged) / (1 - lagged)
    return max(lasting, 1.0) if lagged > 2 / np.sqrt(len(gaps)) else 1.0
