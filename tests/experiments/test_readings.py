"""The unit, the dates and the split, as read from the columns that no flag names."""

import io
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

import pseudocount as pc
from calibration.commands import designs
from pseudocount.io import replay
from pseudocount.metrics.clusters.sample import MOST_VALUES, ValueSample

pytestmark = pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")

LIFT = ["relative_lift", "relative_lift_lower", "relative_lift_upper"]


def made(kind, seed=0, **settings):
    return pa.table(kind(np.random.default_rng(seed), **settings).columns).to_pandas()


def compared(rows, **options):
    return pc.compare(rows, by="arm", control=0, details=True, **options)


def variant(answer):
    table = answer.table
    frame = table.to_pandas() if isinstance(table, pa.Table) else table
    return frame.dropna(subset="decision").iloc[0]


def lift(answer):
    return variant(answer)[LIFT].to_numpy(float)


def width(answer):
    return variant(answer).difference_upper - variant(answer).difference_lower


@pytest.fixture
def sessions():
    rows = made(designs.sessions, metric="value")
    rng = np.random.default_rng(1)
    return rows.assign(
        clicked=rng.random(len(rows)) < rows.y / 100,
        clicks=rng.poisson(rows.y / 10),
        before=rows.y + rng.normal(0, 30, len(rows)),
        ended=rng.random(len(rows)) < 0.8,
    )


def test_a_found_unit_gives_the_answer_of_a_named_one(sessions):
    found, named = (compared(sessions, outcome="clicked", unit=unit) for unit in (None, "user"))
    assert found.unit == named.unit == "user"
    assert "each user keep to one arm" in found.sentence
    assert lift(found) == pytest.approx(lift(named))
    assert compared(sessions, outcome="clicked", independent=True).unit is None


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"value": "y"},
        {"events": "clicks"},
        {"value": "y", "per": "clicks"},
        {"value": "y", "cap": "90%"},
        {"value": "y", "take": "p75"},
        {"value": "y", "adjust": "before"},
        {"value": "y", "count": "clicks"},
        {"duration": "y", "observed": "ended", "horizon": 30},
    ],
)
def test_only_the_uncertainty_changes(sessions, options):
    found, plain = compared(sessions, **options), compared(sessions.drop(columns="user"), **options)
    assert (found.unit, plain.unit, found.cap) == ("user", None, plain.cap)
    assert variant(found).raw == pytest.approx(variant(plain).raw)
    assert width(found) > (0.9 if "per" in options else 1.3) * width(plain)


def test_the_interval_is_the_cluster_robust_one():
    rows = made(designs.sessions, metric="value", users=6000)
    residuals = rows.y - rows.groupby("arm").y.transform("mean")
    sums = residuals.groupby([rows.arm, rows.user]).sum()
    error = np.sqrt(((sums**2).groupby("arm").sum() / rows.groupby("arm").size() ** 2).sum())
    assert width(compared(rows, value="y")) == pytest.approx(2 * 1.96 * error, rel=0.03)


def test_summaries_of_cities(sessions):
    days = sessions.assign(city=sessions.user % 20 * 2 + sessions.arm, part=sessions.index % 5)
    rows = days.groupby(["arm", "city", "part"]).y.agg(["mean", "std", "size"]).reset_index()
    answer = compared(rows, mean="mean", sd="std", count="size")
    assert answer.unit == "city"
    assert variant(answer).raw == pytest.approx(sessions.y[sessions.arm == 1].mean())


def test_a_take_of_users_asks_for_the_unit(sessions):
    with pytest.raises(pc.InputError, match=r"each 'user'.*unit="):
        compared(sessions, outcome="clicked", take="any")


def test_rows_with_no_unit_still_count(sessions):
    rows = sessions.assign(user=sessions.user.where(sessions.user % 4 > 0))
    answer = compared(rows, value="y")
    assert (answer.unit, answer.rows) == ("user", len(rows))


def test_the_coarsest_unit_is_taken(sessions):
    rows = sessions.assign(school=[f"school {n}" for n in sessions.user % 15 * 2 + sessions.arm])
    assert compared(rows, value="y").unit == "school"


