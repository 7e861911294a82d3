"""New cells of a table, counted as the training cells were and compared with them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pseudocount.classify.assessment.drift.findings import ColumnDrift, Histogram
from pseudocount.classify.assessment.drift.ranges import MOST_LEVELS, ranges
from pseudocount.classify.assessment.drift.two_samples import (
    Criteria,
    distance,
    is_sure,
    log_bayes_factor,
)
from pseudocount.classify.features.columns.block import ColumnFeatures
from pseudocount.classify.features.columns.cells import Terms, missing, term_texts, texts_of
from pseudocount.classify.features.columns.columns import ColumnType, LearnedColumn
from pseudocount.classify.features.columns.queries import unify_booleans
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Ints
from pseudocount.io.batch import Batch

MISSING = "(missing)"

_TAILS = np.array([0.01, 0.03, 0.1])
"""Further cuts at each end, as shares of the new rows, so that a few wild values stand apart."""
_VISIBLE = 0.08
"""A median that moves by less of the 10% to 90% range (0.2 SD) says less than a tail does."""
_DISTANCE_AN_SD = 0.42
"""The distance between two normals that are d SDs apart is about this times d."""
_ROWS_A_CATEGORY = 5
"""There is at most one category for so many rows of the smaller sample. The rest are pooled."""
_CATEGORIES = 10, 200
"""But room for at least and at most so many."""


class _Move(NamedTuple):
    direction: str
    value: str | None
    before: float | None
    after: float | None


@dataclass(frozen=True)
class _Cells:
    """A column's distinct values: their ids, their numbers or NaN, and 2 × values of rows."""

    ids: Ints
    numbers: Floats
    counts: Floats


