"""Running totals: recognising them, and taking what each period added."""

from dataclasses import replace

import numpy as np

from pseudocount.changepoints.panel import Panel
from pseudocount.errors import InputError, warn
from pseudocount.metrics.families import BINOMIAL, GAUSSIAN
from pseudocount.metrics.running_totals import only_rise


def refuse_running_totals(panel: Panel) -> None:
    metric = panel.watch.metric
    if metric is None or metric.FAMILY is GAUSSIAN:
        return
    counts = [panel.sizes, panel.totals] if panel.watch.has_divisor else [panel.totals]
    has_rows = panel.rows > 0
    series = np.flatnonzero(has_rows) // len(panel.timeline)
    if only_rise(series, np.column_stack([each[has_rows] for each in counts])):
        raise InputError(
            f"The counts of {metric.subject!r} only rise, like running totals. If they are, give "
            "`cumulative=True`; if each row has only what is new, give `per_period=True`."
        )


def gains(panel: Panel) -> Panel:
    """Each total less the one before.

    A period is a gap if its gain is unknown: the first, one after a gap, and one whose total fell.
    """
    watch, timeline = panel.watch, panel.timeline
    if watch.metric is None:
        raise InputError("`cumulative=True` needs a column of totals, such as `events=`.")
    if panel.rows.max() > 1:
        raise InputError(
            "`cumulative=True` needs one running total a period, and some periods have several "
            "rows. Tell the series apart with `by=` or `within=`, and drop `every=`."
        )
    totals = np.diff(panel.totals, prepend=0)
    sizes = np.diff(panel.sizes, prepend=0) if watch.has_divisor else panel.sizes
    is_known = (panel.rows > 0) & (np.roll(panel.rows, 1, axis=-1) > 0)
    after_gaps = np.searchsorted(timeline.times, [run[-1] for run in timeline.gaps()])
    is_known[..., [0, *after_gaps]] = False
    is_revised = (sizes < 0) | ((totals < 0) & (watch.family is not GAUSSIAN))
    is_revised |= (totals > sizes) & (watch.family is BINOMIAL)
    if revised := np.count_nonzero(is_revised & is_known):
        warn(f"Left out {revised:,} period(s) in which a running total was revised.")
    is_known &= ~is_revised
    return replace(
        panel,
        totals=totals * is_known,
        sizes=sizes * is_known,
        rows=panel.rows * is_known,
        filled=False,
        last_totals=np.where(panel.rows.any(axis=1), timeline.times, -np.inf).max(axis=1),
    )
