"""From rows to each series' totals in each period."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.changepoints.lengths import clock_changes, grows_with, lengths_of
from pseudocount.changepoints.series import MOST, TimeSeries
from pseudocount.changepoints.stray_dates import stray
from pseudocount.changepoints.timeline import HOUR, LENGTHS, Timeline, periods_between, starts_of
from pseudocount.concurrency import cached_property
from pseudocount.errors import InputError, Remark, warn
from pseudocount.formats import listed
from pseudocount.io.batch import Batch
from pseudocount.io.dates import DAY, Timestamps
from pseudocount.io.options import Wanted
from pseudocount.io.periods import Periods, read_periods
from pseudocount.io.present import present
from pseudocount.io.source import Source
from pseudocount.metrics import cells
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.blanks import SKIP, Blanks, Fill, filled, possible_zeros
from pseudocount.metrics.events import Events
from pseudocount.metrics.extremes import EXTREMES, Extremes
from pseudocount.metrics.families import BINOMIAL, GAUSSIAN, POISSON, Family
from pseudocount.metrics.grouped import GROUP, METRIC, MOST_CELLS, Grouped, summed
from pseudocount.metrics.grouping import review_labels
from pseudocount.metrics.means import Means
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.survey import Survey
from pseudocount.metrics.variance.dispersion import Dispersion
from pseudocount.models.stats import Tally
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide, floats

MOST_SERIES = 20_000
_PERIOD, _SEGMENT, _ROWS, _MOMENTS = "period", "segment", "rows", "moments"
_BLANKS = "blanks"
"""Sums of the blanks that could stand for 0, and of the zeros that are written out."""
_FILLED = "filled"
"""Sums of the rows whose value is the fill."""
_IN_UTC = "in UTC"
"""The first and the last moment, as `EXTREMES` has them on the local clock."""
_ZONED = re.compile(r":\d\d(\.\d+)? ?(Z|[-+]\d\d(:?\d\d)?)$")
_FEWEST_DAYS = 14
"""Moments that span fewer are counted by the hour, unless the user says otherwise."""


@dataclass(frozen=True)
class Watch:
    """What is measured, over what, and for which series. With no metric, rows are counted."""

    metric: Estimand[Any] | None
    over: str
    now: float
    """The present, in seconds since 1970."""
    by: str | None = None
    within: str | None = None
    every: str | None = None
    take: str | None = None
    fill: Fill | None = None

    def __post_init__(self) -> None:
        if self.every not in (None, *LENGTHS):
            raise InputError(f"`every=` is hour, day, week or month, not {self.every!r}.")
        if self.take not in (None, "sum", "mean"):
            raise InputError(f"`take=` is sum or mean, not {self.take!r}.")
        if self.take == "mean" and self.metric is None:
            raise InputError("`take=mean` goes with a metric, such as `value=`.")
        if self.take == "sum" and (size := _divisor(self.metric)):
            raise InputError(
                f"`take=sum` adds up one column, so it has no use for `{size}=`. Drop `take=` for "
                f"the ratio of each period's sums, or `{size}=` for the sum."
            )
        named = [name for name in (self.over, self.by, self.within) if name]
        if len(set(named)) < len(named):
            raise InputError("`over=`, `by=` and `within=` must name different columns.")

    @property
    def is_summed(self) -> bool:
        return self.metric is None or self.take == "sum"

    @property
    def has_divisor(self) -> bool:
        """Whether a period's value is out of its trials, its exposure or another column."""
        return self.is_proportion or _divisor(self.metric) is not None

    @property
    def family(self) -> Family:
        if self.metric is None or (self.is_summed and self.metric.FAMILY is not GAUSSIAN):
            return POISSON
        return self.metric.FAMILY

    @property
    def is_proportion(self) -> bool:
        """A sum of successes is a count, though its metric is a rate."""
        return self.family is BINOMIAL

    @property
    def subject(self) -> str:
        if self.metric is None:
            return "rows"
        return next(iter(self.metric.columns.values())) if self.is_summed else self.metric.subject

    @property
    def wanted(self) -> Wanted:
        roles = {"over": self.over, "by": self.by, "within": self.within}
        roles |= self.metric.columns if self.metric else {}
        amounts = self.metric.amounts if self.metric else {}
        return Wanted({name: role for role, name in roles.items() if name}, amounts=amounts)

    def add_up(self, batches: Iterable[Batch], date_format: str | None) -> Grouped:
        start = self._entries(cells.no_batch(self.wanted), np.zeros(0), np.zeros(0))
        if not self.every:
            return summed(start, map(self._entries, batches))
        # A day is the user's own. Hours are UTC's, whose clock never repeats or skips one.
        stamps = Timestamps(self.over, date_format, local=self.every != "hour")
        stamped = stamps.read(batches)
        return summed(start, (self._entries(*each, stamps.offsets(*each)) for each in stamped))

    def _entries(
        self, batch: Batch, seconds: Floats | None = None, offsets: Floats | float = 0
    ) -> Grouped:
        seconds = seconds if self.every else None
        ones = np.ones(len(batch))
        stats: dict[str, Any] = {METRIC: Sums(ones, ones), _ROWS: Sums(ones, ones)}
        if self.metric:
            is_due = (
                np.ones(len(batch), np.bool_) if seconds is None else seconds - offsets <= self.now
            )
            stats |= self._measured(self.metric, batch, is_due)
        if seconds is None:
            period = batch.codes(self.over)
        else:
            starts = starts_of(np.nan_to_num(seconds), str(self.every)).astype(np.int64)
            period = pa.array(starts, mask=np.isnan(seconds)).dictionary_encode()
            stats[EXTREMES] = Extremes(seconds, seconds)
            stats[_IN_UTC] = Extremes(seconds - offsets, seconds - offsets)
        self.check_length(len(period.dictionary))
        others = {GROUP: self.by, _SEGMENT: self.within}
        keys = {key: batch.labels(name) for key, name in others.items() if name}
        keys = {_PERIOD: period.dictionary_decode(), **keys}
        return _with_blanks(keys, stats)

    def _measured(self, metric: Estimand[Any], batch: Batch, is_due: Mask) -> dict[str, Any]:
        """A row that is not yet due is blank for that reason, and is not filled."""
        rows, stats = metric.observations(batch), dict[str, Any]()
        if self.fill is None:
            doubtful = possible_zeros(metric, batch) & is_due
            stats[_BLANKS] = Sums(floats(doubtful), floats(rows.values == 0))
        elif self.fill != SKIP:
            is_blank, batch = np.isnan(rows.values), filled(batch, metric, self.fill)
            rows = metric.observations(batch)
            rows = rows._replace(values=np.where(is_blank & ~is_due, np.nan, rows.values))
            stats[_FILLED] = Sums(floats(is_blank), floats(is_blank))
        weights = np.ones(len(batch)) if rows.weights is None else rows.weights
        sizes = weights if rows.sizes is None else weights * rows.sizes
        stats[METRIC] = Sums(weights * rows.values, sizes)
        if metric.FAMILY is GAUSSIAN and not (metric.is_ratio or self.is_summed):
            return stats | {_MOMENTS: metric.stats(batch)}
        return stats

    def check_length(self, periods: int) -> None:
        if periods > MOST:
            raise InputError(
                f"Column {self.over!r} has {periods:,} periods or more, and the limit is {MOST:,}. "
                "Use longer ones, with `every=`."
            )


