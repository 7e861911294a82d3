"""Sorting rows into the cells of arm, segment and period, and summing each."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.experiments.caps import BAND, Cap
from pseudocount.metrics.co_moments import CoMoments, Observations
from pseudocount.metrics.grouped import (
    METRIC,
    Grouped,
    jointly_numbered,
    numbered,
)
from pseudocount.numerics.arrays import Floats, Indices, Ints

MOST_NUMBERS = 50_000_000
"""The limit on the co-moments of one metric."""


class Bins:
    """A batch's rows in order of their cells. Co-moments are too large to keep for each row."""

    def __init__(self, keys: Mapping[str, pa.Array], cell: Indices | None = None) -> None:
        if cell is None:
            codes = [
                np.asarray(key.indices.fill_null(len(key.dictionary))) for key in keys.values()
            ]
            shape = [len(key.dictionary) + 1 for key in keys.values()]
            if math.prod(shape) <= len(codes[0]):  # so few that they need not be renumbered
                cell = np.asarray(np.ravel_multi_index(codes, shape)) if codes[1:] else codes[0]
            else:
                cell = jointly_numbered(each.astype(np.intp) for each in codes)
        self.keys, self.cell = keys, cell
        # NumPy sorts small integers by radix, which is far quicker.
        small = cell.astype(np.min_scalar_type(cell.max(initial=0)))
        self.order = np.argsort(small, kind="stable")
        sizes = np.bincount(cell)
        self.sizes = sizes[sizes > 0]
        self.starts = np.cumsum(self.sizes) - self.sizes

    def split(self, parts: Ints, key: str | None = None) -> "Bins":
        """Each cell cut into these parts, which are labels too if they have a `key`."""
        labels = pa.array(parts)
        keys = {**self.keys, key: labels} if key else self.keys
        return Bins(keys, jointly_numbered([self.cell, numbered(labels)]))

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values[self.order], self.starts)

    def grouped(self, stats: Mapping[str, Any]) -> Grouped:
        """With the cells in order of first appearance."""
        order, labels = self._appearance
        return Grouped.of(labels, {n: each[order] for n, each in stats.items()}, self.sizes[order])

    @cached_property
    def _appearance(self) -> tuple[Indices, dict[str, pa.Array]]:
        firsts = self.order[self.starts]
        order = np.argsort(firsts)
        labels = {name: key.take(firsts[order]) for name, key in self.keys.items()}
        return order, {
            name: key.dictionary_decode() if isinstance(key, pa.DictionaryArray) else key
            for name, key in labels.items()
        }


def co_moments(
    cells: Bins, rows: Observations, covariates: Sequence[Floats], cap: Cap | None
) -> Grouped:
    """A missing covariate is 0, and whether it is missing is a covariate too."""
    covariates = [z for x in covariates for z in (np.nan_to_num(x), np.isnan(x).astype(np.float64))]
    if cap:
        cells = cells.split(cap.bands(rows.values), BAND)
    # Rows that lack a value, or have no weight, get cells of their own, which are then dropped.
    missing, weightless = rows.missing(), rows.weights is not None and rows.weights == 0
    if missing.any() or np.any(weightless):
        cells = cells.split(missing + 2 * np.asarray(weightless, np.int64))
        rows = rows._replace(values=np.where(missing, np.nan, rows.values))
    if len(cells.starts) * (3 + len(covariates)) ** 3 > MOST_NUMBERS:
        raise InputError(f"{len(cells.starts):,} cells are too many. Is `within=` an identifier?")
    ordered = [x.take(cells.order) for x in covariates]
    grouped = cells.grouped({METRIC: CoMoments.of(rows.take(cells.order), ordered, cells.starts)})
    is_kept = grouped.stats[METRIC].weight() > 0
    return grouped if is_kept.all() else grouped.take(np.flatnonzero(is_kept))
