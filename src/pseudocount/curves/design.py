"""A design matrix, read in one pass and kept as the triangle of its QR factorisation."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pseudocount.errors import InputError
from pseudocount.formats import shortened
from pseudocount.io.batch import Batch
from pseudocount.metrics.cells import finite_numbers
from pseudocount.metrics.survey import Survey
from pseudocount.models.triangle import triangulate
from pseudocount.numerics.arrays import Floats, Ints, Mask
from pseudocount.regression.predictors import (
    Predictor,
    category_of,
    check_width,
    coded,
    find_categories,
    places_of,
)

_BLOCK_ROWS = 2048
"""Few enough for a block to be factorised in the processor's cache."""


@dataclass(frozen=True)
class DesignMatrix:
    """The co-moments of the predictors' columns and then y, over the rows that have them all."""

    predictors: Sequence[Predictor]
    rows: int
    means: Floats
    lengths: Floats
    """Each column's root sum of squares about its mean."""
    root: Floats
    """The triangle R for which R'R is the matrix of correlations."""

    @property
    def places(self) -> list[Ints]:
        """Each predictor's columns."""
        return places_of(self.predictors)

    @property
    def varies(self) -> Mask:
        return np.array([self.lengths[place].any() for place in self.places])


class DesignReader:
    """Adds rows to a triangle of the constant, the numbers, y, and each label as it is met.

    Numbers are taken from their first value, so that a huge offset costs no precision.
    """

    def __init__(self, x: Sequence[str], y: str, categorical: Collection[str]) -> None:
        self.rows = self.left_out = 0
        self.missing = dict.fromkeys([*x, y], 0)
        self._x, self._y, self._categorical = x, y, categorical
        self._numbers: list[str] = []
        self._categories: list[str] = []
        self._indicators: dict[tuple[str, str], int] = {}
        self._origin = np.zeros(0)
        self._root = np.zeros((0, 0))

    def read(self, batches: Iterable[Batch]) -> None:
        self._categories, batches = find_categories(batches, self._x, self._categorical)
        self._numbers = [*(name for name in self._x if name not in self._categories), self._y]
        Survey(dict.fromkeys(self._numbers, False)).read(self._read, batches)

    def _read(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            numbers = np.array([finite_numbers(batch, name) for name in self._numbers])
            labelled = {name: coded(batch, name) for name in self._categories}
            gaps = dict(zip(self._numbers, np.isnan(numbers), strict=True))
            gaps |= {name: codes < 0 for name, (_, codes) in labelled.items()}
            for name, gap in gaps.items():
                self.missing[name] += int(gap.sum())
            keep = ~np.any(list(gaps.values()), axis=0)
            self.left_out += int(np.sum(~keep))
            if keep.any():
                ones = [self._columns(n, labels, c[keep]) for n, (labels, c) in labelled.items()]
                self._add(numbers if keep.all() else numbers[:, keep], ones)

    @property
    def _width(self) -> int:
        return 1 + len(self._numbers) + len(self._indicators)

    def _columns(self, name: str, labels: list[str], codes: Ints) -> Ints:
        """The indicator that is 1 in each row."""
        columns = np.zeros(len(labels), np.int64)
        for code in np.flatnonzero(np.bincount(codes)):
            columns[code] = self._indicators.setdefault((name, labels[code]), self._width)
        labelled = {each: self._labels(each) for each in self._categories}
        check_width(len(self._numbers) - 1, labelled, "x")
        return columns[codes]

    def _labels(self, name: str) -> dict[str, int]:
        return {label: at for (column, label), at in self._indicators.items() if column == name}

    def _add(self, numbers: Floats, ones: list[Ints]) -> None:
        if not self.rows:
            self._origin = numbers[:, 0].copy()
        self.rows += numbers.shape[1]
        self._root = np.pad(self._root, (0, self._width - len(self._root)))
        for start in range(0, numbers.shape[1], _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            shifted = numbers[:, rows] - self._origin[:, None]
            block = np.zeros((self._width, shifted.shape[1]))
            block[0], block[1 : 1 + len(numbers)] = 1, shifted
            for columns in ones:
                block[columns[rows], np.arange(block.shape[1])] = 1
            self._root = triangulate(np.hstack([self._root.T, block]).T)

    def design(self) -> DesignMatrix:
        means = self._root[0] / self._root[0, 0]
        means[1 : 1 + len(self._origin)] += self._origin
        predictors, columns = [], []
        for name in self._x:
            if name not in self._categories:
                predictors.append(Predictor(name))
                columns.append(1 + self._numbers.index(name))
                continue
            places = self._labels(name)
            if len(places) == self.rows:
                raise InputError(
                    f"Column {name!r} has a different label in every row, such as "
                    f"{shortened(min(places))!r}, so it is neither numbers nor a category. "
                    "If they are dates, use `changes`, or turn them into numbers in `query=`."
                )
            counts = {label: round(means[at] * self.rows) for label, at in places.items()}
            predictors.append(category_of(name, counts))
            columns.extend(places[label] for label in predictors[-1].labels)
        columns.append(len(self._numbers))
        centred = self._root[1:, columns]
        lengths = np.hypot.reduce(centred, axis=0)
        root = triangulate(centred / np.where(lengths > 0, lengths, 1))
        return DesignMatrix(predictors, self.rows, means[columns], lengths, root)
