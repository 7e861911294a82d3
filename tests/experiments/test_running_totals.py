import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pseudocount as pc

ORDERS = {"successes": "orders", "trials": "users"}


def daily(seed=0, sizes=(1000,) * 8, devices=("phone",), swing=0.0):
    """An A/A test with a row for each arm, device and day."""
    rng, days = np.random.default_rng(seed), range(len(sizes))
    cells = pd.MultiIndex.from_product([["old", "new"], devices, days])
    rows = cells.to_frame(index=False, name=["arm", "device", "day"])
    rows["users"] = rng.poisson(np.asarray(sizes)[rows.day])
    rates = 0.05 * np.exp(swing * rng.normal(size=len(sizes)))
    rows["orders"] = rng.binomial(rows.users, rates[rows.day])
    return rows.assign(spend=rng.gamma(rows.orders, 30))


def running(rows):
    return rows.assign(**rows.groupby(["arm", "device"])[["users", "orders", "spend"]].cumsum())


def compared(rows, **options):
    return pc.compare(rows, by="arm", control="old", details=True, **options)


def is_doubted(rows, **options):
    return "running totals" in compared(rows, **options).sentence


LIFT = ["mean", "relative_lift", "prob_beats_control"]


def assert_as_its_rows(found, rows, **options):
    """The answer is that of the `rows` alone, with no periods."""
    alone = compared(rows.drop(columns="day"), per_period=True, **options)
    tables = (each.table.set_index("group").sort_index()[LIFT] for each in (found, alone))
    pd.testing.assert_frame_equal(*tables, rtol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    "metric",
    [
        ORDERS,
        {"events": "orders", "exposure": "users"},
    ],
)
def test_running_totals_are_doubted_and_each_look_is_its_own_rows(metric):
    rows, options = daily(sizes=[1000] * 14), {"over": "day", **metric}
    totals = running(rows)
    doubted = compared(totals, **options)
    assert doubted.choice is None
    assert "cumulative=True" in doubted.sentence
    assert not is_doubted(rows, **options)
    assert not is_doubted(totals, per_period=True, **options)
    found = compared(totals, cumulative=True, **options)
    assert_as_its_rows(found, totals.query("day == 13"), **metric)
    fifth = compared(totals.query("day <= 4"), cumulative=True, **options)
    pd.testing.assert_frame_equal(found.trace[:5], fifth.trace, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("metric", [{"value": "spend", "per": "users"}, {"value": "spend"}])
def test_running_totals_of_values(metric):
    totals = running(daily(sizes=[1000] * 14, devices=list("abcdefgh")))
    assert is_doubted(totals.query("device == 'a'"), over="day", **metric)
    found = compared(totals, cumulative=True, over="day", unit="device", **metric)
    assert_as_its_rows(found, totals.query("day == 13"), **metric)


def test_segments_that_end_early_in_any_order_of_rows():
    rows = daily(devices=["phone", "tablet"]).query("device == 'phone' or day < 5")
    options = {"within": "device", **ORDERS}
    totals = running(rows).sort_values(["arm", "day"], ascending=False)
    found = compared(totals, cumulative=True, over="day", **options)
    assert_as_its_rows(found, totals.drop_duplicates(["arm", "device"]), **options)
    assert is_doubted(totals, over="day", **options)
    with pytest.raises(pc.InputError, match=r"already has a running total.*within"):
        compared(totals, cumulative=True, over="day", **ORDERS)


@pytest.mark.slow
@pytest.mark.filterwarnings(
    "ignore:Left out", "ignore:Column 'day'", "ignore:In column", "ignore:1 row"
)
@pytest.mark.parametrize("cell", ["no row", None, "SUPP"])
@pytest.mark.parametrize("day", [3, 7])
def test_a_period_that_an_arm_lacks_is_no_look(cell, day):
    totals = running(daily())
    marked = totals.assign(orders=totals.orders.astype(str).mask(totals.index == day, cell))
    rows = totals.drop(day) if cell == "no row" else marked
    assert is_doubted(rows, over="day", fill="skip", **ORDERS)
    with pytest.warns(pc.PseudocountWarning, match=f"'old' has no total for '{day}'"):
        found = compared(rows, cumulative=True, over="day", fill="skip", **ORDERS)
    assert list(map(int, found.trace.period)) == [each for each in range(8) if each != day]
    assert_as_its_rows(found, totals[totals.day == (6 if day == 7 else 7)], **ORDERS)


@pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")
def test_a_first_total_that_is_withheld_is_no_late_start():
    totals = running(daily(sizes=[1000] * 4)).astype({"orders": str})
    totals.loc[0, "orders"] = "SUPP"
    assert "split" not in compared(totals, cumulative=True, over="day", **ORDERS).sentence


def test_earlier_users_go_on_converting_and_a_count_may_fall():
    rows = {
        "day": [1, 1, 2, 2, 3, 3],
        "arm": ["old", "new"] * 3,
        "n": [10_000, 10_000, 10_100, 10_050, 10_020, 10_040],
        "m": [0.1, 0.1, 0.2, 0.2, 0.25, 0.25],
        "s": [0.3, 0.3, 0.4, 0.4, 0.43, 0.43],
    }
    found = compared(pd.DataFrame(rows), cumulative=True, over="day", mean="m", sd="s", count="n")
    assert found.table.relative_lift[1] == pytest.approx(0, abs=1e-9)
    assert set(found.trace.decision) == {"undecided"}


def test_running_counts_of_each_outcome():
    totals = running(daily())
    both = totals.assign(yes=totals.orders, no=totals.users - totals.orders)
    long = both.melt(["arm", "day"], ["yes", "no"], "bought", "n")
    options = {"outcome": "bought", "count": "n"}
    assert is_doubted(long, over="day", **options)
    found = compared(long, cumulative=True, over="day", **options)
    assert_as_its_rows(found, long.query("day == 7"), **options)


def test_totals_whose_split_changed_give_no_choice():
    rows = daily()
    rows.loc[(rows.arm == "new") & (rows.day < 4), ["users", "orders"]] //= 5
    options = {"cumulative": True, "over": "day", **ORDERS}
    assert "split between the arms changed" in compared(running(rows), **options).sentence
    assert "split" not in compared(running(daily()), **options).sentence


@pytest.mark.long
def test_each_real_comparison_agrees_with_its_last_row(data):
    options = {"by": "arm", "mean": "mean", "sd": "sd", "count": "users"}
    for _, rows in pd.read_csv(data / "experiments/asos-running.csv.gz").groupby("experiment"):
        found = pc.compare(rows, over="day", cumulative=True, details=True, **options)
        control, treatment = rows[rows.day == rows.day.max()].sort_values("arm")["mean"]
        assert found.table.relative_lift[1] == pytest.approx(treatment / control - 1, abs=1e-9)


def share_decided(runs, noise, lift=0.0):
    def is_decided(seed):
        rng, rows = np.random.default_rng(seed), daily(seed, [4000] * 14)
        rates = 0.05 * np.exp(noise * rng.normal(size=len(rows))) * (1 + lift * (rows.arm == "new"))
        totals = running(rows.assign(orders=rng.binomial(rows.users, rates)))
        trace = compared(totals, cumulative=True, over="day", **ORDERS).trace
        return (trace.decision != "undecided").any()

    return np.mean([is_decided(seed) for seed in range(runs)])


@pytest.mark.long
def test_totals_of_noisy_days_seldom_decide_and_a_real_lift_does():
    assert share_decided(40, noise=0.25) <= 0.125
    assert share_decided(10, noise=0, lift=0.4) >= 0.9


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        (ORDERS, "needs .?over"),
        ({"over": "day", "per_period": True, **ORDERS}, "not both"),
        ({"over": "day", "outcome": "orders"}, "not a plain total"),
    ],
)
def test_what_cumulative_cannot_go_with(options, fault):
    with pytest.raises(pc.InputError, match=fault):
        compared(daily(), cumulative=True, **options)