class ColumnsMonitor:
    def __init__(self, features: ColumnFeatures, classes: slice, rows: float) -> None:
        """`classes` are those that hold each of the training `rows` once."""
        self._features, self._rows = features, rows
        self._terms = features.values.terms.copy()
        self._before = np.asarray(features.values.cells[:, classes].sum(axis=1), np.float64)
        self._after = np.zeros(len(self._terms))
        width = len(features.columns)
        self._given, self._missing, self._beyond = np.zeros((3, width))

    def add(self, batch: Batch) -> None:
        columns, learned = self._features.columns, self._features.values
        block = self._features.block
        # Identifiers are not compared, and would fill the memory.
        skipped = [name for at, name in block.find(batch).items() if _is_identifier(columns[at])]
        kept = {name: cells for name, cells in batch.columns.items() if name not in skipped}
        encoded = block.encode(
            Batch(batch.source, kept, batch.rows, batch.notation), self._terms.add
        )
        added = encoded.ids.copy()
        encoded.ids[added >= len(learned.terms)] = -1
        unify_booleans(columns, learned, encoded)
        ids = np.where(encoded.ids < 0, added, encoded.ids)
        self._after = np.pad(self._after, (0, len(self._terms) - len(self._after)))
        self._after += np.bincount(ids[ids >= 0], minlength=len(self._after))
        for at, column in enumerate(columns):
            if at not in encoded.unmentioned:
                self._given[at] += len(batch)
                self._missing[at] += missing(encoded.numbers[at]).sum()
                self._beyond[at] += column.beyond_range(encoded.numbers[at]).sum()

    @property
    def width(self) -> int:
        """How many columns are compared."""
        return int(np.count_nonzero(self._given))

    def reweigh(self, weights: Floats, rows: float) -> None:
        """From now on, compare with the training rows weighted by class. They add up to `rows`."""
        self._before = np.asarray(self._features.values.cells @ weights, np.float64)
        self._rows = rows

    def findings(self, criteria: Criteria) -> list[ColumnDrift]:
        return [self._compared(at, cells, criteria) for at, cells in self._by_column()]

    def histograms(self, names: Collection[str]) -> list[Histogram]:
        columns = self._features.columns
        return [
            self._histogram(at, cells)
            for at, cells in self._by_column()
            if columns[at].name in names
        ]

    def _by_column(self) -> Iterator[tuple[int, _Cells]]:
        terms = Terms.of(self._terms.strings())
        counts = np.array(
            [np.pad(self._before, (0, len(self._after) - len(self._before))), self._after]
        )
        order = np.argsort(terms.columns, kind="stable")
        bounds = np.searchsorted(terms.columns[order], np.arange(len(self._given) + 1))
        for at in np.flatnonzero(self._given).tolist():
            ids = order[bounds[at] : bounds[at + 1]]
            numbers = self._numbers(self._features.columns[at], ids, terms.numbers[ids])
            yield at, _Cells(ids, numbers, counts[:, ids])

    def _histogram(self, at: int, cells: _Cells) -> Histogram:
        """Ranges of the numbers, then the categories that moved most, then all that is left."""
        column, ordered = self._features.columns[at], ~np.isnan(cells.numbers)
        rows = np.array([self._rows, self._given[at]])
        levels = ranges(*_merged(cells.numbers[ordered], cells.counts[:, ordered]), column.is_dated)
        ids, counts = cells.ids[~ordered], cells.counts[:, ~ordered]
        moves = np.abs(np.diff(np.sqrt(counts / rows[:, None]), axis=0)[0])
        order = np.argsort(-moves, kind="stable")
        named, rest = np.split(order, [3 if levels else MOST_LEVELS])
        names = term_texts(self._terms.strings(ids[named]))
        levels += zip(names, counts[:, named].T, strict=True)
        absent = np.array([max(self._rows - cells.counts[0].sum(), 0), self._missing[at]])
        levels += [("(others)", counts[:, rest].sum(axis=1)), (MISSING, absent)]
        levels = [(name, each / rows) for name, each in levels if each.max() > 1e-9]
        before, after = np.transpose([shares for _, shares in levels]).tolist()
        return Histogram(column.name, [name for name, _ in levels], before, after)

    def _numbers(self, column: LearnedColumn, ids: Ints, numbers: Floats) -> Floats:
        """Where each value lies on the column's scale. NaN makes it a category."""
        if not column.dates:
            return numbers if column.kind is ColumnType.NUMERIC else np.full(len(ids), np.nan)
        written = np.isnan(numbers)
        numbers = np.where(column.has_unit, numbers, np.nan)
        numbers[written] = column.dates.form.seconds(texts_of(self._terms.strings(ids[written])))
        return numbers

    def _compared(self, at: int, cells: _Cells, criteria: Criteria) -> ColumnDrift:
        column = self._features.columns[at]
        ordered = ~np.isnan(cells.numbers)
        rows = np.array([self._rows, self._given[at]])
        absent = np.array([max(self._rows - cells.counts[0].sum(), 0), self._missing[at]])
        numbers, by_number = _merged(cells.numbers[ordered], cells.counts[:, ordered])
        if column.is_dated and _is_later(by_number):
            # Time passes, so all that can drift is the share of dates from before training began.
            numbers, by_number = _merged(numbers.clip(max=numbers[by_number[0] > 0][0]), by_number)
        ids, by_category = cells.ids[~ordered], cells.counts[:, ~ordered]
        ranges, effects = _by_rank(by_number), criteria.design_effects
        others = np.column_stack([_commonest(by_category, (rows / effects).min()), absent])
        levels = np.column_stack([ranges, others]) / effects[:, None]
        evidence, far = float(log_bayes_factor(*levels)), float(distance(*levels))
        if snapped := _snapped(numbers, by_number):
            rest = distance(*np.column_stack([_by_rank(snapped.counts), others]) / effects[:, None])
            far = min(far, float(np.hypot(rest, _DISTANCE_AN_SD * snapped.moved)))

        unordered = np.column_stack([by_category, absent])
        shares = unordered / rows[:, None]
        gaps = np.sqrt(shares[1]) - np.sqrt(shares[0])
        top = int(np.abs(gaps).argmax())
        if ranges.sum(axis=1).all() and _hellinger(ranges) >= abs(gaps[top]):
            move = _numeric_move(numbers, by_number, column.is_dated)
        else:
            name = (
                MISSING
                if top == len(ids)
                else term_texts(self._terms.strings(ids[top : top + 1]))[0]
            )
            move = _Move(_sign(gaps[top], "more", "fewer"), name, *shares[:, top].tolist())

        beyond = self._beyond[at]
        if column.dates:
            seen = np.flatnonzero(by_number[0])
            beyond = by_number[1, : seen[0]].sum() + by_number[1, seen[-1] + 1 :].sum()
        new = by_category[1, by_category[0] == 0].sum()
        drifted = bool(is_sure(evidence, criteria.comparisons)) and far >= criteria.min_distance
        odd = round(beyond), round(new), round(absent[1])
        return ColumnDrift(column.name, column.type_name, drifted, far, evidence, *move, *odd)


def _is_identifier(column: LearnedColumn) -> bool:
    return column.kind is ColumnType.IDENTIFIER and not column.dates


