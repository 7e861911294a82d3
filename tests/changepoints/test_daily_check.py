"""The newest period, gaps, rows, many series, segments, and timestamps put into periods."""

import numpy as np
import pandas as pd
import pytest
from commanding import answer, run, start

import pseudocount as pc

DAYS = pd.date_range("2025-01-01", periods=90)
LATER = np.arange(90) >= 60
RATE = {"over": "day", "successes": "k", "trials": "n", "details": True}


def orders(rate=0.05, visits=5000, seed=0, **labels):
    visits = np.broadcast_to(visits, 90)
    hits = np.random.default_rng(seed).binomial(visits, rate)
    return pd.DataFrame({"day": DAYS, "k": hits, "n": visits, **labels})


def test_a_collapse_on_the_latest_day_leads_the_headline_and_fails_the_check(here):
    rows = orders(np.append(np.full(89, 0.05), 0.02))
    found = pc.changes(rows, **RATE)
    assert found.sentence.startswith("The latest day, 2025-03-31, is unusually low")
    assert found.latest["raw"] < found.latest["lower"] < 0.05 < found.latest["upper"]
    assert (found.latest["unfinished"], len(found.changes)) == (False, 0)
    with pytest.raises(pc.UnusualPeriodError) as raised:
        pc.changes(rows, check=True, as_of="2025-04-01", **RATE)
    assert raised.value.answer.latest == found.latest
    for name, shown, status in ("bad", rows, 3), ("good", rows[:-1], 0):
        shown.to_csv(f"{name}.csv", index=False)
        flags = f"--over day --successes k --trials n --check --plot {name}.png".split()
        flags += ["--as-of", "2025-04-01"]
        printed, _ = (process := start("changes", f"{name}.csv", *flags)).communicate()
        assert (process.returncode, "Over" in printed or "over" in printed) == (status, True)
        assert (here / f"{name}.png").exists()


def test_the_latest_day_is_judged_by_its_weekday_and_its_size():
    quiet = np.where(DAYS.dayofweek == 0, 0.02, 0.05)
    assert not pc.changes(orders(quiet), **RATE).latest["unusual"]
    assert pc.changes(orders(np.append(quiet[:-1], 0.05)), **RATE).latest["unusual"]
    early = pc.changes(orders(0.05, np.append(np.full(89, 5000), 150)), **RATE)
    assert (early.latest["unusual"], early.latest["unfinished"]) == (False, True)
    assert early.latest["upper"] > 0.09


def test_one_event_is_no_alarm_where_events_are_rare():
    events = np.zeros(90, int)
    events[[5, 40, 61, 89]] = 1
    assert not pc.changes({"t": range(90), "k": events}, over="t", events="k", details=True).latest[
        "unusual"
    ]


def test_missing_days_are_named_and_weekends_that_never_come_are_not():
    rows = orders()
    rows = rows[(DAYS.dayofweek < 5) & ~DAYS.isin(pd.date_range("2025-02-06", "2025-02-11"))]
    found = pc.changes(rows[:-1], ahead=2, **RATE)
    assert found.gaps == [{"first": "2025-02-06", "last": "2025-02-11"}]
    assert "no data for 2025-02-06 to 2025-02-11" in found.sentence
    assert found.forecast["period"].astype(str).tolist() == ["2025-03-31", "2025-04-01"]


def test_a_source_that_stops_sending_is_a_change_in_the_rows():
    rows = pd.concat([orders(seed=at, country=name) for at, name in enumerate("ABCD")])
    rows = rows[(rows.country != "D") | (rows.day < DAYS[60])]
    found = pc.changes(rows, within="country", **RATE)
    assert found.changes[["kind", "period"]].values.tolist() == [["rows", DAYS[60]]]
    assert found.changes[["before", "after"]].values[0] == pytest.approx([4, 3], abs=0.01)
    assert found.segments[found.segments.moved].segment.tolist() == ["D"]
    assert found.prob_no_change < 0.01
    assert pc.changes(rows[rows.day <= DAYS[60]], **RATE).latest["rows_unusual"]
    watched = pc.changes(rows, by="country", **RATE)
    assert (watched.unusual, watched.series[3]["gaps"][0]["first"]) == (["D"], "2025-03-02")


