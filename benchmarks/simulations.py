"""Made-up experiments, rougher than any model assumes. Each gives rows and keywords for `compare`.

The arm `b` has a true lift of `lift`, which by default is none.
"""

import numpy as np
import pyarrow as pa


def _arms(*sizes):
    arm = np.repeat([0, 1], sizes)
    return arm, len(arm)


def _rows(arm, **columns):
    return pa.table({"arm": pa.array(["a", "b"]).take(arm), **columns})


def overdispersed_events(rng, lift=0, sizes=(2000, 2000)):
    arm, n = _arms(*sizes)
    events = rng.poisson(rng.lognormal(1, 1.2, n) * (1 + lift * arm))
    return _rows(arm, events=events), {"events": "events"}


def clicks_in_views(rng, lift=0, sizes=(2000, 2000)):
    arm, n = _arms(*sizes)
    views = np.ceil(rng.lognormal(2, 1.1, n)).astype(int)
    clicks = rng.binomial(views, (rng.beta(0.7, 6, n) * (1 + lift * arm)).clip(0, 1))
    return _rows(arm, clicks=clicks, views=views), {"successes": "clicks", "trials": "views"}


def repeated_rows(rng, lift=0, sizes=(800, 800)):
    arm, n = _arms(*sizes)
    user = np.arange(n).repeat(rng.geometric(0.2, n))
    bought = rng.random(len(user)) < (rng.beta(0.5, 4, n) * (1 + lift * arm))[user]
    return _rows(arm[user], user=user, bought=bought), {"outcome": "bought", "unit": "user"}


def ratios(rng, lift=0, sizes=(2000, 2000)):
    arm, n = _arms(*sizes)
    orders = rng.poisson(rng.gamma(0.6, 1.5, n))
    revenue = orders * rng.lognormal(3, 0.8, n) * (1 + lift * arm)
    return _rows(arm, revenue=revenue, orders=orders), {"value": "revenue", "per": "orders"}


def adjusted_means(rng, lift=0, sizes=(1500, 1500)):
    arm, n = _arms(*sizes)
    habit = rng.lognormal(2, 0.9, n)
    before, after = habit * rng.gamma(4, 0.25, (2, n))
    before[rng.random(n) < 0.2] = np.nan
    rows = _rows(arm, before=before, after=after * (1 + lift * arm))
    return rows, {"value": "after", "adjust": "before"}


def revenue(rng, lift=0, sizes=(19_000, 1000)):
    arm, n = _arms(*sizes)
    spend = (rng.random(n) < 0.03 * (1 + lift * arm)) * rng.lognormal(3, 1.3, n)
    return _rows(arm, spend=spend), {"value": "spend"}


def daily_conversions(rng, lift=0, days=28, users=4000):
    """The rate has a weekly swing that both arms share."""
    day, arm = np.divmod(np.arange(2 * days), 2)
    rate = 0.05 * (1 + 0.2 * np.sin(2 * np.pi * day / 7)) * (1 + lift * arm)
    rows = _rows(arm, day=day, bought=rng.binomial(users, rate), users=users + 0 * day)
    return rows, {"successes": "bought", "trials": "users", "over": "day"}


ROUGH = {
    "Overdispersed events": overdispersed_events,
    "Clicks in views": clicks_in_views,
    "Repeated rows": repeated_rows,
    "Ratios": ratios,
    "Adjusted means": adjusted_means,
    "Revenue split 95 to 5": revenue,
}
