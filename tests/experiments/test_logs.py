"""`compare` on a table of assignments and a log of events."""

import sqlite3
import warnings
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc
from pseudocount.experiments.logs import join

START, HOUR = datetime(2026, 3, 2), timedelta(hours=1)
BUY = {"event": ["buy", "gift's"]}
FIVE = {
    "bought": {"where": BUY, "take": "any"},
    "orders": {"where": BUY, "take": "count"},
    "revenue": {"where": BUY, "take": "sum", "value": "amount"},
    "basket": {"where": BUY, "take": "mean", "value": "amount"},
    "slow": {"where": {"event": "load", "cached": False}, "take": "p75", "value": "amount"},
}
WAIT = {"wait": {"where": BUY, "take": "time", "better": "lower", "horizon": "36h"}}


def tables(seed, users=300, events=4000):
    """In whole hours, so that many events fall exactly on the ends of a window."""
    rng = np.random.default_rng(seed)
    user = np.append(np.arange(users), rng.integers(users, size=users // 4))
    arm = np.where((user % 2 == 0) ^ (rng.random(len(user)) < 0.05), "old", "new")
    arm[0] = "old"
    hours = rng.integers(120, size=len(user))
    assigned = pd.DataFrame({"user": user, "arm": arm, "time": START + pd.Series(hours) * HOUR})
    who = rng.integers(users * 1.1, size=events)
    when = np.minimum(hours[who % users] + rng.integers(-6, 60, size=events), 150)
    log = pd.DataFrame(
        {
            "user": pd.Series(who, dtype="Int64").mask(rng.random(events) < 0.01),
            "time": (START + pd.Series(when) * HOUR).mask(rng.random(events) < 0.01),
            "event": rng.choice(
                ["buy", "gift's", "load", "view"], events, p=[0.1, 0.05, 0.6, 0.25]
            ),
            "cached": rng.random(events) < 0.2,
            "amount": pd.Series(rng.gamma(2, 10, events).round(2)).mask(rng.random(events) < 0.05),
        }
    )
    return assigned, log


def compare(assigned, log, named=FIVE, **options):
    usual = {"by": "arm", "unit": "user", "at": "time", "window": "48h", "details": True}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pc.PseudocountWarning)
        return pc.compare(
            assigned, log=log, metrics=named and {"metrics": named}, **usual | options
        )


def raws(answer):
    table = answer.table
    names = table["metric"] if "metric" in table else [answer.metric] * len(table)
    return dict(zip(zip(names, table["group"], strict=True), table["raw"], strict=True))


def in_sqlite(assigned, log):
    """With correlated subqueries, a user at a time."""
    database = sqlite3.connect(":memory:")
    for name, table in ("assigned", assigned), ("log", log):
        table.assign(time=(table.time - START) / HOUR).to_sql(name, database)
    database.executescript(
        """
        CREATE INDEX of_user ON log (user);
        CREATE TABLE single AS SELECT DISTINCT user, arm, time FROM assigned a WHERE NOT EXISTS
            (SELECT 1 FROM assigned WHERE user = a.user AND (arm != a.arm OR time < a.time));
        CREATE TABLE closed AS SELECT * FROM single WHERE time + 48 <= (SELECT max(time) FROM log);
        """
    )
    return database


def expected(database):
    own = "FROM log WHERE log.user = u.user AND log.time - u.time BETWEEN 0 AND 47"
    buys = f"{own} AND event IN ('buy', 'gift''s')"
    query = f"""
        SELECT arm, avg(EXISTS (SELECT 1 {buys})), avg((SELECT count(*) {buys})),
            avg((SELECT total(amount) {buys})),
            sum((SELECT total(amount) {buys})) / sum((SELECT count(amount) {buys})),
            group_concat((SELECT group_concat(amount) {own} AND event = 'load' AND NOT cached))
        FROM closed u GROUP BY arm"""
    found = {}
    for arm, *means, loads in database.execute(query):
        figures = [*means, np.percentile(list(map(float, loads.split(","))), 75)]
        found |= {(name, arm): figure for name, figure in zip(FIVE, figures, strict=True)}
    return found


def saved(table, path):
    if path.suffix == ".db":
        with sqlite3.connect(path) as database:
            table.to_sql("log", database, index=False)
    else:
        getattr(table, f"to_{path.suffix[1:]}")(path, index=False)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_metrics_and_accounts_equal_those_of_an_independent_query(seed, tmp_path):
    assigned, log = tables(seed)
    suffix = [None, "parquet", "csv", "db"][seed % 4]
    answer = compare(assigned, saved(log, tmp_path / f"log.{suffix}") if suffix else log)
    database = in_sqlite(assigned, log)
    assert raws(answer) == pytest.approx(expected(database), rel=1e-10)

    def count(rows):
        return database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    users, events = answer.log["users"], answer.log["events"]
    assert users["used"] == count("closed")
    assert users["open_window"] == count("single") - count("closed") > 0
    assert users["in_two_arms"] == assigned.user.nunique() - count("single") > 0
    joined = "log JOIN closed USING (user) WHERE"
    assert events["early"] == count(f"{joined} log.time < closed.time")
    assert events["late"] == count(f"{joined} log.time >= closed.time + 48")
    assert events["blank"] == count("log WHERE user IS NULL OR time IS NULL")
    assert events["unassigned"] == count("log WHERE user >= 300 AND time NOT NULL")
    assert events["used"] == count(
        f"{joined} log.time - closed.time BETWEEN 0 AND 47 AND (event IN ('buy', 'gift''s') "
        "OR (event = 'load' AND NOT cached AND amount NOT NULL))"
    )
    totals = {"assignments": len(assigned), "users": 300, "events": len(log)}
    for name, total in totals.items():
        assert sum(answer.log[name].values()) - total == answer.log[name]["total"] == total


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_time_to_an_event_is_censored_where_the_log_ends(suffix, tmp_path):
    assigned, log = tables(1)
    answer = compare(assigned, saved(log, tmp_path / f"log.{suffix}"), FIVE | WAIT)
    database, found = in_sqlite(assigned, log), raws(answer)
    query = """SELECT min(48, 150 - u.time), (SELECT min(log.time) - u.time FROM log
        WHERE log.user = u.user AND log.time - u.time BETWEEN 0 AND 47
        AND event IN ('buy', 'gift''s')) FROM single u WHERE arm = ?"""
    for arm in "old", "new":
        followed, first = np.array(database.execute(query, [arm]).fetchall(), float).T
        hazards = [np.sum(first == t) / np.sum(np.fmin(first, followed) >= t) for t in range(36)]
        assert found.pop(("wait", arm)) == pytest.approx(
            np.cumprod(1 - np.array(hazards)).sum() / 24
        )
    assert found == pytest.approx(expected(database))
    assert answer.log["censored"] == answer.log["users"]["open_window"] > 0
    assert sum(answer.log["events"].values()) == 2 * len(log)


RESPELLINGS = {
    "numbers": lambda ids: ids,
    "text": lambda ids: ids.astype("string"),
    "floats": lambda ids: ids.astype(float),
    "floats as text": lambda ids: ids.astype("Float64").astype("string"),
    "spaces": lambda ids: ids.astype("string") + "\t",
}


@pytest.mark.slow
@pytest.mark.parametrize("ours", ["numbers", "text"])
@pytest.mark.parametrize("theirs", RESPELLINGS)
def test_ids_match_however_they_are_stored(ours, theirs, tmp_path):
    assigned, log = tables(2)
    plain = compare(assigned, log)
    log = log.assign(user=RESPELLINGS[theirs](log.user), event=(log.event + " ").astype("category"))
    assigned["user"] = RESPELLINGS[ours](assigned.user)
    answer = compare(assigned, saved(log, tmp_path / "log.parquet"))
    assert raws(answer) == pytest.approx(raws(plain))
    assert answer.log == plain.log


def test_padded_ids_match_numbers_unless_that_would_merge_users():
    assigned, log = tables(2)
    padded = assigned.assign(user=assigned.user.map("{:05}".format))
    assert compare(padded, log).log == compare(assigned, log).log
    padded.loc[3, "user"] = "7"
    with pytest.raises(pc.InputError, match="cannot tell user '7' from '00007'"):
        compare(padded, log)


@pytest.mark.slow
@pytest.mark.parametrize("ids", ["numbers", "text"])
def test_plain_parquet_is_scanned_where_it_lies_and_names_stay_text(ids, tmp_path, monkeypatch):
    assigned, log = tables(3)
    plain, odd = raws(compare(assigned, log)), 'x"; DROP TABLE users; --'
    assigned["user"], log["user"] = (RESPELLINGS[ids](each.user) for each in (assigned, log))
    log["time"] = log.time.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").dt.as_unit("ns")
    log = log.rename(columns={"amount": odd, "time": "start"})
    (folder := tmp_path / "it's").mkdir()
    saved(log[:999], folder / "a.parquet"), saved(log[999:], folder / "b.parquet")
    named = {n: each | {"value": odd} if "value" in each else each for n, each in FIVE.items()}
    monkeypatch.delattr(join, "StreamedEvents")
    assert raws(compare(assigned, folder, named, at="time,start")) == pytest.approx(plain)


def test_dates_are_read_as_elsewhere_and_a_query_finds_the_log(tmp_path):
    assigned, log = tables(4)
    plain = raws(compare(assigned, log))
    assigned["time"] = assigned.time.dt.strftime("%d/%m/%Y %Hh")
    log["time"] = (log.time + 2 * HOUR).dt.strftime("%Y-%m-%dT%H:%M+02:00")
    with sqlite3.connect(path := tmp_path / "shop.db") as database:
        assigned.to_sql("assigned", database), log.to_sql("log", database)
    queries = {"query": "SELECT * FROM assigned", "log_query": "SELECT * FROM log"}
    answer = compare(path, None, date_format="%d/%m/%Y %Hh", **queries)
    arms = {
        (m["metric"], row["group"]): row["raw"] for m in answer.metrics for row in rows(m["arms"])
    }
    assert arms == pytest.approx(plain)


def rows(table):
    return (
        table.to_pylist() if hasattr(table, "to_pylist") else pd.DataFrame(table).to_dict("records")
    )


def test_flags_give_what_the_file_gives():
    assigned, log = tables(5)
    log = log[log.event.isin(BUY["event"]) | (log.time == log.time.max())]
    log.loc[~log.event.isin(BUY["event"]), "user"] = -1
    plain = raws(compare(assigned, log, {name: FIVE[name] for name in list(FIVE)[:4]}))
    cases = {
        "bought": {"take": "any"},
        "orders": {"take": "count"},
        "revenue": {"value": "amount", "take": "sum"},
        "basket": {"value": "amount", "take": "mean"},
    }
    for name, flags in cases.items():
        found = list(raws(compare(assigned, log, None, **flags)).values())
        assert found == pytest.approx([plain[name, "old"], plain[name, "new"]])


def test_without_a_window_all_later_events_count():
    assigned, log = tables(6)
    answer = compare(assigned, log, window=None)
    assert answer.log["users"]["open_window"] == answer.log["events"]["late"] == 0
    assert answer.log["events"]["early"] > 0
    assert "all events after assignment count" in str(answer._report.summary(10).notes)


@pytest.mark.slow
@pytest.mark.parametrize("over", ["day", "time", "date"])
def test_a_look_is_the_answer_from_the_log_as_it_then_stood(over):
    assigned, log = tables(7, users=1500, events=15_000)
    assigned = assigned.drop_duplicates("user").assign(date=lambda rows: rows.time.dt.date)
    named = {"bought": FIVE["bought"]}
    trace = compare(assigned, log, named, over=over).trace
    assert list(trace.period) == [f"2026-03-0{day}" for day in range(3, 9)]
    for look in trace[1:].itertuples():
        midnight = datetime.fromisoformat(look.period) + 24 * HOUR
        then = compare(assigned, log[log.time <= midnight], named, over=over).trace
        assert then.period.iloc[-1] == look.period
        assert then.relative_lift.iloc[-1] == pytest.approx(look.relative_lift)
    weeks = compare(assigned, log, named, over="week").trace
    assert list(weeks.period) == ["2026-03-02"]


def test_segments_covariates_and_caps_are_those_of_the_table_of_users():
    assigned, log = tables(8)
    assigned = assigned.drop_duplicates("user")
    assigned = assigned.assign(device=assigned.user % 3, past=assigned.user % 7)
    options = {"within": "device", "adjust": "past", "cap": 60}
    answer = compare(assigned, log, {"revenue": FIVE["revenue"]}, **options)
    both = log[log.event.isin(BUY["event"])].merge(assigned, on="user", suffixes=("", "_0"))
    inside = both[(both.time - both.time_0).between(0 * HOUR, 47 * HOUR)]
    users = assigned[assigned.time + 48 * HOUR <= log.time.max()]
    users = users.assign(revenue=users.user.map(inside.groupby("user").amount.sum()).fillna(0))
    direct = pc.compare(users, by="arm", value="revenue", control="old", details=True, **options)
    for table in "table", "segments":
        ours, theirs = (getattr(each, table).relative_lift.dropna() for each in (answer, direct))
        assert sorted(ours) == pytest.approx(sorted(theirs))


def test_the_split_is_that_of_all_assigned_users():
    assigned, log = tables(9)
    late = pd.DataFrame({"user": range(1000, 1200), "arm": "new", "time": START + 149 * HOUR})
    assert not compare(assigned, log, split="equal").split["mismatch"]
    assert compare(pd.concat([assigned, late]), log, split="equal").split["mismatch"]


def test_a_user_who_was_also_in_an_excluded_arm_is_in_two():
    assigned, log = tables(9)
    third = pd.DataFrame({"user": [0, 2, 310, 311], "arm": "bug", "time": START})
    before = compare(assigned, log).log["users"]
    answer = compare(pd.concat([assigned, third]), log, exclude="bug")
    assert set(answer.table.group) == {"old", "new"}
    assert answer.log["users"]["excluded"] == 2
    assert answer.log["users"]["in_two_arms"] == before["in_two_arms"] + 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"user": lambda log: "u" + log.user.astype("string")}, {}, "No user of the log was assi"),
        ({"time": lambda log: log.time + 999 * HOUR}, {}, "No event is in its user's window"),
        ({"amount": np.inf}, {}, r"row \d+: inf in column 'amount' is too large"),
        ({"amount": np.nan}, {}, "metrics.revenue: no event in any window has a value"),
        ({"time": "soon"}, {}, "'soon' in column 'time' cannot be read"),
        ({}, {"window": "9w"}, "No user's window has closed"),
        ({}, {"window": "7"}, "window= takes a length of time"),
        ({}, {"window": None, "over": "day"}, "over= needs window="),
        ({}, {"at": None}, "log= needs at="),
        ({}, {"at": "time,when"}, "no column 'when'.*Check at="),
        ({}, {"unit": None}, "log= needs unit="),
        ({}, {"as_of": "soon"}, "as_of= takes a time"),
        ({}, {"as_of": "2020-01-01"}, "No row of the log has a time up to the present"),
    ],
)
def test_a_join_that_cannot_be_right_is_an_error(change, options, message, tmp_path):
    assigned, log = tables(10)
    with pytest.raises(pc.InputError, match=message):
        compare(assigned, saved(log.assign(**change), tmp_path / "log.parquet"), **options)


def test_a_doubtful_join_gets_a_note():
    assigned, log = tables(11)
    assert not any("match" in note for note in compare(assigned, log).notes)
    few = log.assign(user=log.user.where(log.user < 60, log.user + 1000))
    assert any("Few ids match" in note for note in compare(assigned, few).notes)
    assert any("more than one arm" in note for note in compare(assigned, log).notes)
