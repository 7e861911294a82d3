"""The seasons that a series could have, each as columns of a regression."""

import calendar
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pseudocount.changepoints.timeline import HOUR, WEEK, Timeline, month_starts, months, weekdays
from pseudocount.concurrency import cached_property
from pseudocount.io.dates import DAY
from pseudocount.numerics.arrays import Floats, Indices, Ints

YEAR = 365.2425 * DAY
_LEAST_TURNS = 2.5
"""Of a cycle whose phases are free. Each phase is then seen twice."""
_LEAST_WAVES = 1.75
"""Of a smooth cycle whose length is not known. It has then been seen to come round."""
_LEAST_YEARS = 0.9
"""For the broad shape of the year, which is smooth enough to be told from a change in one turn."""
_EDGE_DAYS = 3
"""Of a month, at either end, that may differ from the rest."""
_MOST_PHASES = 48
PROB_SEASON = 0.3
"""Beforehand, of each one that the calendar suggests."""


@dataclass(frozen=True, eq=False)
class Cycle:
    """Phases that come round, each with a level of its own."""

    name: str
    phases: Indices
    """From 0, for each period, and then for each period ahead."""
    labels: Sequence[str]


@dataclass(frozen=True)
class Season:
    name: str
    columns: Floats
    """By column and period, with the periods ahead. In a batch: by column, series and period."""
    prob: float = PROB_SEASON


@dataclass(frozen=True, eq=False)
class Calendar:
    """What a series' dates suggest. Series that have the same dates share one."""

    timeline: Timeline
    """With the periods ahead, as the rest has too."""
    positions: Floats
    cycles: list[Cycle]
    seasons: list[Season]

    @classmethod
    def of(cls, timeline: Timeline, ahead: int) -> Self:
        count = len(timeline)
        if ahead:
            timeline = timeline.at(np.append(timeline.times, timeline.following(ahead)))
        cycles = cycles_of(timeline, count)
        return cls(timeline, timeline.positions, cycles, list(seasons_of(timeline, count, cycles)))

    @cached_property
    def layout(self) -> Hashable:
        """What must agree for two series to be fitted together."""
        return (
            self.timeline.step if self.timeline.step <= HOUR else None,
            tuple((each.name, len(each.labels)) for each in self.cycles),
            tuple((each.name, len(each.columns), each.prob) for each in self.seasons),
        )


