"""Windows, funnels and earlier periods, against the same figures worked out in pandas."""

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc
from pseudocount import Metric

START, HOUR, DAY = pd.Timestamp("2025-05-05"), pd.Timedelta(hours=1), pd.Timedelta(days=1)
PAID = "event = 'buy' and amount > 50"


@pytest.fixture(scope="module")
def shop():
    """In whole hours, so that events tie with one another and with the ends of windows."""
    rng = np.random.default_rng(0)
    assigned = pd.DataFrame({"user": range(900), "arm": ["old", "new"] * 450})
    assigned["time"] = START + rng.integers(10 * 24, size=900) * HOUR
    keenness = rng.gamma(1, size=900)
    log = pd.DataFrame({"user": rng.choice(900, 40_000, p=keenness / keenness.sum())})
    log["time"] = START + rng.integers(-15 * 24, 14 * 24, size=len(log)) * HOUR
    log["event"] = rng.choice(["view", "cart", "buy"], len(log), p=[0.7, 0.2, 0.1])
    log["amount"] = rng.gamma(3, 20, len(log)).round(2)
    return assigned, log


@pytest.fixture(params=["frame", "parquet"])
def compare(request, tmp_path):
    def compared(assigned, log, metrics, **options):
        if request.param == "parquet":
            log.to_parquet(log := tmp_path / "log.parquet")
        usual = {"by": "arm", "unit": "user", "at": "time", "window": "7d", "details": True}
        return pc.compare(assigned, log=log, metrics=metrics, **usual | options)

    return compared


def between(assigned, log, start, end):
    both = log.merge(assigned, on="user", suffixes=("", "_assigned"))
    return both[(both.time - both.time_assigned).between(start * DAY, end * DAY, "left")]


def share(assigned, log, users, days):
    closed = assigned[assigned.time + days * DAY <= log.time.max()]
    return closed.user.isin(users).groupby(closed.arm).mean().to_dict()


def raw(answer, metric):
    rows = answer.table[answer.table.metric == metric]
    return dict(zip(rows.group, rows.raw, strict=True))


def test_each_metric_has_its_own_window_and_the_users_for_whom_it_has_closed(shop, compare):
    metrics = {
        "retained": Metric(take="any", window=["7d", "8d"]),
        "first day": Metric(take="any", window="1d"),
        "slow": Metric(value="amount", take="p90", window="12d"),
    }
    answer = compare(*shop, metrics)
    for name, start, end in ("retained", 7, 8), ("first day", 0, 1):
        users = between(*shop, start, end).user
        assert raw(answer, name) == pytest.approx(share(*shop, users, end))
    rows = between(*shop, 0, 12)
    rows = rows[rows.time_assigned + 12 * DAY <= shop[1].time.max()]
    assert raw(answer, "slow") == pytest.approx(rows.groupby("arm").amount.quantile(0.9).to_dict())
    assert sum(answer.log["events"].values()) == 2 * len(shop[1])
    assert not answer.doubts


def following(events, step):
    return events[events.time > events.user.map(step.groupby("user").time.min())]


@pytest.mark.slow
@pytest.mark.parametrize("last", [PAID, {"event": "buy"}])
def test_a_funnel_counts_only_what_follows_the_step_before(shop, compare, last):
    metrics = {
        "paid": Metric(where=last, take="any", after="carted"),
        "carted": Metric(where={"event": "cart"}, take="any", after="viewed"),
        "viewed": Metric(where={"event": "view"}, take="any"),
        "again": Metric(where=last, take="any", after="paid"),
    }
    answer, rows = compare(*shop, metrics), between(*shop, 0, 7)
    buys = rows.query("event == 'buy' and amount > 50" if last == PAID else "event == 'buy'")
    carts = following(rows[rows.event == "cart"], rows[rows.event == "view"])
    paid = following(buys, carts)
    for name, step in ("carted", carts), ("paid", paid), ("again", following(buys, paid)):
        assert raw(answer, name) == pytest.approx(share(*shop, step.user, 7))
    assert paid.user.nunique() < buys.user.nunique()
    assert sum(answer.log["events"].values()) == 2 * len(shop[1])


