"""`plan` on past data: what it finds there, and whether `compare` then has the planned power."""

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc


def conversions(rng, users, lift=0.0):
    return pd.DataFrame({"bought": rng.random(users) < 0.1 * (1 + lift)})


def orders(rng, users, lift=0.0):
    """Users differ in how much they usually spend, which shows in what they spent before."""
    usual = rng.lognormal(0, 0.7, users)
    user = np.repeat(np.arange(users), 2 + rng.poisson(1, users))
    spend = usual[user] * rng.gamma(4, 5, len(user)) * (1 + lift)
    before = usual * rng.gamma(20, 3, users)
    return pd.DataFrame({"user": user, "spend": spend, "before": before[user]})


def sessions(rng, users, lift=0.0):
    """A user's rows are alike, and a third of the users have no value at all."""
    user = np.repeat(np.arange(users), 1 + rng.geometric(0.3, users))
    items = 1 + rng.poisson(2, len(user))
    spend = rng.gamma(items) * rng.lognormal(2, 0.5, users)[user] * (1 + lift)
    spend[(rng.random(users) < 1 / 3)[user]] = np.nan
    return pd.DataFrame({"user": user, "spend": spend, "items": items})


def experiment(draw, rng, users, lift):
    old, new = draw(rng, users).assign(arm="old"), draw(rng, users, lift).assign(arm="new")
    if "user" in new:
        new["user"] += users
    return pd.concat([old, new])


@pytest.mark.long
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("draw", "lift", "metric"),
    [
        (conversions, 0.3, {"outcome": "bought"}),
        (orders, 0.1, {"value": "spend", "unit": "user", "take": "sum", "adjust": "before"}),
        (sessions, 0.15, {"value": "spend", "per": "items", "unit": "user", "fill": "skip"}),
    ],
)
def test_compare_has_the_planned_power(draw, lift, metric):
    rng, runs = np.random.default_rng(1), 150
    users = pc.plan(draw(rng, 100_000), lift=lift, **metric).users_per_arm
    tests = (experiment(draw, rng, users, lift) for _ in range(runs))
    found = [pc.compare(each, by="arm", **metric).decision[1] == "better" for each in tests]
    assert np.mean(found) == pytest.approx(0.8, abs=2.5 * np.sqrt(0.8 * 0.2 / runs))


@pytest.fixture
def past():
    rng = np.random.default_rng(2)
    users = orders(rng, 3000).groupby("user").agg({"spend": "sum", "before": "first"})
    return users.reset_index().join(conversions(rng, 3000))


@pytest.mark.slow
def test_a_file_gives_the_plan_of_its_own_figures(past):
    rate = pc.plan(past, outcome="bought", lift="10%")
    assert rate.users == pc.plan(baseline=past.bought.mean(), lift="10%").users
    mean = pc.plan(past, value="spend", users=5000)
    typed = pc.plan(baseline=past.spend.mean(), sd=past.spend.std(), users=5000)
    assert (mean.baseline, mean.sd) == pytest.approx((typed.baseline, typed.sd))
    assert mean.monitored_smallest_lift == pytest.approx(typed.monitored_smallest_lift)


def test_a_covariate_removes_its_squared_correlation(past):
    plain = pc.plan(past, value="spend", lift="2%")
    adjusted = pc.plan(past, value="spend", lift="2%", adjust="before")
    assert adjusted.explained == pytest.approx(past.spend.corr(past.before) ** 2, abs=0.001)
    assert adjusted.users == pytest.approx(plain.users * (1 - adjusted.explained), rel=0.001)
    assert adjusted.sd == pytest.approx(plain.sd)


def test_where_cap_and_fill_change_the_values(past):
    blanked = past.assign(spend=past.spend.where(past.user % 4 > 0))
    found = pc.plan(blanked, value="spend", fill=0, cap=100, where="user < 2000", lift="5%")
    values = blanked.spend[:2000].fillna(0).clip(upper=100)
    assert (found.baseline, found.sd) == pytest.approx((values.mean(), values.std()))


