"""What `changes` says of each series: its changes, its newest period, its gaps and its future."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from pseudocount.changepoints import mix
from pseudocount.changepoints.clock import STOPPED, is_short
from pseudocount.changepoints.estimates import SeriesEstimates
from pseudocount.changepoints.fitting import Decomposition, decomposed
from pseudocount.changepoints.holiday_effects import HolidayEffects
from pseudocount.changepoints.kinds import LEVEL, ROWS, Change, changes_of
from pseudocount.changepoints.levels import SHORTEST
from pseudocount.changepoints.losses import Loss, has_just_recovered, loss_of
from pseudocount.changepoints.panel import Panel
from pseudocount.changepoints.partitions import Segmentation
from pseudocount.changepoints.series import FEWEST, TimeSeries
from pseudocount.changepoints.unfinished import Unfinished, steps_to_unfinished, unfinished_of
from pseudocount.errors import InputError, warn
from pseudocount.formats import listed, shortened
from pseudocount.numerics.arrays import Floats, Indices

MOST_AHEAD = 1000
ALARM_RATIO = 25
"""The newest period is judged at a 25th of the usual error rate, since it is judged every day. At
95% that gives the three standard deviations of a control chart."""
_CHECK_RATIO = 4
"""The check fails at that rate over this. A healthy year would have three alarms once in 26, and
far more often with skewed noise. With this it is once in 1,000."""
_RARITY_SD = 2.5
"""Of the prior on how far many series' log odds of a change are from those of one alone."""


@dataclass(frozen=True)
class Question:
    mass: float
    ahead: int = 0
    independent: bool = False
    min_change: float = 0.0
    is_checked: bool = False
    """Whether the series is live, so that a lasting loss needs a look."""
    is_stale: bool = False
    """Whether the whole feed has fallen behind the present."""
    accepted: float = -np.inf
    """The time up to which a loss or a stop is the new normal."""


@dataclass(frozen=True)
class Latest:
    """The last complete period, against what the earlier ones predicted."""

    period: str
    raw: float
    mean: float
    lower: float
    upper: float
    unusual: bool
    unfinished: bool
    rows_unusual: bool
    """Whether it has fewer or more rows than they predicted."""


@dataclass(frozen=True)
class SeriesFindings:
    group: str | None
    parts: Decomposition
    level: Floats
    """The estimate and its bounds in each period, as `forecast` and `trend` have them too."""
    fitted: Floats
    forecast: Floats
    trend: Floats | None
    """The slope at the end, if it is clearly not 0."""
    changes: list[Change]
    hidden: int
    """How many more were too small to list."""
    attributions: list[mix.Attribution | None]
    prob_no_change: float
    latest: Latest
    unfinished: Unfinished | None
    loss: Loss | None
    has_recovered: bool
    """Whether a loss has just ended, which is no cause for alarm."""
    is_alarming: bool
    """Whether the latest period is unusual; and for a live series, enough so to fail the check."""
    gaps: list[tuple[str, str]]
    has_stopped: bool
    """Whether it has been missing for too long to be one more of its gaps."""
    is_late: bool
    """Whether it lacks the newest period that was due."""
    dispersion: float | None
    correlation: float

    @property
    def series(self) -> TimeSeries:
        return self.parts.series

    @property
    def has_just_changed(self) -> bool:
        """Whether a change is so recent that it could not have been listed a period ago."""
        return any(each.cut.place >= len(self.series) - SHORTEST for each in self.changes)

    @property
    def needs_a_look(self) -> bool:
        is_new = self.is_alarming or self.has_just_changed or self.is_unusual_so_far
        return self.has_stopped or self.loss is not None or (is_new and not self.has_recovered)

    @property
    def is_unusual_so_far(self) -> bool:
        return self.unfinished is not None and self.unfinished.unusual

    @property
    def outliers(self) -> Indices:
        return np.flatnonzero(self.parts.prob_outlier > 0.5)


def findings_of(panel: Panel, question: Question) -> list[SeriesFindings]:
    groups = _long_enough(panel)
    mass = question.mass
    parts = [_decomposed(panel, at, question) for at in groups]
    rows = [_of_rows(panel, at, each.series, mass) for at, each in zip(groups, parts, strict=True)]
    if panel.watch.by:
        parts, rows = _with_rarity_learned(parts), _with_rarity_learned(rows)
    alarm_mass = 1 - (1 - mass) / ALARM_RATIO / len(groups)
    return [
        _findings(panel, *each, question, alarm_mass)
        for each in zip(groups, parts, rows, strict=True)
    ]


