"""The check against the present: unfinished periods, stale files, lasting losses and strays."""

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc

DAYS = pd.date_range("2025-01-01", periods=90)
NEXT_MORNING = "2025-04-01T08:00"
RATE, COUNT = {"successes": "k", "trials": "n"}, {"events": "n"}


def shop(rate=0.05, visits=4000, seed=0):
    rng = np.random.default_rng(seed)
    visits = rng.poisson(visits * np.where(DAYS.day_of_week < 5, 1, 0.4))
    return pd.DataFrame({"day": DAYS, "k": rng.binomial(visits, rate), "n": visits})


def ending(usual, *last):
    return np.append(np.full(90 - len(last), usual), last)


def checked(rows, as_of=NEXT_MORNING, over="day", **options):
    """Whether it fails, and the answer."""
    try:
        return False, pc.changes(rows, over=over, check=True, as_of=as_of, details=True, **options)
    except pc.UnusualPeriodError as error:
        return True, error.answer


@pytest.mark.parametrize("metric", [RATE, COUNT, {"value": "n"}])
def test_a_healthy_morning_passes(metric):
    fails, found = checked(shop(visits=ending(4000, 300)), "2025-03-31T08:00", ahead=1, **metric)
    assert not fails
    assert (str(found.latest["period"])[:10], len(found.forecast)) == ("2025-03-30", 1)
    assert found.unfinished["period"].startswith("2025-03-31")


def test_a_morning_hides_no_crash_before_it():
    rows = shop(ending(0.05, 0.015, 0.05), ending(4000, 300))
    assert checked(rows, "2025-03-31T08:00", **RATE)[1].latest["unusual"]
    assert checked(rows.assign(day=range(90)), None, **RATE)[0]
    assert not checked(shop(visits=ending(4000, 300)).assign(day=range(90)), None, **RATE)[0]


@pytest.mark.parametrize(
    ("rows", "metric"),
    [(shop(ending(0.05, 0), ending(4000, 1500)), RATE), (shop(visits=ending(4000, 9000)), COUNT)],
)
def test_a_morning_fails_by_what_it_already_shows(rows, metric):
    fails, found = checked(rows, "2025-03-31T08:00", **metric)
    assert (fails, found.unfinished["unusual"], found.latest["unusual"]) == (True, True, False)


@pytest.mark.parametrize("metric", [RATE, COUNT, {"value": "n"}])
def test_a_morning_may_differ_from_the_rest_of_the_day(metric):
    hours = pd.date_range("2025-03-01", "2025-03-30 07:00", freq="h")
    rng, is_early = np.random.default_rng(0), hours.hour < 8
    visits = rng.poisson(np.where(is_early, 3000, 1500))
    orders = rng.binomial(visits, np.where(is_early, 0.035, 0.065))
    rows = pd.DataFrame({"day": hours, "k": orders, "n": visits})
    assert not checked(rows, "2025-03-30T08:00", every="day", **metric)[0]


def test_half_a_week_passes_and_a_series_need_not_have_begun_today():
    assert not checked(shop()[5:-4], "2025-03-28", every="week", take="sum", **COUNT)[0]
    rows = pd.concat([shop().assign(at="a"), shop(seed=1)[:-1].assign(at="b")])
    assert not checked(rows, "2025-03-31T08:00", by="at", **RATE)[0]


@pytest.mark.parametrize(("as_of", "over"), [("2025-04-01T03:00Z", 30), ("2025-04-01T08:00Z", 31)])
def test_a_day_ends_in_its_own_zone(as_of, over):
    times = pd.date_range("2025-03-12", "2025-03-31 19:00", freq="h", tz="America/Los_Angeles")
    for column in times, times.astype(str):
        found = checked(pd.DataFrame({"day": column}), as_of, every="day")[1]
        assert found.latest["period"] == f"2025-03-{over}"


@pytest.mark.parametrize(
    ("as_of", "fails"), [("2025-04-02T08:00", False), ("2025-04-03", True), (None, True)]
)
def test_a_file_may_be_one_period_late(as_of, fails):
    assert checked(shop(), as_of, **RATE)[1].stopped == fails
    assert not pc.changes(shop(), over="day", details=True, **RATE).stopped