@dataclass(frozen=True)
class Panel:
    """Arrays are by series, segment and period. Without `by` or `within`, those have one entry."""

    watch: Watch
    periods: pa.Array
    timeline: Timeline
    groups: list[str | None]
    segments: list[str | None]
    totals: Floats
    sizes: Floats
    rows: Floats
    blank: Mask
    """By series and period: whether it has rows, but none with a value."""
    row_variances: Floats
    """Of each series, where its rows show one."""
    filled: bool
    """Whether a period with no rows counts 0, and is no gap."""
    ends_early: bool
    """Whether the newest timestamp falls well short of the end of its period."""
    rows_used: int
    left_out: int
    """For missing cells. Stray rows, and those after the present, have warnings of their own."""
    lengths: Floats
    """Of each period, relative to a usual one."""
    utc_offset: float
    """The seconds by which the newest period's clock is ahead of UTC."""
    unfinished: "Panel | None" = None
    """The period that is under way, once it has been set apart from the others."""
    last_totals: Floats | None = None
    """For running totals, the time of each series' newest one, whether or not its gain is known."""

    def during(self, periods: slice) -> Self:
        return replace(
            self,
            periods=self.periods[periods],
            timeline=self.timeline.at(self.timeline.times[periods]),
            totals=self.totals[..., periods],
            sizes=self.sizes[..., periods],
            rows=self.rows[..., periods],
            blank=self.blank[..., periods],
            lengths=self.lengths[periods],
        )

    @cached_property
    def measure(self) -> str:
        """What a period's value is, for a sentence."""
        metric, unit = self.watch.metric, self.timeline.unit
        if metric is None:
            return f"the number of rows per {unit}"
        column = next(iter(metric.columns.values()))
        if self.watch.is_summed:
            return f"the sum of {column} per {unit}"
        if len(metric.columns) == 1 and not metric.is_ratio and self.rows.sum(axis=1).max() == 1:
            return column
        return metric.described()

    @cached_property
    def due(self) -> Floats:
        """The periods' times, but for blank ones in the future, as a sheet has in readiness."""
        times = self.timeline.times
        if not self.timeline.dated:
            return times
        return times[self.sizes.any(axis=(0, 1)) | (times <= self.watch.now + self.utc_offset)]

    def seen(self, group: int) -> Indices:
        """The periods that a series has."""
        if self.filled:
            return np.flatnonzero(~self.blank[group])
        has = self.rows if self.watch.is_summed else self.sizes
        return np.flatnonzero(has[group].sum(axis=0) > 0)

    def series(self, group: int) -> TimeSeries:
        seen = self.seen(group)
        totals, sizes = (each[group].sum(axis=0)[seen] for each in (self.totals, self.sizes))
        sizes = np.ones(len(seen)) if self.watch.is_summed else sizes
        timeline = self.timeline.at(self.timeline.times[seen])
        variance = float(self.row_variances[group]) or None
        labels = self.periods.take(seen)
        series = TimeSeries(labels, timeline, totals / sizes, sizes, self.watch.family, variance)
        lengths = self.lengths[seen]
        if np.all(lengths == 1) or not self._is_exposed(series.values, lengths):
            return series
        return replace(
            series,
            values=series.values / lengths,
            sizes=sizes * lengths,
            lengths=lengths,
            as_given=series.values,
        )

    def row_counts(self, group: int) -> Floats:
        """In the periods that a series has, each as if it were of usual length."""
        seen = self.seen(group)
        rows, lengths = self.rows[group].sum(axis=0)[seen], self.lengths[seen]
        # Rounding keeps 28 rows in February equal to 31 in March.
        return floats(np.round(rows / lengths, 9) if grows_with(rows, lengths) else rows)

    def _is_exposed(self, values: Floats, lengths: Floats) -> bool:
        """Whether values are totals over their periods. The user's own counts may not be."""
        watch = self.watch
        if watch.metric is None or (watch.every and self.rows.max() > 1):
            return watch.is_summed
        is_total = watch.is_summed or (watch.family is POISSON and not watch.has_divisor)
        return is_total and grows_with(values, lengths)


