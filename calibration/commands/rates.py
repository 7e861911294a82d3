"""`rates`: intervals, `prob_above`, ranks and `prob_top_k`.

A kind of data is a function of `rng`. No kind draws its true rates from the family of the prior.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from scipy.special import expit, logit, softmax
from scipy.stats import rankdata

import pseudocount as pc
from calibration.claims import Tally, at_least, at_most, equal_to
from calibration.scenarios import Scenario

GROUPS = 50
COUNTS = {"successes": "successes", "trials": "trials"}


@dataclass(frozen=True)
class Groups:
    """Columns, of which `group` numbers the groups from 0; keywords; and each group's truth.

    `threshold` is for `above=`, and is fixed before the truth is drawn. With little data, the
    centre of the truths must vary about it too. Were it always their median, an error in the
    learned centre would always overstate one side, though no method could know that.
    """

    columns: dict[str, Any]
    options: dict[str, Any]
    truth: np.ndarray
    threshold: float
    next_row: Callable[[int], np.ndarray] | None = None
    """Draws each group's count in so many further trials."""

    def rates(self, **more: Any) -> dict[str, np.ndarray]:
        rows = pa.table(self.columns)
        found = pc.rates(rows, by="group", sort="input", **self.options | more)
        return {name: found[name].to_numpy() for name in found.column_names}


def log_uniform(rng: Generator, low: float, high: float, size: int) -> np.ndarray:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def group_of_each_row(rng: Generator, groups: int = GROUPS) -> np.ndarray:
    """A group has 3 to 60 rows."""
    return np.arange(groups).repeat(rng.integers(3, 61, groups))


# Kinds of data


def successes(rng, rate=0.1, trials=(50, 500), groups=GROUPS, spread=0.5):
    truth = expit(rng.normal(logit(rate), spread, groups))
    tried = np.ceil(log_uniform(rng, *trials, groups)).astype(int)
    columns = {"group": np.arange(groups), "successes": rng.binomial(tried, truth), "trials": tried}
    return Groups(columns, COUNTS, truth, rate, lambda size: rng.binomial(size, truth))


def few_groups(rng, rate):
    """There are 3 to 10, which expect from 0.3 to 100 successes."""
    trials = 0.3 / rate, 100 / rate
    return successes(rng, rate, trials, groups=rng.integers(3, 11), spread=rng.uniform(0.1, 1))


def dispersed_days(rng, days=14, unevenness=1):
    """Each day's rate strays from its group's by about a third.

    The largest groups' days have `unevenness` times the trials of the smallest's.
    """
    truth = expit(rng.normal(logit(0.1), 0.3, GROUPS))
    group = np.arange(GROUPS).repeat(days)
    sizes = log_uniform(rng, unevenness**-0.5, unevenness**0.5, GROUPS)
    trials = np.ceil(rng.integers(100, 400, len(group)) * sizes[group]).astype(int)

    def drawn(size, rate=truth):
        return rng.binomial(size, rng.beta(80 * rate, 80 * (1 - rate)))

    columns = {"group": group, "successes": drawn(trials, truth[group]), "trials": trials}
    return Groups(columns, COUNTS, truth, 0.1, drawn)


def events(rng, rate=2.0):
    truth = rate * rng.lognormal(0, 0.5, GROUPS)
    exposure = log_uniform(rng, 1, 50, GROUPS)
    counts = rng.poisson(truth * exposure)
    columns = {"group": np.arange(GROUPS), "events": counts, "exposure": exposure}
    return Groups(columns, {"events": "events", "exposure": "exposure"}, truth, rate)


def clustered_events(rng):
    """A row is a user, and users of one group have very different rates."""
    truth, group = 2 * rng.lognormal(0, 0.5, GROUPS), group_of_each_row(rng)
    counts = rng.poisson(truth[group] * rng.gamma(1, 1, len(group)))
    return Groups({"group": group, "events": counts}, {"events": "events"}, truth, 2)


def normal_values(rng, groups=GROUPS, noisiest=1):
    """The first group's noise is `noisiest` times the others'."""
    truth, group = rng.logistic(50, 2, groups), group_of_each_row(rng, groups)
    values = rng.normal(truth[group], 10 * np.where(group == 0, noisiest, 1))
    return Groups({"group": group, "value": values}, {"value": "value"}, truth, 50)


