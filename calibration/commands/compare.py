"""`compare`: intervals, decisions and P(best), at one look and at many.

A kind of data is a function of `rng` and each arm's true relative lift, the control's being 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from numpy.typing import ArrayLike

import pseudocount as pc
from calibration.claims import Tally, at_least, at_most, equal_to
from calibration.scenarios import Scenario

LIFT = 0.2


@dataclass(frozen=True)
class Experiment:
    """Columns, of which `arm` numbers the arms from 0; keywords; and the control's true mean."""

    columns: dict[str, Any]
    options: dict[str, Any]
    baseline: float

    def compare(self, **more: Any) -> pc.CompareAnswer:
        rows = pa.table(self.columns)
        return pc.compare(rows, by="arm", control=0, details=True, **self.options | more)


def assign(lifts: ArrayLike, sizes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's arm, and the factor that multiplies its mean."""
    arm = np.arange(len(lifts)).repeat(sizes)
    return arm, 1 + np.asarray(lifts)[arm]


def lognormal_mean(mu: float, sigma: float) -> float:
    return np.exp(mu + sigma**2 / 2)


# Kinds of data


def conversions(rng, lifts, sizes=5000, rate=0.05):
    arm, factor = assign(lifts, 1)
    users = np.broadcast_to(sizes, arm.shape).copy()
    columns = {"arm": arm, "bought": rng.binomial(users, rate * factor), "users": users}
    return Experiment(columns, {"successes": "bought", "trials": "users"}, rate)


def normal_values(rng, lifts, sizes=200, sd=10):
    arm, factor = assign(lifts, sizes)
    return Experiment({"arm": arm, "value": rng.normal(40 * factor, sd)}, {"value": "value"}, 40)


def skewed_values(rng, lifts, sizes=300):
    arm, factor = assign(lifts, sizes)
    columns = {"arm": arm, "spend": rng.lognormal(3, 1.2, len(arm)) * factor}
    return Experiment(columns, {"value": "spend"}, lognormal_mean(3, 1.2))


def revenue(rng, lifts, sizes=(19_000, 1000)):
    """Three users in a hundred buy."""
    arm, factor = assign(lifts, sizes)
    spend = (rng.random(len(arm)) < 0.03 * factor) * rng.lognormal(3, 1.3, len(arm))
    baseline = 0.03 * lognormal_mean(3, 1.3)
    return Experiment({"arm": arm, "spend": spend}, {"value": "spend"}, baseline)


def dispersed_events(rng, lifts, sizes=2000):
    arm, factor = assign(lifts, sizes)
    columns = {"arm": arm, "events": rng.poisson(rng.lognormal(1, 1.2, len(arm)) * factor)}
    return Experiment(columns, {"events": "events"}, lognormal_mean(1, 1.2))


def clicks_in_views(rng, lifts, sizes=2000):
    """Users differ both in how much they view and in how readily they click."""
    arm, factor = assign(lifts, sizes)
    views = np.ceil(rng.lognormal(2, 1.1, len(arm))).astype(int)
    clicks = rng.binomial(views, (rng.beta(0.7, 6, len(arm)) * factor).clip(0, 1))
    columns = {"arm": arm, "clicks": clicks, "views": views}
    return Experiment(columns, {"successes": "clicks", "trials": "views"}, 0.7 / 6.7)


def repeated_rows(rng, lifts, sizes=800):
    """A user has five rows on average, and a rate of their own."""
    arm, factor = assign(lifts, sizes)
    user = np.arange(len(arm)).repeat(rng.geometric(0.2, len(arm)))
    bought = rng.random(len(user)) < (rng.beta(0.5, 4, len(arm)) * factor)[user]
    columns = {"arm": arm[user], "user": user, "bought": bought}
    return Experiment(columns, {"outcome": "bought", "unit": "user"}, 0.5 / 4.5)


def stores(rng, lifts, spread=1 / 3):
    """An arm has 5 to 15 stores, of unequal size, whose rates differ by a relative `spread`."""
    arm, factor = assign(lifts, rng.integers(5, 16))
    visits = np.ceil(rng.lognormal(6, 0.7, len(arm))).astype(int)
    concentration = round(9 / spread**2) - 1
    rate = rng.beta(0.1 * concentration, 0.9 * concentration, len(arm))
    orders = rng.binomial(visits, rate * factor)
    columns = {"arm": arm, "store": np.arange(len(arm)), "orders": orders, "visits": visits}
    return Experiment(columns, {"successes": "orders", "trials": "visits", "unit": "store"}, 0.1)


def few_rows(rng, lifts, trials=10_000, dispersion=3):
    arm, factor = assign(lifts, 3)
    rate = 0.1 * factor
    hits = rng.binomial(
        trials, rng.normal(rate, np.sqrt((dispersion - 1) * rate * (1 - rate) / trials))
    )
    columns = {"arm": arm, "bought": hits, "users": np.full(len(arm), trials)}
    return Experiment(columns, {"successes": "bought", "trials": "users"}, 0.1)


def ratios(rng, lifts, sizes=2000):
    arm, factor = assign(lifts, sizes)
    orders = rng.poisson(rng.gamma(0.6, 1.5, len(arm)))
    spend = orders * rng.lognormal(3, 0.8, len(arm)) * factor
    columns = {"arm": arm, "spend": spend, "orders": orders}
    return Experiment(columns, {"value": "spend", "per": "orders"}, lognormal_mean(3, 0.8))


def adjusted_means(rng, lifts, sizes=1500):
    """Spend follows a habit, which was seen before the test in four users of five."""
    arm, factor = assign(lifts, sizes)
    before, after = rng.lognormal(2, 0.9, len(arm)) * rng.gamma(4, 0.25, (2, len(arm)))
    before[rng.random(len(arm)) < 0.2] = np.nan
    columns = {"arm": arm, "before": before, "after": after * factor}
    return Experiment(columns, {"value": "after", "adjust": "before"}, lognormal_mean(2, 0.9))


def ten_metrics(rng, lifts, sizes=1000):
    arm, factor = assign(lifts, sizes)
    outcomes = {f"metric{at}": rng.random(len(arm)) < 0.2 * factor for at in range(10)}
    return Experiment({"arm": arm, **outcomes}, {"outcome": list(outcomes)}, 0.2)


def daily_conversions(rng, lifts, days=28, users=4000, spread=0.0, correlation=0.0):
    """The arms share a weekly swing. Each also strays by itself, by an AR(1) relative `spread`."""
    noise = rng.normal(size=(days, len(lifts)))
    for day in range(1, days):
        noise[day] = correlation * noise[day - 1] + np.sqrt(1 - correlation**2) * noise[day]
    day, arm = np.divmod(np.arange(noise.size), len(lifts))
    swing = 1 + 0.2 * np.sin(2 * np.pi * day / 7)
    rate = 0.05 * swing * (1 + spread * noise.ravel()) * (1 + np.asarray(lifts)[arm])
    trials = np.full(len(day), users)
    columns = {"arm": arm, "day": day, "bought": rng.binomial(trials, rate), "users": trials}
    return Experiment(columns, {"successes": "bought", "trials": "users", "over": "day"}, 0.05)


def running_totals(rng, lifts, **noise):
    daily = daily_conversions(rng, lifts, **noise)
    totals = {
        name: daily.columns[name].reshape(-1, len(lifts)).cumsum(axis=0).ravel()
        for name in ("bought", "users")
    }
    return Experiment(daily.columns | totals, daily.options | {"cumulative": True}, 0.05)


def arriving(data, days=14):
    """The users of `data`, each on a random day."""

    def generate(rng, lifts):
        test = data(rng, lifts)
        columns = test.columns | {"day": rng.integers(days, size=len(test.columns["arm"]))}
        return Experiment(columns, test.options | {"over": "day"}, test.baseline)

    return generate


def segmented(rng, segments=100):
    """An experiment, and each segment's true lift. The lifts' logs have heavy tails."""
    lifts = np.expm1(0.1 + 0.05 * rng.standard_t(4, segments))
    segment, arm = np.divmod(np.arange(2 * segments), 2)
    rate = rng.uniform(0.02, 0.1, segments)[segment] * (1 + lifts[segment] * arm)
    users = rng.integers(300, 30_000, segments)[segment]
    bought = rng.binomial(users, rate.clip(0, 1))
    columns = {"arm": arm, "segment": segment, "bought": bought, "users": users}
    options = {"successes": "bought", "trials": "users", "within": "segment"}
    return Experiment(columns, options, 0.06), lifts


# Claims, and the checks that observe them

CONTROL_COVERED = at_least("Control's interval covers", within=0.01)
VARIANT_COVERED = at_least("Variant's interval covers", within=0.01)
LIFT_LOW = equal_to("Lift's interval is too low", within=0.01)
LIFT_HIGH = equal_to("Lift's interval is too high", within=0.01)
DIFFERENCE_LOW = equal_to("Difference's interval is too low", within=0.01)
DIFFERENCE_HIGH = equal_to("Difference's interval is too high", within=0.01)
DECIDED = at_most("A/A: decided")
CHOSEN = at_most("A/A: a variant is chosen")
CLEARED = at_most("Harm equal to the margin is ruled out")
DOUBTED = at_most("Blanks that fall by chance stop the choice")
LEADS = equal_to("A/A: variant's P(best) is over a half", within=0.05)
EVER_DECIDED = at_most("A/A: decided at some look")
ALWAYS_COVERED = at_least("Safe bounds cover at every look")
BEST = equal_to("The arm of highest P(best) is best", within=0.05)
SEGMENT_COVERED = equal_to("A segment's interval covers", within=0.03)
TOP_SEGMENT_COVERED = at_least("The same, in the top fifth", within=0.1)


def intervals(data, rng: Generator, lift: float = LIFT, mass: float = 0.95) -> Iterator[Tally]:
    test = data(rng, [0, lift])
    control, variant = test.compare(mass=mass).table.to_pylist()
    for claim, arm, truth in (
        (CONTROL_COVERED, control, test.baseline),
        (VARIANT_COVERED, variant, test.baseline * (1 + lift)),
    ):
        yield claim.observe(stated=mass, happened=arm["lower"] <= truth <= arm["upper"])
    for field, truth, too_low, too_high in (
        ("relative_lift", lift, LIFT_LOW, LIFT_HIGH),
        ("difference", test.baseline * lift, DIFFERENCE_LOW, DIFFERENCE_HIGH),
    ):
        lower, upper = variant[f"{field}_lower"], variant[f"{field}_upper"]
        if lower is not None:  # There is no relative lift on a mean that may be 0.
            yield too_low.observe(stated=(1 - mass) / 2, happened=upper < truth)
            yield too_high.observe(stated=(1 - mass) / 2, happened=lower > truth)


def one_look(data, rng: Generator) -> Iterator[Tally]:
    """An experiment with a lift, and an A/A test."""
    yield from intervals(data, rng)
    variant = data(rng, [0, 0]).compare().table.to_pylist()[1]
    yield DECIDED.observe(stated=0.05, happened=variant["decision"] != "undecided")
    yield CHOSEN.observe(stated=0.025, happened=variant["decision"] == "better")
    yield LEADS.observe(stated=0.5, happened=variant["prob_best"] > 0.5)


def many_comparisons(data, rng: Generator, arms: int = 2) -> Iterator[Tally]:
    """An A/A test with several variants or metrics, any of which may win by chance."""
    choice = data(rng, [0] * arms).compare().choice
    yield CHOSEN.observe(stated=0.05, happened=choice not in (None, "0"))


def at_the_margin(data, rng: Generator) -> Iterator[Tally]:
    """A guardrail that is worse by exactly its margin, beside a goal that is surely better."""
    test = data(rng, [0, LIFT])
    arm, guardrail = test.columns["arm"], next(iter(test.options.values()))
    goal = Experiment(test.columns | {"goal": rng.normal(10 + arm)}, {"value": "goal"}, 10)
    choice = goal.compare(guardrail=guardrail, minimise=guardrail, margin=LIFT).choice
    yield CLEARED.observe(stated=0.025, happened=choice == "1")


def blank_by_chance(data, rng: Generator) -> Iterator[Tally]:
    test = data(rng, [0, 0])
    values = test.columns["value"]
    values[rng.random(len(values)) < 0.05] = np.nan
    yield DOUBTED.observe(stated=0.01, happened=bool(test.compare().doubts))


def every_look(data, rng: Generator, arms: int = 2) -> Iterator[Tally]:
    decisions = data(rng, [0] * arms).compare().trace["decision"].to_pylist()
    yield EVER_DECIDED.observe(stated=0.05, happened=bool({"better", "worse"} & set(decisions)))
    if arms == 2:
        looks = data(rng, [0, LIFT]).compare().trace.to_pylist()
        bounded = [look for look in looks if np.isfinite(look["safe_lower"])]
        covered = all(look["safe_lower"] <= LIFT <= look["safe_upper"] for look in bounded)
        yield ALWAYS_COVERED.observe(stated=0.95, happened=covered)


def best_of_four(data, rng: Generator) -> Iterator[Tally]:
    """P(best) rests on a flat prior, so the true means are spread well beyond their errors."""
    means = rng.uniform(0.6, 1.4, 4)
    prob_best = data(rng, means - 1).compare().table["prob_best"].to_numpy()
    yield BEST.observe(stated=prob_best.max(), happened=prob_best.argmax() == means.argmax())


def segment_intervals(data, rng: Generator) -> Iterator[Tally]:
    test, lifts = data(rng)
    found = test.compare().segments.sort_by("relative_lift")
    truth = lifts[found["segment"].to_numpy()]
    lower, upper = (found[f"relative_lift_{end}"].to_numpy() for end in ("lower", "upper"))
    covered = (lower <= truth) & (truth <= upper)
    yield SEGMENT_COVERED.observe(stated=0.95, happened=covered)
    yield TOP_SEGMENT_COVERED.observe(stated=0.95, happened=covered[-(len(truth) // 5) :])


five_arms = partial(many_comparisons, arms=5)

SCENARIOS = [
    Scenario("Plain conversions", one_look, conversions, 800),
    Scenario("Plain values", one_look, normal_values, 800),
    Scenario("Skewed values", one_look, skewed_values, 800),
    Scenario("Mostly zero, split 95 to 5", one_look, revenue, 800),
    Scenario("Dispersed events", one_look, dispersed_events, 800),
    Scenario("Clicks clustered in users", one_look, clicks_in_views, 800),
    Scenario("Rows clustered in users", one_look, repeated_rows, 800),
    Scenario("Ratios", one_look, ratios, 800),
    Scenario("Adjusted means", one_look, adjusted_means, 800),
    Scenario("Rare conversions", one_look, partial(conversions, rate=0.001), 800),
    Scenario(
        "Rare, split 95 to 5",
        one_look,
        partial(conversions, rate=0.0005, sizes=(19_000, 1000)),
        800,
    ),
    Scenario("Few units: 10 to 30 stores", one_look, stores, 1200),
    Scenario(
        "Few units, much alike",
        one_look,
        partial(stores, spread=0.1),
        1200,
    ),
    Scenario("Three dispersed rows an arm", one_look, few_rows, 800),
    Scenario(
        "Skewed values, split 5,000 to 300",
        one_look,
        partial(skewed_values, sizes=(5000, 300)),
        800,
    ),
    Scenario("Ten metrics", many_comparisons, ten_metrics, 200),
    Scenario("A skewed guardrail", at_the_margin, skewed_values, 400),
    Scenario("Blank values", blank_by_chance, partial(normal_values, sizes=(900, 100)), 500),
    Scenario("Five arms, conversions", five_arms, conversions, 500),
    Scenario("Five arms, skewed values", five_arms, skewed_values, 300),
    Scenario("Four arms, conversions", best_of_four, partial(conversions, sizes=2000), 400),
    Scenario("Four arms, skewed values", best_of_four, skewed_values, 300),
    Scenario("Daily looks", every_look, daily_conversions, 300),
    Scenario("Daily looks, five arms", partial(every_look, arms=5), daily_conversions, 200),
    Scenario("Daily looks, ten metrics", many_comparisons, arriving(ten_metrics), 100),
    Scenario("Daily looks, skewed values", every_look, arriving(skewed_values), 200),
    Scenario(
        "Daily looks, dispersed days",
        every_look,
        partial(daily_conversions, spread=0.1),
        300,
    ),
    Scenario(
        "Daily looks, correlated days",
        every_look,
        partial(daily_conversions, spread=0.1, correlation=0.7),
        200,
    ),
    Scenario(
        "Running totals, correlated days",
        every_look,
        partial(running_totals, spread=0.1, correlation=0.7),
        200,
    ),
    Scenario("100 segments", segment_intervals, segmented, 60),
    Scenario("Five segments", segment_intervals, partial(segmented, segments=5), 200),
]