@pytest.mark.parametrize(
    ("phones", "rate", "from_mix", "moved"),
    [(15_000, 0.02, 1, []), (5000, 0.005, 0, ["phone"]), (15_000, 0.005, 0.643, ["phone"])],
)
def test_a_change_is_split_into_mix_and_rates(phones, rate, from_mix, moved):
    """In the last, the share of phones goes from 0.5 to 0.75, so the mix gives 0.25 × 0.0675 of
    the fall of 0.02625."""
    phone = orders(np.where(LATER, rate, 0.02), np.where(LATER, phones, 5000), 2, device="phone")
    found = pc.changes(pd.concat([orders(0.08, device="laptop"), phone]), within="device", **RATE)
    assert found.changes.from_mix.tolist() == pytest.approx([from_mix], abs=0.06)
    assert found.segments[found.segments.moved].segment.tolist() == moved
    assert found.segments.contribution.sum() + found.changes.from_mix[0] == pytest.approx(1)


@pytest.mark.long
def test_many_series_list_what_moved_and_doubt_what_one_alone_would_list(here):
    steps = {3: 0.04, 7: 0.02}
    shops = [
        orders(np.where(LATER, steps.get(at, 0.05), 0.05), seed=at, shop=at) for at in range(40)
    ]
    faint = orders(np.where(LATER, 0.0458, 0.05), seed=41, shop=40)
    assert len(pc.changes(faint, **RATE).changes) == 1
    rows = pd.concat([*shops, faint])
    found = pc.changes(rows, by="shop", ahead=3, report="all.html", **RATE)
    assert found.changes.group.tolist() == [7, 3]
    assert [each["group"] for each in found.series] == list(map(str, range(41)))
    assert len(found.series[7]["forecast"]) == 3
    assert "shop 7 and shop 3" in (here / "all.html").read_text()
    rows[rows.shop < 5].to_csv("a.csv", index=False)
    words = [
        "changes",
        "a.csv",
        "--over",
        "day",
        "--successes",
        "k",
        "--trials",
        "n",
        "--by",
        "shop",
    ]
    assert answer(*words)["series"][3]["changes"][0]["kind"] == "level"
    assert run(*words, "--format", "csv").startswith("group,period,probability")


def log(rng, days=60):
    """Three events a day, then twelve."""
    day = np.repeat(np.arange(days), rng.poisson(np.where(np.arange(days) < 40, 3, 12)))
    seconds = np.sort((day + rng.random(len(day))) * 86400).astype("timedelta64[s]")
    return pd.DataFrame(
        {"time": np.datetime64("2025-03-01") + seconds, "ms": rng.gamma(9, 10, len(day))}
    )


def test_timestamps_are_counted_by_period_and_an_empty_one_counts_zero():
    events = log(np.random.default_rng(0))
    expected = events.resample("D", on="time").ms.agg(["size", "sum"])
    assert (expected["size"] == 0).any()
    found = pc.changes(events, over="time", every="day", details=True)
    assert found.periods.raw.tolist() == expected["size"].tolist()
    assert (found.changes.period.tolist(), found.gaps) == (["2025-04-10"], [])
    with pytest.warns(pc.PseudocountWarning, match="counted by the day"):
        assert pc.changes(events.astype(str), over="time").equals(found.changes)
    assert (
        pc.changes({"day": events.time.dt.date}, over="day", details=True).periods["raw"]
        == expected["size"].tolist()
    )
    summed = pc.changes(events, over="time", every="day", value="ms", take="sum", details=True)
    assert summed.periods.raw.to_numpy() == pytest.approx(expected["sum"].to_numpy())
    means = pc.changes(events, over="time", every="day", value="ms", details=True)
    assert (means.changes.kind.tolist(), len(means.periods)) == (
        ["rows"],
        (expected["size"] > 0).sum(),
    )


@pytest.mark.parametrize(("every", "rule"), [("week", "W-SUN"), ("month", "MS")])
def test_a_last_period_that_stops_early_looks_unfinished(every, rule):
    times = pd.DataFrame({"time": pd.date_range("2024-01-01", "2025-04-01 12:00", freq="h")})
    found = pc.changes(times, over="time", every=every, details=True)
    assert found.periods.raw.tolist() == times.resample(rule, on="time").size().tolist()
    assert (found.latest["unusual"], found.latest["unfinished"]) == (True, True)
    assert f"That {every} looks unfinished" in found.sentence


