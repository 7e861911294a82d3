"""Reading a table of running totals as what is new in each period."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError, warn
from pseudocount.experiments.design import PERIOD, Design
from pseudocount.experiments.endpoints import Endpoint
from pseudocount.experiments.tallies import check_size
from pseudocount.formats import counted, shortened
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.io.periods import read_periods
from pseudocount.io.steps import Step
from pseudocount.metrics.base import Estimand, Taken
from pseudocount.metrics.grouped import jointly_numbered
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide

_SUMMED = {"successes", "trials", "events", "exposure", "value", "per"}
_ROUNDED_SQUARES = 0.8
"""Two SDs rounded to two digits can make a steady sum of squares seem to fall to this share."""


def totalled_columns(metric: Estimand[Any]) -> list[str]:
    """The columns that could hold running totals. Beside a `count`, an outcome is only a label."""
    columns = metric.columns
    if isinstance(metric, Taken) or metric.own_model:
        return []
    if metric.IS_SUMMARY or set(columns) <= _SUMMED:
        return list(columns.values())
    return [columns["count"]] if "count" in columns else []


def can_be_totals(endpoint: Endpoint) -> bool:
    return bool(totalled_columns(endpoint.metric)) and not (endpoint.cap or endpoint.where)


@dataclass(frozen=True)
class HeldRows:
    """A table that is small enough to hold, in the batches that it came in."""

    batches: Sequence[Batch]
    design: Design
    date_format: str | None

    def labels(self, name: str) -> pa.Array:
        return pa.concat_arrays([b.labels(name).cast(pa.large_string()) for b in self.batches])

    def numbers(self, name: str) -> Floats:
        return np.concatenate([batch.numbers(name) for batch in self.batches])

    def series(self, *names: str | None) -> Indices:
        """A number for each combination of these columns' labels, and -1 where one is blank."""
        columns = (arrow.dictionary_encode(self.labels(name)) for name in names if name)
        codes = np.array([each.indices.fill_null(-1) for each in columns], np.intp)
        return np.where(codes.min(axis=0) < 0, -1, jointly_numbered(codes + 1))

    def periods(self) -> Indices:
        """Each row's place in time, and -1 where it is blank."""
        name = str(self.design.over)
        labels = arrow.dictionary_encode(self.labels(name))
        check_size(self.design, PERIOD, len(labels.dictionary))
        places = read_periods(labels.dictionary.to_pylist(), name, self.date_format).places
        return np.append(places, -1).take(np.asarray(labels.indices.fill_null(-1), np.intp))

    def error(self, row: int, message: str) -> InputError:
        for batch in self.batches:
            if row < len(batch):
                break
            row -= len(batch)
        return batch.error(row, message)


@dataclass(frozen=True)
class Difference(Step):
    """Each row less the one before it in its arm, segment and unit."""

    IN_PARTS = False

    design: Design
    date_format: str | None

    def __post_init__(self) -> None:
        if not self.design.over:
            raise InputError("`cumulative=True` needs `over=`, to put the totals in order of time.")
        if unfit := [each.name for each in self.design.endpoints if not can_be_totals(each)]:
            raise InputError(
                f"{unfit[0]!r} is not a plain total. `cumulative=True` reads columns such as those "
                "of `successes=` and `trials=`, `events=`, or `mean=`, `sd=` and `count=`, with no "
                "`cap=` or `take=`."
            )

    def __call__(self, batches: Iterable[Batch], wanted: Wanted) -> Iterator[Batch]:
        rows = HeldRows(list(batches), self.design, self.date_format)
        if not any(map(len, rows.batches)):
            return
        for batch in rows.batches:
            for metric in self.design.metrics:
                metric.observations(batch)  # which checks the totals as they were written
        columns, merged = _differences(rows)
        start = 0
        for batch in rows.batches:
            part = slice(start, start := start + len(batch))
            for name, values in columns.items():
                batch = batch.with_column(name, pa.array(values[part], from_pandas=True))
            yield batch.filter(~merged[part])


