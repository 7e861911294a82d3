import itertools
import math
from functools import partial

import numpy as np
import pytest
from scipy import stats

import pseudocount as pc
from calibration.commands import compare, plan
from calibration.scenarios import Scenario


def test_plans_for_one_goal_are_those_of_the_last_release():
    needs = pc.plan(baseline="5%", lift="5%")
    assert needs.users_per_arm == 122_124
    assert needs.monitored_users_per_arm == pytest.approx(263_059, rel=0.01)
    assert needs.users_by_arm == [122_124] * 2
    assert needs.smallest_lift is None


@pytest.mark.slow
@pytest.mark.parametrize(("split", "control", "variant"), [("90,10", 9, 1), ([1, 4], 1, 4)])
def test_an_uneven_plan_has_the_power_of_the_score_test_by_exact_sums(split, control, variant):
    needs = pc.plan(baseline=0.2, lift=0.3, split=split)
    n, m = needs.users_by_arm
    assert n * variant == m * control
    assert (needs.users, needs.users_per_arm) == (n + m, None)
    j, k = np.ogrid[1 : n // 2, 1 : m // 2]
    pooled = (j + k) / (n + m)
    found = k / m - j / n > 1.96 * np.sqrt(pooled * (1 - pooled) * (1 / n + 1 / m))
    power = np.sum(stats.binom.pmf(j, n, 0.2) * stats.binom.pmf(k, m, 0.26) * found)
    assert power == pytest.approx(0.8, abs=0.005)


def test_the_smallest_variant_sets_the_size():
    three = pc.plan(baseline=0.05, lift=0.1, split="old=6,a=3,b=1")
    two = pc.plan(baseline=0.05, lift=0.1, split="6,1", mass=0.975)
    assert three.users_by_arm[::2] == two.users_by_arm
    assert three.table.column_names[-1] == "users_variant_2"


def test_goals_share_the_error_rate():
    shared = pc.plan(baseline=0.05, lift=0.1, goals=5)
    assert shared.table.equals(pc.plan(baseline=0.05, lift=0.1, mass=0.99).table)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sd", "lift", "scaled", "variant_sd"),
    [
        (80, 0.2, False, 96),
        (80, -0.2, False, 80),
        (80, -0.2, True, 64),
        (20, 0.1, False, 21),
        (10, 0.05, False, 10),
        (10, 0.05, True, 10.5),
    ],
)
def test_an_sd_rises_with_a_mean_that_it_is_large_beside(sd, lift, scaled, variant_sd):
    n = pc.plan(baseline=40, sd=sd, lift=lift, scaled=scaled).users_per_arm
    shift, df = 40 * abs(lift) / math.hypot(sd, variant_sd) * n**0.5, 2 * n - 2
    assert stats.nct.sf(stats.t.isf(0.025, df), df, shift) == pytest.approx(0.8, abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize(
    "given",
    [
        {"baseline": 0.05},
        {"baseline": 0.9, "split": "1,3,2", "goals": 2},
        {"baseline": 40, "sd": 90, "scaled": True, "split": "9,1"},
    ],
)
def test_the_smallest_lift_is_the_inverse_of_the_plan(given):
    needs = pc.plan(lift=0.03, **given)
    once, watched = (pc.plan(users=n, **given) for n in (needs.users, needs.monitored_users))
    assert once.smallest_lift == pytest.approx(0.03, rel=1e-3)
    assert watched.monitored_smallest_lift == pytest.approx(0.03, rel=1e-3)
    assert once.users_by_arm == needs.users_by_arm


def test_users_may_do_for_one_look_and_not_for_many():
    answer = pc.plan(baseline=0.5, users=25)
    assert (answer.users, answer.monitored_smallest_lift) == (25, None)
    assert "too few for any lift" in answer.sentence


@pytest.mark.long
def test_compare_has_the_power_of_an_uneven_plan():
    check = partial(plan.one_look, baseline=0.05, lift=0.2, split="90,10")
    scenario = Scenario("uneven", check, compare.conversions, 150)
    (row,) = scenario.rows(scenario.simulate(range(150)))
    assert row.estimate.observed == pytest.approx(0.8, abs=0.09)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({}, "either"),
        ({"lift": 0.1, "users": 100}, "either"),
        ({"lift": 0.1, "per_day": 1e-320}, "per_day"),
        ({"lift": 0.1, "split": "1,0"}, "split"),
        ({"lift": 0.1, "split": "1"}, "split"),
        ({"lift": 0.1, "split": "1,1", "arms": 3}, "split"),
        ({"lift": 0.1, "scaled": True}, "sd"),
        ({"users": 4}, "too few"),
        ({"users": 100.5}, "whole"),
    ],
)
def test_mistakes_are_named(given, named):
    with pytest.raises(pc.InputError, match=named):
        pc.plan(baseline=0.05, **given)


@pytest.mark.slow
@pytest.mark.parametrize("aim", [{"lift": 0.1}, {"users": 10_000}])
@pytest.mark.parametrize("kind", [{"baseline": 0.05}, {"baseline": 5, "sd": 9}])
def test_extreme_numbers_give_a_plan_or_a_clear_error(aim, kind):
    names = [*aim, *kind, "arms", "goals", "power", "mass", "per_day", "split"]
    extremes = [0, -1, 1e-320, 1e-8, 1e-5, 1 - 1e-16, 1e9, 1e18, 1e308, 10**400, math.inf, math.nan]
    refused = 0
    for name, value in itertools.product(names, extremes):
        try:
            answer = pc.plan(**aim | kind | {name: [1, value] if name == "split" else value})
        except pc.InputError:
            refused += 1
        else:
            assert 2 <= answer.users <= answer.monitored_users
    assert refused > 60


@pytest.mark.parametrize("flag", [{"sheet": "a"}, {"skip_rows": 0}, {"no_header": True}])
def test_typed_arms_refuse_flags_for_files(flag):
    with pytest.raises(pc.InputError, match=f"{next(iter(flag))}.* goes with a file"):
        pc.compare(["1/10", "2/10"], **flag)