@pytest.mark.slow
def test_every_source_gives_one_answer(sessions, here, monkeypatch):
    expected = lift(compared(sessions, value="y"))
    ordered = sessions.sort_values(["arm", "user"])
    ordered.to_csv("all.csv", index=False)
    ordered.to_parquet("all.parquet")
    ordered[:1000].to_csv("a.csv", index=False)
    ordered[1000:].to_csv("b.csv", index=False)
    piped = io.TextIOWrapper(io.BytesIO((here / "all.csv").read_bytes()))
    monkeypatch.setattr(sys, "stdin", piped)
    stream = pa.table(sessions).to_reader(500)
    for data in "all.csv", "all.parquet", ["a.csv", "b.csv"], "-", stream:
        assert lift(compared(data, value="y")) == pytest.approx(expected)
    for options in {"where": "user >= 0"}, {"query": "select * from data"}:
        assert lift(compared("all.csv", value="y", **options)) == pytest.approx(expected)


def test_a_long_stream_with_a_unit_is_refused(monkeypatch):
    rows = pa.table(made(designs.sessions, users=20_000))
    monkeypatch.setattr(replay, "HELD_BYTES", rows.nbytes * 4 // 5)
    with pytest.raises(pc.InputError, match="second reading"):
        compared(rows.to_reader(5000), outcome="y")


def test_a_sample_is_bounded_and_keeps_a_values_rows_together():
    users = np.arange(5 * MOST_VALUES)
    halves = [ValueSample.of(each, each % 2, np.ones(len(each))) for each in (users, users[::-1])]
    whole = halves[0] + halves[1]
    assert whole.rows.tolist() == [2] * MOST_VALUES
    assert whole.units == pytest.approx(len(users), rel=0.03)
    assert whole.evidence == pytest.approx(MOST_VALUES * np.log(0.95 * 2 + 0.05), rel=1e-3)


@pytest.mark.parametrize(
    ("settings", "unit"),
    [
        ({}, "time (by the day)"),
        ({"hours": 1}, "time (by the hour)"),
        ({"hours": 2, "places": 4}, "zone and time (by the 2 hours)"),
    ],
)
def test_switchbacks(settings, unit):
    assert compared(made(designs.switchback, **settings), value="wait").unit == unit


def test_a_switchback_with_a_column_of_hours():
    rows = made(designs.switchback, hours=1, turns=96)
    rows = rows.assign(date=rows.time.dt.strftime("%Y-%m-%d"), hour=rows.time.dt.hour)
    assert compared(rows.drop(columns="time"), value="wait").unit == "date and hour"


def test_too_few_values_stop_a_choice_only_if_they_matter():
    rows = pd.DataFrame({"city": list("abcd") * 20, "arm": [0, 0, 1, 1] * 20, "visits": 5000})
    unclear = compared(rows.assign(orders=[200, 300, 240, 400] * 20), **designs.TOTALS)
    assert unclear.choice is None
    assert "'city'" in unclear.doubts[0]
    alike = compared(rows.assign(orders=[200, 300, 300, 200] * 20), **designs.TOTALS)
    assert not alike.doubts


@pytest.mark.parametrize("seed", range(3))
def test_a_sound_table_is_read_as_it_is(seed):
    rows = made(designs.sound, seed)
    answer = compared(rows, outcome="bought")
    assert (answer.unit, answer.doubts, answer.split) == (None, [], None)
    assert lift(answer) == pytest.approx(lift(compared(rows[["arm", "bought"]], outcome="bought")))


@pytest.mark.slow
def test_schools_split_at_random(data):
    pupils, rng = pd.read_csv(data / "experiments/exam.csv"), np.random.default_rng(0)
    splits = (pupils.assign(arm=rng.permutation(66)[pupils.school] % 2) for _ in range(60))
    answers = [compared(rows, value="normexam") for rows in splits]
    assert {each.unit for each in answers} == {"school"}
    decided = sum(variant(each).decision != "undecided" for each in answers)
    assert decided <= stats.binom.ppf(0.99, 60, 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"outcome": "clicked"}, {"value": "y"}, {"events": "clicks"}])
def test_one_more_row_of_a_unit_moves_the_answer_little(sessions, options):
    """From one row a user to many, across the point at which the unit is found."""
    first, later = sessions.drop_duplicates("user"), sessions[sessions.duplicated("user")]
    answers = [compared(pd.concat([first, later[:more]]), **options) for more in range(10, 22)]
    assert (answers[0].unit, answers[-1].unit) == (None, "user")
    chances = [variant(each).prob_beats_control for each in answers]
    assert np.abs(np.diff(chances)).max() < 0.08


@pytest.mark.parametrize("as_totals", [False, True])
def test_a_ramp_is_compared_day_by_day(as_totals):
    test = designs.ramp(np.random.default_rng(0), 40_000, as_totals)
    answer = test.compare()
    assert "within each date" in answer.sentence
    assert lift(answer)[0] == pytest.approx(lift(test.compare(within="date"))[0], abs=0.002)
    assert lift(test.compare(independent=True))[1] > 0 > lift(answer)[1]


