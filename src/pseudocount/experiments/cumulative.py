"""Tables of running totals: telling one, and finding the rows that stand at each look."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError, Remark, noted, warn
from pseudocount.experiments.design import PERIOD, SEGMENT, Design
from pseudocount.experiments.endpoints import Endpoint
from pseudocount.experiments.entry import UNDATED
from pseudocount.experiments.tallies import Tallies, add_up, tally
from pseudocount.formats import counted, shortened
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.io.periods import read_periods
from pseudocount.io.source import Source
from pseudocount.io.steps import Step
from pseudocount.metrics.base import Estimand, Taken
from pseudocount.metrics.co_moments import SIZE, VALUE, Observations
from pseudocount.metrics.grouped import (
    GROUP,
    METRIC,
    Grouped,
    joined,
    jointly_numbered,
    numbered,
    positions,
)
from pseudocount.metrics.running_totals import FEWEST_UNDATED, gain_steadily, only_rise
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide

MOST_ROWS = 100_000
"""A longer table with no periods is taken to be of users."""
_MOST_UNITS = 1000
"""Of more, an even sample is checked. It is plenty to show whether a tenth of the steps fall."""

_SUMMED = {"successes", "trials", "events", "exposure", "value", "per"}
_OUT_OF_STEP, _BY_CHANCE = 0.05, 2.0
"""The gap allowed between two arms' shares of their users so far. The first moves a lift by a
twentieth of the drift in the rate; the second is Kolmogorov and Smirnov's, at about 1 in 1,000."""


def _totalled_columns(metric: Estimand[Any]) -> list[str]:
    """The columns that could hold running totals. Beside a `count`, an outcome is only a label."""
    columns = metric.columns
    if isinstance(metric, Taken) or metric.own_model:
        return []
    if metric.IS_SUMMARY or set(columns) <= _SUMMED:
        return list(columns.values())
    return [columns["count"]] if "count" in columns else []


def _suspects(design: Design, *, dated: bool) -> list[Endpoint]:
    """Without periods, only a row that has a size of its own can be put in order."""
    least = 1 if dated else 2
    return [
        e for e in design.endpoints if len(_totalled_columns(e.metric)) >= least and not e.where
    ]


def check_cumulative(design: Design) -> None:
    if not design.over:
        raise InputError("`cumulative=True` needs `over=`, to put the totals in order of time.")
    for each in design.endpoints:
        if each.cap or each not in _suspects(design, dated=True):
            raise InputError(
                f"{each.name!r} is not a plain total. `cumulative=True` reads columns such as "
                "those of `successes=` and `trials=`, `events=`, or `mean=`, `sd=` and `count=`, "
                "with no `cap=` or `take=`."
            )


@dataclass(frozen=True)
class _Held:
    batches: list[Batch]
    rows: int
    most: float

    def __add__(self, other: "_Held") -> "_Held":
        rows = self.rows + other.rows
        return _Held(self.batches + other.batches if rows <= self.most else [], rows, self.most)


@dataclass(frozen=True)
class HoldRows(Step):
    """Keeps a table of up to `most` rows as it passes, since a stream can be read only once."""

    columns: Wanted
    most: float = MOST_ROWS
    held: list[Batch] = field(default_factory=list)

    def wanted(self, wanted: Wanted) -> Wanted:
        return replace(wanted, required={**wanted.required, **self.columns.required})

    def __call__(self, batches: Iterable[Batch], wanted: Wanted) -> Generator[Batch, None, _Held]:
        held = _Held([], 0, self.most)
        for batch in batches:
            held += _Held([replace(batch, everything=None)], len(batch), self.most)
            yield batch
        return held

    def finish(self, tally: _Held) -> None:
        self.held[:] = tally.batches


class HeldRows:
    """A table in the batches that it came in. A tally has surveyed and checked it already."""

    def __init__(self, batches: Sequence[Batch], design: Design, date_format: str | None) -> None:
        numeric = [*design.covariates, *(n for m in design.metrics for n in m.numeric_columns)]
        self.batches = [batch.with_survey(numeric) for batch in batches]
        self.design, self.date_format = design, date_format

    def labels(self, name: str) -> pa.Array:
        return pa.concat_arrays([b.labels(name).cast(pa.large_string()) for b in self.batches])

    def observed(self, endpoint: Endpoint) -> Observations:
        with noted([]):
            parts = zip(*(endpoint.read(batch).observed for batch in self.batches), strict=True)
        return Observations._make(None if p[0] is None else np.concatenate(p) for p in parts)

    def series(self, *names: str | None) -> Indices:
        """A number for each combination of these columns' labels, and -1 where one is blank."""
        columns = (arrow.dictionary_encode(self.labels(name)) for name in names if name)
        codes = np.array([each.indices.fill_null(-1) for each in columns], np.intp)
        return np.where(codes.min(axis=0) < 0, -1, jointly_numbered(codes + 1))

    def periods(self) -> Indices:
        """Each row's place in time, and -1 where it is blank."""
        name = str(self.design.over)
        labels = arrow.dictionary_encode(self.labels(name))
        with noted([]):
            places = read_periods(labels.dictionary.to_pylist(), name, self.date_format).places
        return np.append(places, -1).take(np.asarray(labels.indices.fill_null(-1), np.intp))

    def only(self, kept: Mask) -> Iterator[Batch]:
        ends = np.cumsum([len(batch) for batch in self.batches])
        for batch, part in zip(self.batches, np.split(kept, ends[:-1]), strict=True):
            if part.any():
                yield batch.filter(part)

    def error(self, row: int, message: str) -> InputError:
        for batch in self.batches:
            if row < len(batch):
                break
            row -= len(batch)
        return batch.error(row, message)