def test_weekends_are_not_missed_and_an_old_outage_excuses_no_other():
    working = shop()[DAYS.day_of_week < 5][:-1]
    assert not checked(working, "2025-04-01T08:00", **RATE)[0]
    assert checked(working, "2025-04-02T08:00", **RATE)[0]
    assert checked(shop().drop(range(20, 40)), "2025-04-06", **RATE)[0]


@pytest.mark.slow
@pytest.mark.parametrize("days", [1, 4, 40])
@pytest.mark.parametrize(
    ("lost", "metric"), [("visits", RATE), ("visits", COUNT), ("orders", RATE)]
)
def test_a_loss_fails_until_it_is_accepted(days, lost, metric):
    rows = (
        shop(visits=ending(4000, *[1200] * days))
        if lost == "visits"
        else shop(ending(0.05, *[0] * days))
    )
    fails, found = checked(rows, **metric)
    assert (fails, found.loss["since"][:10]) == (True, str(DAYS[-days].date()))
    assert found.loss["share_left"] == pytest.approx(0.3 * (lost == "visits"), abs=0.03)
    if days == 40:
        assert not checked(rows, accept="2025-02-20", **metric)[0]
        assert checked(rows, accept="2025-02-19", **metric)[0]


@pytest.mark.parametrize(
    "visits",
    [
        ending(4000, *[100] * 10, *[4000] * 10),
        ending(4000, *[20_000] * 10, *[4000] * 10),
        4000 * 0.98 ** np.arange(90),
        0.7,
    ],
    ids=["recovered", "after a boom", "a slow decline", "rare events"],
)
def test_what_is_no_loss(visits):
    assert checked(shop(visits=visits), **COUNT)[1].loss is None


@pytest.mark.slow
@pytest.mark.parametrize("days", [1, 2, 3])
def test_a_recovery_passes_and_an_overshoot_does_not(days):
    assert not checked(shop(ending(0.05, *[0] * 8, *[0.05] * days)), **RATE)[0]
    assert checked(shop(ending(0.05, *[0] * 8, *[0.05] * (days - 1), 0.3)), **RATE)[0]


def test_the_check_asks_for_more_than_the_headline_does():
    rows = shop()
    upper = checked(rows, **RATE)[1].latest["upper"]
    for beyond, alarm in (1.01, False), (1.1, True):
        rows.loc[89, "k"] = round(beyond * upper * rows.n[89])
        fails, found = checked(rows, **RATE)
        assert (found.latest["unusual"], fails) == (True, alarm)
        assert ("the check passes" in found.sentence) != alarm


def test_a_closed_series_can_be_accepted():
    rows = pd.concat([shop().assign(at="a"), shop(seed=1)[:60].assign(at="b")])
    assert checked(rows, by="at", **RATE)[0]
    assert not checked(rows, by="at", accept="2025-03-02", **RATE)[0]
    with pytest.raises(pc.InputError, match="takes a period such as"):
        checked(rows, accept="soon", **RATE)


@pytest.mark.slow
@pytest.mark.parametrize("date", ["1970-01-01", "2052-03-01"])
@pytest.mark.parametrize("options", [RATE, {"every": "day", "take": "sum", **COUNT}])
def test_a_stray_date_is_named_and_changes_nothing(date, options):
    rows = shop(ending(0.05, *[0.03] * 20))
    stray = pd.DataFrame({"day": [pd.Timestamp(date)], "k": [0], "n": [1]})
    with pytest.warns(pc.PseudocountWarning, match=f"far from all the others: {date}"):
        found = pc.changes(pd.concat([stray, rows]), over="day", details=True, **options)
    clean = pc.changes(rows, over="day", details=True, **options)
    assert (found.sentence, found.rows_left_out) == (clean.sentence, 0)
    assert found.periods.equals(clean.periods)


def test_a_day_after_an_outage_is_no_stray():
    assert (
        len(pc.changes(shop().drop(range(70, 89)), over="day", details=True, **RATE).periods) == 71
    )


def test_a_check_that_passes_names_the_day_that_it_judged():
    days = np.arange("2026-01-01", "2026-03-01", dtype="datetime64[D]")
    rows = {"day": days, "n": np.random.default_rng(0).poisson(200, len(days))}
    options = {"over": "day", "events": "n", "details": True}
    passed = "The latest complete day, 2026-02-28, passes the check."
    assert passed in pc.changes(rows, check=True, as_of="2026-03-02", **options).sentence
    assert passed not in pc.changes(rows, **options).sentence