def read_panel(watch: Watch, source: Source) -> Panel:
    date_format = source.options.date_format
    # Blanks are judged below, once footnotes and future periods are known.
    survey = Survey(watch.metric.numeric_columns if watch.metric else {})
    grouped = survey.total(source, lambda batches: watch.add_up(batches, date_format), watch.wanted)
    if not grouped.rows:
        raise cells.no_rows(grouped.left_out, watch.wanted)
    if watch.metric:
        watch.metric.validated(grouped.take(np.flatnonzero(grouped.stats[_ROWS].hits)))
    grouped = _without_footnotes(grouped)
    grouped, labels, found, label = _dated_cells(watch, grouped, date_format)
    if watch.every:
        periods, timeline, places = _calendar(watch, np.asarray(found.times))
    else:
        watch, periods, timeline, places = _as_labelled(watch, labels, found)
    groups, group = _codes(grouped, GROUP, watch.by)
    segments, segment = _codes(grouped, _SEGMENT, watch.within)
    shape = len(groups), len(segments), len(periods)
    if len(groups) > MOST_SERIES or np.prod(shape) > MOST_CELLS:
        raise InputError(
            f"There are {len(groups):,} series of {len(segments) * len(periods):,} cells each, and "
            f"the limits are {MOST_SERIES:,} series and {MOST_CELLS:,} cells in all. Is `by=` or "
            "`within=` an identifier?"
        )
    period, offset = places[label], _utc_offset(grouped, labels, found)
    is_past = timeline.times[period] <= watch.now + offset
    is_due = _has_value(grouped) | is_past | (not timeline.dated)
    if watch.metric and watch.fill is None:
        _blanks_within_series(grouped, group, period).check(watch.metric)
    cell = np.ravel_multi_index((group, segment, period), shape)
    tally = Tally(cell, int(np.prod(shape)), floats(is_due))
    sums = grouped.stats[METRIC].total(tally)
    rows = tally.sum(grouped.stats[_ROWS].hits).reshape(shape)
    is_listed = np.zeros((len(groups), len(periods)), np.bool_)
    is_listed[group, period] = True
    return Panel(
        watch=watch,
        periods=periods,
        timeline=timeline,
        groups=groups,
        segments=segments,
        totals=sums.hits.reshape(shape),
        sizes=sums.size.reshape(shape),
        rows=rows,
        blank=is_listed & ~rows.any(axis=1),
        row_variances=_row_variances(grouped, group, period, shape),
        filled=watch.metric is None or (watch.is_summed and watch.every is not None),
        ends_early=_ends_early(watch, grouped, period, timeline),
        rows_used=int(rows.sum()),
        left_out=grouped.rows + grouped.left_out - int(rows.sum()),
        lengths=_lengths(grouped, period, timeline),
        utc_offset=offset,
    )


