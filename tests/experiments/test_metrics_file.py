"""The metrics file: its mistakes, and its use on a table's own rows."""

import re
import sys

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc

BUY = {"event": "buy"}
REVENUE = {"where": BUY, "take": "sum", "value": "amount"}


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    user = np.arange(2000) % 400
    event = rng.choice(["buy", "load"], len(user), p=[0.2, 0.8])
    amount = rng.gamma(4, 10, len(user)).round(2)
    arm = np.where(user % 2, "new", "old")
    return pd.DataFrame({"user": user, "arm": arm, "event": event, "amount": amount})


def compare(rows, named, **options):
    return pc.compare(rows, by="arm", metrics={"metrics": named}, details=True, **options)


@pytest.mark.parametrize("unit", ["user", None])
def test_filters_apply_to_the_rows_themselves_without_duckdb(visits, unit, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    named = {
        "bought": {"where": BUY, "take": "any"},
        "orders": {"where": BUY, "take": "count"},
        "amount": REVENUE,
        "basket": REVENUE | {"take": "mean"},
        "large": REVENUE | {"take": "p90"},
    }
    answer = compare(visits if unit else visits.drop(columns="user"), named, unit=unit)
    assert [each["metric"] for each in answer.metrics] == list(named)
    for arm, own in visits.groupby("arm"):
        buys, users = own[own.event == "buy"], own.user.nunique() if unit else len(own)
        buyers = buys.user.nunique() if unit else len(buys)
        figures = [buyers / users, len(buys) / users, buys.amount.sum() / users]
        figures += [buys.amount.mean(), buys.amount.quantile(0.9)]
        assert list(answer.table.raw[answer.table.group == arm]) == pytest.approx(figures)
    assert not answer.doubts
    assert answer.rows_left_out == 0


def test_other_events_may_have_text_in_a_column_of_values(visits):
    mixed = visits.assign(amount=visits.amount.astype(str).where(visits.event == "buy", "/home"))
    ours, plain = (compare(rows, {"revenue": REVENUE}, unit="user") for rows in (mixed, visits))
    assert list(ours.table.raw) == list(plain.table.raw)


def test_a_flag_overrides_the_file(visits):
    guard = {"take": "mean", "value": "amount", "role": "guardrail", "better": "lower"}
    named = {"revenue": REVENUE, "cost": guard | {"margin": "0.001%"}}
    decisions = [
        compare(visits, named, unit="user", margin=margin).table.decision.iloc[-1]
        for margin in (None, "50%")
    ]
    assert decisions == ["undecided", "within margin"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vaule": "x"}, "metrics.revenue.vaule is not a known key. Did you mean 'value'?"),
        ({"value": None}, "metrics.revenue.value is missing"),
        ({"value": 3}, "metrics.revenue.value is a name, in quotes"),
        ({"value": "price"}, "Check metrics.revenue.value."),
        ({"take": None, "value": None}, "metrics.revenue.take is missing"),
        ({"take": "summ"}, "not 'summ'. Did you mean 'sum'?"),
        ({"take": "p100"}, "metrics.revenue.take is any"),
        ({"take": "time", "value": None}, "Give metrics.revenue.better"),
        ({"take": "time", "value": None, "better": "lower"}, "metrics.revenue.take needs the"),
        ({"where": 3}, "metrics.revenue.where is SQL, or a table"),
        ({"where": "event = = 'buy'"}, "metrics.revenue.where is not valid SQL"),
        ({"window": "7d"}, "metrics.revenue.window needs the times of events"),
        ({"window": ["8d", "7d"]}, "metrics.revenue.window must end after it starts"),
        ({"cap": "20%"}, "metrics.revenue.cap takes a percentile"),
        ({"take": "any", "cap": 5}, "metrics.revenue.cap limits totals"),
        ({"where": {"event": []}}, "metrics.revenue.where, 'event' takes a value or a list"),
        ({"where": {"kind": "buy"}}, "Check metrics.revenue.where.kind."),
        ({"role": "guard"}, "metrics.revenue.role is goal, secondary or guardrail"),
        ({"better": "less"}, "metrics.revenue.better is higher or lower"),
        ({"margin": "5%"}, "metrics.revenue.margin is for a guardrail"),
        ({"margin": "5%", "role": "guardrail"}, "Give metrics.revenue.better."),
        ({"min_lift": 2}, "metrics.revenue.min_lift is a share"),
        ({"min_lift": "-2%"}, "metrics.revenue.min_lift is a size"),
        ({"horizon": "3d"}, "metrics.revenue.horizon goes with"),
        ({"role": "secondary"}, "Check metrics.revenue.role."),
    ],
)
def test_a_mistake_is_named_by_its_key(visits, change, message):
    entry = {key: value for key, value in (REVENUE | change).items() if value is not None}
    with pytest.raises(pc.InputError, match=re.escape(message)):
        compare(visits, {"revenue": entry}, unit="user")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[metrics.a", "is not a TOML file"),
        ("windw = '7d'", "windw is not a known key. Did you mean 'window'?"),
        ("window = 7\n[metrics.a]\ntake = 'any'", "window takes a length of time"),
        ("", "metrics must hold a table"),
        ("[metrics]\ntake = 'any'", "metrics.take must be a table"),
    ],
)
def test_a_faulty_file_is_named(visits, text, message, tmp_path):
    (path := tmp_path / "metrics.toml").write_text(text, "utf-8-sig")
    with pytest.raises(pc.InputError, match=re.escape(message)):
        pc.compare(visits, by="arm", metrics=path)


def test_a_filter_that_misses_rows_gets_a_note(visits):
    note = r"metrics.revenue.where.event: no row has 'laod'. Did you mean 'load'\?"
    with pytest.warns(pc.PseudocountWarning, match=note):
        compare(visits, {"revenue": REVENUE | {"where": {"event": ["buy", "laod"]}}}, unit="user")
    for typed in "BUY", "buy.":
        visits.loc[5, "event"] = typed
        with pytest.warns(pc.PseudocountWarning, match=f"with '{typed}' do not count as 'buy'"):
            compare(visits, {"revenue": REVENUE}, unit="user")