def tally_with_doubts(design: Design, source: Source) -> tuple[Tallies, list[str]]:
    """For rows that may be running totals, though the user has not said so."""
    hold, undated = HoldRows(design.wanted), [] if design.over else _suspects(design, dated=False)
    tallies = tally(design, source.mapped(hold) if undated else source)
    rows = HeldRows(hold.held, design, source.options.date_format)
    has_enough = sum(map(len, rows.batches)) >= FEWEST_UNDATED
    rising = [each for each in undated if has_enough and _rise_by_size(rows, each)]
    if tallies.periods:
        rising += [e for e in _suspects(design, dated=True) if _rise_by_period(design, tallies, e)]
    if not rising:
        return tallies, []
    flags = "`cumulative=True`" if design.over else "`over=` and `cumulative=True`"
    doubt = Remark(
        f"The counts of {rising[0].metric.subject!r} only rise, like running totals, which would "
        "count the same users many times.",
        f"If they are, give {flags}; if each row has only what is new, give `per_period=True`.",
    )
    return tallies, [doubt]


def _only_rise(endpoint: Endpoint, series: Indices, counts: Floats) -> bool:
    """A summary's count may tell by itself, since values may be negative and means rounded."""
    widths = [1, 2] if endpoint.metric.IS_SUMMARY else [2]
    return any(only_rise(series, counts[:, :width]) for width in widths)


def _rise_by_size(rows: HeldRows, endpoint: Endpoint) -> bool:
    design, observed = rows.design, rows.observed(endpoint)
    values, sizes, weights, _ = observed
    columns = [sizes, values] if weights is None else [weights, weights * values]
    counts = np.column_stack([each for each in columns if each is not None])
    series = rows.series(design.by, design.within, design.unit)
    order = np.lexsort((counts[:, 0], series))
    order = order[((series >= 0) & ~observed.missing())[order]]
    series, counts = series[order], counts[order]
    return gain_steadily(series, counts[:, 0]) and _only_rise(endpoint, series, counts)


