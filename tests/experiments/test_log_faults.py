"""Logs that could mislead. No arm differs from the other in any of them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commanding import answer as command

import pseudocount as pc
from pseudocount.metrics.strays import without_strays

pytestmark = pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")

START, DAY = pd.Timestamp("2025-05-05"), pd.Timedelta(days=1)


def tables(seed=0, users=2000, ramp=False, delay=0):
    """Users join for three weeks, and act at random from `delay` days later."""
    rng = np.random.default_rng(seed)
    day = rng.uniform(0, 21, users)
    is_new = rng.random(users) < (np.where(day < 10, 0.1, 0.5) if ramp else 0.5)
    assigned = pd.DataFrame({"user": range(users), "arm": np.where(is_new, "new", "old")})
    who, when = rng.integers(users, size=6 * users), rng.uniform(0, 21, 6 * users)
    amount = rng.gamma(2, 10, len(who))
    log = pd.DataFrame({"user": who, "time": START + when * DAY, "event": "buy", "amount": amount})
    assigned["time"], log["time"] = (START + pd.Index(day) * DAY).floor("s"), log.time.dt.floor("s")
    return assigned.sort_values("time"), log[when > day[who] + delay]


def compare(assigned, log, **options):
    usual = {"by": "arm", "unit": "user", "at": "time", "window": "7d", "control": "old"}
    metric = {} if "metrics" in options else {"take": "count"}
    return pc.compare(assigned, log=log, details=True, **usual | metric | options)


def doubt(answer):
    assert answer.choice is None
    [only] = answer.doubts
    return only


def test_several_logs_are_all_read(tmp_path):
    assigned, log = tables()
    whole = compare(assigned, log)
    assert compare(assigned, [log[:999], log[999:]]).log == whole.log
    assigned.to_csv(tmp_path / "users.csv", index=False)
    log[:999].to_csv(tmp_path / "a.csv", index=False), log[999:].to_parquet(tmp_path / "b.parquet")
    logs = ["--log", tmp_path / "a.csv", "--log", tmp_path / "b.parquet"]
    flags = ["--by", "arm", "--unit", "user", "--at", "time", "--window", "7d", "--take", "count"]
    assert command("compare", tmp_path / "users.csv", *logs, *flags)["log"] == whole.log


@pytest.mark.slow
@pytest.mark.parametrize(
    "strays",
    [["2025-06-20"], ["2090-01-01"], ["1970-01-01"], [f"2025-06-{day:02}" for day in range(1, 30)]],
)
def test_an_event_in_the_future_or_far_from_the_others_closes_no_window(strays):
    assigned, log = tables(ramp=True)
    odd = log[: len(strays)].assign(time=pd.to_datetime(strays))
    plain, answer = compare(assigned, log), compare(assigned, pd.concat([log, odd]))
    assert answer.log["users"] == plain.log["users"]
    assert list(answer.table.raw) == list(plain.table.raw)
    assert not answer.doubts
    is_named = any("stray event" in note for note in answer.notes)
    assert (is_named, answer.log["events"]["future"]) in [(True, 0), (False, 1)]


def test_a_trickle_from_wrong_clocks_closes_at_most_a_day():
    assigned, log = tables()
    odd = log[:30].assign(time=START + (21.5 + np.arange(30)) * DAY)
    end = compare(assigned, pd.concat([log, odd])).log["last_event"]
    assert end.startswith("2025-05-26")


def test_a_year_past_9999_is_in_the_future(tmp_path):
    assigned, log = tables()
    times = np.append(log.time.to_numpy("datetime64[us]"), np.datetime64("12025-01-01", "us"))
    pq.write_table(pa.table({"user": [*log.user, 1], "time": times}), tmp_path / "log.parquet")
    assert compare(assigned, tmp_path / "log.parquet").log["events"]["future"] == 1


def test_as_of_gives_the_answer_of_that_time():
    assigned, log = tables()
    then = START + 15.5 * DAY
    earlier = compare(assigned[assigned.time <= then], log[log.time <= then], split="equal")
    answer = compare(assigned, log, as_of=then, split="equal")
    pd.testing.assert_frame_equal(answer.table, earlier.table)
    assert answer.split == earlier.split


def test_arms_that_were_followed_for_different_times_need_a_window():
    assigned, log = tables(ramp=True)
    assert "followed for different times" in doubt(compare(assigned, log, window=None))
    stages = assigned.assign(day=assigned.time.dt.date)
    assert not compare(stages, log, window=None, within="day").doubts
    assert not compare(assigned, log).doubts


@pytest.mark.slow
def test_sound_logs_raise_no_doubt():
    for seed in range(30):
        assigned, log = tables(seed, users=[40, 300, 1500][seed % 3], delay=seed % 4)
        assert not compare(assigned, log, window=["7d", None][seed % 2]).doubts


def test_uneven_blanks_give_no_choice_until_they_are_explained():
    assigned, log = tables()
    is_new = log.user.isin(assigned.user[assigned.arm == "new"])
    log = log.assign(amount=log.amount.mask(is_new & (np.arange(len(log)) % 9 == 0)))
    revenue = {"where": {"event": "buy"}, "value": "amount", "take": "sum"}
    assert "metrics.r.fill = 0" in doubt(compare(assigned, log, metrics={"r": revenue}))
    assert not compare(assigned, log, metrics={"r": revenue | {"fill": 0}}).doubts


def test_a_log_of_dates_counts_the_day_of_assignment():
    assigned, log = tables()
    dates = log.assign(time=log.time.dt.floor("D"))
    answer = compare(assigned, dates)
    assert answer.log["events"]["early"] == 0
    assert answer.log == compare(assigned.assign(time=assigned.time.dt.floor("D")), dates).log
    with pytest.raises(pc.InputError, match="whole days"):
        compare(assigned, dates, window="12h")


@pytest.mark.parametrize("days", [1, 7])
def test_missing_days_are_named(days):
    assigned, log = tables()
    gap = log.time.between(START + 9 * DAY, START + (9 + days) * DAY)
    assert "no events for 2025-05-14" in doubt(compare(assigned, log[~gap]))
    early = assigned[assigned.time < START + 2 * DAY]
    assert not compare(early, log[~gap]).doubts


def test_days_that_lack_one_kind_of_event_are_named(tmp_path):
    assigned, log = tables()
    day, buys = (log.time - START).dt.days, {"where": {"event": "buy"}, "take": "count"}
    broken = log.assign(event=log.event.mask(day.between(9, 10), "view"))
    broken.to_parquet(tmp_path / "log.parquet")
    for each in broken, tmp_path / "log.parquet":
        answer = compare(assigned, each, metrics={"buys": buys})
        assert "no events of 'buys' for 2025-05-14 to 2025-05-15" in doubt(answer)
    aside = {"all": {"take": "count"}, "buys": buys | {"role": "secondary"}}
    assert not compare(assigned, broken, metrics=aside).doubts
    billed = log.assign(event=log.event.where(day.isin([5, 15]), "view"))
    assert not compare(assigned, billed, metrics={"buys": buys}).doubts


def test_a_shop_that_closes_at_weekends_lacks_no_days():
    assigned, log = tables()
    assert not compare(assigned, log[log.time.dt.day_of_week < 5]).doubts


@pytest.mark.parametrize("at_once", [False, True])
def test_a_log_that_starts_late_is_named(at_once):
    assigned, log = tables()
    assigned = assigned.assign(time=START) if at_once else assigned
    assert "The log starts at 2025-05-09" in doubt(
        compare(assigned, log[log.time > START + 4 * DAY])
    )


def test_ids_that_differ_only_in_case_are_named():
    assigned, log = tables()
    assigned, log = (each.assign(user=each.user.map("ab{}".format)) for each in (assigned, log))
    shouted = log.assign(user=log.user.mask(np.arange(len(log)) % 20 == 0, log.user.str.upper()))
    assert "differ only in case" in doubt(compare(assigned, shouted))
    with pytest.raises(pc.InputError, match="differ only in case"):
        compare(assigned, log.assign(user=log.user.str.upper()))
    twins = pd.concat([assigned, assigned[:1].assign(user=assigned.user[:1].str.upper())])
    assert not compare(twins, shouted).doubts


def test_times_that_arrive_at_random_are_seldom_strays():
    gaps = np.random.default_rng(0).exponential(size=(4000, 21))
    kept = [without_strays(each, np.ones(22)) for each in gaps]
    assert 0 < np.mean([each != slice(0, 22) for each in kept]) < 0.004
