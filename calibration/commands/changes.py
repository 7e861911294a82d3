"""`changes`: false alarms, changes found, and the intervals of dates, levels and forecasts.

A kind of data is a function of `rng`, the number of days, and a step. From a third of the way on,
the level is `step` standard deviations of one day's noise higher.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator

import pseudocount as pc
from calibration.claims import Claim, Tally, at_least, at_most
from calibration.scenarios import Scenario

LENGTHS = 30, 90, 365
STEP = 3
ROUGH_LENGTHS = 100, 200, 365
CLEAR_STEP = 8
"""A random walk takes steps of 4 by itself, once in 40 series of 365 days."""
AHEAD = 7


@dataclass(frozen=True)
class Series:
    """Columns, to which the dates are added; keywords; and each day's true level, if it has one."""

    columns: dict[str, np.ndarray]
    options: dict[str, Any]
    level: np.ndarray | None

    @property
    def dates(self) -> np.ndarray:
        return (np.datetime64("2025-01-01") + np.arange(len(self.columns["k"]))).astype(str)

    def changes(self, days: int | None = None, **more: Any) -> pc.ChangesAnswer:
        """On the first so many days."""
        rows = pa.table({"day": self.dates, **self.columns})[:days]
        return pc.changes(rows, over="day", details=True, **self.options | more)


def after_step(days: int) -> np.ndarray:
    return np.arange(days) >= days // 3


def autoregressive(rng: Generator, days: int, correlation: float) -> np.ndarray:
    """AR(1) noise of variance 1."""
    noise = rng.normal(size=days)
    for day in range(1, days):
        noise[day] = correlation * noise[day - 1] + np.sqrt(1 - correlation**2) * noise[day]
    return noise


# Kinds of data