def _rise_by_period(design: Design, tallies: Tallies, endpoint: Endpoint) -> bool:
    """A series is a unit, or else an arm in one segment."""
    at, periods = design.endpoints.index(endpoint), tallies.periods

    def by_period(series: Indices, period: Indices, columns: Floats) -> tuple[Indices, Floats]:
        order = np.lexsort((period, series))
        order = order[np.not_equal(periods, UNDATED)[period[order]]]
        starts = np.diff(series[order], prepend=-1) | np.diff(period[order], prepend=-1)
        return series[order][starts != 0], np.add.reduceat(columns[order], np.flatnonzero(starts))

    def of_cells(cells: Grouped, columns: Floats) -> tuple[Indices, Floats]:
        keys = (numbered(cells.keys[key]) for key in (GROUP, SEGMENT) if key in cells.keys)
        return by_period(jointly_numbered(keys), positions(cells.keys[PERIOD], periods), columns)

    if design.unit:
        rows = tallies.histories[at].rows
        user, period, lengths = map(np.asarray, (rows.user, rows.period, rows.lengths))
        values, sizes = map(np.asarray, rows.observed[:2])
        sampled = np.zeros(user.max() + 1, np.bool_)
        sampled[:: len(sampled) // _MOST_UNITS + 1] = True
        kept = np.flatnonzero(sampled[user] & (lengths > 0))
        owner, lengths = by_period(user[kept], period[kept], lengths[kept])
        series, counts = by_period(user[kept], period[kept], np.c_[sizes[kept], values[kept]])
    elif len(part := tallies.parts[at]):
        owner, lengths = of_cells(tallies.assigned, tallies.assigned.stats[METRIC].size)
        series, counts = of_cells(part, part.stats[METRIC].totals()[:, [SIZE, VALUE]])
    else:
        return False
    # The rows of a period add up if they are segments, which are as many in every period.
    if np.diff(lengths)[np.diff(owner) == 0].any():
        return False
    if len(_totalled_columns(endpoint.metric)) > 1 or "count" in endpoint.metric.columns:
        return _only_rise(endpoint, series, counts)
    # Several rows that have no size are measurements, as of growth.
    return bool(np.all(lengths == 1)) and only_rise(series, counts[:, 1:])


def tally_totals(design: Design, source: Source) -> tuple[Tallies, list[str]]:
    """Those of the last look, with every look's as `running`; and any doubts."""
    hold, by_row = HoldRows(design.wanted, np.inf), replace(design, unit=None)
    whole = tally(by_row, source.mapped(hold))
    if not all(map(len, whole.parts)):
        return whole, []
    rows = HeldRows(hold.held, design, source.options.date_format)
    periods, looks, at_one_time = [], [], replace(by_row, over=None)
    for period, standing in _looks(rows):
        with noted([]):
            looks.append(add_up(at_one_time, rows.only(standing)))
        periods.append(period)
    last, arms = looks[-1], whole.assigned.keys[GROUP].unique().to_pylist()
    tallies = Tallies(
        [
            replace(part, rows=every.rows, left_out=every.left_out)
            for part, every in zip(last.parts, whole.parts, strict=True)
        ],
        last.assigned.take(np.argsort(positions(last.assigned.keys[GROUP], arms), kind="stable")),
        last.blanks,
        periods,
        running=list(zip(*(look.parts for look in looks), strict=True)),
    )
    return tallies, _doubts_about_the_split(looks)


def _looks(rows: HeldRows) -> Iterator[tuple[str, Mask]]:
    """Each period that brings news, and the latest row by then of each arm, segment and unit."""
    design, period = rows.design, rows.periods()
    labels = [
        n for m in design.metrics for n in m.columns.values() if n not in _totalled_columns(m)
    ]
    series = rows.series(design.by, design.within, design.unit, *labels)
    order = np.lexsort((period, series))
    order = order[((series >= 0) & (period >= 0))[order]]
    if len(repeats := order[1:][(np.diff(series[order]) == 0) & (np.diff(period[order]) == 0)]):
        raise rows.error(
            repeats.min(),
            "this arm already has a running total for this period. If a column tells the rows "
            "apart, name it with `within=` or `unit=`.",
        )
    order = order[_in_full_periods(rows, order, period[order])]
    follows = np.append(np.diff(series[order]) == 0, False)
    until = np.zeros(len(period))
    until[order] = np.where(follows, np.roll(period[order], -1), np.inf)
    names = rows.labels(str(design.over))
    places, firsts = np.unique(period[order], return_index=True)
    for place, first in zip(places, order[firsts], strict=True):
        yield names[first].as_py(), (period <= place) & (place < until)


def _in_full_periods(rows: HeldRows, dated: Indices, period: Indices) -> Mask:
    """Of the `dated` rows, those of a period for which each arm that has begun has a total.

    Earlier users go on converting, so totals of different periods cannot be compared.
    """
    design = rows.design
    arm = rows.series(design.by)[dated]
    segment = rows.series(design.within)[dated] if design.within else np.zeros_like(arm)
    blank = np.any([rows.observed(each).missing()[dated] for each in design.endpoints], axis=0)
    present = np.zeros((segment.max() + 1, period.max() + 1, arm.max() + 1), np.bool_)
    present[segment, period, arm] = True
    begun = np.logical_or.accumulate(present, axis=1)
    present[segment[blank], period[blank], arm[blank]] = False
    if design.unit:  # a unit with a blank keeps its last total
        present[segment[~blank], period[~blank], arm[~blank]] = True
    lacking = (begun & ~present)[segment, period]
    unmatched = lacking.any(axis=1) & ~blank
    if unmatched.any():
        at = int(np.where(unmatched, period, -1).argmax())
        name = rows.labels(design.by)[dated[(arm == lacking[at].argmax()).argmax()]].as_py()
        when = rows.labels(str(design.over))[dated[at]].as_py()
        fault = f"Arm {shortened(name)!r} has no total for {shortened(when)!r}"
        if (unmatched | blank).all():
            raise InputError(f"{fault}, and no period has the totals of all the arms.")
        advice = f"If it was stopped, give `exclude={name}`." if arm.max() > 1 else ""
        warn(
            Remark(
                f"{fault}. Arms are compared only where all have one, which passes over "
                f"{counted(unmatched.sum(), 'row')}.",
                advice,
            )
        )
    return np.asarray(~(unmatched | blank))


def _doubts_about_the_split(looks: Sequence[Tallies]) -> list[str]:
    """Totals mix the periods, so an arm that gained its users later has those periods' rates."""
    cells = joined([look.parts[0] for look in looks])
    look = np.arange(len(looks)).repeat([len(each.parts[0]) for each in looks])
    arm = numbered(cells.keys[GROUP])
    segment = numbered(cells.keys[SEGMENT]) if SEGMENT in cells.keys else np.zeros_like(arm)
    sizes = np.zeros((len(looks), segment.max() + 1, arm.max() + 1))
    sizes[look, segment, arm] = cells.stats[METRIC].totals()[:, SIZE]
    own, others = sizes[-1], sizes.sum(axis=2, keepdims=True) - sizes
    gaps = np.abs(divide(sizes, own, np.nan) - divide(others, others[-1], np.nan))
    chance = _BY_CHANCE * np.sqrt(divide(1, own) + divide(1, others[-1]))
    if not np.any(gaps > _OUT_OF_STEP + chance):
        return []
    return [
        Remark(
            "The split between the arms changed over time, and running totals mix the periods.",
            "Give each period's new users with their outcomes, without `cumulative=True`.",
        )
    ]
