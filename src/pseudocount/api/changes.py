"""`pseudocount.changes`."""

import os
from dataclasses import replace
from typing import Any, Unpack

import pseudocount as pc
from pseudocount.api.functions import tabled
from pseudocount.api.keywords import Column, Data, Series
from pseudocount.api.keywords import within as check_range
from pseudocount.api.reading import source_of
from pseudocount.errors import InputError, UnusualPeriodError, spelled, warn, warning_once


@tabled
def changes(
    frame: Data,
    *,
    over: str,
    by: Column = None,
    within: Column = None,
    every: str | None = None,
    take: str | None = None,
    fill: float | str | None = None,
    cumulative: bool = False,
    per_period: bool = False,
    holidays: str | os.PathLike[str] | None = None,
    min_change: float | str | None = None,
    ahead: int | None = None,
    check: bool = False,
    as_of: Any = None,
    accept: Any = None,
    independent: bool = False,
    mass: float = 0.95,
    **options: Unpack[Series],
) -> "pc.ChangesAnswer":
    """When a rate, a count or a mean changed, in what way, and whether its newest period is usual.

    With no metric, the rows of each period are counted.

    >>> faults = {"week": range(1, 13), "faults": [3, 5, 4, 2, 4, 3, 14, 11, 15, 12, 13, 16]}
    >>> found = changes(faults, over="week", events="faults")
    >>> found["period"], found["kind"], round(found["before"][0], 1), round(found["after"][0], 1)
    ([7], ['level'], 3.5, 13.5)

    Parameters
    ----------
    over : COL
        The periods: dates, times or numbers, in any order.
    by : COL
        Watch a series for each value of this column.
    within : COL
        Segments: split each change into a shift of their mix and a shift of their rates.
    every : hour|day|week|month
        Put timestamps into periods of this length.
    take : sum|mean
        How a period's rows become its value. By default it is their mean, or their rate.
    fill : X|skip
        What a blank outcome, count or value stands for, such as 0; or skip, to leave its row out.
    cumulative
        Each row is the total so far. What each period added is watched.
    holidays : COUNTRY|FILE
        Learn and expect the effects of holidays: a code such as US or DE-BY, or a file of dates.
    min_change : X
        List only changes of at least this relative size, such as 5%.
    ahead : N
        Forecast this many periods.
    check
        Fail if the last complete period is unusual, or if the feed has stopped or lost most of its
        volume. The command then ends with status 3.
    as_of : TIME
        The present, by which periods are complete or overdue. Now by default.
    accept : PERIOD
        Take a loss or a stop that began by this period as the new normal.
    independent
        Allow for no noise but that of the counts or the rows, and for no pattern or outlier.
    """
    from pseudocount.api.metric_flags import metric_for
    from pseudocount.changepoints import clock
    from pseudocount.changepoints.cumulative import gains, refuse_running_totals
    from pseudocount.changepoints.findings import MOST_AHEAD, Question, findings_of
    from pseudocount.changepoints.holiday_dates import with_holidays
    from pseudocount.changepoints.panel import Watch, read_panel
    from pseudocount.io.present import present
    from pseudocount.metrics.blanks import fill_for
    from pseudocount.metrics.coverage import Coverage
    from pseudocount.metrics.percentages import share_of
    from pseudocount.metrics.registry import ROLES
    from pseudocount.report.changes import ChangesReport
    from pseudocount.report.watchlist import WatchlistReport

    check_range("ahead", ahead, 1, MOST_AHEAD)
    if cumulative and per_period:
        raise InputError("Give `cumulative=` or `per_period=`, not both.")
    least = 0.0 if min_change is None else share_of("min_change", min_change)
    check_range("min_change", least, 0)
    is_checked = check or as_of is not None
    question = Question(Coverage(mass).mass, ahead or 0, independent, least, is_checked)
    named = any(options.get(role) is not None for role in ROLES)
    by, within = (None if each is None else str(each) for each in (by, within))
    metric = metric_for(options) if named else None
    watch = Watch(
        metric, str(over), present(as_of), by, within, every, take, fill_for(metric, fill)
    )
    source = source_of(frame, options)
    with warning_once() as cautions:
        panel = read_panel(watch, source)
        if holidays is not None:
            panel = with_holidays(panel, holidays, source.options.date_format)
        if cumulative:
            panel = gains(panel)
        elif not per_period:
            refuse_running_totals(panel)
        if as_of is not None and not panel.timeline.dated:
            warn(f"Column {over!r} has no full dates, so `as_of=` says nothing of its periods.")
        if accept is not None:
            question = replace(question, accepted=clock.time_of(panel, accept))
        now = clock.local_present(panel, is_now=as_of is None)
        panel = clock.completed(panel, now, is_checked)
        question = replace(question, is_stale=is_checked and clock.is_stale(panel, now))
        found = findings_of(panel, question)
    cautions = list(map(spelled, cautions))
    report = (
        WatchlistReport(panel, question, found, cautions)
        if by
        else ChangesReport(panel, question, found[0], cautions)
    )
    labels = dict.fromkeys(
        ["period", "earliest", "latest"], None if panel.watch.every else str(over)
    )
    answer = pc.ChangesAnswer(report, source.template, labels | {"group": by, "segment": within})
    if check and report.alarms:
        raise UnusualPeriodError(report.sentence, answer)
    return answer