def cycles_of(timeline: Timeline, count: int) -> list[Cycle]:
    """The shortest first. The first `count` periods have data."""
    times, step = timeline.times, timeline.step
    span, found = times[count - 1] - times[0] + step, []

    def add(name: str, length: float, keys: Floats | Ints, label: Callable[[int], str]) -> None:
        kinds, phases = np.unique(keys, return_inverse=True)
        if span >= _LEAST_TURNS * length and 1 < len(kinds) <= min(_MOST_PHASES, count / 2):
            found.append(Cycle(name, phases, [label(int(each)) for each in kinds]))

    if timeline.months_a_step:
        add("yearly", YEAR, months(times) % 12, lambda at: calendar.month_name[at + 1])
    elif timeline.in_seconds:
        if step < DAY:
            width = step if step >= DAY / _MOST_PHASES else HOUR
            add("daily", DAY, times % DAY // width, lambda at: _time_of_day(at * width))
        if step < WEEK / 2:
            names = calendar.day_name if timeline.dated else [f"day {at + 1}" for at in range(7)]
            add("weekly", WEEK, weekdays(times), names.__getitem__)
        if timeline.dated and step < WEEK / 2:
            add("month-end", YEAR / 12, _days_from_edge(times), lambda at: "the month's end")
    else:
        steps = np.rint(timeline.positions)
        for length in 7, 12, 24:
            add(f"{length}-period", length * step, steps % length, lambda at: f"phase {at + 1}")
    return found


def seasons_of(timeline: Timeline, count: int, cycles: Sequence[Cycle]) -> Iterator[Season]:
    times, step = timeline.times, timeline.step
    years = (times[count - 1] - times[0] + step) / YEAR if timeline.in_seconds else 0
    for cycle in cycles:
        yield Season(cycle.name, indicators(cycle.phases))
    names = {cycle.name: cycle for cycle in cycles}
    if {"daily", "weekly"} <= names.keys() and timeline.dated:
        yield Season("weekly", indicators(names["daily"].phases) * (weekdays(times) >= 5))
    if "daily" in names and step < DAY / _MOST_PHASES:
        yield Season("daily", harmonics(times / DAY, range(1, 7)))
    bands = {_LEAST_YEARS: range(1, 3), 1.9: range(3, 7), _LEAST_TURNS: range(7, 13)}
    for least, orders in bands.items():
        if years >= least and YEAR / step > 2.5 * orders[-1]:
            turns = months(times) / 12 if timeline.months_a_step else times / YEAR
            prob = PROB_SEASON if years >= 1.9 else PROB_SEASON / 10
            yield Season("yearly", harmonics(turns, orders), prob)


def strongest_wave(positions: Floats, residuals: Floats, shortest: Floats) -> tuple[Season, Floats]:
    """For each series, a cycle at the peak of its periodogram; and its length, from `shortest` up.

    Its prior is shared among all the lengths. If it has not come round, its columns are 0.
    """
    count = residuals.shape[1]
    places, size = np.rint(positions[:, :count]).astype(np.intp), 1 << (16 * count).bit_length()
    span = places[:, -1:] + 1
    is_possible = (np.maximum(24, 2 * shortest) <= span) & (span <= 10 * count)
    cells = places % size + size * np.arange(len(places))[:, None]
    spaced = np.bincount(cells.ravel(), residuals.ravel(), size * len(places)).reshape(-1, size)
    frequencies = np.fft.rfftfreq(size)[1:]
    power = np.abs(np.fft.rfft(spaced)[:, 1:]) * (frequencies < 1 / shortest)
    frequency = frequencies[power.argmax(axis=1), None]
    is_possible &= frequency >= _LEAST_WAVES / span
    orders = np.repeat([1, 2, 3], 2)[:, None, None]
    waves = harmonics(frequency * positions, (1, 2, 3)) * (is_possible & (orders * frequency < 0.5))
    # The wave's derivative in its frequency takes up the error in that.
    drift = waves[:2] * (positions / span - 0.5)
    return Season("wave", np.vstack([waves, drift]), PROB_SEASON / count), 1 / frequency[:, 0]


def strongest_changes(residuals: Floats, size: int) -> list[Season]:
    """For each series, the step and the bend that explain most of what a line leaves.

    They are no seasons, but compete with them, so that a slow one does not stand in for a change.
    With a share u of the periods before it and v after, what a line leaves of a step has the
    variance u v (1 − 3 u v), and of a bend (u v)³ / 3. The columns have `size` periods.
    """
    count = residuals.shape[1]
    both = np.arange(1, count) * np.arange(count - 1, 0, -1) / count**2
    along = np.cumsum(residuals, axis=1)[:, :-1]
    explained = along**2 / (both * (1 - 3 * both)), np.cumsum(along, axis=1) ** 2 / both**3
    step, bend = (np.arange(size) - each.argmax(axis=1)[:, None] for each in explained)
    columns = step.clip(0, 1), (bend - 1).clip(0) / count
    return [Season("change", 1.0 * each[None], PROB_SEASON / count) for each in columns]


def indicators(phases: Indices) -> Floats:
    return np.asarray(np.equal.outer(np.arange(phases.max() + 1), phases), np.float64)


def harmonics(turns: Floats, orders: Sequence[int]) -> Floats:
    return np.array([wave(2 * np.pi * k * turns) for k in orders for wave in (np.sin, np.cos)])


def _time_of_day(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours:02}:{minutes:02}"


def _days_from_edge(times: Floats) -> Floats:
    """1, 2 and 3 for a month's first days, −1, −2 and −3 for its last, and 0 for the others."""
    month = months(times)
    since, until = (
        (times - month_starts(month)) // DAY + 1,
        (times - month_starts(month + 1)) // DAY,
    )
    return np.where(since <= _EDGE_DAYS, since, np.where(until >= -_EDGE_DAYS, until, 0))