def _dated_cells(
    watch: Watch, grouped: Grouped, date_format: str | None
) -> tuple[Grouped, pa.Array, Periods, Indices]:
    """The cells but for strays; their distinct labels; when those fall; and each cell's label."""
    encoded = grouped.keys[_PERIOD].dictionary_encode()
    labels, label = encoded.dictionary, np.asarray(encoded.indices, np.intp)
    watch.check_length(len(labels))
    if watch.every:
        starts = np.asarray(labels.cast(pa.int64()), np.float64)
        found = Periods(starts.argsort().argsort(), starts, in_seconds=True, dated=True)
    else:
        found = read_periods(labels.to_pylist(), watch.over, date_format)
    if not found.dated or found.times is None:
        return grouped, labels, found, label
    rows = floats(np.bincount(label, grouped.stats[_ROWS].hits * _has_value(grouped)))
    is_stray = stray(found.times, rows, watch.now)
    if not is_stray.any():
        return grouped, labels, found, label
    if len(named := np.flatnonzero(is_stray & (rows > 0))):
        days = np.unique(found.times[named].astype("datetime64[s]").astype("datetime64[D]"))
        warn(
            f"Left out {int(rows[named].sum()):,} row(s) whose {watch.over!r} is far from all the "
            f"others: {listed(list(map(str, days)))}."
        )
    kept, cells_kept = np.flatnonzero(~is_stray), np.flatnonzero(~is_stray[label])
    places = np.unique(found.places[kept], return_inverse=True)[1]
    found = replace(found, places=places, times=found.times[kept])
    label = np.searchsorted(kept, label[cells_kept])
    grouped = replace(grouped, rows=grouped.rows - int(rows[is_stray].sum()))
    return grouped.take(cells_kept), labels.take(kept), found, label


