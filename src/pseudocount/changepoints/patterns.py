"""Changes in the shape of a cycle, as when a shop stops opening on Sundays.

They have a partition of their own. Within a segment of it, each phase departs from the series'
level by an amount of its own, which has a normal prior. A day may also keep its shape and come an
hour early or late, as it does in UTC when the clocks change. That shows in a single turn.
"""

from collections.abc import Sequence

import numpy as np

from pseudocount.changepoints.medians import median
from pseudocount.changepoints.partitions import CutSearch, Segmentation
from pseudocount.changepoints.seasons import Cycle, Season, indicators
from pseudocount.changepoints.segments import Standardised, picked
from pseudocount.changepoints.timeline import HOUR, Timeline
from pseudocount.numerics.arrays import Floats, Indices

EXPECTED_CHANGES = 0.05
"""Of pattern, in a series. They are rarer than those of level."""
LEAST_TURNS = 3
"""In a segment. Fewer would be outliers."""
DEPARTURE_VARIANCE = 10.0**2
"""Of a phase from the pattern of the whole series, in units of the noise's variance."""


def segmentations(
    series: Standardised, phases: Indices, length: int, shifts: Sequence[Floats], mass: float
) -> list[Segmentation]:
    """For a cycle of this `length`. Evenly, a segment's phases do not differ; or they differ
    freely; or by a multiple, Normal(0, 1), of one of the `shifts`, which a clock change would make.

    Each period is weighed by the noise near it, so a change of spread or of level earns nothing.
    """
    count, free = series.count, LEAST_TURNS * length
    if count < 2 * free:
        return [Segmentation.none(count)] * len(phases)
    departures = series.values - _moving_average(series.values, length)
    # The noise shows in how a phase differs from one turn to the next.
    order = np.argsort(phases, kind="stable")
    is_last = np.diff(np.sort(phases), append=-1) != 0
    steps = np.where(is_last, np.nan, np.diff(picked(departures, order), append=0))
    squares = series.weights * picked(steps, np.argsort(order)) ** 2 / 2
    squares = np.where(np.isnan(squares), np.nanmean(squares, axis=1, keepdims=True), squares)
    variances = np.maximum(_moving_average(squares, 2 * free), series.least_variance)
    usual = median(variances)
    columns = np.vstack([indicators(phases), *(each[None] for each in shifts)])
    weighted = columns * (series.weights / np.maximum(variances, usual))
    running = np.zeros((2, *weighted.shape[:-1], count + 1))
    np.cumsum([weighted * departures, weighted * columns], axis=-1, out=running[..., 1:])

    def evidence(rows: Indices, places: Indices, starts: Indices, stops: Indices) -> Floats:
        own = picked(running, places, rows)
        both = np.take(own, stops, axis=-1) - np.take(own, starts, axis=-1)
        (sums, weights), (along, squares) = np.split(both, [len(columns) - len(shifts)], axis=1)
        prior_precision = 1 / (DEPARTURE_VARIANCE * usual[rows])
        mean, precisions = sums.sum(axis=0) / weights.sum(axis=0), weights + prior_precision
        explained = np.sum((sums - mean * weights) ** 2 / precisions, axis=0)
        log_occam = np.log(prior_precision / precisions).sum(axis=0) * (1 - 1 / length)
        is_long = places[:, stops] - places[:, starts] >= free
        differing = np.logaddexp(0, np.where(is_long, (explained + log_occam) / 2, -np.inf))
        shifted = (along**2 / (1 + squares) - np.log1p(squares)) / 2
        return np.asarray(
            np.logaddexp.reduce([differing, *shifted])[None] - np.log(2 + len(shifts))
        )

    shortest = length if shifts else free
    search = CutSearch(evidence, np.zeros(1), count, shortest, EXPECTED_CHANGES)
    return search.segmentations(np.zeros((len(phases), 0), np.intp), mass)


def clock_shifts(seasonal: Floats, timeline: Timeline) -> list[Floats]:
    """What the seasons would gain by coming an hour early, or an hour late."""
    if not timeline.dated or timeline.step > HOUR:
        return []
    steps = round(HOUR / timeline.step)
    return [np.roll(seasonal, each, axis=1) - seasonal for each in (-steps, steps)]


def later_seasons(changed: Sequence[tuple[Cycle | None, Segmentation]], size: int) -> list[Season]:
    """For each series' first change of pattern, its second, and so on: what is added to each phase
    from then on, in `size` periods. That has no effect on the average."""
    found = [
        (row, number, cycle, cut.place)
        for row, (cycle, segmentation) in enumerate(changed)
        for number, cut in enumerate(segmentation.cuts)
        if cycle
    ]
    if not found:
        return []
    most = max(number for _, number, _, _ in found) + 1
    widest = max(len(cycle.labels) for _, _, cycle, _ in found)
    columns = np.zeros((most, widest, len(changed), size))
    for row, number, cycle, start in found:
        phases = indicators(cycle.phases)
        columns[number, : len(phases), row, start:] = phases[:, start:] - 1 / len(phases)
    return [Season("later", each, prob=0.999) for each in columns]


def _moving_average(values: Floats, width: int) -> Floats:
    padded = np.pad(values, ((0, 0), (width // 2 + 1, (width - 1) // 2)), "reflect")
    running = np.cumsum(padded, axis=1)
    return (running[:, width:] - running[:, :-width]) / width