def skewed_values(rng, sigma=1.2, nonzero=1.0):
    truth, group = 30 * rng.lognormal(0, 0.5, GROUPS), group_of_each_row(rng)
    noise = rng.lognormal(-(sigma**2) / 2, sigma, len(group))
    values = truth[group] * noise * (rng.random(len(group)) < nonzero) / nonzero
    return Groups({"group": group, "value": values}, {"value": "value"}, truth, 30)


def buyers(rng):
    """About one user in five buys. Groups differ in how many do, and not in what they spend."""
    share, group = rng.beta(3, 12, GROUPS), group_of_each_row(rng)
    values = (rng.random(len(group)) < share[group]) * rng.lognormal(-0.32, 0.8, len(group))
    return Groups({"group": group, "value": values}, {"value": "value"}, share, 0.2)


def items_in_categories(rng, items=100):
    kind = rng.integers(8, size=items)
    truth = expit(rng.logistic(logit(0.05), 0.6, 8)[kind] + rng.normal(0, 0.25, items))
    tried = np.ceil(log_uniform(rng, 3, 500, items)).astype(int)
    columns = {"successes": rng.binomial(tried, truth), "trials": tried, "kind": kind}
    return Groups({"group": np.arange(items), **columns}, COUNTS | {"within": "kind"}, truth, 0.05)


def values_in_categories(rng):
    kind, group = rng.integers(6, size=GROUPS), group_of_each_row(rng)
    truth = rng.logistic(50, 4, 6)[kind] + rng.logistic(0, 1, GROUPS)
    columns = {"group": group, "kind": kind[group], "value": rng.normal(truth[group], 10)}
    return Groups(columns, {"value": "value", "within": "kind"}, truth, 50)


def studies(rng, count=10):
    truth, errors = rng.logistic(0.2, 0.1, count), log_uniform(rng, 0.05, 0.4, count)
    columns = {"group": np.arange(count), "effect": rng.normal(truth, errors), "se": errors}
    return Groups(columns, {"mean": "effect", "se": "se"}, truth, 0.2)


def stars(rng):
    """Ratings from 1 to 5, most of them high."""
    liking, group = rng.beta(9, 3, GROUPS), group_of_each_row(rng)
    ratings = 1 + rng.binomial(4, rng.beta(3 * liking[group], 3 * (1 - liking[group])))
    return Groups({"group": group, "value": ratings}, {"value": "value"}, 1 + 4 * liking, 4)


def categories(rng, shares=(0.4, 0.3, 0.2, 0.1), threshold=0.25):
    """The truth has a row for each group, and a column for each category."""
    truth = softmax(rng.normal(np.log(shares), 0.5, (GROUPS, len(shares))), axis=1)
    counts = rng.multinomial(np.ceil(log_uniform(rng, 10, 300, GROUPS)).astype(int), truth)
    group, category = np.indices(truth.shape).reshape(2, -1)
    columns = {"group": group, "category": category, "count": counts.ravel()}
    return Groups(columns, {"category": "category", "count": "count"}, truth, threshold)


def off_centre(rng, data, threshold):
    """The centre of the truths is from half to twice the threshold."""
    rate = log_uniform(rng, threshold / 2, threshold * 2, 1)[0]
    return replace(data(rng, rate=rate), threshold=threshold)


# Claims, and the checks that observe them

COVERED = equal_to("The interval covers", within=0.03)
TOO_LOW = at_most("The interval is too low", within=0.02)
TOP_COVERED = at_least("It covers, in the top fifth", within=0.1)
LIKELY_ABOVE = equal_to("Above, where `prob_above` ≥ ½", within=0.05)
UNLIKELY_ABOVE = equal_to("Above, where `prob_above` < ½", within=0.05)
RANK_COVERED = at_least("The rank's interval covers", within=0.03)
FORECAST_COVERED = at_least("The forecast covers", within=0.03)
NEW_COVERED = at_least("A new group is as expected", within=0.03)
SPREAD_COVERED = at_least("The spread's interval covers", within=0.05)
IN_TOP = equal_to("In the top k, of the k likeliest", within=0.05)


