"""Whether rows are running totals, which added up again would count the first day many times.

Both readings predict each row from those before it. A running total shares most of its trials with
the last one, so its rate barely moves. A period's own row is a fresh sample. docs/methods.md has
the model.
"""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from pseudocount.errors import noted
from pseudocount.experiments.cumulative import HeldRows, totalled_columns
from pseudocount.experiments.design import Design
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.io.steps import Step
from pseudocount.metrics.base import Estimand
from pseudocount.numerics.arrays import Floats, Indices, divide

MOST_ROWS = 100_000
"""A longer table is taken to be of users, and is not checked."""

_ODDS_WITH_PERIODS, _ODDS_WITHOUT = 5, 20
"""The Bayes factor that raises a doubt. With `over=`, it about evens the two mistakes at four
periods, in simulation. Without it, any rows can be sorted by size, so growth means little."""
_MOST_FALLS = 0.05
"""The share of steps in which running totals may fall, as when a figure is corrected."""
_ROUNDING = 1 / (2 * np.pi)
"""Added to a count's variance, it keeps the normal density, like a probability, at or under 1."""


class _Dispersions(NamedTuple):
    """A prior on the multiple of the model's variance that rows show."""

    values: Floats
    weights: Floats


_DOUBLINGS = np.geomspace(1, 2**10, 11, dtype=np.float64)
_OF_ONE_ARM = _Dispersions(_DOUBLINGS, _DOUBLINGS**-2)
"""Arms seldom stray from each other by much more than chance."""
_OF_A_PERIOD = _Dispersions(_DOUBLINGS, _DOUBLINGS**-0.5)
"""Weekdays often move all the arms together, by far more."""
_UNKNOWN = _Dispersions(np.geomspace(2**-30, 2**30, 61, dtype=np.float64), np.ones(61))


class _Series(NamedTuple):
    """Rows in order of series, and then of time."""

    series: Indices
    period: Indices
    total: Floats
    size: Floats
    variance: Floats | None
    """Of a total of size 1, if the metric has a model of it."""


@dataclass(frozen=True)
class _Held:
    batches: list[Batch]
    rows: int

    def __add__(self, other: "_Held") -> "_Held":
        rows = self.rows + other.rows
        return _Held(self.batches + other.batches if rows <= MOST_ROWS else [], rows)


@dataclass(frozen=True)
class HoldRows(Step):
    """Keeps a short table as it passes, since a stream can be read only once."""

    held: list[Batch] = field(default_factory=list)

    def __call__(self, batches: Iterable[Batch], wanted: Wanted) -> Generator[Batch, None, _Held]:
        held = _Held([], 0)
        for batch in batches:
            held += _Held([replace(batch, everything=None)], len(batch))
            yield batch
        return held

    def finish(self, tally: _Held) -> None:
        self.held[:] = tally.batches


def doubts_about_totals(rows: HeldRows) -> list[str]:
    design = rows.design
    if not rows.batches:
        return []
    with noted([]):
        found = {metric: _series_of(rows, metric) for metric in suspects(design)}
    least = np.log(_ODDS_WITH_PERIODS if design.over else _ODDS_WITHOUT)
    for metric, series in found.items():
        if series and log_bayes_factor(series, can_fall=metric.IS_SUMMARY) > least:
            flags = "`cumulative=True`" if design.over else "`over=` and `cumulative=True`"
            return [
                f"The rows of {metric.subject!r} look like running totals, which would count the "
                f"same users many times. If they are, give {flags}; if each row has only what is "
                "new, give `per_period=True`."
            ]
    return []


def log_bayes_factor(rows: _Series, *, can_fall: bool) -> float:
    """For running totals, against rows that are independent."""
    later = np.flatnonzero(np.diff(rows.series) == 0) + 1
    added, grown = (each[later] - each[later - 1] for each in (rows.total, rows.size))
    moved = (added != 0) | ((grown != 0) & can_fall)
    falls = (grown < 0) | ((grown == 0) & moved) | ((added < 0) & (not can_fall))
    rises = moved & ~falls
    if falls.sum() >= _MOST_FALLS * moved.sum() or np.mean(grown > 0) < 0.5:
        return -np.inf
    # A count that stays at 0 fits both readings, in a way that no normal density does justice to.
    later, grown = later[rises], grown[rises]
    total, size = rows.total[later], rows.size[later]
    all_totals, all_sizes = (_sums_before(each, rows.series)[later] for each in rows[2:4])
    last_total, last_size = rows.total[later - 1], rows.size[later - 1]

    def log_evidence(rate: Floats, relative_variance: Floats) -> float:
        residuals, period = total - rate * size, rows.period[later]
        if rows.variance is None:
            typical = np.mean(rows.total**2 / rows.size)
            return _log_density(residuals, typical * relative_variance, period, _UNKNOWN, _UNKNOWN)
        variances = rows.variance[later] * relative_variance + (0 if can_fall else _ROUNDING)
        return _log_density(residuals, variances, period, _OF_A_PERIOD, _OF_ONE_ARM)

    as_totals = log_evidence(last_total / last_size, grown * size / last_size)
    as_periods = log_evidence(all_totals / all_sizes, size * (1 + size / all_sizes))
    return as_totals - as_periods + _log_factor_of_growth(rows, later)