def conversions(
    rng, days, step, spread=0.005, correlation=0.0, growth=1, weekly=False, outlier=False
):
    """A rate of 5%, which strays by `spread`, in 2,000 trials a day that grow `growth` times."""
    trials = rng.poisson(2000 * np.geomspace(growth**-0.5, growth**0.5, days))
    sd = np.sqrt(spread**2 + 0.05 * 0.95 / trials[days // 3])
    level = 0.05 + step * sd * after_step(days)
    rate = level + spread * autoregressive(rng, days, correlation)
    if weekly:
        quiet = np.arange(days) % 7 < 2
        pattern, trials = np.where(quiet, 0.6, 1), trials // (1 + quiet)
        rate, level = rate * pattern, level * np.average(pattern, weights=trials)
    if outlier:
        rate[rng.integers(days)] *= rng.choice([0, 1.6, 2, 5])
    columns = {"k": rng.binomial(trials, rate.clip(0, 1)), "n": trials}
    return Series(columns, {"successes": "k", "trials": "n", "per_period": True}, level)


def rare_events(rng, days, step):
    level = 0.7 + step * after_step(days)
    return Series({"k": rng.poisson(level)}, {"events": "k"}, level)


def heavy_tails(rng, days, step):
    level = 100 + step * np.sqrt(5 / 3) * after_step(days)
    return Series({"k": level + rng.standard_t(5, days)}, {"value": "k"}, level)


def skewed_values(rng, days, step, sigma=0.7):
    level = 100 * (1 + step * np.sqrt(np.expm1(sigma**2)) * after_step(days))
    values = level * rng.lognormal(-(sigma**2) / 2, sigma, days)
    return Series({"k": values}, {"value": "k"}, level)


def normal_values(rng, days, step, correlation=0.0, rise=0, season=0):
    """The noise has an SD of 1. The level climbs by `rise` in all, and swings by `season`."""
    time = np.arange(days) / days
    level = 100 + step * after_step(days) + rise * time + season * np.sin(4 * np.pi * time)
    return Series({"k": level + autoregressive(rng, days, correlation)}, {"value": "k"}, level)


def random_walk(rng, days, step):
    values = 100 + rng.normal(size=days).cumsum() + step * after_step(days)
    return Series({"k": values}, {"value": "k"}, None)


def growing_weekly_counts(rng, days, step):
    """Counts triple over the series, and are lower on two days a week."""
    mean = np.geomspace(200, 600, days) * np.where(np.arange(days) % 7 < 2, 0.6, 1)
    counts = rng.poisson(mean + step * np.sqrt(mean) * after_step(days))
    return Series({"k": counts}, {"events": "k"}, None)


def bent(rng, days, step):
    """From a third of the way on, the level climbs, by `step` standard deviations each 20 days."""
    level = 100 + step * np.maximum(np.arange(days) - days // 3, 0) / 20
    return Series({"k": level + rng.normal(size=days)}, {"value": "k"}, level)


def spreading(rng, days, step):
    """From a third of the way on, the noise is `step` times as large."""
    noise = rng.normal(size=days) * np.where(after_step(days), step or 1, 1)
    return Series({"k": 100 + noise}, {"value": "k"}, np.full(days, 100.0))


def wandering_counts(rng, days, step):
    """The true rate wanders, and Poisson noise is added to that."""
    level = 200 * np.exp(0.1 * autoregressive(rng, days, 0.9)) + 25 * step * after_step(days)
    return Series({"k": rng.poisson(level)}, {"events": "k"}, None)


# Claims, and the checks that observe them

FALSE_ALARM = at_most("A steady series has a change")
LATEST_FLAGGED = at_most("A steady series' latest day is unusual")
FORECAST_COVERED = Claim("A forecast covers, 1 to 7 days ahead", below=0.05, above=0.03)
FOUND_ALONE = at_least("A clear change is found, and alone")
DATED = at_least("A step is dated within two days")
# Dates are whole periods, so the interval of a clear step holds more than it states.
DATE_COVERED = at_least("The nearest change's dates cover", within=0.05)
VAGUE_DATE_COVERED = Claim("A faint step's dates cover", below=0.05, above=0.03)
BAND_COVERED = Claim("The band covers the level", below=0.05, above=0.04)
ANY_OF_MANY = at_most("One of many steady series has a change or is unusual")


def steady(data, rng: Generator, lengths=LENGTHS) -> Iterator[Tally]:
    days = rng.choice(lengths)
    series = data(rng, days + AHEAD, step=0)
    found = series.changes(days, ahead=AHEAD)
    yield FALSE_ALARM.observe(stated=0.05, happened=len(found.table) > 0)
    yield LATEST_FLAGGED.observe(stated=0.02, happened=found.latest["unusual"])
    later = series.columns["k"][days:] / series.columns.get("n", np.ones(days + AHEAD))[days:]
    lower, upper = (found.forecast[end].to_numpy() for end in ("lower", "upper"))
    yield FORECAST_COVERED.observe(stated=0.95, happened=(lower <= later) & (later <= upper))


def distances(series: Series, found: pc.ChangesAnswer) -> np.ndarray:
    """From the true date: a row each for the changes' dates, their earliest and their latest."""
    dates = [found.table[name].to_pylist() for name in ("period", "earliest", "latest")]
    truth = np.datetime64(series.dates[len(series.dates) // 3])
    return (np.array(dates, "datetime64[D]") - truth).astype(int)


def covers(apart: np.ndarray) -> np.ndarray:
    nearest = np.argsort(np.abs(apart[0]))[:1]
    return (apart[1, nearest] <= 0) & (apart[2, nearest] >= 0)


def steady_and_stepped(data, rng: Generator) -> Iterator[Tally]:
    yield from steady(data, rng)
    series = data(rng, rng.choice(LENGTHS), step=STEP)
    found = series.changes()
    apart = distances(series, found)
    yield DATED.observe(stated=0.95, happened=np.any(np.abs(apart[0]) <= 2))
    yield DATE_COVERED.observe(stated=0.95, happened=covers(apart))
    lower, upper = (found.periods[end].to_numpy() for end in ("lower", "upper"))
    covered = (lower <= series.level) & (series.level <= upper)
    yield BAND_COVERED.observe(stated=0.95, happened=covered)


def rough_and_changed(data, rng: Generator, step: float = CLEAR_STEP) -> Iterator[Tally]:
    """Series that wander or trend, and so need more days and a larger step."""
    yield from steady(data, rng, ROUGH_LENGTHS)
    series = data(rng, days := rng.choice(ROUGH_LENGTHS), step=step)
    apart = distances(series, series.changes())
    alone = apart.shape[1] == 1 and abs(apart[0, 0]) <= days // 10
    yield FOUND_ALONE.observe(stated=0.85, happened=alone)
    yield DATE_COVERED.observe(stated=0.95, happened=covers(apart))


def few_periods(data, rng: Generator) -> Iterator[Tally]:
    days = rng.integers(9, 12)
    found = data(rng, days, step=0).changes()
    yield FALSE_ALARM.observe(stated=0.05, happened=len(found.table) > 0)
    series = data(rng, days, step=CLEAR_STEP)
    apart = distances(series, series.changes())
    yield FOUND_ALONE.observe(stated=0.9, happened=apart[0].tolist() == [0])


def faint_step(data, rng: Generator) -> Iterator[Tally]:
    series = data(rng, 200, step=1.25)
    covered = covers(distances(series, series.changes()))
    yield VAGUE_DATE_COVERED.observe(stated=0.95, happened=covered)


def watched_together(data, rng: Generator, count: int = 100, days: int = 90) -> Iterator[Tally]:
    drawn = [data(rng, days, step=0) for _ in range(count)]
    columns = {
        name: np.concatenate([each.columns[name] for each in drawn]) for name in drawn[0].columns
    }
    keys = {"day": np.tile(drawn[0].dates, count), "series": np.arange(count).repeat(days)}
    rows = pa.table(keys | columns)
    found = pc.changes(rows, over="day", by="series", details=True, **drawn[0].options)
    alarmed = {*found.table["group"].cast(pa.string()).to_pylist(), *found.unusual}
    yield ANY_OF_MANY.observe(stated=0.002, happened=np.arange(count) < len(alarmed))


tripled = partial(rough_and_changed, step=3)

SCENARIOS = [
    Scenario("Plain rates", steady_and_stepped, partial(conversions, spread=0), 200),
    Scenario("Dispersed rates", steady_and_stepped, conversions, 200),
    Scenario("Weekly pattern", steady_and_stepped, partial(conversions, weekly=True), 200),
    Scenario("One outlier", steady_and_stepped, partial(conversions, outlier=True), 200),
    Scenario("Uneven periods", steady_and_stepped, partial(conversions, growth=25), 200),
    Scenario("Rare events", steady_and_stepped, rare_events, 200),
    Scenario("Heavy tails", steady_and_stepped, heavy_tails, 200),
    Scenario("Skewed values", steady, skewed_values, 200),
    Scenario("Correlation of 0.5", rough_and_changed, partial(normal_values, correlation=0.5), 150),
    Scenario("Correlation of 0.9", rough_and_changed, partial(normal_values, correlation=0.9), 150),
    Scenario("Counts of a wandering rate", rough_and_changed, wandering_counts, 150),
    Scenario("Random walk", rough_and_changed, random_walk, 150),
    Scenario("Trend", rough_and_changed, partial(normal_values, rise=10), 150),
    Scenario(
        "Smooth season on a trend",
        rough_and_changed,
        partial(normal_values, rise=10, season=3),
        150,
    ),
    Scenario("Growing weekly counts", rough_and_changed, growing_weekly_counts, 150),
    Scenario("A bend", tripled, bent, 150),
    Scenario("A tripled spread", tripled, spreading, 150),
    Scenario("A few periods", few_periods, normal_values, 200),
    Scenario("A faint step", faint_step, normal_values, 300),
    Scenario("Many series, dispersed", watched_together, conversions, 10),
    Scenario(
        "Many series, correlated", watched_together, partial(normal_values, correlation=0.7), 10
    ),
]