def fails_check(rows, **options):
    try:
        pc.changes(rows, check=True, as_of="2025-04-01", **RATE | options)
    except pc.UnusualPeriodError:
        return True
    return False


@pytest.mark.parametrize(("days", "fails"), [(1, True), (2, True), (3, True), (10, False)])
def test_a_collapse_fails_the_check_until_it_is_an_old_change(days, fails):
    assert fails_check(orders(np.where(np.arange(90) < 90 - days, 0.05, 0.01))) == fails


def test_the_second_day_of_an_outage_is_unusual_too():
    for seed in range(4):
        rows = orders(np.where(np.arange(90) < 88, 0.05, 0), seed=seed)
        assert pc.changes(rows, **RATE).latest["unusual"]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"every": "day"}, {"every": "day", "take": "sum"}])
def test_blank_values_at_the_end_are_a_stop(options):
    rows = orders().assign(k=lambda rows: rows.k.where(rows.index < 88))
    found = pc.changes(rows, **RATE | options)
    assert found.gaps == [{"first": "2025-03-30", "last": "2025-03-31"}]
    assert found.rows_left_out == 2
    assert fails_check(rows, **options)


@pytest.mark.parametrize("label", ["2200-01-01", "Source: the 2025 ledger"])
def test_a_blank_future_and_a_footnote_are_no_stop(label):
    rows = pd.concat([orders().astype({"day": str}), pd.DataFrame({"day": [label]})])
    assert pc.changes(rows, check=True, as_of="2025-04-01", **RATE).gaps == []


def test_a_series_that_is_all_blank_is_named():
    rows = pd.concat([orders(shop="open"), orders(shop="silent").assign(k=np.nan)])
    with pytest.warns(pc.PseudocountWarning, match="not judged: 'silent'"):
        pc.changes(rows, by="shop", **RATE)


@pytest.mark.parametrize(
    ("missing", "stopped"),
    [
        ([89], True),
        ([10, 89], False),
        ([10, 87, 88, 89], True),
        (np.flatnonzero(DAYS.dayofweek == DAYS[-1].dayofweek), False),
    ],
)
def test_a_series_has_stopped_if_its_own_gaps_do_not_explain_it(missing, stopped):
    rows = pd.concat([orders(shop="whole"), orders(seed=1, shop="patchy").drop(missing)])
    found = pc.changes(rows, by="shop", **RATE)
    assert found.unusual == (["patchy"] if stopped else [])
    assert ("in all that have it" in found.sentence) == (list(missing) == [10, 89])


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Kolkata"])
@pytest.mark.parametrize("as_text", [False, True])
def test_days_are_those_of_the_timestamps_own_zone(zone, as_text):
    times = pd.date_range("2025-03-01", "2025-03-20 23:00", freq="4h").tz_localize(zone)
    found = pc.changes(
        pd.DataFrame({"at": times.astype(str) if as_text else times}),
        over="at",
        every="day",
        details=True,
    )
    assert list(found.periods["raw"]) == [6] * 20
    assert found.latest["period"] == "2025-03-20"


def test_rows_and_zeros_are_shown_without_idle_digits():
    rows = pd.concat([orders(seed=seed) for seed in range(3)] + [orders(seed=3)[:60]])
    assert "rows per day fell from 4 to 3 at" in pc.changes(rows, **RATE).sentence
    closed = pc.changes(orders(np.where(np.arange(90) < 87, 0.05, 0)), **RATE)
    assert " to 0 at" in closed.sentence


def test_the_latest_days_error_rate_is_cut_for_daily_use_and_shared_among_series():
    def reach(latest):
        return (latest["upper"] - latest["lower"]) / 2 / np.sqrt(0.05 * 0.95 / 5000)

    alone = pc.changes(orders(), **RATE).latest
    rows = pd.concat([orders(seed=at, shop=at) for at in range(10)])
    among_ten = pc.changes(rows, by="shop", **RATE).series[0]["latest"]
    # A normal has 0.2% beyond 3.09 SDs, and 0.02% beyond 3.72.
    assert 3 < reach(alone) < 3.7
    assert reach(among_ten) / reach(alone) == pytest.approx(3.72 / 3.09, abs=0.05)