def test_in_a_log_of_dates_a_step_may_follow_on_the_same_day_but_is_not_its_own_sequel(compare):
    assigned = pd.DataFrame({"user": range(8), "arm": ["old", "new"] * 4, "time": START + 9 * HOUR})
    events = [(0, 0, "cart"), (0, 0, "buy"), (1, 0, "buy"), (1, 1, "cart"), (1, 2, "buy")]
    log = pd.DataFrame([*events, (2, 2, "view"), (2, 3, "view")], columns=["user", "day", "event"])
    metrics = {
        "carted": Metric(where={"event": "cart"}, take="any"),
        "paid": Metric(where={"event": "buy"}, take="count", after="carted"),
        "again": Metric(where={"event": "cart"}, take="any", after="carted", role="secondary"),
    }
    with pytest.warns(pc.PseudocountWarning, match="again: no event"):
        answer = compare(assigned, log.assign(time=START + log.day * DAY), metrics, window="3d")
    assert raw(answer, "paid") == {"old": 0.25, "new": 0.25}


@pytest.mark.slow
@pytest.mark.parametrize("take", ["sum", "any", "count"])
def test_adjusting_by_the_earlier_period_is_cuped_on_the_same_metric(shop, compare, take):
    assigned, log = shop
    metric = Metric(where={"event": "buy"}, value="amount", take=take, adjust="14d")
    answer = compare(assigned, log, {"revenue": metric})
    users = assigned[assigned.time + 7 * DAY <= log.time.max()].set_index("user")
    for name, start, end in ("now", 0, 7), ("before", -14, 0):
        buys = between(assigned, log[log.event == "buy"], start, end).groupby("user").amount
        users[name] = buys.agg(take).astype(float).reindex(users.index, fill_value=0)
    columns = np.column_stack([np.ones(len(users)), users.arm == "new", users.before])
    _, difference, _ = np.linalg.lstsq(columns, users.now, rcond=None)[0]
    kind = {"sum": "value", "any": "outcome", "count": "events"}[take]
    direct = pc.compare(users, by="arm", control="old", adjust="before", **{kind: "now"})
    lifts = ["relative_lift", "relative_lift_lower", "relative_lift_upper"]
    ours, theirs = (each.set_index("group").loc["new", lifts] for each in (answer.table, direct))
    assert list(ours) == pytest.approx(list(theirs))
    assert np.diff(answer.table["mean"]).item() == pytest.approx(difference, rel=0.02)
    assert np.diff(answer.table["raw"]).item() != pytest.approx(difference, rel=0.05)


def test_an_earlier_period_that_the_log_lacks_is_named_and_changes_nothing(shop, compare):
    assigned, log = shop[0], between(*shop, 0, 99)[shop[1].columns]
    plain = compare(assigned, log, None, take="count")
    with pytest.warns(pc.PseudocountWarning) as notes:
        answer = compare(assigned, log, None, take="count", adjust="2w")
    assert any("no such event in the 14 days before" in str(note.message) for note in notes)
    assert list(answer.table["mean"]) == pytest.approx(list(plain.table["mean"]))


def test_a_time_runs_from_the_start_of_its_window(shop, compare):
    wait = Metric(take="time", better="lower", window=["2d", "3d"], horizon="12h")
    moved = shop[0].assign(time=shop[0].time + 2 * DAY)
    later = compare(
        moved, shop[1], None, take="time", lower_is_better=True, window="1d", horizon="12h"
    )
    assert list(compare(*shop, {"wait": wait}).table.raw) == pytest.approx(list(later.table.raw))


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ({"a": Metric(take="any", after="b")}, "metrics.a.after takes another metric"),
        ({"a": Metric(take="any", after="a")}, "circle: a after a"),
        ({"a": Metric(take="any", after="b"), "b": Metric(take="any", after="a")}, "circle"),
        ({"a": Metric(take="any"), "b": Metric(take="any", window="9w")}, "shorten metrics.b.wi"),
    ],
)
def test_steps_and_windows_that_cannot_be_are_named(shop, compare, metrics, message):
    with pytest.raises(pc.InputError, match=message):
        compare(*shop, metrics)