def test_users_with_no_value_are_needed_too(past):
    half = pc.Metric(outcome="bought", where="user % 2 = 0")
    alone = pc.plan(past[::2], outcome="bought", lift="5%")
    assert pc.plan(past, metrics={"half": half}, lift="5%").users == pytest.approx(
        2 * alone.users, abs=4
    )


def test_with_arms_the_baseline_is_the_controls_and_the_variance_is_within_them(past):
    both = pd.concat([past.assign(arm="b", spend=past.spend + 500), past.assign(arm="a")])
    found = pc.plan(both, by="arm", control="a", value="spend", lift="5%")
    assert (found.baseline, found.sd) == pytest.approx((past.spend.mean(), past.spend.std()))


def test_summaries_take_a_column_of_sds():
    rows = {"m": [40.0], "s": [10.0], "n": [500]}
    found = pc.plan(rows, mean="m", sd="s", count="n", lift="5%")
    assert found.users == pc.plan(baseline=40, sd=10, lift="5%").users


@pytest.mark.slow
def test_the_plan_is_for_the_most_demanding_goal(past):
    metrics = {
        "spend": pc.Metric(value="spend", better="lower"),
        "rare": pc.Metric(take="any", where="user < 5", role="secondary"),
        "bought": pc.Metric(outcome="bought"),
    }
    found = pc.plan(past, metrics=metrics, lift="5%")
    alone = pc.plan(baseline=past.bought.mean(), lift="5%", goals=2)
    assert (found.metric, found.users) == ("bought", alone.users)
    assert found.monitored_users == alone.monitored_users
    assert [each["lift"] for each in found.metrics] == [-0.05, None, 0.05]
    assert pc.plan(past, metrics=metrics, users=found.users).smallest_lift == pytest.approx(
        0.05, rel=0.001
    )


def test_a_log_counts_the_users_whose_window_has_closed():
    rng, start = np.random.default_rng(3), pd.Timestamp("2024-01-01")
    users = pd.DataFrame({"user": range(2000), "day": rng.uniform(0, 20, 2000)})
    log = pd.DataFrame({"user": rng.integers(0, 2000, 5000), "day": rng.uniform(0, 20, 5000)})
    log["amount"] = rng.gamma(2, 10, len(log))
    tables = [each.assign(at=start + pd.to_timedelta(each.day, "D")) for each in (users, log)]
    metrics = {
        "soon": pc.Metric(take="any", window="1d"),
        "basket": pc.Metric(value="amount", take="mean", window="7d"),
    }
    found = pc.plan(tables[0], log=tables[1], unit="user", at="at", metrics=metrics, lift="5%")

    closed = users[users.day + 7 <= log.day.max()]
    events = log.merge(closed, on="user").query("day_y <= day_x < day_y + 7")
    residuals = (events.amount - events.amount.mean()).groupby(events.user).sum()
    sd = np.sqrt(len(closed) * np.sum(residuals**2)) / len(events)
    basket = found.metrics[1]
    assert basket["past_users"] == len(closed)
    assert (basket["baseline"], basket["sd"]) == pytest.approx(
        (events.amount.mean(), sd), rel=0.002
    )


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"value": "spend", "baseline": 5}, "either a file"),
        ({"value": "spend", "control": "a"}, "need .?by="),
        ({"value": "loss"}, "share of the baseline"),
        ({"value": "two"}, "too alike"),
        ({"value": "spend", "adjust": "loss"}, "explains all"),
        ({"successes": "bought", "trials": "two"}, "one user or the total of many"),
        ({"outcome": "bought", "lift": "2000%"}, "100% or more"),
        ({"value": "blank"}, "no value of 'blank'"),
    ],
)
def test_what_cannot_be_planned_is_named(past, given, named):
    with pytest.raises(pc.InputError, match=named):
        pc.plan(past.assign(loss=-past.spend, two=2, blank=np.nan), **{"lift": "5%"} | given)


def test_a_keyword_about_data_needs_data():
    with pytest.raises(pc.InputError, match=r"adjust=.* past data"):
        pc.plan(baseline=5, sd=2, lift="5%", adjust="before")
