"""The ways in which a table can be read as a test: by which unit, and whether day by day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pseudocount.errors import InputError, Remark
from pseudocount.experiments.arms import TOTALS_A_ROW
from pseudocount.experiments.binning import Bins
from pseudocount.experiments.caps import Capped
from pseudocount.experiments.design import PERIOD, Design
from pseudocount.experiments.entry import MOST_PERIODS, MOST_UNDATED, UNDATED
from pseudocount.experiments.split import split_changes
from pseudocount.experiments.tallies import Tallies, tally_units
from pseudocount.metrics.clusters.candidates import Unit
from pseudocount.metrics.co_moments import SIZE
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped, numbered, positions
from pseudocount.numerics.arrays import Floats


@dataclass(frozen=True)
class TableReading:
    design: Design
    tallies: Tallies
    daily: "TableReading | None" = None
    """The same rows by date, if they are pooled here. It shows trends."""
    is_ramp: bool = False
    """Whether the split changes over the dates."""
    rivals: Sequence[tuple["TableReading", str]] = ()
    """Others that the table allows, each with the doubt to raise if it decides otherwise."""


def reading_of(design: Design, tallies: Tallies) -> TableReading:
    """Totals and ramps are compared day by day. Users' rows under a steady split are pooled."""
    if not design.dates:
        return TableReading(design, tallies)
    daily, periods = TableReading(design, tallies), tallies.periods
    if not 1 < len(periods) <= MOST_PERIODS:
        return _pooled(daily)
    sizes, are_totals = _sizes(design, tallies)
    is_shared = np.count_nonzero(sizes, axis=1) > 1
    undated = sizes[-1].sum() / sizes.sum() if periods[-1] == UNDATED else 0
    if undated > MOST_UNDATED or not sizes[is_shared].any(axis=0).all():
        return _pooled(daily)
    if are_totals and np.any(sizes[is_shared].sum(axis=0) >= sizes.sum(axis=0) / 2):
        return _stratified(daily)
    if are_totals or not split_changes(sizes):
        if not design.dates.is_entry:
            return _pooled(daily)
        # Trends are only an aside, and not worth going over every user's rows again.
        return replace(_pooled(daily), daily=daily if design.unit else _stratified(daily))
    # A treatment that brings users back more often may also bring their first row forward.
    if design.dates.is_entry and not any(each.spans_periods for each in tallies.histories):
        return replace(_stratified(daily), is_ramp=True)
    column = design.dates.column
    doubt = Remark(
        f"The split changes over column {column!r}, and day by day the answer is another.",
        "If users entered the test on those dates, name a column of their days with `over=`. If "
        "the treatment can move them, leave the column out, or give `independent=True`.",
    )
    return replace(_pooled(daily), rivals=[(_stratified(daily), doubt)])


def clustered(design: Design, unit: Unit, rows: Tallies) -> Design:
    """The same quantities as in the tallies of `rows`, with their noise measured between units."""
    if any(each.is_total for each in design.endpoints):
        raise InputError(
            f"`take=` treats each row as a user, but the rows of each {unit.name!r} keep to one "
            "arm. Name the users with `unit=`; or if each row is one, give `independent=True`."
        )
    endpoints = []
    for endpoint, grouped in zip(design.endpoints, rows.parts, strict=True):
        capped: Capped | None = None
        if endpoint.cap:
            capped = endpoint.cap.applied(grouped, endpoint.subject)[1]
        endpoints.append(replace(endpoint, cap=None, capped=capped))
    dates = None if unit.clock else design.dates
    return replace(design, endpoints=tuple(endpoints), unit=unit.name, cluster=unit, dates=dates)


def doubt_about(unit: Unit) -> str:
    column = unit.columns[0]
    return Remark(
        f"Each value of {unit.name!r} keeps to one arm, and they are too few to tell why. If they "
        "were what was assigned, the answer is another.",
        f"In that case, give `unit={column}`. If they are parts of the treatments, give "
        "`independent=True`.",
    )


def _pooled(daily: TableReading) -> TableReading:
    """Summed over the days."""
    design, tallies = replace(daily.design, dates=None), daily.tallies
    pooled = Tallies.of([each.without(PERIOD) for each in tallies.stats])
    if tallies.histories:
        bins = Bins(tallies.histories[0].units.without(PERIOD).keys)
        pooled = replace(pooled, histories=[replace(each, bins=bins) for each in tallies.histories])
    return TableReading(design, pooled)


def _stratified(daily: TableReading) -> TableReading:
    """Only percentiles and curves need their rows again to be compared day by day."""
    design, tallies = daily.design, daily.tallies
    if not design.needs_rows:
        return daily
    units = tallies.histories[0].units
    return TableReading(design, tally_units(design, units, tallies.periods, weigh_dates=True))


def _sizes(design: Design, tallies: Tallies) -> tuple[Floats, bool]:
    """The rows or units of each period and arm; and whether a row is the total of many users."""
    assigned, metric, first = tallies.assigned, design.metrics[0], tallies.parts[0]
    period, arm = positions(assigned.keys[PERIOD], tallies.periods), numbered(assigned.keys[GROUP])
    sizes = np.zeros((len(tallies.periods), arm.max() + 1))
    np.add.at(sizes, (period, arm), assigned.stats[METRIC].hits)
    if design.unit or not len(first):
        return sizes, False
    is_one_row = bool(assigned.stats[METRIC].hits.max() == 1)
    return sizes, metric.IS_SUMMARY or is_one_row or (metric.size_may_be_users and _large(first))


def _large(grouped: Grouped) -> bool:
    stats = grouped.stats[METRIC]
    return bool(stats.totals()[:, SIZE].sum() >= TOTALS_A_ROW * stats.weight().sum())
