"""A table's rows as the cases of a regression. Equal rows are held once."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.blanks import Fill, filled
from pseudocount.metrics.cells import finite_numbers
from pseudocount.numerics.arrays import BLOCK, Floats, Indices, Ints, distinct
from pseudocount.regression.glm import Regression
from pseudocount.regression.predictors import Predictor, category_of, check_width, coded, places_of

MOST_CELLS = 100_000_000
"""Of the rows that are read, and of the design matrix: 800 MB each."""

_BLANK = "(blank)"


@dataclass(frozen=True)
class Cases:
    """Each stands for `copies` rows of so many hits in a size. A value is hits in a size of 1."""

    predictors: Sequence[Predictor]
    x: Floats
    """A row of ones, and then one for each slope: its column less its centre, over its step."""
    centres: Floats
    steps: Floats
    """Two SDs of a column, or the gap between its values if it has only two."""
    hits: Floats
    size: Floats
    copies: Floats
    keys: Sequence[Indices]
    rows: int
    left_out: int
    missing: dict[str, int]

    @property
    def places(self) -> list[Ints]:
        """Each predictor's rows of `x`."""
        return [place + 1 for place in places_of(self.predictors)]

    def standardised(self, rows: Floats) -> Floats:
        """Rows in the data's units as rows like the columns of `x`."""
        return np.column_stack([np.ones(len(rows)), (rows - self.centres) / self.steps])

    def regression(self, metric: Estimand[Any], group: Indices | None = None) -> Regression:
        return Regression(metric.FAMILY, self.x, self.hits, self.size, group).weighted(self.copies)


class CaseReader:
    """`option` named the `columns`. Each of the `keys` numbers a batch's rows, or gives NaN.

    With `keeps_blanks`, a blank is a label of its own, or a column's mean with an indicator.
    """

    def __init__(
        self,
        metric: Estimand[Any],
        fill: Fill | None,
        columns: Sequence[str],
        categories: Collection[str],
        *,
        option: str,
        keys: Sequence[Callable[[Batch], Floats]] = (),
        keeps_blanks: bool = False,
    ) -> None:
        self._metric, self._fill, self._columns, self._option = metric, fill, columns, option
        self._keys, self._keeps_blanks = keys, keeps_blanks
        self._labels: dict[str, dict[str, int]] = {name: {} for name in categories}
        self._parts: list[list[Floats]] = []
        self._missing = dict.fromkeys([*columns, *filter(None, [metric.filled_column])], 0)
        self.rows = self.left_out = self.informative = 0

    def read(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            own = self._metric.observations(filled(batch, self._metric, self._fill))
            ones = np.ones(len(batch))
            size, copies = (ones if each is None else each for each in (own.sizes, own.weights))
            cells = [self._cells(batch, name) for name in self._columns]
            keys = [key(batch) for key in self._keys]
            lacking = np.isnan(sum(keys, own.values + size + copies))
            for name, gaps in zip(self._missing, map(np.isnan, [*cells, own.values]), strict=False):
                self._missing[name] += int(gaps.sum())
                if not self._keeps_blanks:
                    lacking |= gaps
            self.left_out += int(lacking.sum())
            self.rows += int(np.sum(~lacking))
            kept = ~lacking & (size * copies > 0)
            self.informative += int(kept.sum())
            part = [*cells, *keys, own.values, size, copies]
            self._parts.append(part if kept.all() else [each[kept] for each in part])
            self._check_cells(self.informative, len(part), "columns, with the counts")

    def _cells(self, batch: Batch, name: str) -> Floats:
        if name not in self._labels:
            return finite_numbers(batch, name)
        labels, codes = coded(batch, name)
        known, numbers = self._labels[name], np.full(len(labels) + 1, np.nan)
        for code in np.flatnonzero(np.bincount(codes[codes >= 0])):
            numbers[code] = known.setdefault(labels[code], len(known))
        check_width(len(self._columns) - len(self._labels), self._labels, self._option)
        return numbers[codes]

    def _check_cells(self, rows: int, width: int, across: str) -> None:
        if rows * width > MOST_CELLS:
            raise InputError(
                f"{rows:,} rows by {width} {across}, is over the limit of {MOST_CELLS:,} cells. "
                f"Name fewer columns in `{self._option}=`, or add up rows that are alike."
            )

    def cases(self) -> Cases:
        *columns, copies = map(np.concatenate, zip(*self._parts, strict=True))
        self._parts = []
        if _repeat_often(columns):
            columns, case = distinct(*columns)
            copies = np.asarray(np.bincount(case, copies), np.float64)
        *columns, hits, size = columns
        weights = size * copies / (size @ copies)
        encoded = [
            each
            for name, cells in zip(self._columns, columns, strict=False)
            for each in self._encoded(name, cells, weights)
        ]
        width = sum(predictor.width for predictor, _ in encoded)
        self._check_cells(len(hits), width, "coefficients, once equal rows are merged")
        x, (centres, steps) = np.ones((1 + width, len(hits))), np.zeros((2, width))
        for at, column in enumerate(each for _, own in encoded for each in own):
            x[1 + at], centres[at], steps[at] = standardise(column, weights)
        return Cases(
            [predictor for predictor, _ in encoded],
            x,
            centres,
            steps,
            hits,
            size,
            copies,
            [key.astype(np.intp) for key in columns[len(self._columns) :]],
            self.rows,
            self.left_out,
            {name: count for name, count in self._missing.items() if count},
        )

    def _encoded(
        self, name: str, cells: Floats, weights: Floats
    ) -> list[tuple[Predictor, Iterable[Floats]]]:
        """The predictors that a column gives, each with its columns of the design matrix."""
        blank = np.isnan(cells)
        if name in self._labels:
            labels = [*self._labels[name], _BLANK]
            codes = np.where(blank, len(labels) - 1, cells).astype(np.intp)
            shares = np.bincount(codes, weights).round(12)
            category = category_of(name, {labels[at]: shares[at] for at in np.unique(codes)})
            return [(category, (1.0 * (codes == labels.index(each)) for each in category.labels))]
        if blank.all():
            raise InputError(f"Column {name!r} is empty. Leave it out of `{self._option}=`.")
        if not blank.any():
            return [(Predictor(name), [cells])]
        _, centre, _ = standardise(cells[~blank], weights[~blank] / weights[~blank].sum())
        indicator = Predictor(name, "a number", [_BLANK]), [1.0 * blank]
        return [(Predictor(name), [np.where(blank, centre, cells)]), indicator]


def standardise(column: Floats, weights: Floats) -> tuple[Floats, float, float]:
    """The column less its centre and over its step, with those two. The weights sum to 1."""
    lowest, highest = column.min(), column.max()
    shifted = column - lowest
    mean = weights @ shifted
    shifted -= mean
    if np.all((column == lowest) | (column == highest)):
        step = highest - lowest
    else:
        step = 2 * np.sqrt(weights @ shifted**2)
    return shifted / (step or 1), float(lowest + mean), float(step or 1)


def _repeat_often(columns: Sequence[Floats]) -> bool:
    """Whether a sample shows enough equal rows to repay a search of them all."""
    sample = [column[:: 1 + len(column) // BLOCK] for column in columns]
    return len(distinct(*sample)[0][0]) < 0.9 * len(sample[0])
