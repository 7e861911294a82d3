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


def assert_same(first, second):
    for name in "table", "trace":
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), rtol=1e-6)


@pytest.mark.parametrize(
    "metric",
    [
        ORDERS,
        {"events": "orders", "exposure": "users"},
        {"value": "spend", "per": "users"},
        {"value": "spend"},
    ],
)
@pytest.mark.long
def test_running_totals_are_doubted_and_read_as_their_differences(metric):
    rows, options = daily(sizes=[1000] * 14), {"over": "day", **metric}
    doubted = compared(running(rows), **options)
    assert doubted.choice is None
    assert "cumulative=True" in doubted.sentence
    assert not is_doubted(rows, **options)
    assert not is_doubted(running(rows), per_period=True, **options)
    assert_same(compared(running(rows), cumulative=True, **options), compared(rows, **options))


@pytest.mark.filterwarnings("ignore:.*not used for the lift")
def test_segments_late_arms_and_any_order_of_rows():
    rows = daily(devices=["phone", "tablet"]).query("arm == 'old' or day > 2")
    options = {"over": "day", "within": "device", **ORDERS}
    totals = running(rows).sort_values(["arm", "day"], ascending=False)
    assert_same(compared(totals, cumulative=True, **options), compared(rows, **options))
    assert is_doubted(totals, **options)
    assert is_doubted(totals, over="day", **ORDERS)
    with pytest.raises(pc.InputError, match=r"already has a running total.*within"):
        compared(totals, cumulative=True, over="day", **ORDERS)


@pytest.mark.filterwarnings("ignore:Left out", "ignore:Column 'day'")
@pytest.mark.parametrize("blank", [False, True])
def test_a_gap_is_merged_with_the_next_period_in_every_arm(blank):
    rows = daily(swing=0.3)
    totals = running(rows)
    totals = (
        totals.assign(orders=totals.orders.mask(totals.index == 3)) if blank else totals.drop(3)
    )
    with pytest.warns(pc.PseudocountWarning, match="'3'.*merged"):
        read = compared(totals, cumulative=True, over="day", **ORDERS)
    merged = rows.replace({"day": {3: 4}}).groupby(["arm", "day"], sort=False).sum().reset_index()
    assert_same(read, compared(merged, over="day", **ORDERS))


def test_running_summaries():
    rng = np.random.default_rng(0)
    values = {arm: rng.normal(-3, 2, (8, 50)) for arm in ("old", "new")}

    def summaries(part):
        return pd.DataFrame(
            {"arm": arm, "day": day, "m": x.mean(), "s": x.std(ddof=1), "n": x.size}
            for arm, days in values.items()
            for day, x in ((day, days[part(day)]) for day in range(8))
        )

    totals, rows = summaries(lambda day: slice(day + 1)), summaries(lambda day: day)
    options = {"over": "day", "mean": "m", "sd": "s", "count": "n"}
    assert is_doubted(totals, **options)
    assert_same(compared(totals, cumulative=True, **options), compared(rows, **options))


def test_running_counts_of_each_outcome():
    def long(rows):
        both = rows.assign(yes=rows.orders, no=rows.users - rows.orders)
        return both.melt(["arm", "day"], ["yes", "no"], "bought", "n")

    rows, options = daily(), {"over": "day", "outcome": "bought", "count": "n"}
    totals = long(running(rows))
    assert is_doubted(totals, **options)
    assert_same(compared(totals, cumulative=True, **options), compared(long(rows), **options))


@pytest.mark.parametrize(
    ("orders", "fault"), [(9, "'orders' falls from 10 to 9"), (150, "'orders' rises by 140")]
)
def test_an_impossible_total_names_its_row(tmp_path, orders, fault):
    path = tmp_path / "totals.csv"
    path.write_text(f"day,arm,orders,users\n1,old,10,100\n1,new,8,99\n2,old,{orders},200\n")
    with pytest.raises(pc.InputError, match=f"totals.csv, row 4: {fault}"):
        compared(path, cumulative=True, over="day", **ORDERS)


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


@pytest.mark.parametrize("sizes", [1000 * np.arange(1, 9), 500 * 2 ** np.arange(5)])
@pytest.mark.parametrize("swing", [0, 0.15])
@pytest.mark.long
def test_a_ramp_is_seldom_stopped(sizes, swing):
    assert share_doubted(lambda seed: daily(seed, sizes, swing=swing), over="day") <= 0.1


def test_stores_sorted_by_size_are_not_totals():
    def stores(seed):
        return daily(seed, np.sort(np.random.default_rng(seed).lognormal(7, 1, 6)))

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