def _is_later(counts: Floats) -> bool:
    """Whether a new date is more often after a training one than before it."""
    before, after = counts
    return bool(after @ np.cumsum(before) > before @ np.cumsum(after))


def _merged(numbers: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The distinct numbers in order, and their counts."""
    distinct, places = np.unique(numbers, return_inverse=True)
    return distinct, np.array([np.bincount(places, each, len(distinct)) for each in counts])


class _Snapped(NamedTuple):
    counts: Floats
    moved: float
    """The root mean square of the new rows' moves, in training SDs."""


def _snapped(numbers: Floats, counts: Floats) -> _Snapped | None:
    """With each new number at the nearest training one. By rank, 0.1 and 0.102 are far apart."""
    before, after = counts
    known, rows = numbers[before > 0], before[before > 0]
    if len(known) < 2 or not after.any():
        return None
    # The SD is of the middle 98%, or one wild training value would make every move look small.
    low, high = known[np.searchsorted(np.cumsum(rows), np.array([0.01, 0.99]) * rows.sum())]
    if low == high:
        return None
    nearest = np.searchsorted(known[:-1] / 2 + known[1:] / 2, numbers)
    with np.errstate(over="ignore"):
        middle = (known.clip(low, high) - low) / (high - low)
        moves = ((numbers - known[nearest]) / (high - low)).clip(-1e9, 1e9)
    variance = np.cov(middle, aweights=rows, bias=True)
    moved = float(np.sqrt(np.average(moves**2, weights=after) / variance))
    return _Snapped(np.array([rows, np.bincount(nearest, after, len(known))]), moved)


def _by_rank(counts: Floats) -> Floats:
    """In tenths and tails of both samples together, so that the cuts favour neither."""
    totals = counts.sum(axis=0)
    rows, tails = totals.sum(), _TAILS * counts[1].sum()
    cuts = np.unique([*tails, *(rows * np.arange(1, 10) / 10), *(rows - tails)])
    levels = np.searchsorted(cuts, np.cumsum(totals) - totals / 2)
    return np.array([np.bincount(levels, each, len(cuts) + 1) for each in counts])


def _commonest(counts: Floats, rows: float) -> Floats:
    """The commonest categories in both samples together, and then all the others as one."""
    totals = counts.sum(axis=0)
    room = int(np.clip(rows / _ROWS_A_CATEGORY, *_CATEGORIES))
    # Ties go together, since their order tells which sample had them first.
    common = totals > (np.sort(totals)[-room - 1] if len(totals) > room else 0)
    return np.column_stack([counts[:, common], counts[:, ~common].sum(axis=1)])


def _hellinger(counts: Floats) -> float:
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
    return float(np.linalg.norm(roots[1] - roots[0]))


def _sign(change: float, up: str, down: str) -> str:
    return up if change > 0 else down if change < 0 else "same"


def _numeric_move(numbers: Floats, counts: Floats, dated: bool) -> _Move:
    """Wider or narrower if both tails gained or lost alike, and otherwise towards one end."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    lower, upper = _tail_gain(shares), _tail_gain(shares[:, ::-1])
    shift, stretch = upper - lower, upper + lower
    if dated:
        return _Move(_sign(shift, "later", "earlier"), None, None, None)
    bottom, low, median, high, top = np.transpose(
        [numbers[np.searchsorted(np.cumsum(each), [0.01, 0.1, 0.5, 0.9, 0.99])] for each in shares]
    )
    if abs(stretch) > 2 * abs(shift):
        return _Move(
            _sign(stretch, "wider", "narrower"), "10% to 90% range", *(high - low).tolist()
        )
    direction = _sign(shift, "higher", "lower")
    if np.sign(shift) * (median[1] - median[0]) >= _VISIBLE * (high[0] - low[0]) > 0:
        return _Move(direction, "median", *median.tolist())
    named = {"median": median, "1st percentile": bottom, "99th percentile": top}
    name = max(named, key=lambda name: np.sign(shift) * (named[name][1] - named[name][0]))
    return _Move(direction, name, *named[name].tolist())


def _tail_gain(shares: Floats) -> float:
    """The largest change in the root of the share below a cut, among cuts in the first half."""
    below = np.cumsum(shares, axis=1)
    roots = np.sqrt(below[:, below.mean(axis=0) <= 0.5])
    gains = np.append(roots[1] - roots[0], 0)
    return float(gains[np.abs(gains).argmax()])