def _decomposed(panel: Panel, group: int, question: Question) -> Decomposition:
    series = panel.series(group)
    ahead = max(question.ahead, steps_to_unfinished(panel, group, series))
    return decomposed(_ordinary(series), question.mass, ahead, question.independent)


def _long_enough(panel: Panel) -> list[int]:
    lengths = [len(panel.seen(at)) for at in range(len(panel.groups))]
    if max(lengths) < FEWEST:
        raise InputError(
            f"Column {panel.watch.over!r} has {max(lengths)} period(s) with data, and it takes "
            f"{FEWEST}. To set a few beside each other, use compare."
        )
    pairs = zip(panel.groups, lengths, strict=True)
    if short := [repr(shortened(str(group))) for group, length in pairs if length < FEWEST]:
        warn(f"Series with under {FEWEST} periods were not judged: {listed(short)}.")
    return [at for at, length in enumerate(lengths) if length >= FEWEST]


def _of_rows(panel: Panel, group: int, series: TimeSeries, mass: float) -> Decomposition | None:
    """The number of rows is a series too. A source that stops sending shows there alone."""
    rows = _row_series(panel, group, series)
    if panel.watch.metric is None or not np.ptp(rows.values):
        return None
    return decomposed(_ordinary(rows), mass)


def _row_series(panel: Panel, group: int, series: TimeSeries) -> TimeSeries:
    return TimeSeries(
        series.periods, series.timeline, panel.row_counts(group), np.ones(len(series))
    )


def _ordinary(series: TimeSeries) -> TimeSeries:
    return HolidayEffects.of(series).removed() if series.timeline.holidays else series


def _with_rarity_learned(parts: Sequence[Any]) -> list[Any]:
    """Decompositions, or None, under the odds of a change that they show together."""
    of_levels = learned_shift([each.levels for each in parts if each])
    of_patterns = learned_shift([each.patterns for each in parts if each])

    def shifted(each: Decomposition) -> Decomposition:
        levels, patterns = each.levels.shifted(of_levels), each.patterns.shifted(of_patterns)
        return replace(each, levels=levels, patterns=patterns)

    return [shifted(each) if each else None for each in parts]


def learned_shift(segmentations: Sequence[Segmentation]) -> float:
    """The posterior mean of δ, which is added to every series' prior log odds o of a change::

    p(δ | data) ∝ Normal(δ | 0, 2.5²) Π (1 + exp(o + δ) BF) / (1 + exp(o + δ))
    """
    shifts = np.linspace(-15, 8, 116)
    odds = shifts[:, None] + np.array([each.prior_log_odds for each in segmentations])
    factors = np.array([each.log_bayes_factor for each in segmentations])
    logs = np.sum(np.logaddexp(0, odds + factors) - np.logaddexp(0, odds), axis=1)
    return float(special.softmax(logs - (shifts / _RARITY_SD) ** 2 / 2) @ shifts)