def test_a_date_that_may_be_moved_is_a_doubt_and_a_last_visit_is_none():
    rows = made(designs.ramp, users=40_000)
    unclear = compared(rows.rename(columns={"date": "order_date"}), outcome="bought")
    assert unclear.choice is None
    assert "'order_date'" in unclear.doubts[0]
    later = compared(rows.rename(columns={"date": "last_visit"}), outcome="bought")
    assert (later.doubts, variant(later).decision) == ([], "better")


def test_a_ramp_in_sessions_gives_no_choice():
    rows = made(designs.ramp, users=40_000).rename_axis("user").reset_index()
    again = rows.assign(date=pd.to_datetime(rows.date) + pd.Timedelta(days=1))
    answer = compared(pd.concat([rows.astype(again.dtypes), again]), outcome="bought")
    assert (answer.unit, answer.choice) == ("user", None)
    assert "'date'" in answer.doubts[0]


def test_a_ramp_in_assignments():
    rows = made(designs.ramp, users=40_000).rename_axis("user").reset_index()
    rows["date"] = pd.to_datetime(rows.date)
    log = rows[rows.bought].assign(date=lambda each: each.date + pd.Timedelta(hours=1))
    options = {"unit": "user", "at": "date", "window": "2h", "as_of": "2026-03-01"}
    metrics = {"bought": pc.Metric(take="any")}
    answer = compared(rows, log=log[["user", "date"]], metrics=metrics, **options)
    assert "The split changes" in answer.sentence
    assert lift(answer)[1] < 0 < lift(answer)[2]


def test_a_fading_lift_in_users_rows_is_said_and_they_are_pooled():
    rng = np.random.default_rng(0)
    arm, week = rng.integers(2, size=30_000), rng.integers(3, size=30_000)
    bought = rng.random(30_000) < 0.2 * (1 + arm * np.array([0.4, 0.04, -0.07])[week])
    rows = pd.DataFrame({"arm": arm, "week": week + 1.0, "bought": bought})
    rows.loc[:20, "week"] = np.nan
    answer, plain = (compared(each, outcome="bought") for each in (rows, rows.drop(columns="week")))
    assert "fading" in answer.sentence
    assert "at week 3" in answer.sentence
    assert lift(answer) == pytest.approx(lift(plain))


@pytest.mark.parametrize(
    ("sizes", "is_broken"),
    [
        ((46_500, 50_200), True),
        ((50_000, 50_400), False),
        ((45_050, 54_950), False),
        ((10_000, 90_000), False),
        ((99_000, 99_000, 102_000), False),
    ],
)
def test_a_split_that_is_nearly_even(sizes, is_broken):
    arm = np.arange(len(sizes)).repeat(sizes)
    rows = {"arm": arm, "bought": np.arange(len(arm)) % 10 <= arm}
    assert (compared(rows, outcome="bought").choice is None) == is_broken
    assert compared(rows, outcome="bought", split="any").choice is not None


def test_the_split_counts_units(sessions):
    answer = compared(sessions, value="y", split="equal")
    assert sum(answer.split["observed"].values()) == sessions.user.nunique()


def test_the_arm_named_control_is_the_control():
    rows = {"arm": ["new", "Control"], "orders": [5, 6], "visits": [50, 50]}
    assert pc.compare(rows, by="arm", details=True, **designs.TOTALS).control == "Control"


@pytest.mark.parametrize("command", [pc.compare, pc.rates])
def test_a_file_named_twice(command, sessions, here):
    sessions.to_csv("a.csv")
    with pytest.raises(pc.InputError, match="given twice"):
        command(["a.csv", here / "a.csv"], by="arm", value="y")


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["outcome", "value"])
def test_rates_find_the_unit(metric):
    columns, options, _ = designs.pages(np.random.default_rng(0), metric)
    options |= {"by": "page", "details": True, "sort": "input"}
    found, named, plain = (
        pc.rates(pd.DataFrame(columns), **options, **more)
        for more in ({}, {"unit": "user"}, {"independent": True})
    )
    assert (found.unit, named.unit, plain.unit) == ("user", "user", None)
    pd.testing.assert_frame_equal(found.table, named.table)
    assert found.table.raw.to_numpy() == pytest.approx(plain.table.raw.to_numpy())
    assert found.table.shrinkage.mean() > 1.5 * plain.table.shrinkage.mean()