def _differences(rows: HeldRows) -> tuple[dict[str, Floats], Mask]:
    """What is new in each row; and the rows that a later one stands for.

    A row with a blank becomes all blank, so that the next one takes in its period.
    """
    design = rows.design
    totals = {name: rows.numbers(name) for m in design.metrics for name in totalled_columns(m)}
    labels = [name for m in design.metrics for name in m.columns.values() if name not in totals]
    series, period = rows.series(design.by, design.within, design.unit, *labels), rows.periods()
    known = (series >= 0) & (period >= 0) & ~np.isnan(list(totals.values())).any(axis=0)
    order = np.lexsort((period, series))
    order = order[known[order]]
    earlier, later = _successive(order, series)
    if len(repeats := later[period[earlier] == period[later]]):
        raise rows.error(
            repeats.min(),
            "this arm already has a running total for this period. If a column tells the rows "
            "apart, name it with `within=` or `unit=`.",
        )
    merged = _beside_gaps(rows, period, known, earlier)
    earlier, later = _successive(order[~merged[order]], series)

    new = {name: np.where(known, values, np.nan) for name, values in totals.items()}
    summaries = [each.columns for each in design.metrics if each.IS_SUMMARY]
    averages = {columns[role] for columns in summaries for role in ("mean", "sd")}
    for name, values in totals.items():
        if name not in averages:
            new[name][later] = values[later] - values[earlier]
            _refuse_falls(rows, name, values, earlier, later)
    for columns in summaries:
        count, mean, sd = (totals[columns[role]] for role in ("count", "mean", "sd"))
        added = _added_values(rows, count, mean, sd, earlier, later)
        new[columns["mean"]][later], new[columns["sd"]][later] = added
    for metric in design.metrics:
        _refuse_late_outcomes(rows, metric.columns, new, merged)
    return new, merged


def _successive(order: Indices, series: Indices) -> tuple[Indices, Indices]:
    """Each pair of rows that follow each other in a series."""
    follows = series[order[1:]] == series[order[:-1]]
    return order[:-1][follows], order[1:][follows]


def _beside_gaps(rows: HeldRows, period: Indices, known: Mask, followed: Indices) -> Mask:
    """The rows of a period that an arm skips, if later rows take them in.

    That arm's next row spans two periods, so the other arms' rows in its segment must too.
    """
    design, gaps = rows.design, np.zeros(len(period), np.bool_)
    arm = rows.series(design.by, design.within)
    segment = rows.series(design.within) if design.within else np.zeros_like(arm)
    for each in np.unique(segment[known]):
        inside = np.flatnonzero(known & (segment == each))
        periods, arms = period[inside], arm[inside]
        for own in (periods[arms == one] for one in np.unique(arms)):
            gaps[inside] |= (own.min() < periods) & (periods < own.max()) & ~np.isin(periods, own)
    merged = np.zeros_like(gaps)
    merged[followed] = gaps[followed]
    if merged.any():
        first = rows.labels(str(design.over))[int(merged.argmax())].as_py()
        warn(
            f"Where an arm has no total for a period, as for {shortened(first)!r}, the period is "
            f"merged with the next in every arm. That takes in {counted(merged.sum(), 'row')}."
        )
    return merged


def _refuse_falls(
    rows: HeldRows, name: str, values: Floats, earlier: Indices, later: Indices
) -> None:
    if len(falls := np.flatnonzero(values[later] < values[earlier])):
        at = falls[later[falls].argmin()]
        raise rows.error(
            later[at],
            f"{name!r} falls from {values[earlier[at]]:.15g} to {values[later[at]]:.15g}, which a "
            "running total cannot. If rows have what is new in a period, drop `cumulative=True`.",
        )


def _refuse_late_outcomes(
    rows: HeldRows, columns: Mapping[str, str], new: Mapping[str, Floats], merged: Mask
) -> None:
    """Users who convert in a later period than they joined in can outnumber the new users."""
    if "trials" in columns:
        hits, size = columns["successes"], columns["trials"]
        impossible = new[hits] > new[size]
    elif "exposure" in columns:
        hits, size = columns["events"], columns["exposure"]
        impossible = (new[hits] > 0) & (new[size] == 0)
    else:
        return
    if (impossible := impossible & ~merged).any():
        at = int(impossible.argmax())
        raise rows.error(
            at,
            f"{hits!r} rises by {new[hits][at]:.15g}, but {size!r} only by {new[size][at]:.15g}. "
            "If outcomes come late, compare each arm's last row alone, without `over=`.",
        )


def _added_values(
    rows: HeldRows, count: Floats, mean: Floats, sd: Floats, earlier: Indices, later: Indices
) -> tuple[Floats, Floats]:
    """The mean and SD of the values that were added: the pooling of two samples, undone.

    With n values added to n₀ to make n₁, and S the sum of squares about each one's own mean::

        mean = mean₀ + (mean₁ − mean₀) n₁ / n
        S = S₁ − S₀ − (mean₁ − mean₀)² n₀ n₁ / n
    """
    squares = (count - 1).clip(0) * sd**2
    if len(falls := later[squares[later] < _ROUNDED_SQUARES * squares[earlier]]):
        raise rows.error(
            falls.min(),
            "the SD falls by more than new values could make it. `cumulative=True` takes the "
            "mean, SD and count of all the values so far.",
        )
    added, shift = count[later] - count[earlier], mean[later] - mean[earlier]
    leverage = divide(count[later], added)
    own = squares[later] - squares[earlier] - shift**2 * count[earlier] * leverage
    return mean[earlier] + shift * leverage, np.sqrt(divide(own.clip(0), (added - 1).clip(0)))
