"""A join that has gone wrong must not pass for users who did nothing."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from scipy.special import stdtr

from pseudocount.errors import InputError, Remark, warn
from pseudocount.experiments.logs.accounts import Accounts, Fate
from pseudocount.experiments.logs.columns import MICROSECONDS_A_DAY, dated
from pseudocount.experiments.logs.events import Log
from pseudocount.experiments.logs.join import Joined
from pseudocount.experiments.logs.measures import FOR_EVER, EventMeasure
from pseudocount.formats import counted, listed, percent, shortened
from pseudocount.metrics.metric import SECONDARY
from pseudocount.metrics.windows import described
from pseudocount.numerics.arrays import Ints, divide

_ENOUGH_TO_FAKE_A_LIFT = 0.01
"""A share of users or events: about the size of the lifts that tests look for."""
_ALARM = 0.001
"""How often arms that were assigned alike are taken to have been followed for different times."""
_GIVE_IT_ALL = "Give the whole log, or leave out those users with `where=`."


def check_join(joined: Joined, accounts: Accounts, measures: Sequence[EventMeasure]) -> None:
    """Raises if there can be no answer, and warns of what the reader should know."""
    users, end = joined.users, dated(joined.activity.end)
    _check_ids(joined, accounts)
    for each in measures:
        if not each.endpoint.is_timed and not users.closed(each)[joined.kept].any():
            key = each.endpoint.key("window") if len(accounts.windows) > 1 else "`window=`"
            raise InputError(
                f"No user's window has closed by the log's last event, at {end}. "
                f"Wait, or shorten {key}."
            )
    if not joined.active.any():
        early, late = (accounts.events[fate] for fate in (Fate.EARLY, Fate.LATE))
        raise InputError(
            f"No event is in its user's window: {early:,} are before it and {late:,} after. "
            "Check `at=`, `window=` and the time zones."
        )
    strays, farthest = joined.activity.strays()
    if strays:
        warn(
            f"The log is taken to run from {dated(joined.activity.start)} to {end}, apart from "
            f"{counted(strays, 'stray event')}, as at {dated(farthest)}."
        )
    if (share := accounts.users[Fate.IN_TWO_ARMS] / len(users.ids)) > _ENOUGH_TO_FAKE_A_LIFT:
        warn(
            f"{percent(share).lstrip('+')} of users are in more than one arm, and are left "
            "out. That can bias the lift; check the assignment."
        )
    for measure in measures:
        endpoint, total = measure.endpoint, joined.totals[measure]
        name, needs_values = endpoint.place or repr(endpoint.name), endpoint.metric.is_ratio
        if not total.events and (needs_values or total.blanks.any()):
            raise InputError(f"{name}: no event in any window has a value for it.")
        if not total.events:
            warn(f"{name}: no event in any window counts towards it.")


def _check_ids(joined: Joined, accounts: Accounts) -> None:
    strays = accounts.events[Fate.UNASSIGNED]
    known = sum(count for fate, count in accounts.events.items() if fate >= Fate.UNASSIGNED)
    ours = f"The assignments have ids such as {shortened(str(joined.users.ids[0]))!r}"
    theirs = f"{shortened(joined.strays[0].as_py())!r}" if len(joined.strays) else "others"
    advice = f"{ours}, and the log has {theirs}. Check `unit=`."
    if strays == known:
        [advice] = doubts_about_case(joined) or [advice]
        raise InputError(f"No user of the log was assigned. {advice}")
    # A log of the whole site has many strays, and one of purchases has few of the users.
    if 2 * strays > known and 2 * np.count_nonzero(joined.active) < accounts.users[Fate.USED]:
        warn(
            Remark(
                f"Few ids match: {strays:,} of {known:,} events are of unassigned users, and most "
                f"assigned users have no event.",
                advice,
            )
        )


def doubts_about_case(joined: Joined) -> list[str]:
    """Unless the assignments themselves tell users apart by case."""
    ids, fates = joined.users.ids, joined.event_fates
    if ids.type != pa.string() or not len(joined.strays):
        return []
    lowered = arrow.utf8_lower(ids)
    twins = arrow.index_in(arrow.utf8_lower(joined.strays), lowered)
    lost = fates[Fate.UNASSIGNED] * (1 - twins.null_count / len(twins))
    if lost <= _ENOUGH_TO_FAKE_A_LIFT * fates[Fate.UNASSIGNED + 1 :].sum():
        return []
    if len(lowered.unique()) < len(ids):
        return []
    theirs = joined.strays.filter(twins.is_valid())[0].as_py()
    ours = ids[twins.drop_null()[0].as_py()].as_py()
    return [
        Remark(
            f"Some ids differ only in case, such as {shortened(ours)!r} in the assignments and "
            f"{shortened(theirs)!r} in the log, so their events are lost.",
            "If they are the same users, write them alike, as with lower() in `query=` and "
            "`log_query=`.",
        )
    ]


def doubts_about_coverage(joined: Joined, measures: Sequence[EventMeasure], log: Log) -> list[str]:
    """Whether the log, or the events of one metric, lack times that are in users' windows."""
    doubts: list[str] = []
    if joined.missed:
        doubts.append(
            Remark(
                f"The log starts at {dated(joined.activity.start)}, so it lacks the first events "
                f"of {counted(joined.missed, 'user')} assigned before then.",
                _GIVE_IT_ALL,
            )
        )
    if doubt := _missing_days(joined, measures, None, "events"):
        return [*doubts, doubt]
    for each in measures:
        match, kind = log.match_column(each.endpoint), f"events of {each.endpoint.name!r}"
        if match and (doubt := _missing_days(joined, [each], match, kind)):
            if each.endpoint.role == SECONDARY and all(m.after is not each for m in measures):
                warn(doubt)
            else:
                return [*doubts, doubt]
    return doubts


