"""`rates --adjust`: league tables of groups whose cases differ.

The truth is each group's rate at the whole table's mix. No kind has normal effects.
"""

from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from calibration.commands.rates import COUNTS, Groups, league, log_uniform
from calibration.scenarios import Scenario

GROUPS = 40
ADJUST = {"adjust": ["risk", "kind"]}


def _cases(rng: Generator, rows=(10, 200), spread=0.4, groups=GROUPS, drawn_to=0.0):
    """The columns, the cases' part of the linked rate, and the groups'.

    With `drawn_to`, groups with higher effects also get riskier cases.
    """
    group = np.arange(groups).repeat(np.ceil(log_uniform(rng, *rows, groups)).astype(int))
    effects = rng.logistic(0, 0.55 * spread, groups)
    mix = rng.normal(0, 0.7, groups) + drawn_to * effects / spread
    risk = rng.normal(mix[group], 1)
    kind = rng.random(len(group)) < expit(mix[group])
    columns = {"group": group, "risk": risk, "kind": np.where(kind, "hard", "easy")}
    return columns, 0.7 * risk + 0.5 * (kind - 0.5), effects


def outcomes(rng, rate=0.15, **cases):
    """The centre of the truths varies about the threshold, as `Groups` asks."""
    columns, linked, effects = _cases(rng, **cases)
    effects += rng.uniform(-0.7, 0.7)
    rates = expit(logit(rate) + linked + effects[:, None])
    own = rates[columns["group"], np.arange(len(linked))]
    columns["died"] = rng.binomial(1, own)
    threshold = expit(logit(rate) + linked).mean()
    return Groups(columns, ADJUST | {"outcome": "died"}, rates.mean(axis=1), threshold)


def dispersed_successes(rng):
    columns, linked, effects = _cases(rng, rows=(4, 30))
    rates, trials = expit(-2 + linked + effects[:, None]), rng.integers(10, 200, len(linked))
    own = rates[columns["group"], np.arange(len(linked))]
    columns |= {
        "trials": trials,
        "successes": rng.binomial(trials, rng.beta(30 * own, 30 - 30 * own)),
    }
    truth, threshold = rates @ trials / trials.sum(), expit(-2 + linked) @ trials / trials.sum()
    return Groups(columns, ADJUST | COUNTS, truth, threshold)


def events(rng, shape=1e9, visits=1):
    """Each user has so many `visits`, and a rate that strays by a gamma of this `shape`."""
    columns, linked, effects = _cases(rng, rows=(5, 100))
    rates = np.exp(linked + effects[columns["group"]]) * rng.gamma(shape, 1 / shape, len(linked))
    user = np.arange(len(linked)).repeat(visits)
    exposure = rng.uniform(0.2, 2, len(user))
    columns = {name: each[user] for name, each in columns.items()} | {"user": user}
    columns |= {"events": rng.poisson(exposure * rates[user]), "exposure": exposure}
    usual = np.average(np.exp(linked[user]), weights=exposure)
    options = ADJUST | {"events": "events", "exposure": "exposure"}
    return Groups(columns, options, usual * np.exp(effects), usual)


def values(rng, visits=1):
    """Noise is skewed, and its SD differs between groups."""
    columns, linked, effects = _cases(rng, rows=(5, 100))
    noise = (rng.gamma(4, 0.5, len(linked)) - 2) * rng.lognormal(0, 0.25, GROUPS)[columns["group"]]
    user = np.arange(len(linked)).repeat(visits)
    value = (linked + effects[columns["group"]] + noise)[user] + rng.normal(0, 0.5, len(user))
    columns = {name: each[user] for name, each in columns.items()} | {"user": user, "value": value}
    return Groups(columns, ADJUST | {"value": "value"}, linked.mean() + effects, linked.mean())


SCENARIOS = [
    Scenario("outcomes", league, outcomes, 100),
    Scenario("rare outcomes", league, partial(outcomes, rate=0.01), 100),
    Scenario("6 groups", league, partial(outcomes, groups=6), 200),
    Scenario("300 groups of few cases", league, partial(outcomes, groups=300, rows=(1, 12)), 40),
    Scenario("groups far apart", league, partial(outcomes, spread=1.5), 100),
    Scenario("riskier cases go to worse groups", league, partial(outcomes, drawn_to=0.6), 100),
    Scenario("dispersed successes", league, dispersed_successes, 100),
    Scenario("events", league, events, 100),
    Scenario("events at rates that stray", league, partial(events, shape=2), 100),
    Scenario("events of users who return", league, partial(events, shape=2, visits=4), 100),
    Scenario("values", league, values, 100),
    Scenario("values of users who return", league, partial(values, visits=4), 100),
]
