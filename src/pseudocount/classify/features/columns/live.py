"""Columns, learned and scored one row at a time. They keep their types until the next tuning.

A plain number in a numeric column goes straight to the kernels. Any other cell is read as a batch
would read it, the first time that it is met, and then remembered.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pseudocount.classify.data.inputs import one_row
from pseudocount.classify.features.columns import live_kernels as kernels
from pseudocount.classify.features.columns.cells import ColumnEncoder, Encoded, binned, missing
from pseudocount.classify.features.columns.columns import ColumnType, LearnedColumn
from pseudocount.classify.features.columns.live_kernels import FILLED, KIND, ROWS, SIZE, START
from pseudocount.classify.features.columns.plain import TextbookColumns
from pseudocount.classify.features.columns.queries import unify_booleans
from pseudocount.classify.features.columns.tuned import BlendedColumns
from pseudocount.classify.statistics.term_counts import TermCounts
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Ids, Ints
from pseudocount.errors import InputError, warn
from pseudocount.io.batch import Batch

WARM_UP_ROWS = 16
"""With fewer rows, a stream has not yet shown what its keys and their types are."""
_ROOM = 256
"""The new bins that each numeric column has room for, before they are all laid out again."""
_MOST_REMEMBERED = 100_000
"""The distinct cells whose reading is kept."""
_NUMBERS = frozenset({float, int, np.float64, np.int64, np.int32})
_LARGEST_PLAIN = 2**53
"""A larger whole number need not be a float."""
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_SCALARS = frozenset({*_NUMBERS, str, bool, type(None)})


class Row(NamedTuple):
    """For each column, the derived ones too. `live_kernels` describes both."""

    numbers: Floats
    slots: Ints
    unread: tuple[tuple[str, Any], ...] = ()
    """The columns of numbers in which it has a text that was never learned, and those texts."""


class _Cell(NamedTuple):
    column: int
    number: float
    slot: int


def _plain_number(value: Any) -> float | None:
    if type(value) in _NUMBERS:
        return float(value) + 0.0 if abs(value) < _LARGEST_PLAIN else None
    if type(value) is str and _DECIMAL.fullmatch(value):
        return float(value) + 0.0
    return None


def _kind(column: LearnedColumn) -> int:
    if column.kind is ColumnType.NUMERIC:
        return kernels.NUMERIC if column.spread else kernels.UNUSED
    return kernels.DISCRETE if column.view_count else kernels.UNUSED


class LiveColumns:
    def __init__(
        self,
        encoder: ColumnEncoder,
        values: TermCounts,
        scorer: BlendedColumns | TextbookColumns,
        with_dates: Callable[[Batch, Encoded], Encoded],
    ) -> None:
        self._encoder = encoder
        self._values = values
        self._with_dates = with_dates
        self._scorer = scorer
        self._derived = scorer.derived if isinstance(scorer, BlendedColumns) else ()
        self._places = {name: at for at, name in enumerate(encoder.columns)}
        self._kinds = list(map(_kind, scorer.columns))
        self._sort_columns()
        self._copy_counts(scorer.columns, values.cells.shape[1])
        self._slots: dict[tuple[int, bytes], int] = {}
        self._remembered: dict[tuple[int, type, Any], list[_Cell]] = {}
        if isinstance(scorer, BlendedColumns) and scorer.tables:
            places = {column.name: at for at, column in enumerate(scorer.columns)}
            levels = scorer.tables.levels
            ends = np.cumsum([0, *(len(each.marks) for each in levels)])
            own = [(places.get(each.name, -1), each.ranked) for each in levels]
            self._levels = np.column_stack([own, ends[:-1], ends[1:]])
            self._marks = np.concatenate([each.marks for each in levels])

    def _sort_columns(self) -> None:
        """Find those whose numbers need no reading, and those that need none at all."""
        sources = {each.source for each in self._derived}
        transformed = {each.source for each in self._derived if each.part}
        self._numeric: dict[int, list[_Cell] | None] = {
            at: None
            for name, at in self._places.items()
            if self._kinds[at] == kernels.NUMERIC and at not in transformed
            if name not in self._encoder.date
        }
        """With the cells that any number gives to the columns derived from them, once known."""
        self._idle = {
            at
            for name, at in self._places.items()
            if self._kinds[at] == kernels.UNUSED and at not in sources
            if name not in self._encoder.numeric
        }
        self._numeric |= {at: [] for at in self._numeric.keys() - sources}

    def _copy_counts(self, columns: Sequence[LearnedColumn], classes: int) -> None:
        self._seen = np.zeros((_ROOM, classes))
        self._work = np.zeros(classes)
        self._layout = np.zeros((len(columns), 4), np.int64)
        self._layout[:, KIND] = self._kinds
        self._layout[:, kernels.CATEGORIES] = [len(column.terms) for column in columns]
        self._sums = np.zeros((len(columns), 4, classes))
        self._scales = np.ones((len(columns), 2))
        histograms = {}
        for at, column in enumerate(columns):
            self._sums[at, FILLED] = column.filled
            if self._kinds[at] == kernels.NUMERIC and column.spread:
                self._scales[at], self._sums[at, ROWS:] = column.spread
                below = np.column_stack([column.cumulative, column.cumulative.sum(axis=1)])
                histograms[at] = column.bins, below
        self._lay_out(histograms)

    def _lay_out(self, histograms: Mapping[int, tuple[Floats, Floats]]) -> None:
        """Put each numeric column's bins and running counts end to end, with room to grow."""
        size = sum(len(below) + _ROOM for _, below in histograms.values())
        self._bins = np.zeros(size)
        self._below = np.zeros((size, len(self._work) + 1))
        self._room = _ROOM
        start = 0
        for at, (bins, below) in histograms.items():
            self._layout[at, [START, SIZE]] = start, len(bins)
            self._bins[start : start + len(bins)] = bins
            self._below[start : start + len(below)] = below
            start += len(below) + _ROOM

    def read(self, row: Mapping[str, Any]) -> Row:
        """Its keys are spelled as the model's columns are. Any others are passed over."""
        numbers = [math.nan] * len(self._kinds)
        slots = [-1] * len(self._kinds)
        unread: tuple[tuple[str, Any], ...] = ()
        for name, value in row.items():
            at = self._places.get(name)
            if at is None or (at in self._idle and type(value) in _SCALARS):
                continue
            if at in self._numeric and (plain := _plain_number(value)) is not None:
                numbers[at] = plain
                if (cells := self._numeric[at]) is None:
                    cells = self._numeric[at] = self._cells_of(at, value)[1:]
            else:
                cells = self._cached_cells(at, value)
                if (
                    at in self._numeric
                    and (own := cells[0].slot) >= 0
                    and not self._seen[own].any()
                ):
                    unread += ((name, value),)
            for column, number, slot in cells:
                numbers[column], slots[column] = number, slot
        return Row(np.array(numbers), np.array(slots), unread)

    def _cached_cells(self, at: int, value: Any) -> list[_Cell]:
        if type(value) not in _SCALARS:
            return self._cells_of(at, value)
        key = at, type(value), value if value == value else None
        if key not in self._remembered:
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[key] = self._cells_of(at, value)
        return self._remembered[key]

    def _cells_of(self, at: int, value: Any) -> list[_Cell]:
        """What a value is in its column, and then in those that are derived from it."""
        batch = one_row({self._encoder.columns[at]: value})
        encoded = self._encoder.encode(batch, self._values.terms.find)
        if self._scorer.columns[at].kind is ColumnType.BOOLEAN:
            unify_booleans(self._scorer.columns[: len(self._places)], self._values, encoded)
        if self._scorer.columns[at].dates:
            encoded = self._with_dates(batch, encoded)
        cells = [self._cell(at, encoded.numbers[at], encoded.ids[at])]
        for column, each in enumerate(self._derived, len(self._places)):
            if each.source == at:
                cells.append(self._cell(column, *each.cells(encoded)))
        return cells

    def _cell(self, at: int, number: Floats, term: Ids | Ints) -> _Cell:
        is_binned = self._kinds[at] == kernels.NUMERIC and not np.isnan(number[0])
        if is_binned or self._kinds[at] == kernels.UNUSED or missing(number)[0]:
            return _Cell(at, float(number[0]), -1)
        key = at, np.where(np.isnan(number), number, binned(number)).tobytes()
        if key not in self._slots:
            if len(self._slots) == len(self._seen):
                self._seen = np.vstack([self._seen, np.zeros_like(self._seen)])
            if term[0] >= 0:
                cells = self._scorer.columns[at].cells
                own = slice(cells.indptr[term[0]], cells.indptr[term[0] + 1])
                self._seen[len(self._slots), cells.indices[own]] = cells.data[own]
            self._slots[key] = len(self._slots)
        return _Cell(at, float(number[0]), self._slots[key])

    @property
    def _counts(self) -> tuple[Floats, Ints, Floats, Floats, Floats, Floats]:
        return self._seen, self._layout, self._bins, self._below, self._sums, self._scales

    def learn(self, row: Row, label: int) -> None:
        if not self._room:
            self._lay_out(
                {
                    at: (self._bins[start : start + size], self._below[start : start + size + 1])
                    for at, (kind, start, size, _) in enumerate(self._layout)
                    if kind == kernels.NUMERIC
                }
            )
        self._room -= 1
        kernels.count_row(row.numbers, row.slots, *self._counts, label)

    def _mind_text(self, name: str, text: str) -> None:
        """A word among numbers is missing. With a digit, it is a number that cannot be read."""
        if re.search(r"\d", text) and self._sums[self._places[name], FILLED].sum() >= WARM_UP_ROWS:
            raise InputError(f"Column {name!r} is numeric, and {text!r:.60} is not a number.")
        warn(f"Column {name!r} is numeric, so text in it is taken as missing.")

    def usual_keys(self, rows: float) -> set[str]:
        """The columns that are in use, and that most of the rows so far have had."""
        filled = self._sums[:, FILLED].sum(axis=1)
        return {
            n for n, at in self._places.items() if filled[at] > rows / 2 and at not in self._idle
        }

    def add_to(self, row: Row, scores: Floats) -> float:
        scorer = self._scorer
        for name, value in row.unread:
            self._mind_text(name, str(value))
        if isinstance(scorer, TextbookColumns):
            counts = self._seen, self._layout, self._sums, self._scales
            kernels.add_textbook(
                row.numbers, row.slots, *counts, float(scorer.alpha), self._work, scores[0]
            )
            return 0.0
        numbers = row.numbers.copy()
        tuned = scorer.weights, scorer.regression, scorer.repeats
        engaged = kernels.add_blended(
            numbers, row.slots, *self._counts, *tuned, self._work, scores[0]
        )
        if scorer.tables:
            codes = np.empty((len(self._levels), 1), np.int32)
            bits, keys = numbers.view(np.uint64), self._marks.view(np.uint64)
            kernels.find_levels(numbers, bits, self._levels, self._marks, keys, codes)
            scorer.tables.add_to(codes, scores)
        return engaged
