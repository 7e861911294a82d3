"""A design matrix, read in one pass and kept as the triangle of its QR factorisation."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from pseudocount.errors import InputError
from pseudocount.formats import shortened
from pseudocount.io.batch import Batch
from pseudocount.metrics.cells import finite_numbers, refuse
from pseudocount.metrics.survey import Survey
from pseudocount.models.triangle import triangulate
from pseudocount.numerics.arrays import Floats, Ints, Mask

MOST_LABELS = 60
MOST_COEFFICIENTS = 100

_MOST_HELD = 16
"""How many batches may wait for a column's first value: about 64 MB of a file."""
_BLOCK_ROWS = 2048
"""Few enough for a block to be factorised in the processor's cache."""


@dataclass(frozen=True)
class Predictor:
    """A column of numbers, or a category with an indicator for each label but its baseline."""

    name: str
    baseline: str | None = None
    labels: Sequence[str] = ()

    @property
    def width(self) -> int:
        return 1 if self.baseline is None else len(self.labels)

    def encode(self, batch: Batch) -> Floats:
        """Its columns of the design matrix for new rows, NaN where a cell is missing."""
        if self.baseline is None:
            return finite_numbers(batch, self.name)[:, None]
        labels, codes = _coded(batch, self.name)
        known = {label: at for at, label in enumerate([*self.labels, self.baseline])}
        places = np.array([*(known.get(label, -1) for label in labels), -1])[codes]
        fault = f"in column {self.name!r} was not among the labels that were fitted."
        refuse(
            batch,
            (places < 0) & (codes >= 0),
            lambda at: f"{shortened(labels[codes[at]])!r} {fault}",
        )
        return np.where(codes[:, None] < 0, np.nan, places[:, None] == np.arange(self.width))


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
        ends = np.cumsum([each.width for each in self.predictors])
        return np.split(np.arange(ends[-1]), ends[:-1])

    @property
    def varies(self) -> Mask:
        return np.array([self.lengths[place].any() for place in self.places])


def is_category(batch: Batch, name: str) -> bool:
    """Whether words outnumber numbers. A word among numbers is a missing cell."""
    values, words = batch.numbers_and_others(name)
    if words.sum() <= np.sum(~np.isnan(values)):
        return False
    return not all(label.startswith("<") for label in _words(batch, name, words))


def _words(batch: Batch, name: str, words: Mask) -> list[str]:
    return [cell.strip() for cell in batch.text(name).filter(words).unique().to_pylist()]


def _coded(batch: Batch, name: str) -> tuple[list[str], Ints]:
    """A category's labels, and each row's place among them, which is −1 if it has none."""
    cells = batch.codes(name, categories=True)
    labels, codes = cells.dictionary.to_pylist(), np.asarray(cells.indices.fill_null(-1))
    missing = np.array([*(label is None for label in labels), True])
    return labels, np.where(missing[codes], -1, codes)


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
        """The first batch in which every column has a value shows which are categories."""
        rest, held = iter(batches), []
        for batch in islice(rest, _MOST_HELD):
            held.append(batch)
            self._choose_kinds(batch)
            if not any(np.isnan(batch.numbers_and_others(n)[0]).all() for n in self._numbers):
                break
        Survey(dict.fromkeys(self._numbers, False)).read(self._read, chain(held, rest))

    def _read(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            numbers = np.array([finite_numbers(batch, name) for name in self._numbers])
            coded = {name: _coded(batch, name) for name in self._categories}
            gaps = dict(zip(self._numbers, np.isnan(numbers), strict=True))
            gaps |= {name: codes < 0 for name, (_, codes) in coded.items()}
            for name, gap in gaps.items():
                self.missing[name] += int(gap.sum())
            keep = ~np.any(list(gaps.values()), axis=0)
            self.left_out += int(np.sum(~keep))
            if keep.any():
                ones = [self._columns(n, labels, c[keep]) for n, (labels, c) in coded.items()]
                self._add(numbers if keep.all() else numbers[:, keep], ones)

    def _choose_kinds(self, batch: Batch) -> None:
        self._categories = [n for n in self._x if n in self._categorical or is_category(batch, n)]
        self._numbers = [*(name for name in self._x if name not in self._categories), self._y]

    @property
    def _width(self) -> int:
        return 1 + len(self._numbers) + len(self._indicators)

    def _columns(self, name: str, labels: list[str], codes: Ints) -> Ints:
        """The indicator that is 1 in each row."""
        columns = np.zeros(len(labels), np.int64)
        for code in np.flatnonzero(np.bincount(codes)):
            columns[code] = self._indicators.setdefault((name, labels[code]), self._width)
            if len(self._labels(name)) > MOST_LABELS:
                raise InputError(
                    f"Column {name!r} has over {MOST_LABELS} different labels, such as "
                    f"{shortened(labels[code])!r}, which is too many for a category. Group them, "
                    "turn them into numbers, or leave it out of `x=`."
                )
        if self._width - 2 - len(self._categories) > MOST_COEFFICIENTS:
            widest = max(self._categories, key=lambda each: len(self._labels(each)))
            raise InputError(
                f"The columns need over {MOST_COEFFICIENTS} coefficients, which is the limit. "
                f"Column {widest!r} has the most labels; group them, or leave it out of `x=`."
            )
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
        """A category's baseline is its commonest label, or the first of those in order."""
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
                    f"{shortened(min(places))!r}, so it is neither numbers nor a category."
                )
            counts = {label: round(means[places[label]] * self.rows) for label in sorted(places)}
            baseline = max(counts, key=counts.__getitem__)
            labels = [label for label in counts if label != baseline]
            predictors.append(Predictor(name, baseline, labels))
            columns.extend(places[label] for label in labels)
        columns.append(len(self._numbers))
        centred = self._root[1:, columns]
        lengths = np.hypot.reduce(centred, axis=0)
        root = triangulate(centred / np.where(lengths > 0, lengths, 1))
        return DesignMatrix(predictors, self.rows, means[columns], lengths, root)
