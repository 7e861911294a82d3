"""Which periods are over by the present, and whether the feed has kept up with it."""

import time
from dataclasses import replace

import numpy as np

from pseudocount.changepoints.panel import Panel
from pseudocount.changepoints.series import FEWEST
from pseudocount.errors import InputError, warn
from pseudocount.io.dates import DAY
from pseudocount.io.present import present
from pseudocount.numerics.arrays import Floats

STOPPED = 2
"""A series has stopped once it is missing for over this many times as long as its earlier gaps."""
_SHORT, _RECENT = 0.8, 14
"""A period looks unfinished with under this share of the least size of so many before it."""
_MOST_COUNTED = 100_000
"""Of the periods between a file's end and the present."""


def local_present(panel: Panel, is_now: bool) -> float:
    """On the clock of the periods. A day with no zone must be over here, as well as in UTC."""
    if is_now and not panel.utc_offset and panel.timeline.step >= DAY:
        return panel.watch.now + min(time.localtime().tm_gmtoff, 0)
    return panel.watch.now + panel.utc_offset


def completed(panel: Panel, now: float, is_checked: bool) -> Panel:
    """The periods that are over, with the one under way as `unfinished`.

    Unless they are checked against the present, data that run on past it are left whole.
    """
    timeline, rows = panel.timeline, panel.rows.sum(axis=(0, 1))
    if timeline.dated:
        over = int(np.count_nonzero(timeline.ends <= now))
        begun = min(over + 1, int(np.count_nonzero(timeline.starts <= now)))
    else:
        begun, sizes = len(timeline), panel.sizes.sum(axis=(0, 1))
        over = begun - (is_checked and begun > FEWEST and sizes[-1] > 0 and is_short(sizes))
    later = int(rows[begun:].sum())
    if over == len(timeline) or (not is_checked and (later or over < FEWEST)):
        return panel
    if over < FEWEST:
        raise InputError(
            f"Only {over} period(s) of column {panel.watch.over!r} are over by the present, and it "
            f"takes {FEWEST}. If the data are of a later time, give it with `as_of=`."
        )
    if later:
        first = panel.periods[begun + int(np.flatnonzero(rows[begun:])[0])].as_py()
        warn(f"Left out {later:,} row(s) from after the present, starting at {first}.")
    return replace(
        panel.during(slice(over)),
        unfinished=panel.during(slice(over, begun)) if rows[over:begun].any() else None,
        ends_early=False,
        rows_used=panel.rows_used - later,
    )


def is_short(sizes: Floats) -> bool:
    """Whether the last of some periods is much smaller than all those just before it."""
    return len(sizes) > 1 and bool(sizes[-1] < _SHORT * sizes[-_RECENT - 1 : -1].min())


def is_stale(panel: Panel, now: float) -> bool:
    """Whether the whole feed lacks more periods than a late delivery and its own gaps explain."""
    has_rows = panel.rows.any(axis=(0, 1))
    if panel.last_totals is not None:
        has_rows = has_rows | np.isin(panel.timeline.times, panel.last_totals)
    if not panel.timeline.dated or panel.unfinished or not has_rows.any():
        return False
    timeline = panel.timeline.at(panel.timeline.times[has_rows])
    steps = min(max(int((now - timeline.times[-1]) / timeline.step), 0) + 2, _MOST_COUNTED)
    due = timeline.at(timeline.following(steps)).ends
    # The newest period may be on its way, and so may a whole day of shorter ones.
    missed = np.sum(due <= now - DAY) if timeline.step < DAY else np.sum(due <= now) - 1
    if not timeline.is_regular:
        return bool(missed > STOPPED * np.diff(timeline.positions).max(initial=0))
    # The longest gap may have been an outage, which is no excuse for another.
    gaps = sorted(map(len, timeline.gaps()))
    return bool(missed > STOPPED * max(gaps[:-1], default=len(gaps)))


def time_of(panel: Panel, period: object) -> float:
    """That of a period that `accept=` names."""
    labels = panel.periods.to_pylist()
    if str(period) in labels:
        return float(panel.timeline.times[labels.index(str(period))])
    if panel.timeline.dated:
        try:
            return present(period)
        except InputError:
            pass
    raise InputError(f"`accept=` takes a period such as {labels[-1]}, not {period!r}.")
