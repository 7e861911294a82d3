"""A/A tests whose design is in the table and in no flag; and sound tables, which have none."""

from functools import partial

import numpy as np
import pyarrow as pa
from scipy import special

import pseudocount as pc
from calibration.claims import at_least, at_most
from calibration.commands.compare import DECIDED, Experiment
from calibration.scenarios import Scenario

FOUND = at_least("The unit is found", within=0.01)
SUSPECTED = at_most("A unit or a doubt is reported", within=0.01)
COVERED = at_least("A group's interval covers", within=0.02)
FIRST_DAY = np.datetime64("2026-01-05")
TOTALS = {"successes": "orders", "trials": "visits"}


def sessions(rng, users=600, metric="outcome"):
    """Users have six sessions on average, and habits of their own. The rows are shuffled."""
    user = rng.permutation(np.arange(users).repeat(rng.geometric(1 / 6, users)))
    habit = rng.beta(0.6, 3, users)[user]
    y = rng.random(len(user)) < habit if metric == "outcome" else rng.gamma(2, 50 * habit)
    columns = {"arm": rng.integers(2, size=users)[user], "user": user, "y": y}
    return Experiment(columns, {metric: "y"}, np.nan)


def cities(rng, count=20, days=14):
    city, day = np.divmod(np.arange(count * days), days)
    visits = rng.poisson(rng.lognormal(7, 0.5, count)[city])
    orders = rng.binomial(visits, special.expit(rng.normal(-3, 0.3, count))[city])
    arm = rng.permutation(count)[city] % 2
    columns = {"date": FIRST_DAY + day, "city": city, "visits": visits, "orders": orders}
    return Experiment({"arm": arm, **columns}, TOTALS, np.nan)


def switchback(rng, turns=28, hours=24, places=1, rows=4000):
    """Each place draws an arm for each turn. Turns differ by chance."""
    seconds, place = rng.integers(turns * hours * 3600, size=rows), rng.integers(places, size=rows)
    turn = seconds // (hours * 3600) * places + place
    wait = rng.lognormal(rng.normal(2, 0.2, turns * places)[turn], 0.4)
    arm = rng.permutation(turns * places)[turn] % 2
    columns = {"time": FIRST_DAY + seconds.astype("timedelta64[s]"), "zone": place, "wait": wait}
    return Experiment({"arm": arm, **columns}, {"value": "wait"}, np.nan)


def ramp(rng, users=8000, as_totals=False):
    """The variant's share goes from a tenth to a half, while the rate doubles."""
    day = rng.integers(14, size=users)
    arm = (rng.random(users) < np.where(day < 7, 0.1, 0.5)).astype(int)
    bought = rng.random(users) < 0.1 * (1 + day / 13)
    if not as_totals:
        columns = {"arm": arm, "date": FIRST_DAY + day, "bought": bought}
        return Experiment(columns, {"outcome": "bought"}, np.nan)
    cell = np.arange(28)
    visits, orders = (np.bincount(2 * day + arm, each, 28) for each in (None, bought))
    columns = {"arm": cell % 2, "date": FIRST_DAY + cell // 2, "visits": visits, "orders": orders}
    return Experiment(columns, TOTALS, np.nan)


def sound(rng, users=3000):
    """A row for each user, with a real lift, and many columns that tell of the arm."""
    arm, day = rng.integers(2, size=users), rng.integers(14, size=users)
    device = rng.choice(["ios", "android", "web"], users)
    bought = rng.random(users) < 0.1 + 0.05 * arm + 0.1 * (device == "web")
    columns = {
        "arm": arm,
        "bought": bought,
        "user_id": rng.permutation(users),
        "date": FIRST_DAY + day,
        "last_visit": FIRST_DAY + day + rng.poisson(3 + 4 * arm + 5 * bought),
        "purchase_date": pa.array(FIRST_DAY + day + arm, mask=~bought),
        "arm_name": np.array(["old", "new"])[arm],
        "device": device,
        "cell": [f"{a}-{b}" for a, b in zip(arm, device, strict=True)],
        "banner": pa.array(rng.integers(30, size=users), mask=arm == 0),
        "banner_clicks": arm * rng.poisson(4, users),
        "saw_banner": arm * (rng.random(users) < 0.97),
        "load_ms": rng.normal(300 + 200 * arm, 25).round().astype(int),
        "score": rng.normal(arm, 1).round(2),
    }
    return Experiment(columns, {"outcome": "bought"}, np.nan)


def no_lift(data, rng, has_unit=True):
    answer = data(rng).compare()
    [decision] = answer.table["decision"].drop_null().to_pylist()
    yield DECIDED.observe(stated=0.05, happened=decision != "undecided")
    if has_unit:
        yield FOUND.observe(stated=1, happened=answer.unit is not None)


def no_doubt(data, rng):
    answer = data(rng).compare()
    yield SUSPECTED.observe(stated=0, happened=bool(answer.unit or answer.doubts or answer.split))


def pages(rng, metric="outcome", count=15, users=600):
    """Each user keeps to one page. With the columns come the pages' true means."""
    truth, page = rng.beta(40, 160, count), rng.integers(count, size=users)
    habit = rng.beta(3 * truth[page], 3 * (1 - truth[page]))
    user = np.arange(users).repeat(rng.geometric(1 / 6, users))
    y = rng.random(len(user)) < habit[user] if metric == "outcome" else rng.normal(habit[user], 0.2)
    return {"page": page[user], "user": user, "y": y}, {metric: "y"}, truth


def rates_cover(data, rng):
    columns, options, truth = data(rng)
    answer = pc.rates(pa.table(columns), by="page", details=True, **options)
    group, lower, upper = (np.asarray(answer.table[name]) for name in ("group", "lower", "upper"))
    truth = truth[group.astype(int)]
    yield COVERED.observe(stated=0.95, happened=(lower <= truth) & (truth <= upper))
    yield FOUND.observe(stated=1, happened=answer.unit == "user")


no_unit = partial(no_lift, has_unit=False)

SCENARIOS = [
    Scenario("Users' sessions", no_lift, sessions, 500),
    Scenario("Users' sessions, of values", no_lift, partial(sessions, metric="value"), 500),
    Scenario("20 cities' daily totals", no_lift, cities, 500),
    Scenario("6 cities' daily totals", no_unit, partial(cities, count=6), 500),
    Scenario("Switchback by the day", no_lift, switchback, 500),
    Scenario(
        "Switchback of 4 zones, by 2 hours", no_lift, partial(switchback, hours=2, places=4), 500
    ),
    Scenario("Ramp, in users' rows", no_unit, ramp, 500),
    Scenario("Ramp, in daily totals", no_unit, partial(ramp, as_totals=True), 500),
    Scenario("Sound table with telling columns", no_doubt, sound, 500),
    Scenario("Rates of pages, from sessions", rates_cover, pages, 200),
    Scenario("Means of pages, from sessions", rates_cover, partial(pages, metric="value"), 200),
]