def _log_density(
    residuals: Floats, variances: Floats, period: Indices, shared: _Dispersions, own: _Dispersions
) -> float:
    """Of normal residuals, with one dispersion for the periods' means and another about them."""
    scores = residuals / np.sqrt(variances)
    counts = np.bincount(period)
    means = divide(np.bincount(period, scores), counts)
    periods = np.count_nonzero(counts)

    def mixed(squares: float, df: int, prior: _Dispersions) -> float:
        logs = -(df * np.log(prior.values) + squares / prior.values) / 2
        return float(special.logsumexp(logs, b=prior.weights / prior.weights.sum()))

    between = mixed(float(counts @ means**2), int(periods), shared)
    within = mixed(float(np.sum((scores - means[period]) ** 2)), int(len(scores) - periods), own)
    return between + within - float(np.log(variances).sum()) / 2


def _log_factor_of_growth(rows: _Series, later: Indices) -> float:
    """Running totals mostly grow by steady amounts, and a ramp mostly by leaps.

    Steady is a gain within about 30% of the last. A leap is a log ratio of sizes that is, evenly,
    near the last one or exponential, with a doubling as its mean. The arms share their traffic, so
    the series are averaged, and not multiplied.
    """
    size, follows = rows.size, np.diff(rows.series, prepend=-1) == 0
    gains = np.where(follows, np.diff(size, prepend=0), size)
    leaps = np.where(follows, np.diff(np.log(size), prepend=0), np.log(2))
    later = later[gains[later - 1] > 0]
    if not len(later):
        return 0.0

    def cauchy(distance: Floats, scale: float) -> Floats:
        return 1 / (np.pi * scale * (1 + (distance / scale) ** 2))

    repeated = cauchy(leaps[later] - leaps[later - 1], 0.1)
    fresh = np.exp(-leaps[later] / np.log(2)) / np.log(2)
    steady = np.log(cauchy(np.log(gains[later] / gains[later - 1]), 0.3) / gains[later])
    leaping = np.log((repeated + fresh) / 2 / size[later])
    share = special.expit(np.sum(steady - leaping) / len(np.unique(rows.series[later])))
    # Nine in ten running totals are taken to be steady, and three in ten ramps.
    return float(np.log((0.9 * share + 0.1 * (1 - share)) / (0.3 * share + 0.7 * (1 - share))))


def _sums_before(values: Floats, series: Indices) -> Floats:
    parts = np.split(values, np.flatnonzero(np.diff(series)) + 1)
    sums: Floats = np.concatenate([np.cumsum(part) for part in parts])
    return sums - values


def suspects(design: Design) -> list[Estimand[Any]]:
    """Without periods, only a row that has a size of its own can be put in order."""
    least = 1 if design.over else 2
    return [
        each.metric
        for each in design.endpoints
        if len(totalled_columns(each.metric)) >= least and not each.where
    ]


def _series_of(rows: HeldRows, metric: Estimand[Any]) -> _Series | None:
    """None if the rows cannot be totals of periods."""
    design = rows.design
    # The tally has surveyed these rows already.
    batches = (batch.with_survey(metric.numeric_columns) for batch in rows.batches)
    parts = zip(*map(metric.observations, batches), strict=True)
    total, sizes, weights, squares = (None if p[0] is None else np.concatenate(p) for p in parts)
    assert total is not None
    size = next((each for each in (weights, sizes) if each is not None), np.ones(len(total)))
    total = total if weights is None else total * weights
    series = rows.series(design.by, design.within, design.unit)
    time = rows.periods() if design.over else size
    order = np.lexsort((time, series))
    order = order[((series >= 0) & (time >= 0) & (size > 0) & ~np.isnan(total))[order]]
    series, time, total, size = (each[order] for each in (series, time, total, size))
    squares = np.zeros(len(order)) if squares is None else np.nan_to_num(squares[order])
    if not len(order):
        return None
    if design.over:
        # The rows of a period add up if they are segments, which are as many in every period.
        starts = np.flatnonzero(np.diff(series, prepend=-1) | np.diff(time, prepend=-1))
        if np.any(np.diff(np.diff(starts, append=len(order)))[np.diff(series[starts]) == 0]):
            return None
        series, period = series[starts], time[starts].astype(np.intp)
        total, size, squares = (np.add.reduceat(each, starts) for each in (total, size, squares))
    else:
        period = np.arange(len(series)) - np.searchsorted(series, series)
    if sizes is None and weights is None:
        return None if size.max() > 1 else _against_the_first(series, period, total)
    return _Series(
        series, period, total, size, _unit_variance(metric, series, total, size, squares)
    )


def _against_the_first(series: Indices, period: Indices, total: Floats) -> _Series:
    """Totals with no size, such as revenue, take as their size that of the first series."""
    first = series == series[0]
    size = np.bincount(period[first], total[first], period.max() + 1)[period]
    kept = ~first & (size > 0)
    return _Series(series[kept], period[kept], total[kept], size[kept], None)


def _unit_variance(
    metric: Estimand[Any], series: Indices, total: Floats, size: Floats, squares: Floats
) -> Floats | None:
    def of_series(values: Floats) -> Floats:
        return np.bincount(series, values)[series].astype(np.float64)

    if metric.IS_SUMMARY:
        variance = of_series(squares) / of_series(size)
        return variance if variance.all() else None
    if metric.RELATIVE:
        return metric.FAMILY.variance_function(of_series(total) / of_series(size))
    return None