def _lengths(grouped: Grouped, period: Indices, timeline: Timeline) -> Floats:
    if _IN_UTC not in grouped.stats:
        return lengths_of(timeline)
    tally = Tally(period, len(timeline))
    local, in_utc = (grouped.stats[name].total(tally) for name in (EXTREMES, _IN_UTC))
    return lengths_of(timeline, clock_changes(local, in_utc))


def _utc_offset(grouped: Grouped, labels: pa.Array, found: Periods) -> float:
    if _IN_UTC in grouped.stats:
        local, in_utc = grouped.stats[EXTREMES].highest, grouped.stats[_IN_UTC].highest
        return float(np.nan_to_num(np.round(local.max() - in_utc.max(), 0), posinf=0, neginf=0))
    newest = int(found.places.argmax())
    if found.times is None or not found.dated or not _ZONED.search(labels[newest].as_py()):
        return 0.0
    try:
        return float(found.times[newest]) - present(labels[newest].as_py())
    except InputError:  # a form that only `date_format=` explains
        return 0.0


def _divisor(metric: Estimand[Any] | None) -> str | None:
    """The keyword of an optional column that the metric is divided by."""
    if isinstance(metric, Events) and metric.exposure:
        return "exposure"
    return "per" if isinstance(metric, Means) and metric.per else None


def _with_blanks(keys: dict[str, pa.Array], stats: dict[str, Any]) -> Grouped:
    """A row with no value adds nothing, but it shows that its period and its series exist."""
    complete, blank = Grouped.of(keys, stats), np.flatnonzero(stats[METRIC].missing())
    if not len(blank):
        return complete
    named = Grouped.of(
        {name: key.take(blank) for name, key in keys.items()},
        {name: each[blank] for name, each in stats.items() if name == _BLANKS},
    )
    none = np.zeros(0, np.intp)
    zeros = {name: each[none].total(Tally(none, len(named))) for name, each in stats.items()}
    return complete + Grouped(named.keys, {**zeros, **named.stats})


def _blanks_within_series(grouped: Grouped, group: Indices, period: Indices) -> Blanks:
    """Those after a series' last value do not count, since they are reported as a stop."""
    has_value, last = _has_value(grouped), np.full(group.max() + 1, -1)
    np.maximum.at(last, group[has_value], period[has_value])
    doubtful, zeros = grouped.stats[_BLANKS].hits, grouped.stats[_BLANKS].size
    return Blanks(int(doubtful[period <= last[group]].sum()), bool(zeros.any()))


def _has_value(grouped: Grouped) -> Mask:
    """The cells that have a value of their own, and not just the fill."""
    fills = grouped.stats[_FILLED].hits if _FILLED in grouped.stats else 0
    return np.asarray(grouped.stats[_ROWS].hits > fills)


def _without_footnotes(grouped: Grouped) -> Grouped:
    """Text with no value beside it is a period only if it is written as the others are."""
    has_value = _has_value(grouped)
    if has_value.all():
        return grouped
    shapes = arrow.replace_substring_regex(grouped.keys[_PERIOD], r"\pL+", "a")
    shapes = arrow.replace_substring_regex(shapes, r"\d+", "0")
    return grouped.take(np.flatnonzero(arrow.is_in(shapes, shapes.filter(has_value))))