def _estimates(found: dict[str, np.ndarray], truth: np.ndarray, above: float) -> Iterator[Tally]:
    covered = (found["lower"] <= truth) & (truth <= found["upper"])
    top_fifth = np.argsort(-found["mean"])[: max(1, len(truth) // 5)]
    yield COVERED.observe(stated=0.95, happened=covered)
    yield TOO_LOW.observe(stated=0.025, happened=found["upper"] < truth)
    yield TOP_COVERED.observe(stated=0.95, happened=covered[top_fifth])
    # Taken together, too much confidence on one side would cancel that on the other.
    likely = found["prob_above"] >= 0.5
    for claim, among in (LIKELY_ABOVE, likely), (UNLIKELY_ABOVE, ~likely):
        yield claim.observe(stated=found["prob_above"][among], happened=truth[among] > above)


def league(data, rng: Generator) -> Iterator[Tally]:
    groups = data(rng)
    k = max(1, len(groups.truth) // 5)
    found = groups.rates(above=groups.threshold, top_k=k)
    truth = groups.truth[found["group"]]
    yield from _estimates(found, truth, groups.threshold)
    rank = rankdata(-truth)
    covered = (found["rank_lower"] <= rank) & (rank <= found["rank_upper"])
    yield RANK_COVERED.observe(stated=0.95, happened=covered)
    likeliest = np.argsort(-found["prob_top_k"])[:k]
    yield IN_TOP.observe(stated=found["prob_top_k"][likeliest], happened=rank[likeliest] <= k)


def shares(data, rng: Generator) -> Iterator[Tally]:
    groups = data(rng)
    found = groups.rates(above=groups.threshold)
    truth = groups.truth[found["group"], found["category"]]
    yield from _estimates(found, truth, groups.threshold)


def forecasts(data, rng: Generator, ahead: int = 300) -> Iterator[Tally]:
    """Of one more row, which varies as the others do."""
    groups = data(rng)
    found = groups.rates(ahead=ahead)
    counts = groups.next_row(ahead)[found["group"]]
    covered = (found["forecast_lower"] <= counts) & (counts <= found["forecast_upper"])
    yield FORECAST_COVERED.observe(stated=0.95, happened=covered)


def population(data, rng: Generator) -> Iterator[Tally]:
    """Other groups of the same kind of data stand for new ones."""
    groups, others = data(rng), np.concatenate([data(rng).truth for _ in range(40)])
    found = pc.rates(pa.table(groups.columns), by="group", details=True, **groups.options)
    new, spread = found.new_group, found.spread
    yield NEW_COVERED.observe(
        stated=0.95, happened=(new["lower"] <= others) & (others <= new["upper"])
    )
    yield SPREAD_COVERED.observe(
        stated=0.95, happened=spread["lower"] <= others.std() <= spread["upper"]
    )


SCENARIOS = [
    Scenario("Plain rates", league, successes, 30),
    Scenario("Rare successes", league, partial(successes, rate=0.001, trials=(300, 5000)), 30),
    Scenario("Uneven trials", league, partial(successes, trials=(1, 100_000)), 30),
    Scenario("Dispersed days", league, dispersed_days, 30),
    Scenario(
        "Dispersed days, uneven groups", league, partial(dispersed_days, days=4, unevenness=100), 30
    ),
    Scenario(
        "Few groups, rate 0.01%", league, partial(off_centre, data=few_groups, threshold=1e-4), 100
    ),
    Scenario(
        "Few groups, rate 30%", league, partial(off_centre, data=few_groups, threshold=0.3), 100
    ),
    Scenario("Plain events", league, events, 30),
    Scenario("Rare events", league, partial(off_centre, data=events, threshold=0.05), 30),
    Scenario("Events clustered in users", league, clustered_events, 30),
    Scenario("Plain values", league, normal_values, 30),
    Scenario("Few groups of values", league, partial(normal_values, groups=5), 100),
    Scenario("One noisy group", league, partial(normal_values, noisiest=20), 30),
    Scenario("Star ratings", league, stars, 30),
    Scenario("Skewed values", league, skewed_values, 30),
    Scenario("Mostly zero", league, partial(skewed_values, sigma=0.8, nonzero=0.2), 30),
    Scenario("Mostly zero, as buyers differ", league, buyers, 30),
    Scenario("Items in categories", league, items_in_categories, 20),
    Scenario("Values in categories", league, values_in_categories, 10),
    Scenario("Studies", league, studies, 100),
    Scenario("Forecasts of plain rates", forecasts, successes, 30),
    Scenario("Forecasts of dispersed days", forecasts, dispersed_days, 30),
    Scenario("The spread of rates", population, successes, 100),
    Scenario("The spread of studies", population, studies, 100),
    Scenario("Categories", shares, categories, 30),
    Scenario(
        "Rare categories",
        shares,
        partial(categories, shares=(0.9, 0.07, 0.02, 0.01), threshold=0.03),
        30,
    ),
]
