"""Totals over periods of unequal length, and running totals."""

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc

SUM = {"over": "day", "events": "n", "take": "sum", "details": True}


def steady(times, mean=1000):
    return pd.DataFrame({"day": times, "n": np.random.default_rng(0).poisson(mean, len(times))})


@pytest.mark.parametrize("is_summed", [False, True])
def test_february_is_not_low(is_summed):
    days = steady(pd.date_range("2023-01-01", "2025-02-28"))
    months = days.resample("MS", on="day").n.sum().reset_index()
    if is_summed:
        found = pc.changes(months, over="day", events="n", ahead=2, details=True)
    else:
        found = pc.changes(days, every="month", ahead=2, check=True, as_of="2025-03-01", **SUM)
    assert (found.patterns, found.outliers, len(found.changes)) == ([], [], 0)
    assert found.periods.raw.tolist() == months.n.tolist()
    assert found.latest["raw"] == months.n.iloc[-1]
    assert found.latest["mean"] == pytest.approx(28_000, rel=0.005)
    assert found.forecast["mean"].tolist() == pytest.approx([31_000, 30_000], rel=0.005)


def test_a_count_of_members_does_not_depend_on_the_months_length():
    members = steady(pd.date_range("2023-01-01", "2025-02-01", freq="MS"), 30_000)
    found = pc.changes(members, over="day", events="n", details=True)
    assert found.latest["mean"] == pytest.approx(30_000, rel=0.005)


@pytest.mark.parametrize(("day", "hours"), [("2025-03-09", 23), ("2025-11-02", 25)])
@pytest.mark.parametrize("as_text", [False, True])
def test_the_day_when_clocks_change_is_judged_by_its_hours(day, hours, as_text):
    times = pd.date_range(
        end=f"{day} 23:00", periods=29 * 24 + hours, freq="h", tz="America/New_York"
    )
    found = pc.changes(steady(times.astype(str) if as_text else times, 3000), every="day", **SUM)
    assert found.latest["mean"] == pytest.approx(3000 * hours, rel=0.005)
    assert (found.latest["unusual"], found.latest["rows_unusual"]) == (False, False)


def cases():
    days = pd.date_range("2025-01-01", periods=70)
    new = steady(days, np.where(np.arange(70) < 40, 50, 80)).assign(tests=1000)
    return new, new.assign(n=new.n.cumsum() + 5000, tests=new.tests.cumsum() + 90_000)


@pytest.mark.slow
@pytest.mark.parametrize("metric", [{"events": "n"}, {"successes": "n", "trials": "tests"}])
def test_running_totals_are_recognised_and_give_the_answer_of_their_gains(metric):
    new, totals = cases()
    with pytest.raises(pc.InputError, match="like running totals"):
        pc.changes(totals, over="day", **metric)
    found = pc.changes(totals, over="day", cumulative=True, **metric)
    assert found.equals(pc.changes(new[1:], over="day", **metric))
    assert found.kind.tolist() == ["level"]
    as_given = pc.changes(totals, over="day", per_period=True, details=True, **metric)
    assert len(as_given.periods) == 70


def test_a_gain_over_a_gap_and_a_revision_are_no_periods():
    totals = cases()[1]
    totals.loc[20:, "n"] -= 500
    with pytest.warns(pc.PseudocountWarning, match="1 period.* revised"):
        found = pc.changes(
            totals.drop([9, 10]), over="day", events="n", cumulative=True, details=True
        )
    assert (len(found.periods), found.outliers) == (65, [])


def test_a_revision_on_the_last_day_is_no_stop():
    totals = cases()[1]
    totals.loc[69, "n"] -= 500
    with pytest.warns(pc.PseudocountWarning, match="revised"):
        found = pc.changes(totals, over="day", events="n", cumulative=True, details=True)
    assert not found.stopped


def test_running_totals_are_not_added_up():
    with pytest.raises(pc.InputError, match="one running total a period"):
        pc.changes(cases()[1], every="week", cumulative=True, **SUM)


@pytest.mark.parametrize("revised", [20, 69])
def test_one_series_revision_touches_no_other_and_is_no_stop(revised):
    new, totals = cases()
    other = totals.assign(n=totals.n - 500 * (totals.index >= revised))
    rows = pd.concat([totals.assign(place="a"), other.assign(place="b")])
    options = {"over": "day", "events": "n", "details": True}
    with pytest.warns(pc.PseudocountWarning, match="1 period.* revised"):
        found = pc.changes(
            rows, by="place", cumulative=True, check=True, as_of="2025-03-12", **options
        )
    assert [each["periods"].raw.tolist() for each in found.series] == [
        new.n[1:].tolist(),
        new.n.drop([0, revised]).tolist(),
    ]
    assert (found.changes.kind.tolist(), found.unusual) == (["level"] * 2, [])