def test_totals_without_periods_are_doubted_in_any_order_and_from_a_stream():
    totals = pa.Table.from_pandas(running(daily()).sample(frac=1, random_state=0))
    assert "over=" in compared(totals.to_reader(max_chunksize=3), **ORDERS).sentence


def test_one_corrected_figure_does_not_hide_running_totals():
    totals = running(daily(sizes=[1000] * 20))
    totals.loc[9, "orders"] = totals.orders[8] - 1
    assert is_doubted(totals, over="day", **ORDERS)


def share_doubted(make, **options):
    return np.mean([is_doubted(make(seed), **ORDERS, **options) for seed in range(40)])


@pytest.mark.long
def test_four_periods_of_totals_are_caught():
    assert share_doubted(lambda seed: running(daily(seed, [1000] * 4)), over="day") >= 0.85


@pytest.mark.parametrize(("gain", "mean"), [(1000, -3), (2, np.tile(np.arange(1, 8) / 20, 2))])
def test_running_summaries_are_doubted_whether_users_or_their_values_grow(gain, mean):
    rows = daily(sizes=[1] * 7).assign(n=lambda x: 1000 + gain * x.day, m=mean, s=1.0)
    assert is_doubted(rows, over="day", mean="m", sd="s", count="n")


@pytest.mark.slow
@pytest.mark.parametrize("named", [{}, {"over": "day"}, {"unit": "device"}])
def test_a_long_table_of_running_totals_is_doubted(named):
    rows = daily(sizes=[30] * 26, devices=range(2000))
    rows["device"] += 2000 * (rows.arm == "new")
    assert len(rows) > 100_000
    assert is_doubted(running(rows), **named, **ORDERS)
    assert not is_doubted(rows, **named, **ORDERS)


