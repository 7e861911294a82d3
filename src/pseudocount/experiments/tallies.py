"""From rows to each metric's co-moments, by arm, segment and period. They stream and add."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.counting.threads import in_threads
from pseudocount.errors import InputError
from pseudocount.experiments.binning import Bins, co_moments
from pseudocount.experiments.design import PERIOD, Design
from pseudocount.experiments.endpoints import MetricRows
from pseudocount.experiments.entry import MOST_PERIODS
from pseudocount.experiments.history import History
from pseudocount.experiments.units import Units, gather, units_of
from pseudocount.io.batch import Batch
from pseudocount.io.periods import read_periods
from pseudocount.io.source import Source
from pseudocount.metrics.cells import no_batch, numbers_or_outcomes
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.grouped import (
    GROUP,
    METRIC,
    Grouped,
    RunningSum,
    joined,
)
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.survey import Survey
from pseudocount.numerics.arrays import Floats

MOST_ARMS = 100
"""An experiment with more is refused."""
_AT_ONCE = 2**17
"""Rows that are summed together, or up to twice as many. A column of them is about 1 MB."""


@dataclass(frozen=True)
class Tallies:
    """Stats that add side by side."""

    parts: Sequence[Grouped]
    """One for each metric."""
    assigned: Grouped
    """The rows or users of each cell."""
    blanks: Grouped
    """By each metric's name, those that lack a value, out of those that should have one."""
    periods: Sequence[str] = ()
    """In order of time, once all the rows have been read."""
    histories: Sequence[History] = ()
    """For each metric, where the users or rows were kept."""
    running: Sequence[Sequence[Grouped]] = ()
    """For each metric, where rows are running totals, its part as it stood in each period."""

    @classmethod
    def of(cls, stats: Sequence[Grouped], periods: Sequence[str] = ()) -> Self:
        return cls(stats[:-2], stats[-2], stats[-1], periods)

    @property
    def stats(self) -> list[Grouped]:
        return [*self.parts, self.assigned, self.blanks]

    def __add__(self, other: Self) -> Self:
        return self.of([a + b for a, b in zip(self.stats, other.stats, strict=True)])


def tally(design: Design, source: Source) -> Tallies:
    # Outside a filter, a column may hold anything, so only the cells that pass it are read.
    unfiltered = [(each.metric, each.fill) for each in design.endpoints if not each.where]
    survey = Survey.of(unfiltered, design.covariates)
    if not design.unit and not design.needs_rows:
        found = survey.total(source, lambda batches: add_up(design, batches), design.wanted)
        return Tallies.of(*_in_time_order(found.stats, design, source))
    entries = joined(survey.total(source, lambda batches: gather(design, batches), design.wanted))
    [entries], periods = _in_time_order([entries], design, source)
    return tally_units(design, units_of(design, entries, periods), periods)


def tally_units(
    design: Design, units: Units, periods: Sequence[str] = (), *, weigh_dates: bool = False
) -> Tallies:
    """`periods` are the labels of `over`, in order of time.

    Where dates were found, an arm's percentile or curve is of all its days as they came, so that
    the days can be summed. With `weigh_dates`, the arms' are of the same mix of days.
    """
    _check_keys(design, units.keys)
    by_cell, stratified = Bins(units.keys), design if weigh_dates else replace(design, dates=None)
    histories = [
        History(stratified, endpoint.metric, endpoint.cap, units, rows, periods, by_cell)
        for endpoint, rows in zip(design.endpoints, units.rows, strict=True)
    ]
    parts, blanks, tallied = [], {}, in_threads(History.tallied, histories)
    for endpoint, rows, part in zip(design.endpoints, units.rows, tallied, strict=True):
        used, left_out = rows.counts or (part.rows, part.left_out)
        parts.append(replace(part, rows=used, left_out=left_out))
        blanks[endpoint.name] = _blanks(by_cell, rows.blank, rows.observed.weights)
    assigned = _assigned(by_cell, units.rows[0].observed)
    return Tallies(parts, assigned, by_cell.grouped(blanks), periods, histories)


def _in_time_order(
    parts: Sequence[Grouped], design: Design, source: Source
) -> tuple[Sequence[Grouped], Sequence[str]]:
    """With one label for each moment; and those labels. The last part has every period."""
    if PERIOD not in design.keys or not len(parts[-1]):
        return parts, ()
    labels = parts[-1].keys[PERIOD].unique()
    if design.dates:
        return parts, design.dates.in_order(labels.to_pylist())
    assert design.over
    check_size(design, PERIOD, len(labels))
    periods = read_periods(labels.to_pylist(), design.over, source.options.date_format)
    names = labels.take(periods.firsts)

    def respelled(part: Grouped) -> Grouped:
        places = periods.places[np.asarray(arrow.index_in(part.keys[PERIOD], labels))]
        part = replace(part, keys={**part.keys, PERIOD: names.take(places)})
        return part if design.needs_rows else part.combined()

    return list(map(respelled, parts)) if len(names) < len(labels) else parts, names.to_pylist()


