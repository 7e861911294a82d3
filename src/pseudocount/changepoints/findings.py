"""What `changes` says of each series: its changes, its newest period, its gaps and its future."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from pseudocount.changepoints import mix
from pseudocount.changepoints.batches import batched, objects
from pseudocount.changepoints.clock import STOPPED, is_short
from pseudocount.changepoints.estimates import SeriesEstimates
from pseudocount.changepoints.fitting import Decomposition, Parts, decomposed, of_sampling_alone
from pseudocount.changepoints.holiday_effects import HolidayEffects
from pseudocount.changepoints.kinds import LEVEL, ROWS, Change, changes_of
from pseudocount.changepoints.levels import SHORTEST
from pseudocount.changepoints.losses import Loss, has_just_recovered, loss_of
from pseudocount.changepoints.noise import NOISE
from pseudocount.changepoints.panel import Panel
from pseudocount.changepoints.partitions import Segmentation
from pseudocount.changepoints.series import FEWEST, TimeSeries
from pseudocount.changepoints.unfinished import Unfinished, steps_to_unfinished, unfinished_of
from pseudocount.errors import InputError, warn
from pseudocount.formats import listed, shortened
from pseudocount.numerics.arrays import Floats, Indices, Mask

MOST_AHEAD = 1000
ALARM_RATIO = 25
"""The newest period is judged at a 25th of the usual error rate, since it is judged every day. At
95% that gives the three standard deviations of a control chart."""
_CHECK_RATIO = 4
"""The check's error rate is that one over this. Without it, one healthy year in 26 would have three
alarms or more, and far more would with skewed noise. With it, one in 1,000 does."""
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
    parts: Parts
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
    def is_too_short(self) -> bool:
        """Whether it has no room for two segments, and so could show no change."""
        return len(self.series) < 2 * SHORTEST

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
    def prob_heavy_tails(self) -> float:
        """Given that there is no change."""
        shares = self.parts.levels.steady_shares
        return float(shares @ np.tile(NOISE.is_heavy, 2)) if len(shares) == 2 * len(NOISE) else 0.0

    @property
    def outliers(self) -> Indices:
        return np.flatnonzero(self.parts.prob_outlier > 0.5)


class _Estimate(NamedTuple):
    """What the model says of one series, be it the metric or its number of rows."""

    parts: Parts
    estimates: SeriesEstimates
    row: int
    predicted: Floats
    """The latest period."""
    is_unusual: bool
    is_alarming: bool


class _RowFindings(NamedTuple):
    changes: Sequence[Change] = ()
    is_unusual: bool = False
    is_alarming: bool = False


def findings_of(panel: Panel, question: Question) -> list[SeriesFindings]:
    groups = _long_enough(panel)
    series = [panel.series(group) for group in groups]
    alarm_mass = 1 - (1 - question.mass) / ALARM_RATIO / len(groups)
    of_rows = _of_rows(panel, groups, series, question, alarm_mass)
    ahead = [
        max(question.ahead, steps_to_unfinished(panel, *each))
        for each in zip(groups, series, strict=True)
    ]
    found = {}
    for estimates in _estimates_of(panel, series, ahead, question):
        own = [groups[number] for number in estimates.series.numbers]
        forecasts = np.zeros((3, len(own), 0))
        if question.ahead:
            forecasts = estimates.forecast(question.mass)[..., : question.ahead]
        judged = _judged(estimates, question, alarm_mass)
        unfinished = unfinished_of(panel, own, estimates, alarm_mass)
        for group, each, part in zip(own, judged, unfinished, strict=True):
            rows, future = of_rows.get(group, _RowFindings()), (forecasts[:, each.row], part)
            found[group] = _findings(panel, group, question, each, rows, *future)
    return [found[group] for group in groups]


def _estimates_of(
    panel: Panel, series: Sequence[TimeSeries], ahead: Sequence[int], question: Question
) -> Iterator[SeriesEstimates]:
    """A batch at a time, in any order."""
    holidays = [HolidayEffects.of(each) for each in series if panel.timeline.holidays]
    fits: list[Decomposition] = []
    for batch in batched([each.removed() for each in holidays] or series, ahead):
        if question.independent:
            fits.append(of_sampling_alone(batch, question.mass))
        else:
            fits += decomposed(batch, question.mass)
    for fit in _with_rarity_learned(fits) if panel.watch.by else fits:
        own = [holidays[number] for number in fit.series.numbers if holidays]
        yield SeriesEstimates(fit, question.mass, own)


def _judged(estimates: SeriesEstimates, question: Question, alarm_mass: float) -> list[_Estimate]:
    raw = np.array([each.raw[-1] for each in estimates.series.members])
    predicted = estimates.latest(alarm_mass)
    is_unusual = is_alarming = _is_outside(raw, predicted)
    if question.is_checked and is_unusual.any():
        wider = estimates.latest(1 - (1 - alarm_mass) / _CHECK_RATIO)
        is_alarming = is_unusual & _is_outside(raw, wider)
    own = predicted.T, is_unusual.tolist(), is_alarming.tolist()
    return [
        _Estimate(estimates.fit.parts[row], estimates, row, *each)
        for row, each in enumerate(zip(*own, strict=True))
    ]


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


def _of_rows(
    panel: Panel,
    groups: Sequence[int],
    series: Sequence[TimeSeries],
    question: Question,
    alarm_mass: float,
) -> dict[int, _RowFindings]:
    """The number of rows is a series too. A source that stops sending shows there alone."""
    varying = {
        group: TimeSeries(each.periods, each.timeline, rows, np.ones(len(each)))
        for group, each in zip(groups, series, strict=True)
        if panel.watch.metric and np.ptp(rows := panel.row_counts(group))
    }
    groups, plain, found = list(varying), replace(question, independent=False), {}
    for estimates in _estimates_of(panel, list(varying.values()), [0] * len(groups), plain):
        judged = _judged(estimates, question, alarm_mass)
        for number, each in zip(estimates.series.numbers, judged, strict=True):
            changes = changes_of(estimates, each.row)
            steps = [replace(change, kind=ROWS) for change in changes if change.kind == LEVEL]
            found[groups[number]] = _RowFindings(steps, each.is_unusual, each.is_alarming)
    return found


def _with_rarity_learned(fits: Sequence[Decomposition]) -> list[Decomposition]:
    """The same, under the odds of a change that the series show together."""
    of_levels = learned_shift([each.levels for fit in fits for each in fit.parts])
    of_patterns = learned_shift([each.patterns for fit in fits for each in fit.parts])

    def shifted(each: Parts) -> Parts:
        levels, patterns = each.levels.shifted(of_levels), each.patterns.shifted(of_patterns)
        return replace(each, levels=levels, patterns=patterns)

    return [replace(fit, parts=objects(map(shifted, fit.parts))) for fit in fits]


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
    question: Question,
    found: _Estimate,
    rows: _RowFindings,
    forecast: Floats,
    unfinished: Unfinished | None,
) -> SeriesFindings:
    parts, estimates, row, series = found.parts, found.estimates, found.row, found.parts.series
    changes = sorted([*changes_of(estimates, row), *rows.changes], key=lambda each: each.cut.place)
    prob_no_change = (1 - parts.levels.prob_change) * (1 - parts.patterns.prob_change)
    prob_no_change *= math.prod(1 - each.cut.probability for each in rows.changes)
    shown = [change for change in changes if change.size >= question.min_change]
    mean, lower, upper = found.predicted.tolist()
    latest = Latest(
        series.periods[-1].as_py(),
        float(series.raw[-1]),
        mean=mean,
        lower=lower,
        upper=upper,
        unusual=found.is_unusual,
        unfinished=_looks_unfinished(panel, group),
        rows_unusual=rows.is_unusual,
    )
    trend = estimates.slopes.last[:, row, estimates.lines.segments.last[row, 0]]
    dispersion = float(estimates.dispersion[row])
    gaps = series.timeline.gaps()
    newest = series.timeline.times[-1] if panel.last_totals is None else panel.last_totals[group]
    missed = series.timeline.missed(panel.due[panel.due > newest])
    has_stopped = len(missed) > STOPPED * max(map(len, gaps), default=0)
    is_retired = len(missed) > 0 and newest <= question.accepted
    is_live = question.is_checked and not is_retired
    loss = loss_of(panel, group, series, question.accepted) if is_live else None
    may_have_recovered = is_live and loss is None
    return SeriesFindings(
        group=panel.groups[group],
        parts=parts,
        level=_widened(estimates.level[:, row], changes),
        fitted=estimates.fitted[row] * estimates.lengths[row, : len(series)],
        forecast=forecast,
        trend=trend if np.sign(trend[1]) == np.sign(trend[2]) != 0 else None,
        changes=shown,
        hidden=len(changes) - len(shown),
        attributions=[_attribution(panel, group, parts, each, question.mass) for each in shown],
        prob_no_change=prob_no_change,
        latest=latest,
        unfinished=unfinished,
        loss=loss,
        has_recovered=may_have_recovered
        and has_just_recovered(panel, group, series, question.accepted),
        is_alarming=found.is_alarming or rows.is_alarming,
        gaps=[_ends_of(panel, run) for run in (*gaps, missed) if len(run)],
        has_stopped=question.is_stale or (has_stopped and not is_retired),
        is_late=len(missed) > 0,
        dispersion=None if math.isnan(dispersion) else dispersion,
        correlation=float(estimates.correlation[row]),
    )


def _is_outside(values: Floats, predicted: Floats) -> Mask:
    rounding = 1e-14 * np.abs(values)
    return np.asarray(~((predicted[1] - rounding <= values) & (values <= predicted[2] + rounding)))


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
    panel: Panel, group: int, parts: Parts, change: Change, mass: float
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
