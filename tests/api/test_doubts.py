"""What the command would warn of reaches Python as a warning, at the caller's line."""

import warnings

import numpy as np
import pandas as pd
import pytest
from commanding import run, warns

import pseudocount as pc

BROKEN = {"arm": ["old", "new"], "won": [500, 560], "played": [10_000, 9_000]}
SOUND = BROKEN | {"played": [10_000, 10_020]}
COUNTS = {"by": "arm", "successes": "won", "trials": "played", "split": "equal"}
DAYS = {"day": range(1, 41), "orders": np.random.default_rng(0).poisson(100, 40).tolist()}


@pytest.mark.parametrize("details", [False, True])
def test_a_broken_split_is_one_warning_at_the_callers_line(details):
    with warns("sample ratio mismatch") as caught:
        pc.compare(BROKEN, details=details, **COUNTS)
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.slow
def test_a_warning_from_deep_inside_points_at_the_caller_too():
    with warns("two classes") as caught:
        pc.TextClassifier("multinomial").fit(["a", "b", "c"] * 2, ["spam", "Spam", "ham"] * 2)
    assert {each.filename for each in caught} == {__file__}


def test_shares_under_a_broken_split():
    table = {"arm": list("aabb"), "plan": list("xyxy"), "n": [5000, 5000, 4000, 4500]}
    with warns("sample ratio mismatch"):
        pc.compare(table, by="arm", category="plan", count="n", split="equal")


def test_a_harmed_segment_which_the_table_of_arms_does_not_show():
    table = {"arm": ["old", "new"] * 2, "os": ["web", "web", "ios", "ios"]}
    table |= {"won": [5000, 6500, 1000, 700], "played": [50_000, 50_000, 10_000, 10_000]}
    with warns("does harm in ios"):
        pc.compare(table, within="os", **COUNTS)


@pytest.mark.parametrize("by", [None, "shop"])
def test_a_newest_period_that_needs_a_look(by):
    days = DAYS | {"orders": [*DAYS["orders"][:-1], 20], "shop": ["a"] * 40}
    with warns("latest"):
        pc.changes(days, over="day", events="orders", by=by)


@pytest.mark.slow
def test_a_leak_is_told_by_each_function_that_prints_it():
    rng = np.random.default_rng(0)
    label = rng.choice(["yes", "no"], 300)
    rows = pd.DataFrame({"x": rng.normal(size=300), "label": label})
    rows["refund"] = np.where(label == "yes", "paid", "none")
    with warns("refund"):
        model = pc.train(rows[:200])
    for call in lambda: pc.inspect(model), lambda: pc.update(model, rows[200:]):
        with warns("refund") as caught:
            call()
        assert len(caught) == 1


@pytest.mark.slow
def test_sound_answers_warn_of_nothing():
    with warnings.catch_warnings(action="error"):
        pc.compare(SOUND, **COUNTS)
        pc.rates("27/50")
        pc.changes(DAYS, over="day", events="orders")
        pc.curve(DAYS, x="day", y="orders")
        pc.plan(baseline="5%", lift="5%")


def test_the_command_says_a_doubt_once():
    with warnings.catch_warnings(action="error"):
        printed = run("compare", "500/10000", "560/9000", "--split", "equal")
    assert printed.count("mismatch") == 1
