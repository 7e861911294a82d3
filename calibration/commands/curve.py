"""`curve`: intervals, predictions, and columns or bends that do not belong."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import expit, logit

import pseudocount as pc
from calibration.claims import Tally, at_least, at_most
from calibration.commands.rates import COUNTS, log_uniform
from calibration.scenarios import Scenario

_SLOPE = 2


@dataclass(frozen=True)
class Rows:
    """Columns, of which the slopes of `number` and `kind` are known; and each row's true rate."""

    columns: dict[str, Any]
    options: dict[str, Any]
    slopes: np.ndarray
    rates: np.ndarray


def _drivers(rng: Generator, rows: int) -> tuple[dict[str, Any], np.ndarray, np.ndarray]:
    """`useless` goes with `number`, and adds nothing to it."""
    number, kind = rng.logistic(0, 0.55, rows), 1 * (rng.permutation(rows) < 0.3 * rows)
    useless, slopes = 0.6 * number + rng.normal(0, 0.8, rows), rng.normal(0, 0.5, 2)
    return {"number": number, "kind": kind, "useless": useless}, slopes, slopes @ [number, kind]


def outcomes(rng, rows=400, rate=0.3):
    columns, slopes, linked = _drivers(rng, rows)
    rates = expit(logit(rate) + linked)
    return Rows(columns | {"won": rng.binomial(1, rates)}, {"outcome": "won"}, slopes, rates)


def dispersed_successes(rng, rows=100):
    """Each row's rate strays from the line, and rows have from 5 to 500 trials."""
    columns, slopes, linked = _drivers(rng, rows)
    rates, trials = expit(linked - 1.5), np.ceil(log_uniform(rng, 5, 500, rows)).astype(int)
    successes = rng.binomial(trials, rng.beta(25 * rates, 25 * (1 - rates)))
    return Rows(columns | {"successes": successes, "trials": trials}, COUNTS, slopes, rates)


def events(rng, rows=200, rate=3.0, shape=1e9, burst=1):
    """Rates stray by a gamma of this `shape`, and events come `burst` at a time on average."""
    columns, slopes, linked = _drivers(rng, rows)
    rates, exposure = rate * np.exp(linked), log_uniform(rng, 0.2, 5, rows)
    bursts = rng.poisson(exposure * rates * rng.gamma(shape, 1 / shape, rows) / burst)
    columns |= {"events": bursts + rng.poisson(bursts * (burst - 1)), "exposure": exposure}
    return Rows(columns, {"events": "events", "exposure": "exposure"}, slopes, rates)


COVERED = at_least("A slope's interval covers", within=0.03)
RATE_COVERED = at_least("A predicted rate's interval covers", within=0.05)
FOOLED = at_most("A useless column has a probability over 0.9")


def columns(data, rng: Generator) -> Iterator[Tally]:
    rows = data(rng)
    x = ["number", "kind", "useless"]
    found = pc.curve(rows.columns, x=x, details=True, **rows.options)
    lower, upper, chances = (np.array(found.terms[f]) for f in ("lower", "upper", "probability"))
    truth = np.r_[rows.slopes, 0]
    yield COVERED.observe(stated=0.95, happened=(lower <= truth) & (truth <= upper))
    yield FOOLED.observe(stated=0.05, happened=chances[-1] > 0.9)
    new, rates = found.predict({name: rows.columns[name][:10] for name in x}), rows.rates[:10]
    yield RATE_COVERED.observe(
        stated=0.95, happened=(new["lower"] <= rates) & (rates <= new["upper"])
    )


def _lasting(rng: Generator, points: int, correlation: float) -> np.ndarray:
    """Heavy-tailed noise that lasts, under noise that does not."""
    shocks = rng.standard_t(4, points + 200) * np.sqrt((1 - correlation**2) / 2)
    return lfilter([1], [1, -correlation], shocks)[200:] + rng.normal(0, 0.3, points)


def wandering_values(rng, points=100, correlation=0.7):
    x = np.linspace(0, 1, points)
    return {"x": x, "y": _SLOPE * x + 0.1 * _lasting(rng, points, correlation)}, {"y": "y"}


def wandering_successes(rng, points=365, correlation=0.8):
    x, trials = np.linspace(0, 1, points), rng.integers(500, 2000, points)
    rates = expit(_SLOPE * x - 2 + 0.2 * _lasting(rng, points, correlation))
    return {"x": x, "successes": rng.binomial(trials, rates), "trials": trials}, COUNTS


POINT_COVERED = at_least("A new point's interval covers", within=0.03)
BENT = at_most("A line is taken for a curve, with a probability over 0.95")


def line(data, rng: Generator) -> Iterator[Tally]:
    rows, options = data(rng)
    is_new = rng.random(len(rows["x"])) < 0.1
    found = pc.curve({n: each[~is_new] for n, each in rows.items()}, x="x", details=True, **options)
    if "y" in rows and is_new.any():
        band, y = found.predict({"x": rows["x"][is_new]}), rows["y"][is_new]
        yield POINT_COVERED.observe(
            stated=0.95, happened=(band["lower"] <= y) & (y <= band["upper"])
        )
    yield BENT.observe(stated=0.05, happened=sum(found.degrees["probability"][2:]) > 0.95)
    if found.best["degree"] == 1:
        lower, upper = (found.best[end][1] for end in ("lower", "upper"))
        yield COVERED.observe(stated=0.95, happened=lower <= _SLOPE <= upper)


SCENARIOS = [
    Scenario("values that wander", line, wandering_values, 400),
    Scenario(
        "values that wander far", line, partial(wandering_values, points=365, correlation=0.95), 400
    ),
    Scenario("successes that wander", line, wandering_successes, 400),
    Scenario("outcomes", columns, outcomes, 400),
    Scenario("rare outcomes", columns, partial(outcomes, rows=2000, rate=0.004), 400),
    Scenario("dispersed successes", columns, dispersed_successes, 400),
    Scenario("12 dispersed rows", columns, partial(dispersed_successes, rows=12), 400),
    Scenario("events", columns, events, 400),
    Scenario("events at rates that stray", columns, partial(events, shape=2), 400),
    Scenario("events in bursts", columns, partial(events, burst=4), 400),
]