def test_running_values_are_doubted_by_dates_that_no_flag_names():
    assert is_doubted(running(daily()), value="spend")
    assert not is_doubted(daily(), value="spend")


def test_more_users_each_day_are_not_running_totals():
    day = np.arange(8).repeat(np.arange(1, 9) * 100)
    rows = pd.DataFrame({"day": day, "arm": np.resize(["old", "new"], len(day)), "users": 3})
    assert not is_doubted(rows.assign(orders=np.arange(len(day)) % 3), over="day", **ORDERS)


def test_an_export_that_begins_late_is_doubted():
    assert is_doubted(running(daily(sizes=[1000] * 30)).query("day > 20"), over="day", **ORDERS)


@pytest.mark.parametrize(
    "sizes",
    [
        [1000] * 3,
        [300, 1000, 1000],
        500 * 2 ** np.arange(5),
        np.repeat([500, 2500, 5000], 3),
        [*np.tile([9000, 9200, 9400, 9600, 9800, 6000, 7000], 2) * 1.05 ** np.arange(14)],
    ],
)
@pytest.mark.long
def test_daily_rows_and_ramps_are_seldom_stopped(sizes):
    assert share_doubted(lambda seed: daily(seed, sizes), over="day") <= 0.025


@pytest.mark.slow
def test_stores_sorted_by_size_are_not_totals():
    def stores(seed):
        sizes = np.sort(np.random.default_rng(seed).lognormal(7, 1, 6))
        return daily(seed, sizes).rename(columns={"day": "store"})

    assert share_doubted(stores) <= 0.025


def test_rare_events_of_users_are_not_totals():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"arm": ["old", "new"] * 500, "hours": rng.uniform(1, 2, 1000)})
    rows["faults"] = rows.hours.rank() > 998
    assert not is_doubted(rows, events="faults", exposure="hours")


def test_users_who_all_pay_one_price_are_not_totals():
    orders = np.random.default_rng(0).integers(1, 30, 600)
    rows = {"arm": ["old", "new"] * 300, "orders": orders, "spend": orders * 9.0 + orders % 2 / 100}
    assert not is_doubted(pd.DataFrame(rows), value="spend", per="orders")
    users = pd.DataFrame(rows).assign(user=np.arange(600) % 60)
    users["spend"] = users.orders * (5.0 + users.user)
    assert not is_doubted(users, value="spend", per="orders", unit="user")