def _codes(grouped: Grouped, key: str, column: str | None) -> tuple[list[str | None], Indices]:
    if column is None:
        return [None], np.zeros(len(grouped), np.intp)
    encoded = grouped.keys[key].dictionary_encode()
    review_labels(encoded.dictionary, column)
    return encoded.dictionary.to_pylist(), np.asarray(encoded.indices, np.intp)


def _calendar(watch: Watch, starts: Floats) -> tuple[pa.Array, Timeline, Indices]:
    """Every period from the first of these to the last; and the place of each of these."""
    watch.check_length(int(np.ptp(starts) // LENGTHS[str(watch.every)]))
    times = periods_between(starts.min(), starts.max(), str(watch.every))
    timeline = Timeline.of(times, in_seconds=True, dated=True)
    labels = pa.array(timeline.label(times), pa.large_string())
    return labels, timeline, np.searchsorted(times, starts)


def _as_labelled(
    watch: Watch, labels: pa.Array, found: Periods
) -> tuple[Watch, pa.Array, Timeline, Indices]:
    """The user's own periods. Where rows are counted, the empty ones between them are added."""
    times = (found.places if found.times is None else found.times).astype(np.float64)
    timeline = Timeline.of(
        times[found.firsts], found.in_seconds, found.dated, found.times is not None
    )
    periods = labels.take(found.firsts)
    if watch.metric or found.times is None:
        return watch, periods, timeline, found.places
    whole = bool(np.all(times % 1 == 0))
    step = float(np.gcd.reduce(np.diff(timeline.times).astype(np.int64))) if whole else 0.0
    if found.dated and (step % HOUR or not whole):
        watch = replace(watch, every="day" if np.ptp(times) >= _FEWEST_DAYS * DAY else "hour")
        warn(
            Remark(
                f"The rows were counted by the {watch.every}.", "For other periods, give `every=`."
            )
        )
        return watch, *_calendar(watch, starts_of(times, str(watch.every)))
    if step and not timeline.months_a_step:
        watch.check_length(int(np.ptp(times) // step))
        timeline = replace(timeline, step=step)
    empty = np.concatenate([np.zeros(0), *timeline.gaps()])
    order = np.argsort(np.append(timeline.times, empty))
    added = pa.array(timeline.label(empty) or [""] * len(empty), periods.type)
    timeline = timeline.at(np.append(timeline.times, empty)[order])
    periods = pa.concat_arrays([periods, added]).take(order)
    return watch, periods, timeline, np.searchsorted(timeline.times, times)


def _row_variances(
    grouped: Grouped, group: Indices, period: Indices, shape: tuple[int, ...]
) -> Floats:
    """0 for a series with under one row a period to spare."""
    if _MOMENTS not in grouped.stats:
        return np.zeros(shape[0])
    groups, periods = shape[0], shape[-1]
    moments = grouped.stats[_MOMENTS].total(Tally(group * periods + period, groups * periods))
    count, squares = (each.reshape(groups, periods) for each in (moments.count, moments.squares))
    df = np.maximum(count - 1, 0)
    pooled = Dispersion(divide(squares, df, np.nan), df).pooled(df)
    has_spare = pooled.df[:, 0] >= np.count_nonzero(count, axis=1)
    return np.where(has_spare, np.nan_to_num(pooled.value[:, 0]), 0)


def _ends_early(watch: Watch, grouped: Grouped, period: Indices, timeline: Timeline) -> bool:
    """Whether more of the newest period is silent, at its end, than of nine in ten before it."""
    if EXTREMES not in grouped.stats or len(timeline) < 2:
        return False
    newest = grouped.stats[EXTREMES].total(Tally(period, len(timeline))).highest
    ends = starts_of(timeline.times, str(watch.every), later=1)
    silent = ((ends - newest) / (ends - timeline.times)).clip(max=1)
    return bool(silent[-1] > np.quantile(silent[:-1], 0.9) + 0.1)