def _findings(
    panel: Panel,
    group: int,
    parts: Decomposition,
    of_rows: Decomposition | None,
    question: Question,
    alarm_mass: float,
) -> SeriesFindings:
    series, has_holidays = parts.series, bool(panel.timeline.holidays)
    holidays = HolidayEffects.of(panel.series(group)) if has_holidays else None
    estimates = SeriesEstimates(parts, question.mass, holidays)
    changes = changes_of(estimates)
    prob_no_change = (1 - parts.levels.prob_change) * (1 - parts.patterns.prob_change)
    check_mass = 1 - (1 - alarm_mass) / _CHECK_RATIO if question.is_checked else alarm_mass
    rows_unusual = is_alarming = False
    if of_rows:
        holidays = HolidayEffects.of(_row_series(panel, group, series)) if has_holidays else None
        rows = SeriesEstimates(of_rows, question.mass, holidays)
        lost = [replace(each, kind=ROWS) for each in changes_of(rows) if each.kind == LEVEL]
        prob_no_change *= float(np.prod([1 - each.cut.probability for each in lost]))
        changes = sorted(changes + lost, key=lambda change: change.cut.place)
        rows_unusual = _is_outside(of_rows.series.raw[-1], rows.latest(alarm_mass))
        is_alarming = rows_unusual and _is_outside(of_rows.series.raw[-1], rows.latest(check_mass))
    shown = [change for change in changes if change.size >= question.min_change]
    predicted = estimates.latest(alarm_mass)
    latest = Latest(
        series.periods[-1].as_py(),
        float(series.raw[-1]),
        mean=float(predicted[0]),
        lower=float(predicted[1]),
        upper=float(predicted[2]),
        unusual=_is_outside(series.raw[-1], predicted),
        unfinished=_looks_unfinished(panel, group),
        rows_unusual=rows_unusual,
    )
    is_alarming |= latest.unusual and _is_outside(latest.raw, estimates.latest(check_mass))
    trend = estimates.slope(-1, -1)
    gaps = series.timeline.gaps()
    missed = series.timeline.missed(panel.due[panel.due > series.timeline.times[-1]])
    has_stopped = len(missed) > STOPPED * max(map(len, gaps), default=0)
    is_retired = len(missed) > 0 and series.timeline.times[-1] <= question.accepted
    is_live = question.is_checked and not is_retired
    forecast = estimates.forecast(question.mass) if question.ahead else np.zeros((3, 0))
    loss = loss_of(panel, group, series, question.accepted) if is_live else None
    may_have_recovered = is_live and loss is None
    return SeriesFindings(
        group=panel.groups[group],
        parts=parts,
        level=_widened(estimates.level, changes),
        fitted=estimates.fitted * estimates.lengths[: len(series)],
        forecast=forecast[:, : question.ahead],
        trend=trend if np.sign(trend[1]) == np.sign(trend[2]) != 0 else None,
        changes=shown,
        hidden=len(changes) - len(shown),
        attributions=[_attribution(panel, group, parts, each, question.mass) for each in shown],
        prob_no_change=prob_no_change,
        latest=latest,
        unfinished=unfinished_of(panel, group, estimates, alarm_mass),
        loss=loss,
        has_recovered=may_have_recovered
        and has_just_recovered(panel, group, series, question.accepted),
        is_alarming=is_alarming,
        gaps=[_ends_of(panel, run) for run in (*gaps, missed) if len(run)],
        has_stopped=question.is_stale or (has_stopped and not is_retired),
        is_late=len(missed) > 0,
        dispersion=estimates.dispersion(),
        correlation=float(estimates.lines.model_shares @ parts.models.rho),
    )


def _is_outside(value: float, predicted: Floats) -> bool:
    rounding = 1e-14 * abs(value)
    return bool(not predicted[1] - rounding <= value <= predicted[2] + rounding)


def _widened(level: Floats, changes: Sequence[Change]) -> Floats:
    """Between a change's earliest and latest dates, the level may be on either side of it."""
    level = level.copy()
    for change in changes:
        if change.kind == LEVEL:
            unsure = slice(change.cut.earliest, change.cut.latest)
            level[1, unsure] = np.minimum(level[1, unsure], min(change.before[1], change.after[1]))
            level[2, unsure] = np.maximum(level[2, unsure], max(change.before[2], change.after[2]))
    return level


def _looks_unfinished(panel: Panel, group: int) -> bool:
    seen = panel.seen(group)
    if seen[-1] == len(panel.timeline) - 1 and panel.ends_early:
        return True
    if panel.watch.metric is None:
        return False
    return any(is_short(each[group].sum(axis=0)[seen]) for each in (panel.rows, panel.sizes))


def _ends_of(panel: Panel, run: Floats) -> tuple[str, str]:
    """The names of the first and the last of a run of missing periods."""
    timeline = panel.timeline

    def named(moment: float, word: str, beside: int) -> str:
        at = int(np.searchsorted(timeline.times, moment))
        if timeline.times[at] == moment:
            return str(panel.periods[at].as_py())
        own = timeline.label(np.array([moment]))
        return own[0] if own else f"{word} {panel.periods[at + beside].as_py()}"

    return named(run[0], "after", -1), named(run[-1], "before", 0)


def _attribution(
    panel: Panel, group: int, parts: Decomposition, change: Change, mass: float
) -> mix.Attribution | None:
    if not panel.watch.within or change.kind not in (LEVEL, ROWS):
        return None
    seen, place = panel.seen(group), change.cut.place
    starts = np.append(parts.levels.starts, len(seen))
    before = slice(max(starts[starts < place].max(), place - mix.MOST_COMPARED), place)
    after = slice(place, min(starts[starts > place].min(), place + mix.MOST_COMPARED))
    if change.kind == ROWS:
        return mix.attributed(panel.rows[group][:, seen], None, before, after, mass)
    sizes = None if panel.watch.is_summed else panel.sizes[group][:, seen]
    return mix.attributed(panel.totals[group][:, seen], sizes, before, after, mass)