def add_up(design: Design, batches: Iterable[Batch]) -> Tallies:
    # Cells are read in turn, since a decimal mark found early holds for the rest.
    pieces = (piece for batch in batches for piece in _Parsed.of(design, batch).pieces())
    parts = in_threads(lambda rows: _of_rows(design, *rows), pieces)
    first = next(parts, None) or _of_rows(design, *_Parsed.of(design, no_batch(design.wanted)))
    totals = [RunningSum(part, 2**13) for part in first]
    for each in parts:
        for total, part in zip(totals, each, strict=True):
            total.add(part)
    return Tallies.of([total.total() for total in totals])


class _Parsed(NamedTuple):
    keys: Mapping[str, pa.DictionaryArray]
    readings: Sequence[MetricRows]
    covariates: Mapping[str, Floats]

    @classmethod
    def of(cls, design: Design, batch: Batch) -> Self:
        return cls(
            design.codes(batch),
            [endpoint.read(batch) for endpoint in design.endpoints],
            {name: numbers_or_outcomes(batch, name) for name in design.covariates},
        )

    def pieces(self) -> Iterator["_Parsed"]:
        """A frame comes as one batch, which would keep to one core and overflow its cache."""
        rows = len(self.keys[GROUP])
        for start, end in pairwise(np.linspace(0, rows, max(rows // _AT_ONCE, 1) + 1, dtype=int)):
            yield _Parsed(
                {name: key[start:end] for name, key in self.keys.items()},
                [each.between(start, end) for each in self.readings],
                {name: values[start:end] for name, values in self.covariates.items()},
            )


def _of_rows(
    design: Design,
    keys: Mapping[str, pa.DictionaryArray],
    readings: Sequence[MetricRows],
    covariates: Mapping[str, Floats],
) -> list[Grouped]:
    _check_keys(design, keys)
    by_cell, parts, blanks = Bins(keys), [], {}
    for endpoint, (rows, matching) in zip(design.endpoints, readings, strict=True):
        part = co_moments(by_cell, rows, [covariates[x] for x in endpoint.adjust], endpoint.cap)
        blank = None
        if matching is not None:
            missing = rows.missing()
            blank, filtered = np.where(matching, missing, np.nan), int(np.sum(missing & ~matching))
            part = replace(part, left_out=max(part.left_out - filtered, 0))
        elif part.left_out or rows.weights is not None:
            blank = rows.missing().astype(np.float64)
        parts.append(part)
        blanks[endpoint.name] = _blanks(by_cell, blank, rows.weights)
    return [*parts, _assigned(by_cell, readings[0].observed), by_cell.grouped(blanks)]


def _check_keys(design: Design, keys: Mapping[str, pa.DictionaryArray]) -> None:
    for key, most in (GROUP, MOST_ARMS), (PERIOD, MOST_PERIODS):
        if key in keys and len(keys[key].dictionary) > most:
            check_size(design, key, len(keys[key].dictionary.drop_null().unique()))


def _assigned(cells: Bins, rows: Observations) -> Grouped:
    sizes = cells.sizes.astype(np.float64)
    seen = sizes if rows.weights is None else cells.sums(np.nan_to_num(rows.weights))
    return cells.grouped({METRIC: Sums(seen, sizes)})


def _blanks(cells: Bins, blank: Floats | None, weights: Floats | None) -> Sums:
    """`blank` is 1 for a row that lacks its value, and NaN for one that needs none."""
    if blank is None:
        return Sums(np.zeros(len(cells.sizes)), cells.sizes.astype(np.float64))
    counted = ~np.isnan(blank) * (1.0 if weights is None else np.nan_to_num(weights))
    return Sums(cells.sums(counted * np.nan_to_num(blank)), cells.sums(counted))


def check_size(design: Design, key: str, size: int) -> None:
    if key == GROUP and size > MOST_ARMS:
        raise InputError(
            f"Column {design.by!r} has {size:,} arms or more; the limit is {MOST_ARMS}. "
            "Check the columns, or rank many with `rates`."
        )
    if key == PERIOD and design.over and size > MOST_PERIODS:
        raise InputError(
            f"Column {design.over!r} has {size:,} periods or more; the limit is {MOST_PERIODS:,}. "
            "`over=` takes days or weeks, not moments."
        )