def _missing_days(
    joined: Joined, measures: Sequence[EventMeasure], match: str | None, kind: str
) -> str | None:
    if not (runs := joined.activity.missing_days(match)):
        return None
    starts = joined.users.starts[joined.kept]
    opening, closing = min(m.start for m in measures), max(m.end for m in measures)
    affected, spans = np.zeros(len(starts), np.bool_), []
    for first, last in runs:
        begins, ends = first * MICROSECONDS_A_DAY, (last + 1) * MICROSECONDS_A_DAY
        if (overlaps := (starts + opening < ends) & (starts + closing > begins)).any():
            affected |= overlaps
            spans.append(" to ".join(str(np.datetime64(day, "D")) for day in sorted({first, last})))
    if not spans:
        return None
    return Remark(
        f"Days are missing from the log: it has next to no {kind} for {listed(spans)}, "
        f"in the windows of {counted(int(affected.sum()), 'user')}.",
        _GIVE_IT_ALL,
    )


def doubts_about_follow_up(
    joined: Joined, measures: Sequence[EventMeasure], arms: pa.DictionaryArray, segment: Ints
) -> list[str]:
    """Whether a metric with no window had longer in one arm. `arms` and `segment` are of the kept.

    It is Welch's test of each arm's days against the other arms', about their segment's mean.
    """
    endless = [m.endpoint for m in measures if m.end == FOR_EVER and not m.endpoint.is_timed]
    if not endless or len(arms.dictionary) < 2:
        return []
    days = (joined.users.log_end - joined.users.starts[joined.kept]) / MICROSECONDS_A_DAY
    if not np.ptp(days):
        return []
    arm = np.asarray(arms.indices, np.intp)
    centred = days - (np.bincount(segment, days) / np.bincount(segment))[segment]
    own = np.array([np.bincount(arm, centred**power) for power in range(3)])
    sizes, sums, squares = np.stack([own, own.sum(axis=1, keepdims=True) - own], axis=1)
    means = sums / sizes
    variances = divide((squares / sizes - means**2).clip(0), sizes - 1)
    t = (means[0] - means[1]) / np.sqrt(variances.sum(axis=0) + 1e-12)
    p_values = 2 * stdtr((sizes.min(axis=0) - 1).clip(1e-9), -np.abs(t))
    if p_values.min() * (len(t) - 1) >= _ALARM:
        return []
    followed = np.bincount(arm, days) / sizes[0]
    seen = " and ".join(
        f"{followed[at]:.3g} days for {shortened(arms.dictionary[at].as_py())}"
        for at in (followed.argmax(), followed.argmin())
    )
    doubt = Remark(
        f"The arms were followed for different times: on average {seen}.",
        "Give `window=`, so that every user has as long.",
    )
    if all(each.role == SECONDARY for each in endless):
        warn(doubt)
        return []
    return [doubt]


def warn_of_empty_past(joined: Joined, earlier: Sequence[Sequence[EventMeasure]]) -> None:
    for measures in earlier:
        for at, measure in enumerate(measures):
            if not joined.totals[measure].events:
                warn(
                    f"{measure.endpoint.key('adjust')}: the log has no such event in the "
                    f"{described(measure.endpoint.earlier[at])} before assignment."
                )
