"""Columns that are worked out from another's counts: whether it is missing, and a date's parts.

Nothing more is counted for them, so they merge and forget as their source does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pseudocount.classify.features.columns.cells import Encoded, binned, missing
from pseudocount.classify.features.columns.columns import ColumnType, LearnedColumn
from pseudocount.classify.features.columns.power_sums import Standardiser
from pseudocount.classify.statistics.gaussian import ClassMoments
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Ints
from pseudocount.io.dates import DAY
from pseudocount.scorer import date_part

_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905


@dataclass(frozen=True)
class Derived:
    source: int
    column: LearnedColumn
    shown_as: str
    part: tuple[Any, ...] | None = None
    """What `scorer.date_part` takes, before a time. If None, it is whether the cell is missing."""
    labels: Sequence[str] = ()
    """For its values from 0."""

    def cells(self, encoded: Encoded) -> tuple[Floats, Ints]:
        source = encoded.numbers[self.source]
        if self.part:
            seconds = encoded.seconds[self.source]
            values = np.where(
                np.isnan(seconds), np.nan, date_part(self.part, np.nan_to_num(seconds))
            )
        else:
            values = np.where(self.source in encoded.unmentioned, np.nan, missing(source))
        values = self.column.within_range(values)
        bins = self.column.bins
        places = np.searchsorted(bins, binned(values)).clip(max=len(bins) - 1)
        return values, np.where(bins[places] == binned(values), places, -1)

    def described(self) -> tuple[list[str], csr_array]:
        bins = self.column.bins.astype(int) if self.labels else ()
        return [f"{self.shown_as} = {self.labels[at]}" for at in bins], self.column.cells[
            : len(bins)
        ]


class _DatePart(NamedTuple):
    name: str
    kind: ColumnType
    labels: Sequence[str] = ()
    scale: tuple[float, ...] = ()


_AMOUNT = _DatePart("amount", ColumnType.NUMERIC)
"""The one part of a number with a unit."""


def derived_from(columns: Sequence[LearnedColumn], rows: Ints) -> Iterator[Derived]:
    rounding = min(0.5, 1e-4 * rows.sum())  # what halving a model's counts can take off a column
    for at, column in enumerate(columns):
        if 0 < column.filled.sum() < rows.sum() - rounding:
            counts = csr_array(np.array([column.filled, rows - column.filled]))
            found = _counted(f"{column.name} (missing)", ColumnType.BOOLEAN, np.arange(2.0), counts)
            yield Derived(at, found, column.name, labels=["(present)", "(missing)"])
        if column.dates:
            known = ~np.isnan(column.dates.seconds)
            seconds, counts = column.dates.seconds[known], column.cells[column.terms[known]]
            for part in [_AMOUNT] if column.has_unit else _parts(seconds):
                name = f"{column.name} ({part.name})"
                recipe = part.name, *part.scale
                if np.ptp(values := date_part(recipe, seconds)):
                    found = _counted(name, part.kind, values, counts)
                    yield Derived(at, found, name, recipe, part.labels)


def _parts(seconds: Floats) -> Iterator[_DatePart]:
    """A cycle is left out unless the data have come round it, since it would only be the trend."""
    span = np.ptp(seconds) / DAY
    unit = DAY if span > 60 else 3600
    start = float(np.floor(seconds.min() / unit))
    yield _DatePart("trend", ColumnType.NUMERIC, scale=(unit, start))
    if span >= 7:
        yield _DatePart("weekday", ColumnType.CATEGORICAL, _WEEKDAYS)
    if span >= 330:
        yield _DatePart("month", ColumnType.CATEGORICAL, _MONTHS)
    if span >= 1:
        yield _DatePart("hour", ColumnType.NUMERIC, list(map(str, range(24))))


def _counted(name: str, kind: ColumnType, values: Floats, counts: csr_array) -> LearnedColumn:
    """`counts` has the rows of each class that have each of the values."""
    bins, places = np.unique(binned(values), return_inverse=True)
    ones = np.ones(len(values), np.int64), (places, np.arange(len(values)))
    cells = csr_array(csr_array(ones) @ counts)
    spread = None
    if kind is ColumnType.NUMERIC:
        totals = cells.sum(axis=1)
        rows = cells.sum(axis=0).astype(np.float64)
        origin = np.average(bins, weights=totals)
        scale = Standardiser(
            origin, np.sqrt(np.average((bins - origin) ** 2, weights=totals)) or 1.0
        )
        mean = scale.standard(bins) @ cells / np.where(rows, rows, 1)
        squares = (scale.standard(bins) ** 2 @ cells - rows * mean**2).clip(0)
        spread = scale, ClassMoments(rows, mean, squares)
    return LearnedColumn(name, kind, cells, np.arange(len(bins)), bins, spread)


def extended(encoded: Encoded, derived: Sequence[Derived]) -> Encoded:
    """With the derived columns after the others."""
    if not derived:
        return encoded
    numbers, ids = zip(*(each.cells(encoded) for each in derived), strict=True)
    return Encoded(
        np.vstack([encoded.numbers, *numbers]), np.vstack([encoded.ids, *ids]).astype(np.int32)
    )
