"""Limiting the largest values, in one pass even where the limit is a percentile."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.metrics.co_moments import CoMoments
from pseudocount.metrics.grouped import METRIC, Grouped, numbered
from pseudocount.numerics.arrays import Floats, Indices, Ints

BAND = "band"
_DROPPED_BITS = 42  # of 52, which leaves bands a thousandth wide


@dataclass(frozen=True)
class Capped:
    limit: float
    rows: float


@dataclass(frozen=True)
class Cap:
    """Rows are summed in bands of value. Those above the limit are winsorised at the end."""

    number: float
    is_percentile: bool
    keeps_ratio: bool
    """Whether a capped row's size shrinks with its value, so that its own ratio stays the same."""

    def bands(self, values: Floats) -> Ints:
        fine = np.ascontiguousarray(values).view(np.int64) >> _DROPPED_BITS
        if self.is_percentile:
            return fine
        is_over = values > self.number
        return np.where(is_over, fine, 0) if self.keeps_ratio else is_over.astype(np.int64)

    def coarsened(self, grouped: Grouped, period: Indices) -> Grouped:
        """With one band for all those that are below the percentile at the end of every period."""
        bits = np.asarray(grouped.keys[BAND].cast(pa.int64())) << _DROPPED_BITS
        floors, band = np.unique(bits.view(np.float64), return_inverse=True)
        weights, so_far = grouped.stats[METRIC].weight(), np.zeros(len(floors))
        order, lowest = np.argsort(period), len(floors)
        for cells in np.split(order, np.flatnonzero(np.diff(period[order])) + 1):
            so_far += np.bincount(band[cells], weights[cells], len(floors))
            lowest = min(lowest, self._reached(so_far))
        bands = pa.array(np.maximum(band, lowest - 1)).cast(pa.large_string())
        return replace(grouped, keys={**grouped.keys, BAND: bands}).combined()

    def _reached(self, weights: Floats) -> int:
        """The place at which weights, in order of value, add up to the percentile."""
        below = np.cumsum(weights)
        return int(np.searchsorted(below, self.number * below[-1] * (1 - 1e-12)))

    def applied(self, grouped: Grouped, subject: str) -> tuple[Grouped, Capped]:
        """One limit serves for all arms."""
        stats: CoMoments = grouped.stats[METRIC]
        limit = self.number
        if self.is_percentile:
            order, bands = np.argsort(stats.highest), numbered(grouped.keys[BAND])
            band = bands[order[self._reached(stats.weight()[order])]]
            limit = float(stats.highest[bands == band].max())
        over = stats.highest > limit
        if over.any() and limit <= stats.origin[:, 1].min():
            raise InputError(f"`cap=` would make every value of {subject!r} {limit:g}. Raise it.")
        capped = stats.winsorised(over, limit, keep_ratio=self.keeps_ratio)
        winsorised = replace(grouped, stats={METRIC: capped})
        return winsorised.without(BAND), Capped(limit, float(stats.weight()[over].sum()))
